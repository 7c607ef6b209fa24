//! Where `json` and `tomllib` are known to differ from `serde_json` and `toml`.

use bstr::ByteSlice;
use stdfuzz_case::Value;

use super::rule::Side::{Cpython, Reference};
use super::rule::When::{Differs, Refuses, RefusesIf};
use super::rule::{Rules, known};
use crate::Trial;
use crate::blame::Party::{self, Crate, Format};

pub(super) static JSON: Rules = Rules {
    names: &["json"],
    differences: &[
        known(
            "json-not-finite",
            Some(Party::Cpython),
            RefusesIf(Reference, |error, trial| {
                let words = ["NaN", "Infinity"];
                let is_word = words.iter().any(|it| trial.input.contains_str(it));
                is_word
                    && ["expected value", "invalid number"]
                        .iter()
                        .any(|it| error.message.starts_with(it))
                    && stops_at(&error.message, trial, b"NI")
            }),
            "json documents that it reads NaN and Infinity, which JSON lacks.",
        ),
        known(
            "json-range",
            Some(Format),
            Refuses(Reference, &["number out of range", "recursion limit exceeded"]),
            "RFC 8259, section 9, lets a reader limit numbers and depth. The crate refuses a \
             number beyond a double, and 128 levels.",
        ),
        known(
            "json-integer-as-float",
            Some(Format),
            Differs(&[""], |place| match place.values() {
                [Value::Integer(0), theirs] => *theirs == Value::real(-0.0),
                [Value::Integer(it), theirs] => {
                    !(i64::MIN.into()..=u64::MAX.into()).contains(it)
                        && *theirs == Value::real(*it as f64)
                }
                [Value::Hashed { kind, .. }, Value::Real(_)] => kind == "an integer",
                _ => false,
            }),
            "The crate reads -0, and an integer beyond 64 bits, as a float. CPython keeps the \
             integer.",
        ),
        known(
            "json-lone-surrogate",
            Some(Format),
            RefusesIf(Reference, |_, trial| has_surrogate(trial)),
            "json documents that it keeps an unpaired surrogate. RFC 8259, section 8.2, leaves \
             that open, and the crate refuses it.",
        ),
        known(
            "json-encoding",
            Some(Party::Cpython),
            RefusesIf(Reference, |_, trial| {
                let marks: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];
                marks.iter().any(|it| trial.input.starts_with(it))
                    || trial.input.iter().take(2).any(|&it| it == 0)
            }),
            "json.loads documents that it reads UTF-16 and UTF-32 too, and it skips a byte order \
             mark. The crate reads only plain UTF-8, as RFC 8259 asks.",
        ),
    ],
};

/// Whether the crate's error lies at one of these bytes.
fn stops_at(message: &str, trial: &Trial, bytes: &[u8]) -> bool {
    let mut numbers = message.rsplit(' ').filter_map(|it| it.parse::<usize>().ok()?.checked_sub(1));
    let (column, line) = (numbers.next(), numbers.next());
    let byte = || trial.input.split_str("\n").nth(line?)?.get(column?);
    byte().is_some_and(|it| bytes.contains(it))
}

/// An unpaired one, as an escape or in the bytes. It may be in a value that a later key replaces.
fn has_surrogate(trial: &Trial) -> bool {
    let text = trial.input.to_ascii_lowercase().replace(r"\\", "__");
    let half = |at: usize| match text.get(at..at + 4)? {
        [b'\\', b'u', b'd', b'8' | b'9' | b'a' | b'b'] => Some(true),
        [b'\\', b'u', b'd', b'c'..=b'f'] => Some(false),
        _ => None,
    };
    let is_unpaired = |at: usize| match half(at) {
        Some(true) => half(at + 6) != Some(false),
        Some(false) => at.checked_sub(6).and_then(half) != Some(true),
        None => matches!(text[at..], [0xed, 0xa0..=0xbf, ..]),
    };
    (0..text.len()).any(is_unpaired)
}

pub(super) static TOML: Rules = Rules {
    names: &["toml"],
    differences: &[
        known(
            "toml-range",
            Some(Crate),
            Refuses(
                Reference,
                &["overflow", "too large", "too small", "recursion limit", "recurse"],
            ),
            "The crate refuses an integer beyond 64 bits, a float beyond a double, and 80 levels. \
             TOML asks a reader for 64 bits at least, and sets no depth.",
        ),
        known(
            "toml-date-range",
            Some(Party::Cpython),
            RefusesIf(Cpython, |_, trial| {
                let mut is_beyond = false;
                if let Some(reference) = trial.reference {
                    reference.value.walk(&mut |it| {
                        is_beyond |= it.at("year").integer() == Some(0)
                            || it.at("second").integer() == Some(60);
                    });
                }
                is_beyond
            }),
            "Python's datetime has no year 0 and no leap second, so tomllib refuses them.",
        ),
    ],
};
