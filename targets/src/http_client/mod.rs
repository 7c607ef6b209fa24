//! The `http-client` target.

use stdfuzz_case::{Call, Ending, Exception, Member};

use crate::protocol::syntax::parse_response;
use crate::{Entry, Format, Reference, Role, Target, protocol};

pub static HTTP_CLIENT: Target = Target {
    name: "http-client",
    about: "http.client: requests, tunnels, and parsing of responses",
    groups: &["protocol"],
    format: &FORMAT,
    seeds: &[],
    generate: |dice| protocol::generate(FORMAT.tokens, dice),
};

static FORMAT: Format = Format {
    name: "http-client",
    module: "http.client",
    modules: &["http.client", "email.feedparser"],
    driver: include_str!("driver.py"),
    samples: &[b"value", RESPONSE, CHUNKED],
    tokens: &["HTTP/1.1", "a: b", "Content-Length: ", "Transfer-Encoding: chunked", "100"],
    entries: &[
        Entry::new("header_value", "a request header's value", Role::Validates, 3),
        Entry::new("header_name", "a request header's name", Role::Validates, 2),
        Entry::new("request_method", "a request's method", Role::Validates, 1),
        Entry::new("request_path", "a request's path", Role::Validates, 1),
        Entry::new("request_host", "a request's or tunnel's host", Role::Validates, 2),
        Entry::new("response", "HTTPConnection.getresponse", Role::Reads, 6).sampled(RESPONSE),
    ],
    recognises: |bytes| bytes.starts_with(b"HTTP/1."),
    reference: Reference { name: "the httparse crate", read, ..protocol::FORMAT.reference },
    ..protocol::FORMAT
};

const RESPONSE: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\ndata";
const CHUNKED: &[u8] =
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\ndata\r\n0\r\n\r\n";

/// The status and the headers of the first final response. `httparse` does not read bodies.
fn read(mut bytes: &[u8], _: &Call, _: Option<u64>) -> (Ending, Vec<Member>) {
    let (status, headers) = loop {
        match parse_response(bytes) {
            Ok((100, _, end)) => bytes = &bytes[end..],
            Ok((status, headers, _)) => break (status, headers),
            Err(error) => return (Ending::Raised(Exception::refusal(error)), Vec::new()),
        }
    };
    let headers = headers.iter().map(|header| {
        let words = header.value.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        protocol::field(header.name, bstr::join(" ", words))
    });
    (
        Ending::Returned,
        std::iter::once(protocol::field("status", status.to_string())).chain(headers).collect(),
    )
}
