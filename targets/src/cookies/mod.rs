//! The `cookies` target.

use crate::{Entry, Format, Reference, Role, Target, protocol};

pub static COOKIES: Target = Target {
    name: "cookies",
    about: "http.cookies: names, values and attributes, and parsing",
    groups: &["protocol"],
    format: &FORMAT,
    seeds: &[],
    generate: |dice| protocol::generate(FORMAT.tokens, dice),
};

static FORMAT: Format = Format {
    name: "cookies",
    module: "http.cookies",
    modules: &["http.cookies"],
    driver: include_str!("driver.py"),
    samples: &[b"value", b"name=value"],
    tokens: &[
        "; Secure",
        "; Path=/",
        "; Domain=a",
        "; Max-Age=1",
        "$Version=1",
        "\\012",
        "</script>",
    ],
    entries: &[
        Entry::new("cookie_value", "a cookie's value", Role::Validates, 3).scripted(),
        Entry::new("cookie_attribute", "a cookie's attribute", Role::Validates, 3).scripted(),
        Entry::new("cookie_name", "a cookie's name", Role::Validates, 1).scripted(),
        Entry::new("parse", "SimpleCookie.load", Role::Browses, 2),
    ],
    reference: Reference { name: "the cookie and httparse crates", ..protocol::FORMAT.reference },
    ..protocol::FORMAT
};
