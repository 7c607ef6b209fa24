//! The `url` target.

use bstr::ByteSlice;
use fluent_uri::UriRef;
use stdfuzz_case::{Call, Ending, Exception, Member};

use crate::{Entry, Format, Reference, Role, Target, protocol};

pub static URL: Target = Target {
    name: "url",
    about: "urllib.parse: splitting, quoting, IDNA hosts and data: URLs",
    groups: &["protocol"],
    format: &FORMAT,
    seeds: &[],
    generate: |dice| protocol::generate(FORMAT.tokens, dice),
};

static FORMAT: Format = Format {
    name: "url",
    module: "urllib",
    modules: &["urllib.parse", "encodings.idna", "urllib.request:data_open"],
    driver: include_str!("driver.py"),
    samples: &[b"value", ADDRESS, b"//[::1]/a/../b", b"text/plain;base64"],
    tokens: &["http:", "xn--", ";base64", "::1", "%41", "..", ":80"],
    entries: &[
        Entry::new("split", "urllib.parse.urlsplit", Role::Reads, 4).sampled(ADDRESS),
        Entry::new("host", "a URL's host, as IDNA", Role::Validates, 4),
        Entry::new("component", "a quoted part of a URL", Role::Validates, 1),
        Entry::new("media_type", "a data: URL's media type", Role::Validates, 1),
        Entry::new("resolve", "urljoin, parse_qsl and unquote", Role::Browses, 1),
    ],
    recognises: |bytes| bytes.starts_with(b"http://") || bytes.starts_with(b"https://"),
    reference: Reference { name: "the fluent-uri crate", read, ..protocol::FORMAT.reference },
    ..protocol::FORMAT
};

const ADDRESS: &[u8] = b"http://user@example.invalid:80/a/b?c=d&e#f";

/// An absent part is empty, as `urlsplit` has it.
fn read(bytes: &[u8], _: &Call, _: Option<u64>) -> (Ending, Vec<Member>) {
    let text = bytes.to_str_lossy();
    let url = match UriRef::parse(&*text) {
        Ok(url) => url,
        Err(error) => return (Ending::Raised(Exception::refusal(error)), Vec::new()),
    };
    let host = url.authority().map_or("", |it| it.host()).trim_matches(['[', ']']);
    let parts = [
        ("scheme", &url.scheme().map_or("", |it| it.as_str()).to_ascii_lowercase()[..]),
        ("authority", url.authority().map_or("", |it| it.as_str())),
        ("host", &host.to_ascii_lowercase()),
        ("path", url.path().as_str()),
        ("query", url.query().map_or("", |it| it.as_str())),
        ("fragment", url.fragment().map_or("", |it| it.as_str())),
    ]
    .map(|(name, value)| protocol::field(name, value));
    (Ending::Returned, parts.into())
}
