//! The `httparse` crate's view of a message, with the body framed as in RFC 9112, section 6.3.

use bstr::{BString, ByteSlice};
use httparse::{Header, Status, parse_chunk_size};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;

const MOST_HEADERS: usize = 128;
/// Only the reader of responses takes folded lines, so other headers are put behind this.
const STATUS_LINE: &[u8] = b"HTTP/1.1 200 OK\r\n";

/// A body, and what follows the message. That is not known after trailers that are not valid.
type Framed<'a> = Outcome<(Vec<u8>, Option<&'a [u8]>)>;

/// The status, the headers, and where the body starts. Folded lines are obsolete, yet valid.
pub fn parse_response(bytes: &[u8]) -> Result<(u16, Vec<Header<'_>>, usize), String> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let mut config = httparse::ParserConfig::default();
    match config
        .allow_obsolete_multiline_headers_in_responses(true)
        .parse_response(&mut response, bytes)
    {
        Ok(Status::Complete(end)) => {
            Ok((response.code.unwrap_or(0), response.headers.to_vec(), end))
        }
        Ok(Status::Partial) => Err("the headers do not end".into()),
        Err(error) => Err(error.to_string()),
    }
}

/// The first response that is not `100 Continue`.
fn response(mut rest: &[u8], is_to_head: bool) -> Outcome<(u16, Vec<Header<'_>>, Framed<'_>)> {
    loop {
        // The crate skips it, which RFC 9112, section 2.2, asks only of a server.
        if rest.starts_with(b"\r") || rest.starts_with(b"\n") {
            return Err("an empty line comes before the status".into());
        }
        let (status, headers, end) = parse_response(rest)?;
        rest = &rest[end..];
        if status < 100 {
            return Err("the status is below 100".into());
        }
        if status != 100 {
            let is_empty = is_to_head || matches!(status, 100..200 | 204 | 304);
            let body =
                if is_empty { Ok((Vec::new(), Some(rest))) } else { body(&headers, rest, true) };
            return Ok((status, headers, body));
        }
    }
}

pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let is_to_head = request.call.options.contains_key("method");
    let (status, headers, body) = response(&request.input, is_to_head)?;
    let fields = [("status", status.into()), ("headers", listed(&headers))];
    // A client may always close, so only the duty to is compared.
    let closes = asks(&headers, b"close").then_some(("will_close", Value::Flag(true)));
    answer.value = Value::record(fields.into_iter().chain(framing(body)).chain(closes));
    Ok(())
}

pub fn read_request(request: &Request, answer: &mut Observation) -> Outcome {
    let start = request.input.iter().take_while(|it| b"\r\n".contains(it)).count();
    let end = request.input[start..].find_byte(b'\n').map_or(start, |it| start + it + 1);
    let (line, rest) = request.input.split_at(end);
    let (alone, mut first) = ([line, b"\r\n"].concat(), httparse::Request::new(&mut []));
    first.parse(&alone)?;
    let (Some(method), Some(path), Some(minor)) = (first.method, first.path, first.version) else {
        return Err("the request line is cut short".into());
    };
    let rest = [STATUS_LINE, rest].concat();
    let (_, headers, end) = parse_response(&rest)?;
    let asks = |it: &[u8]| asks(&headers, it);
    let fields = [
        ("method", Value::text(method)),
        ("path", Value::bytes(path)),
        ("version", Value::text(format!("HTTP/1.{minor}"))),
        ("headers", listed(&headers)),
        ("after_the_head", Value::bytes(&rest[end..])),
        ("closes", Value::Flag(asks(b"close") || (minor == 0 && !asks(b"keep-alive")))),
    ];
    let framing = framing(body(&headers, &rest[end..], false));
    answer.value = Value::record(fields.into_iter().chain(framing));
    Ok(())
}

/// For what a server sent: a field if anything follows the response.
pub fn reply(bytes: &[u8], is_to_head: bool) -> Result<Vec<BString>, String> {
    let framed = response(bytes, is_to_head).and_then(|it| it.2).map_err(|it| it.to_string())?;
    Ok(framed
        .1
        .filter(|it| !it.is_empty())
        .map(|_| "bytes after its end".into())
        .into_iter()
        .collect())
}

/// A field for each control character, on which a terminal acts. That counts the lines too.
pub fn log(bytes: &[u8]) -> Vec<BString> {
    bytes.chars().filter(|it| it.is_control()).map(|it| format!("{it:?}").into()).collect()
}

fn listed(headers: &[Header]) -> Value {
    Value::list(headers.iter().map(|it| {
        let words = it.value.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        Value::record([
            ("name", Value::bytes(it.name)),
            ("value", Value::bytes(bstr::join(" ", words))),
        ])
    }))
}

fn framing(body: Framed) -> Vec<(&'static str, Value)> {
    match body {
        Ok((body, None)) => vec![("body", Value::bytes(body))],
        Ok((body, Some(rest))) => {
            vec![("body", Value::bytes(body)), ("unread", Value::bytes(rest))]
        }
        Err(error) => vec![("body", Value::refused(error))],
    }
}

fn values<'a>(headers: &[Header<'a>], name: &str) -> Vec<&'a [u8]> {
    let named = headers.iter().filter(|it| it.name.eq_ignore_ascii_case(name));
    named.flat_map(|it| it.value.split_str(",")).map(<[u8]>::trim_ascii).collect()
}

fn asks(headers: &[Header], option: &[u8]) -> bool {
    values(headers, "connection").iter().any(|it| it.eq_ignore_ascii_case(option))
}

fn body<'a>(headers: &[Header], rest: &'a [u8], is_response: bool) -> Framed<'a> {
    let is_a_number = |it: &[u8]| !it.is_empty() && it.iter().all(u8::is_ascii_digit);
    let lengths = values(headers, "content-length");
    let length = match (values(headers, "transfer-encoding").last(), &lengths[..]) {
        (Some(coding), _) if coding.eq_ignore_ascii_case(b"chunked") => return chunks(rest),
        (Some(_), _) | (None, []) if is_response => rest.len(),
        (Some(_), _) => return Err("a request's last coding is not chunked".into()),
        (None, []) => 0,
        (None, [length, others @ ..]) => {
            if others.iter().any(|it| it != length) || !is_a_number(length) {
                return Err("the Content-Length is invalid".into());
            }
            length.to_str()?.parse()?
        }
    };
    let (body, after) = rest.split_at_checked(length).ok_or("the body is cut short")?;
    Ok((body.into(), Some(after)))
}

fn chunks(mut rest: &[u8]) -> Framed<'_> {
    let mut body = Vec::new();
    loop {
        // The crate takes a size of no digits for 0.
        let size = rest.first().filter(|it| it.is_ascii_hexdigit()).map(|_| parse_chunk_size(rest));
        let Some(Ok(Status::Complete((start, size)))) = size else {
            return Err("a chunk has no valid size".into());
        };
        rest = &rest[start..];
        if size == 0 {
            let end = parse_response(&[STATUS_LINE, rest].concat()).ok().map(|it| it.2);
            return Ok((body, end.map(|it| &rest[it - STATUS_LINE.len()..])));
        }
        let (chunk, after) = rest.split_at_checked(size as usize).ok_or("a chunk is cut short")?;
        body.extend(chunk);
        rest = after.strip_prefix(b"\r\n").ok_or("a chunk does not end its line")?;
    }
}
