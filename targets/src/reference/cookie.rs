//! The `cookie` crate's view of a header with several cookies, each followed by its attributes.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use cookie::Cookie;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;

const ATTRIBUTES: &str =
    "expires path comment domain max-age secure httponly version samesite partitioned";

/// What is no cookie is passed over, as RFC 6265 has a reader do. The last of a name wins.
#[expect(clippy::unnecessary_wraps, reason = "every reference has this signature")]
pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let mut headers = Vec::<String>::new();
    for part in request.input.to_str_lossy().split(';') {
        let name = part.split('=').next().unwrap_or_default().trim();
        let is_attribute =
            name.starts_with('$') || ATTRIBUTES.split(' ').any(|it| it.eq_ignore_ascii_case(name));
        match headers.last_mut() {
            Some(header) if is_attribute => *header += &format!(";{part}"),
            _ if is_attribute => {}
            _ => headers.push(part.into()),
        }
    }
    let cookies = headers.iter().filter_map(|it| Cookie::parse(it).ok());
    let cookies: BTreeMap<_, _> = cookies.map(|it| (it.name().into(), fields(&it))).collect();
    answer.value = Value::map(cookies.into_iter().collect());
    Ok(())
}

/// The crate drops an attribute that is not valid, so one that it lacks is not compared.
fn fields(cookie: &Cookie) -> Value {
    // The crate takes a dot off the start of a domain.
    let text = |it: &str| Value::text(it.trim_start_matches('.'));
    let fields = [
        ("coded_value", Some(Value::text(cookie.value()))),
        ("path", cookie.path().map(Value::text)),
        ("domain", cookie.domain().map(text)),
        ("secure", Some(Value::Flag(cookie.secure().is_some()))),
        ("httponly", Some(Value::Flag(cookie.http_only().is_some()))),
        ("samesite", cookie.same_site().map(|it| Value::text(it.to_string().to_lowercase()))),
    ];
    Value::record(fields.into_iter().filter_map(|(name, value)| Some((name, value?))))
}
