//! How the `fluent-uri` crate resolves a reference.

use bstr::ByteSlice;
use fluent_uri::{Uri, UriRef};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Argument, Observation, Value};

use super::answer::Outcome;

/// The option `base` is the base URL. An absent part is empty, as `urlsplit` has it.
pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let Some((_, Argument::Text(base))) = request.arguments.iter().find(|it| it.0 == "base") else {
        return Err("there is no base".into());
    };
    let reference = UriRef::parse(request.input.to_str()?)?;
    let url = reference.resolve_against(&Uri::parse(base.as_str())?)?;
    // RFC 9110, section 4.2.1.
    if url.scheme().as_str().eq_ignore_ascii_case("http")
        && url.authority().is_none_or(|it| it.host().is_empty())
    {
        return Err("an http URL has no host".into());
    }
    let parts = [
        ("scheme", &url.scheme().as_str().to_ascii_lowercase()[..]),
        ("netloc", url.authority().map_or("", |it| it.as_str())),
        ("joined_path", url.path().as_str()),
        ("joined_query", url.query().map_or("", |it| it.as_str())),
        ("fragment", url.fragment().map_or("", |it| it.as_str())),
    ];
    answer.value = Value::record(parts.map(|(name, text)| (name, Value::text(text))));
    Ok(())
}
