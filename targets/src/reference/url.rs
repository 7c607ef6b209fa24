//! The `fluent-uri` crate's view.

use bstr::ByteSlice;
use fluent_uri::UriRef;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;

/// An absent part is empty, as `urlsplit` has it.
pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let text = request.input.to_str_lossy();
    let url = UriRef::parse(&*text).map_err(|error| refusal(&text, error.index(), &error))?;
    let host = url.authority().map_or("", |it| it.host()).trim_matches(['[', ']']);
    let user = url.authority().and_then(|it| it.userinfo()).map_or("", |it| it.as_str());
    let (username, password) = user.split_once(':').unwrap_or((user, ""));
    let parts = [
        ("scheme", &url.scheme().map_or("", |it| it.as_str()).to_ascii_lowercase()[..]),
        ("netloc", url.authority().map_or("", |it| it.as_str())),
        ("hostname", &host.to_ascii_lowercase()),
        ("username", username),
        ("password", password),
        ("path", url.path().as_str()),
        ("query", url.query().map_or("", |it| it.as_str())),
        ("fragment", url.fragment().map_or("", |it| it.as_str())),
    ]
    .map(|(name, text)| (name, Value::text(text)));
    let port = url.authority().map_or(Ok(None), |it| it.port_to_u16());
    let port = port.map_or_else(Value::refused, |it| it.map_or(Value::None, Value::from));
    answer.value = Value::record(parts.into_iter().chain([("port", port)]));
    Ok(())
}

/// With the part in which the crate stopped, as RFC 3986, appendix B, splits any text.
fn refusal(text: &str, index: usize, error: &dyn std::fmt::Display) -> String {
    let (before, rest) = text.split_at_checked(index).unwrap_or((text, ""));
    let part = match before.split_once('/') {
        _ if before.contains(['?', '#']) => "query or fragment",
        Some((_, after)) if after.starts_with('/') && !after[1..].contains('/') => "authority",
        _ => "path",
    };
    let sign: String = rest.chars().take(1).collect();
    format!("the {part} is not valid (`{sign}`): {error}")
}
