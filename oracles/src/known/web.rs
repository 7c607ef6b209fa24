//! Where the HTTP modules and `shlex` are known to differ from their references.

use bstr::ByteSlice;
use stdfuzz_case::Value;

use super::rule::Side::{Cpython, Reference};
use super::rule::When::{Differs, Noted, Refuses, RefusesIf};
use super::rule::{Rules, known};
use crate::Trial;
use crate::blame::Party::{self, Crate, Format};

pub(super) static REQUEST: Rules = Rules {
    names: &["http-request", "http"],
    differences: &[
        known(
            "http-request-line",
            Some(Format),
            RefusesIf(Reference, |_, trial| trial.python.notes.has("a loose request line")),
            "RFC 9112, sections 2.3 and 3, lets a server split the request line at any white \
             space, and take a higher minor version. CPython also serves HTTP/0.9. The crate does \
             none of these.",
        ),
        known(
            "http-empty-first-line",
            Some(Format),
            Refuses(Cpython, &["no request"]),
            "RFC 9112, section 2.2, advises a server to skip an empty line before a request. \
             CPython closes the connection.",
        ),
        known(
            "http-header-limits",
            Some(Format),
            Refuses(Cpython, &["status 431", "status 414", "got more than"]),
            "RFC 9110, section 5.4, lets a reader limit the size and the number of fields.",
        ),
        known(
            "http-leading-slashes",
            None,
            Differs(&["path"], |place| {
                let [ours, theirs] = place.values().map(Value::as_bytes);
                let slashes = theirs.iter().take_while(|it| **it == b'/').count();
                slashes > 1 && *ours == theirs[slashes - 1..]
            }),
            "CPython makes one slash of several at the start of a path, so that a redirect to it \
             names no host.",
        ),
    ],
};

pub(super) static SET_COOKIE: Rules = Rules {
    names: &["set-cookie"],
    differences: &[
        known(
            "cookiejar-first-attribute",
            Some(Format),
            Noted("a repeated attribute"),
            "http.cookiejar documents that it follows RFC 2965, where the first of two attributes \
             counts. In RFC 6265 the last does, so the crate gets only the first.",
        ),
        known(
            "cookiejar-no-value",
            None,
            Refuses(Reference, &["missing a name/value pair"]),
            "Cookie.value is documented to be None for a cookie that is only a name.",
        ),
        known(
            "cookiejar-bad-attribute",
            Some(Format),
            RefusesIf(Cpython, |_, trial| has_a_bad_attribute(trial)),
            "By RFC 2965, some attributes need a value or a number, and CPython drops a cookie in \
             which one lacks it. By RFC 6265 the crate drops only the attribute.",
        ),
    ],
};

pub(super) static LOCATION: Rules = Rules {
    names: &["location"],
    differences: &[known(
        "location-user",
        Some(Party::Cpython),
        Differs(&["next"], |place| place.trial.input.contains(&b'@')),
        "RFC 9110, section 4.2.4, rules out a user's name in an HTTP URL. urllib.request takes it \
         for a part of the host's name, which then names no host.",
    )
    .leaving("where a Location with an @ leads"),
    known("location-same-scheme", Some(Format),
        RefusesIf(Reference, |error, trial| {
            let start = trial.input.trim_ascii_start().to_ascii_lowercase();
            error.message == "it has no host" && (start.starts_with(b"https:") || start.starts_with(b"//"))
        }),
        "RFC 3986, section 5.2.2, lets a reader take a reference with the base's scheme and no \
         host for a relative one, and urljoin does. The crate does not.",
    ),
    known("location-too-long", Some(Format), Refuses(Cpython, &["got more than"]),
        "RFC 9110, section 5.4, lets a reader limit the size of a field. The crate gets only the URL.",
    )],
};

pub(super) static SHELL: Rules = Rules {
    names: &["shell"],
    differences: &[
        known(
            "shlex-parsing-rules",
            None,
            Differs(&[""], |place| is_unlike_a_shell(place.trial)),
            "shlex documents rules of its own: a carriage return is white space, a backslash joins \
             no lines and escapes only itself and the quote within quotes, and a comment may start \
             within a word.",
        )
        .leaving("the words of a text in which shlex's rules are not a shell's"),
        known(
            "shlex-open-quote",
            None,
            RefusesIf(Reference, |_, trial| has_a_comment_in_a_word(trial)),
            "A quote that shlex takes for a part of such a comment stays open for the crate.",
        ),
        known(
            "shlex-last-backslash",
            Some(Crate),
            RefusesIf(Cpython, |error, trial| {
                (error.message == "No escaped character" && trial.input.ends_with(b"\\"))
                    || has_a_comment_in_a_word(trial)
            }),
            "shlex refuses a backslash that escapes nothing, which POSIX leaves open, or a quote \
             whose start such a comment hid. The crate keeps both.",
        ),
    ],
};

fn has_a_bad_attribute(trial: &Trial) -> bool {
    let line = trial.input.split(|it| b"\r\n".contains(it)).next().unwrap_or_default();
    line.to_str_lossy().split(';').skip(1).any(|part| {
        let (name, value) = part.split_once('=').map_or((part, None), |it| (it.0, Some(it.1)));
        match &name.trim().to_lowercase()[..] {
            "domain" | "path" => value.is_none(),
            "max-age" | "version" => value.is_none_or(|it| it.trim().parse::<i64>().is_err()),
            _ => false,
        }
    })
}

fn has_a_comment_in_a_word(trial: &Trial) -> bool {
    let is_within = |it: &[u8]| {
        matches!(it, [.., before, b'#'] if !b" \t\n".contains(before))
            || matches!(it, [b'\\', _, b'#'])
    };
    trial.call.options.contains_key("comments")
        && [2, 3].into_iter().any(|it| trial.input.windows(it).any(is_within))
}

fn is_unlike_a_shell(trial: &Trial) -> bool {
    ["\r", "\\\n", "\\$", "\\`"].iter().any(|it| trial.input.contains_str(it))
        || has_a_comment_in_a_word(trial)
}
