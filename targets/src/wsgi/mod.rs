//! The `wsgi` target.

use crate::{Entry, Format, Reference, Role, Target, protocol};

pub static WSGI: Target = Target {
    name: "wsgi",
    about: "wsgiref: headers, their parameters, and the status line",
    groups: &["protocol"],
    format: &FORMAT,
    seeds: &[],
    generate: |dice| protocol::generate(FORMAT.tokens, dice),
};

static FORMAT: Format = Format {
    name: "wsgi",
    module: "wsgiref",
    modules: &["wsgiref.headers", "wsgiref.handlers"],
    driver: include_str!("driver.py"),
    samples: &[b"value"],
    tokens: &["a: b", "Connection", "Content-Length"],
    entries: &[
        Entry::new("header_value", "a header's value", Role::Validates, 3).scripted(),
        Entry::new("header_name", "a header's name", Role::Validates, 2).scripted(),
        Entry::new("header_parameter", "a header's parameter", Role::Validates, 1),
        Entry::new("status", "the status line", Role::Validates, 1),
    ],
    reference: Reference { name: "the httparse crate", ..protocol::FORMAT.reference },
    ..protocol::FORMAT
};
