//! What a client makes of a reply's `Set-Cookie` and `Location`. The input's first line is the value.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use cookie::Cookie;
use fluent_uri::component::Host;
use fluent_uri::{Uri, UriRef};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;

/// As in `headers.py`.
const NOW: i64 = 1_000_000_000;
const START: &str = "https://example.invalid/private/start";

fn first_line(request: &Request) -> String {
    let line = request.input.split(|it| b"\r\n".contains(it)).next().unwrap_or_default();
    line.to_str_lossy().trim_matches([' ', '\t']).into()
}

/// The `cookie` crate's view. It drops an attribute that is not valid, which is then not compared.
pub fn set_cookie(request: &Request, answer: &mut Observation) -> Outcome {
    let line = first_line(request);
    // The crate has no such check, which the successor of RFC 6265 asks for.
    if line.contains(|it: char| it.is_ascii_control() && it != '\t') {
        return Err("the cookie holds a control character".into());
    }
    let mut parts = line.split(';');
    let (mut header, mut seen) = (parts.next().unwrap_or_default().to_owned(), BTreeSet::new());
    for part in parts {
        let name = part.split('=').next().unwrap_or_default().trim().to_lowercase();
        if seen.contains(&name) {
            answer.notes.facts = vec!["a repeated attribute".into()];
        } else {
            header += &format!(";{part}");
            seen.insert(name);
        }
    }
    let cookie = Cookie::parse(header)?;
    let by_age = cookie.max_age().map(|it| NOW.saturating_add(it.whole_seconds()));
    let expires = by_age.or(cookie.expires_datetime().map(time::OffsetDateTime::unix_timestamp));
    // CPython escapes a path, and takes one that does not start with a slash as it is.
    let is_plain = |it: &&str| {
        it.starts_with('/')
            && it.bytes().all(|it| it.is_ascii_alphanumeric() || b"/._-".contains(&it))
    };
    let attribute = |name: &str, value: Option<Value>| {
        value.or_else(|| (!seen.contains(name)).then_some(Value::None))
    };
    let domain = cookie.domain().map(|it| Value::text(it.trim_start_matches('.').to_lowercase()));
    let has_age = seen.contains("max-age");
    let expires = expires.map(|it| it.max(NOW).into());
    let fields = [
        ("name", Some(Value::text(cookie.name()))),
        ("value", Some(Value::text(cookie.value()))),
        ("domain", attribute("domain", domain)),
        ("path", attribute("path", cookie.path().filter(is_plain).map(Value::text))),
        ("secure", Some(Value::Flag(cookie.secure().is_some()))),
        ("expires", attribute("expires", expires).filter(|_| has_age == by_age.is_some())),
    ];
    answer.value = Value::record(fields.into_iter().filter_map(|(name, it)| Some((name, it?))));
    Ok(())
}

/// Where the `fluent-uri` crate says that a redirect leads.
#[expect(clippy::unnecessary_wraps, reason = "every reference has this signature")]
pub fn location(request: &Request, answer: &mut Observation) -> Outcome {
    let next = match UriRef::parse(first_line(request)) {
        Ok(it) => destination(&it).unwrap_or_else(Value::refused),
        Err(_) => Value::Unexamined("a Location that is no URI".into()),
    };
    answer.value = Value::record([("next", next)]);
    Ok(())
}

fn destination(location: &UriRef<String>) -> Outcome<Value> {
    let url = location.resolve_against(&Uri::parse(START)?)?;
    let scheme = url.scheme().as_str().to_lowercase();
    let usual_port = match &scheme[..] {
        "http" => 80,
        "https" => 443,
        "ftp" => return Ok(Value::record([("scheme", Value::text(scheme))])),
        _ => return Err("a client follows no redirect to this scheme".into()),
    };
    let authority = url.authority().filter(|it| !it.host().is_empty()).ok_or("it has no host")?;
    let host = match authority.host_parsed() {
        Host::RegName(name) => name.decode().to_string_lossy().to_lowercase(),
        _ => authority.host().trim_matches(['[', ']']).to_lowercase(),
    };
    if !host.bytes().all(|it| it.is_ascii_graphic()) {
        return Ok(Value::Unexamined("a Location whose host is not in ASCII".into()));
    }
    Ok(Value::record([
        ("scheme", Value::text(scheme)),
        ("host", Value::text(host)),
        ("port", authority.port_to_u16()?.unwrap_or(usual_port).into()),
    ]))
}
