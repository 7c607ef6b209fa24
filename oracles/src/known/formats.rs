//! Where the small formats' modules are known to differ from their references.

use bstr::ByteSlice;

use super::rule::Side::{Cpython, Reference};
use super::rule::When::{Differs, Refuses, RefusesIf};
use super::rule::{Rules, known};
use crate::Trial;
use crate::blame::Party::{self, Crate, Format};

pub(super) static BASE64: Rules = Rules {
    names: &["base64"],
    differences: &[known(
        "base64-both-alphabets",
        None,
        RefusesIf(Reference, |_, trial| {
            trial.call.text("altchars").is_some() && trial.input.find_byteset("+/").is_some()
        }),
        "b64decode documents that it reads the normal alphabet beside the alternative one.",
    )],
};

pub(super) static QUOPRI: Rules = Rules {
    names: &["quopri"],
    differences: &[
        known(
            "quopri-malformed",
            Some(Format),
            RefusesIf(Reference, |_, _| true),
            "RFC 2045, section 6.7, leaves it to a reader what to make of malformed text. CPython \
             refuses nothing.",
        )
        .leaving("quoted-printable text that is malformed"),
        known(
            "quopri-trailing-space",
            Some(Party::Cpython),
            Differs(&[""], |place| {
                place.trial.input.lines().any(|it| matches!(it, [.., b' ' | b'\t']))
            }),
            "RFC 2045, section 6.7, has a reader delete the white space at the end of a line. \
             CPython keeps it.",
        ),
    ],
};

pub(super) static CSV: Rules = Rules {
    names: &["csv"],
    differences: &[known(
        "csv-limits",
        None,
        Refuses(Cpython, &["field larger than field limit", "line contains NUL"]),
        "csv documents a limit on a field's size, and before 3.11 it refuses a NUL.",
    )],
};

pub(super) static PUNYCODE: Rules = Rules {
    names: &["punycode"],
    differences: &[known(
        "punycode-surrogate",
        Some(Format),
        RefusesIf(Reference, |_, trial| trial.python.value.as_bytes().to_str().is_err()),
        "RFC 3492 encodes any code point. A Python string can hold a surrogate, and Rust's cannot.",
    )],
};

pub(super) static DATETIME: Rules = Rules {
    names: &["datetime"],
    differences: &[
        known(
            "datetime-iso-forms",
            Some(Crate),
            RefusesIf(Reference, |_, trial| !is_rfc_3339(trial)),
            "fromisoformat documents week dates, any separator, and more forms of ISO 8601 than \
             the crate reads.",
        )
        .leaving("a date in a form that the crate lacks"),
        known(
            "datetime-temporal-forms",
            None,
            RefusesIf(Cpython, |_, trial| {
                let is_beyond = trial.input.starts_with(b"0000")
                    || trial.input.get(17..19) == Some(b"60")
                    || trial.reference.is_some_and(|it| {
                        it.value.at("utcoffset").integer().is_some_and(|it| it.abs() >= 86_400)
                    });
                is_beyond || !is_rfc_3339(trial)
            }),
            "The crate reads annotations, years before 1, leap seconds and offsets of a day, which \
             datetime documents that it lacks.",
        ),
        known(
            "datetime-offset-fraction",
            Some(Crate),
            Differs(&[""], |place| {
                let offset = place.trial.input.rsplit(|it| b"+-".contains(it)).next();
                place.difference.path.to_string().contains("utcoffset")
                    && offset.is_some_and(|it| it.find_byteset(".,").is_some())
            }),
            "The crate rounds an offset to whole seconds.",
        ),
    ],
};

/// By its shape alone, and with or without an offset.
fn is_rfc_3339(trial: &Trial) -> bool {
    let shape: Vec<_> =
        trial.input.iter().map(|&it| if it.is_ascii_digit() { b'0' } else { it }).collect();
    let Some(rest) = shape.strip_prefix(b"0000-00-00T00:00:00") else {
        return shape == b"0000-00-00";
    };
    let digits = |it: &&[u8]| (1..=9).contains(&it.iter().take_while(|&&it| it == b'0').count());
    let after_fraction = rest.strip_prefix(b".").filter(digits);
    let offset = after_fraction.map_or(rest, |it| it.trim_start_with(|it| it == '0'));
    matches!(offset, b"" | b"Z" | b"+00:00" | b"-00:00")
}

pub(super) static PATH: Rules = Rules {
    names: &["path"],
    differences: &[known(
        "path-windows-prefix",
        Some(Format),
        Refuses(Reference, &["its prefix is neither"]),
        "No specification says where a device path, half a share or a drive that is no letter \
         ends, and the two split them differently.",
    )
    .leaving("the parts of a Windows path with an unusual prefix")],
};

pub(super) static URLJOIN: Rules = Rules {
    names: &["urljoin"],
    differences: &[
        known(
            "urljoin-invalid",
            None,
            RefusesIf(Reference, |_, _| true),
            "urllib.parse documents that it does not validate. What urlsplit accepts is compared \
             by itself.",
        )
        .leaving("how an invalid URL is joined"),
        known(
            "urljoin-encoded-dot",
            Some(Crate),
            Differs(&["joined_path"], |place| {
                place.trial.input.to_ascii_lowercase().contains_str("%2e")
            }),
            "The crate takes %2E for a dot when it removes dot segments. RFC 3986, section 5.2.4, \
             does not.",
        ),
    ],
};
