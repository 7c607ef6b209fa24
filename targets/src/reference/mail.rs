//! The `mailparse` crate's view of a message.

use bstr::{BString, ByteSlice};
use mailparse::{MailAddr, MailHeader, MailHeaderMap, ParsedMail, SingleInfo};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;

/// The crate limits the depth of multiparts, and does not enter an attached message.
const DEEPEST: usize = 100;

/// Whether it starts with headers, of which some are those of a mail.
pub fn recognises(bytes: &[u8]) -> bool {
    let start = without_envelope(&bytes[..bytes.len().min(1 << 16)]);
    mailparse::parse_headers(start).is_ok_and(|(headers, _)| {
        let has = |name: &&str| headers.get_first_header(name).is_some();
        let names = ["From", "To", "Subject", "Received", "Message-ID", "MIME-Version"];
        headers.iter().take(2).all(has_a_name) && names.into_iter().filter(has).count() > 1
    })
}

/// A mailbox file puts this line before each message.
fn without_envelope(bytes: &[u8]) -> &[u8] {
    let envelope = bytes.lines_with_terminator().next().filter(|it| it.starts_with(b"From "));
    &bytes[envelope.map_or(0, <[u8]>::len)..]
}

fn has_a_name(header: &MailHeader) -> bool {
    !header.get_key_raw().is_empty() && header.get_key_raw().iter().all(u8::is_ascii_graphic)
}

fn require(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(format!("it is malformed: {otherwise}").into()) }
}

/// The crate repairs much in silence, so RFC 5322's rules for lines are checked here.
fn headers_of(bytes: &[u8]) -> Outcome<Vec<MailHeader<'_>>> {
    let mut lines = bytes.lines().take_while(|it| !it.is_empty());
    let is_sound = |line: &[u8]| {
        !line.contains(&b'\r') && (line.contains(&b':') || matches!(line[0], b' ' | b'\t'))
    };
    require(lines.all(is_sound), "a line is no header")?;
    require(!bytes.starts_with(b" "), "the first line is a continuation")?;
    let (headers, _) = mailparse::parse_headers(bytes)?;
    require(headers.iter().all(has_a_name), "a header has no valid name")?;
    Ok(headers)
}

/// And so are those of RFC 2046, section 5.1.1, for the lines between parts.
fn check_delimiters(mail: &ParsedMail) -> Outcome {
    let boundary = mail.ctype.params.get("boundary").map_or("", String::as_str);
    require(!boundary.is_empty() && !boundary.ends_with(' '), "there is no valid boundary")?;
    let start = format!("--{boundary}");
    let ends: Vec<_> =
        mail.raw_bytes.lines().filter_map(|it| it.strip_prefix(start.as_bytes())).collect();
    let is = |end: &[u8], text: &[u8]| end.trim_end_with(|it| it == ' ' || it == '\t') == text;
    let is_closed = ends.split_last().is_some_and(|(last, others)| {
        is(last, b"--") && !others.is_empty() && others.iter().all(|it| is(it, b""))
    });
    require(is_closed, "the parts are not delimited")?;
    require(mail.subparts.iter().all(|it| !it.raw_bytes.is_empty()), "a part is empty")
}

/// The tree of parts, with their headers as they stand and their bodies decoded.
pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let has_lone_return = request.input.lines().any(|it| it.contains(&b'\r'));
    require(!has_lone_return, "a carriage return ends no line")?;
    answer.value = message(&request.input, 0)?;
    Ok(())
}

fn message(bytes: &[u8], depth: usize) -> Outcome<Value> {
    let mail = mailparse::parse_mail(without_envelope(bytes));
    part(&mail.map_err(|error| format!("it is malformed: {error}"))?, depth)
}

fn part(mail: &ParsedMail, depth: usize) -> Outcome<Value> {
    require(depth < DEEPEST, "it is nested too deeply")?;
    let header = |it: &MailHeader| {
        let words =
            it.get_value_raw().split(|it| b" \t\r\n".contains(it)).filter(|it| !it.is_empty());
        let value = Value::bytes(bstr::join(" ", words));
        Value::record([("name", Value::text(it.get_key())), ("value", value)])
    };
    let headers = Value::list(headers_of(mail.raw_bytes)?.iter().map(header));
    let kind = &mail.ctype.mimetype;
    let content = if kind.starts_with("multipart/") {
        check_delimiters(mail)?;
        let parts = mail.subparts.iter().map(|it| part(it, depth + 1));
        Some(("parts", Value::list(parts.collect::<Outcome<Vec<_>>>()?)))
    } else if kind == "message/delivery-status" {
        None
    } else if kind.starts_with("message/") {
        let body = &mail.raw_bytes[mailparse::parse_headers(mail.raw_bytes)?.1..];
        Some(("parts", Value::list([message(body, depth + 1)?])))
    } else {
        // The crate ends each line of quoted-printable text with CR LF.
        let body = mail.get_body_raw().map(|it| Value::bytes(it.replace("\r\n", "\n")));
        Some(("body", body.unwrap_or_else(Value::refused)))
    };
    let name = mail.get_content_disposition().params.remove("filename");
    let name = name.or_else(|| mail.ctype.params.get("name").cloned());
    let name = name.map_or(Value::None, |it| Value::text(it.trim()));
    let fields = [("headers", headers), ("type", Value::text(kind)), ("filename", name)];
    Ok(Value::record(fields.into_iter().chain(content)))
}

fn mailboxes(header: &MailHeader) -> Outcome<Vec<SingleInfo>> {
    let members = |it| match it {
        MailAddr::Group(group) => group.addrs,
        MailAddr::Single(single) => vec![single],
    };
    Ok(mailparse::addrparse_header(header)?.into_inner().into_iter().flat_map(members).collect())
}

fn words(text: &str) -> Value {
    Value::text(bstr::join(" ", text.split_ascii_whitespace()))
}

/// What each of the message's own headers means, in every way that it can be read.
pub fn read_headers(request: &Request, answer: &mut Observation) -> Outcome {
    let mailbox = |it: SingleInfo| {
        let name = words(&it.display_name.unwrap_or_default());
        Value::record([("address", Value::text(it.addr.trim())), ("name", name)])
    };
    let meaning = |header: &MailHeader| {
        let text = header.get_value();
        let addresses = mailboxes(header).map(|it| Value::list(it.into_iter().map(mailbox)));
        let parameters = mailparse::parse_content_type(&text).params.into_iter();
        let parameters = parameters.map(|(name, it)| (name.into(), Value::text(it)));
        let is_date = header.get_key().to_lowercase().ends_with("date");
        let date = is_date.then(|| mailparse::dateparse(&text));
        let fields = [
            ("text", words(&text)),
            ("addresses", addresses.unwrap_or_else(Value::refused)),
            ("parameters", Value::map(parameters.collect())),
        ];
        let date = date.map(|it| ("date", it.map_or_else(Value::refused, Value::from)));
        Value::record(fields.into_iter().chain(date))
    };
    answer.value = Value::list(headers_of(without_envelope(&request.input))?.iter().map(meaning));
    Ok(())
}

/// The one address in the first header.
pub fn read_address(request: &Request, answer: &mut Observation) -> Outcome {
    let headers = headers_of(without_envelope(&request.input))?;
    let found = headers.first().and_then(|it| mailboxes(it).ok()).unwrap_or_default();
    require(found.len() == 1, "it is not one address")?;
    answer.value = Value::record([("address", Value::text(found[0].addr.trim()))]);
    Ok(())
}

/// The headers and the lines of each part. `in_detail` adds the recipients and the parameters.
pub fn fields(bytes: &[u8], in_detail: bool) -> Outcome<Vec<BString>> {
    let mut fields = Vec::new();
    for part in mailparse::parse_mail(bytes)?.parts() {
        for header in headers_of(part.raw_bytes)? {
            let name = header.get_key();
            fields.push("a header".into());
            if in_detail && name == "To" {
                fields.extend(mailboxes(&header)?.iter().map(|_| "a recipient".into()));
            } else if in_detail && name.starts_with("Content-") {
                let raw = header.get_value_raw().to_str_lossy();
                let parameters = mailparse::parse_content_type(&raw).params;
                fields.extend(parameters.iter().map(|_| "a parameter".into()));
            }
        }
        fields.extend(part.get_body_raw()?.lines().map(|_| "a line of the body".into()));
    }
    Ok(fields)
}
