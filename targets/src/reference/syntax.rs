//! Reads CPython's output back, as the names of the fields that a peer would see in it.

use bstr::{BString, ByteSlice};
use httparse::Request;
use stdfuzz_case::{Sent, Value};

use self::Lines::{Commands, Folded, Quoted};
use super::http::{self, parse_response};
use super::shell::{self, Dialect};
use super::{html, line, mail};

type Fields = Result<Vec<BString>, String>;
type Parser = fn(&[u8]) -> Fields;

/// What counts as a line of an output.
#[derive(Clone, Copy)]
enum Lines {
    /// One that starts with a space continues the one before.
    Folded,
    /// So does each command, since in a line protocol no line continues another.
    Commands,
    /// A line's end may be quoted, so only the fields tell whether it matters.
    Quoted,
}

/// For each output: the fields of what was sent, those of what is usually sent, and whether the
/// first has more lines.
pub fn read_back(sent: &[Sent]) -> Value {
    let mut read = std::collections::HashMap::new();
    Value::list(sent.iter().map(|it| {
        let outputs = without_the_usual_ending(it);
        let [ours, usual] = outputs.map(|output| {
            let parse =
                || fields(&it.syntax, output).map(|it| Value::list(it.iter().map(Value::text)));
            read.entry((&it.syntax, output))
                .or_insert_with(|| parse().unwrap_or_else(Value::refused))
                .clone()
        });
        let [lines, usual_lines] = outputs.map(|output| {
            // Many readers take a CR alone for the end of a line.
            let output = output.replace("\r\n", "\n");
            output
                .split(|it| b"\r\n".contains(it))
                .filter(|it| !matches!(it, [b' ' | b'\t', ..]))
                .count()
        });
        let commands = |it: &Value| it.items().iter().filter(|it| it.is(line::COMMAND)).count();
        let adds_a_line = match syntax(&it.syntax).map_or(Folded, |it| it.0) {
            Folded => lines > usual_lines,
            Commands => lines > usual_lines || commands(&ours) > commands(&usual),
            Quoted => false,
        };
        Value::list([ours, usual, Value::Flag(adds_a_line)])
    }))
}

/// What was sent, and what is usually sent. Some writers end their last header line, and some do not.
fn without_the_usual_ending(sent: &Sent) -> [&[u8]; 2] {
    let is_ended = sent.syntax == "header lines" && sent.usual.ends_with(b"\n");
    [&sent.data, &sent.usual].map(|it| match it.strip_suffix(b"\n") {
        Some(rest) if is_ended => rest.strip_suffix(b"\r").unwrap_or(rest),
        _ => it,
    })
}

pub fn is_known(name: &str) -> bool {
    syntax(name).is_some()
}

fn fields(name: &str, output: &[u8]) -> Fields {
    syntax(name).ok_or_else(|| format!("stdfuzz has no parser for {name}"))?.1(output)
}

fn syntax(name: &str) -> Option<(Lines, Parser)> {
    Some(match name {
        "cookie" => (Folded, |it| headers(&[b"Set-Cookie: ", it, b"\r\n\r\n"].concat())),
        "header lines" => (Folded, |it| headers(&[it, b"\r\n\r\n"].concat())),
        "headers" => (Folded, headers),
        "headers in detail" => (Folded, |it| Ok([headers(it)?, parameters(it)?].concat())),
        "response" => (Folded, response),
        "request" => (Folded, request),
        "script" => (Folded, script),
        "url" => (Folded, url),
        "reply" => (Folded, |it| http::reply(it, false)),
        "reply to HEAD" => (Folded, |it| http::reply(it, true)),
        "html" => (Quoted, |it| Ok(html::fields(it, html::Dialect::Html))),
        "xml" => (Quoted, |it| Ok(html::fields(it, html::Dialect::Xml))),
        "log" => (Folded, |it| Ok(http::log(it))),
        "argv" => (Folded, |it| Ok(shell::arguments(it))),
        "sh" => (Quoted, |it| shell::script(Dialect::Posix, it)),
        "fish" => (Quoted, |it| shell::script(Dialect::Fish, it)),
        "csh" => (Quoted, |it| shell::script(Dialect::Csh, it)),
        "windows" => (Quoted, |it| Ok(shell::windows(it))),
        "settings" => (Quoted, |it| Ok(shell::settings(it))),
        "mail" => (Folded, |it| mail::fields(it, false).map_err(|error| error.to_string())),
        "mail in detail" => {
            (Folded, |it| mail::fields(it, true).map_err(|error| error.to_string()))
        }
        "commands" => (Commands, |it| Ok(line::commands(it))),
        "smtp" => (Commands, |it| Ok(line::smtp(it))),
        "imap" => (Commands, |it| line::imap(it, false)),
        "imap in detail" => (Commands, |it| line::imap(it, true)),
        "hosts" => {
            (Folded, |it| Ok(it.lines().map(|it| [b"the host ", it].concat().into()).collect()))
        }
        _ => return None,
    })
}

fn response(bytes: &[u8]) -> Fields {
    let (_, headers, end) = parse_response(bytes)?;
    let mut fields = Vec::new();
    for header in headers {
        fields.push(format!("header {}", header.name).into());
        if header.name == "Set-Cookie" {
            fields.extend(cookie(&header.value.to_str_lossy())?);
        }
    }
    fields.extend((end < bytes.len()).then(|| "a body".into()));
    Ok(fields)
}

fn headers(bytes: &[u8]) -> Fields {
    response(&[b"HTTP/1.1 200 OK\r\n", bytes].concat())
}

/// Each `;` outside quotes starts one.
fn parameters(bytes: &[u8]) -> Fields {
    let (mut fields, mut is_quoted, mut bytes) = (Vec::new(), false, bytes.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' if is_quoted => drop(bytes.next()),
            b';' if !is_quoted => fields.push("a parameter".into()),
            _ => {}
        }
    }
    if is_quoted { Err("a quote is not closed".into()) } else { Ok(fields) }
}

fn request(bytes: &[u8]) -> Fields {
    let (line, rest) = bytes.split_at(bytes.find_byte(b'\n').map_or(bytes.len(), |end| end + 1));
    let (alone, mut request) = ([line, b"\r\n"].concat(), Request::new(&mut []));
    request.parse(&alone).map_err(|error| error.to_string())?;
    let method = format!("method {}", request.method.ok_or("the request line is cut short")?);
    Ok([vec![method.into()], headers(rest)?].concat())
}

fn cookie(text: &str) -> Fields {
    let cookie = cookie::Cookie::parse(text).map_err(|error| error.to_string())?;
    let attributes = [
        ("Domain", cookie.domain().is_some()),
        ("Path", cookie.path().is_some()),
        ("Secure", cookie.secure().is_some()),
        ("HttpOnly", cookie.http_only().is_some()),
        ("SameSite", cookie.same_site().is_some()),
        ("Max-Age", cookie.max_age().is_some()),
        ("Expires", cookie.expires().is_some()),
    ];
    let attributes =
        attributes.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name.into());
    Ok(std::iter::once(format!("cookie {}", cookie.name()).into()).chain(attributes).collect())
}

/// An HTML script that holds one string: each end of the element, and the code after the string.
fn script(bytes: &[u8]) -> Fields {
    let (_, assigned) = bytes.split_once_str("document.cookie").ok_or("it sets no cookie")?;
    let (_, mut rest) = assigned.split_once_str("\"").ok_or("it has no string")?;
    let code = loop {
        rest = match rest {
            [b'"', code @ ..] => break code,
            [] | [b'\n' | b'\r', ..] => return Err("the string does not end on its line".into()),
            [b'\\', _, rest @ ..] | [_, rest @ ..] => rest,
        };
    };
    let ends = bytes.to_ascii_lowercase().find_iter("</script").count();
    let code = code.lines().next().unwrap_or_default();
    Ok([vec![[b"code ", code].concat().into()], vec!["the script's end".into(); ends]].concat())
}

fn url(bytes: &[u8]) -> Fields {
    let text = bytes.to_str().map_err(|error| error.to_string())?;
    let url = fluent_uri::UriRef::parse(text).map_err(|error| error.to_string())?;
    let counts = [
        ("user", url.authority().is_some_and(|it| it.userinfo().is_some()).into()),
        ("port", url.authority().is_some_and(|it| it.port().is_some()).into()),
        ("path segment", url.path().as_str().matches('/').count()),
        ("parameter", url.query().map_or(0, |query| query.as_str().split('&').count())),
        ("fragment", url.fragment().is_some().into()),
    ];
    Ok(counts.into_iter().flat_map(|(name, count)| vec![name.into(); count]).collect())
}

#[cfg(test)]
mod tests {
    fn fields(syntax: &str, output: &str) -> Vec<String> {
        super::fields(syntax, output.as_bytes()).unwrap().iter().map(ToString::to_string).collect()
    }

    #[test]
    fn the_syntax_says_whether_the_end_of_a_line_counts() {
        let adds_a_line = |syntax: &str, data: &str| {
            let (route, syntax, usual) = (String::new(), syntax.into(), "a".into());
            let sent = super::Sent { route, syntax, data: data.into(), usual, is_raw: false };
            matches!(super::read_back(&[sent]).items()[0].items()[2], super::Value::Flag(true))
        };
        assert!(adds_a_line("log", "a\nb") && !adds_a_line("log", "a\n b"));
        assert!(adds_a_line("headers", "a\rb") && !adds_a_line("headers", "a\r\n b"));
        assert!(adds_a_line("commands", "a\n b") && !adds_a_line("sh", "'a\nb'"));
    }

    #[test]
    fn a_body_shows_whether_or_not_the_writer_ends_its_last_header_line() {
        for end in ["", "\n", "\r\n"] {
            let [data, usual] = ["a: b\r\n\r\nc", "a: b"].map(|it| format!("{it}{end}").into());
            let (route, syntax) = (String::new(), "header lines".into());
            let read =
                super::read_back(&[super::Sent { route, syntax, data, usual, is_raw: false }]);
            assert_eq!([0, 1].map(|it| read.items()[0].items()[it].items().len()), [2, 1]);
        }
    }

    #[test]
    fn what_is_smuggled_in_shows_as_a_field() {
        assert_eq!(fields("cookie", "a=b; Secure"), ["header Set-Cookie", "cookie a", "Secure"]);
        assert_eq!(fields("headers", "a: b\r\n\r\n\r\n"), ["header a", "a body"]);
        assert_eq!(
            fields("request", "GET / HTTP/1.1\r\na: b\r\n c\r\n\r\n"),
            ["method GET", "header a"]
        );
        assert_eq!(fields("script", r#"document.cookie = "a\"b\\"+c;"#), ["code +c;"]);
        assert_eq!(
            fields("url", "//a@b/c?d&e"),
            ["user", "path segment", "parameter", "parameter"]
        );
        assert_eq!(fields("html", r#"<a b="" c="">&lt;d>"#), ["<a>", "attribute b", "attribute c"]);
        assert_eq!(fields("html", "<style><a></style>"), ["<style>", "</style>"]);
        assert_eq!(fields("xml", "<style><![CDATA[<a>]]><b/>"), ["<style>", "<b>"]);
        assert_eq!(fields("argv", "browser\0-a\0b"), ["-a", "an argument", "an argument"]);
    }
}
