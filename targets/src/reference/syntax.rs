//! Reads CPython's output back, as the names of the fields that a peer would see in it.

use bstr::{BString, ByteSlice};
use httparse::{EMPTY_HEADER, Header, ParserConfig, Request, Response, Status};
use stdfuzz_case::{Sent, Value};

const MOST_HEADERS: usize = 128;

type Fields = Result<Vec<BString>, String>;

/// For each output, the fields of what was sent and of what is usually sent.
pub fn read_back(sent: &[Sent]) -> Value {
    let mut read = std::collections::HashMap::new();
    let mut parse = |syntax, output| {
        let parse = || fields(syntax, output).map(|it| Value::list(it.iter().map(Value::text)));
        read.entry((syntax, output))
            .or_insert_with(|| parse().unwrap_or_else(Value::refused))
            .clone()
    };
    let both =
        sent.iter().map(|it| [&it.data, &it.usual].map(|data| parse(&it.syntax[..], &data[..])));
    Value::list(both.map(Value::list))
}

fn fields(syntax: &str, output: &[u8]) -> Fields {
    match syntax {
        "cookie" => headers(&[b"Set-Cookie: ", output, b"\r\n\r\n"].concat()),
        "header lines" => headers(&[output, b"\r\n\r\n"].concat()),
        "headers" => headers(output),
        "response" => response(output),
        "request" => request(output),
        "script" => script(output),
        "url" => url(output),
        "argv" => Ok(output
            .split_str("\0")
            .skip(1)
            .filter(|it| it.starts_with(b"-"))
            .map(Into::into)
            .collect()),
        _ => Err(format!("stdfuzz has no parser for {syntax}")),
    }
}

/// The status, the headers, and where the body starts. Folded lines are obsolete, yet valid.
pub fn parse_response(bytes: &[u8]) -> Result<(u16, Vec<Header<'_>>, usize), String> {
    let mut headers = [EMPTY_HEADER; MOST_HEADERS];
    let mut response = Response::new(&mut headers);
    let mut config = ParserConfig::default();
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
        assert_eq!(fields("argv", "browser\0-a\0b"), ["-a"]);
    }
}
