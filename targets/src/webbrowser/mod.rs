//! The `webbrowser` target.

use crate::{Entry, Format, Reference, Role, Target, protocol};

pub static WEBBROWSER: Target = Target {
    name: "webbrowser",
    about: "webbrowser: the command line that each browser class builds",
    groups: &["protocol"],
    format: &FORMAT,
    seeds: &[],
    generate: |dice| protocol::generate(FORMAT.tokens, dice),
};

static FORMAT: Format = Format {
    name: "webbrowser",
    module: "webbrowser",
    modules: &["webbrowser"],
    driver: include_str!("driver.py"),
    samples: &[b"value", b"http://example.invalid/"],
    tokens: &["http://", "file:"],
    entries: &[Entry::new("browser_url", "the URL to open", Role::Validates, 1)],
    reference: Reference {
        name: "the convention that an option starts with a dash",
        ..protocol::FORMAT.reference
    },
    ..protocol::FORMAT
};
