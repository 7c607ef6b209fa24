//! Where `zipfile` and the `zip` crate are known to differ.

use std::collections::HashMap;

use stdfuzz_case::Member;

use super::Side::{Cpython, Reference};
use super::{Difference, Refusal, Rules, View};
use crate::blame::Party;

pub(super) static RULES: Rules = Rules {
    formats: &["zip"],
    align,
    in_views: &[&DUPLICATE_NAMES, &NAME_ENCODING, &NUL_IN_NAME, &BACKSLASH],
    areas: &[
        ("a malformed extra field", &["xtra", "field is", "NTFS", "Unicode", "AES"]),
        (
            "a malformed directory or end record",
            &[
                "EOCD",
                "CDFH",
                "entral",
                "ip64 end",
                "not a zip",
                "disks",
                "Variable-length",
                "Archive header",
            ],
        ),
        ("a malformed member", &[]),
    ],
    refusals: &[
        Refusal {
            difference: Difference {
                name: "zip-local-name-differs",
                blame: Some(Party::Format),
                reason: "CPython refuses a member whose local and central names differ; the crate \
                         reads only the central one.",
            },
            by: Cpython,
            phrases: &["File name in directory"],
        },
        Refusal {
            difference: Difference {
                name: "zip-unsupported-by-cpython",
                blame: Some(Party::Cpython),
                reason: "CPython lacks Deflate64, xz, patched data, strong encryption and format \
                         versions above 6.3.",
            },
            by: Cpython,
            phrases: &["NotImplementedError"],
        },
        Refusal {
            difference: Difference {
                name: "zip-multi-disk",
                blame: Some(Party::Cpython),
                reason: "By APPNOTE 4.4.19 to 4.4.21, these disk numbers and counts mark one part \
                         of a split archive. The crate refuses it; CPython reads it as whole, unless \
                         a ZIP64 locator says so too.",
            },
            by: Reference,
            phrases: &["Multi-disk", "multi-disk"],
        },
    ],
};

static DUPLICATE_NAMES: Difference = Difference {
    name: "zip-duplicate-names",
    blame: Some(Party::Format),
    reason: "CPython lists every member of one name and the crate only the last. Both open and \
             extract the last.",
};

static NAME_ENCODING: Difference = Difference {
    name: "zip-name-encoding",
    blame: Some(Party::Crate),
    reason: "Without the UTF-8 flag CPython decodes a name as cp437, as specified; the crate takes \
             it as UTF-8 if it is valid.",
};

static NUL_IN_NAME: Difference = Difference {
    name: "zip-nul-in-name",
    blame: Some(Party::Format),
    reason: "CPython cuts a name at a NUL on purpose, as C programs do. The crate lists the whole \
             name, and refuses to extract it.",
};

static BACKSLASH: Difference = Difference {
    name: "zip-backslash-directory",
    blame: Some(Party::Crate),
    reason: "The crate takes a name that ends in a backslash for a directory; CPython does so only \
             on Windows.",
};

/// The last of each name, at the place of the first.
fn last_of_each_name(members: &[Member]) -> Vec<Member> {
    let (mut places, mut kept) = (HashMap::new(), Vec::<Member>::new());
    for member in members {
        match *places.entry(&member.raw_name).or_insert(kept.len()) {
            place if place == kept.len() => kept.push(member.clone()),
            place => kept[place] = member.clone(),
        }
    }
    kept
}

/// No encoding of a name changes this part of it.
fn is_same_ascii(one: &[u8], other: &[u8]) -> bool {
    one.iter().filter(|it| it.is_ascii()).eq(other.iter().filter(|it| it.is_ascii()))
}

fn align(view: &mut View) {
    let distinct = last_of_each_name(&view.seen);
    if distinct.len() < view.seen.len() {
        view.seen = distinct;
        view.explain(&DUPLICATE_NAMES);
    }
    view.even_out(&NAME_ENCODING, |seen, expected| {
        let applies = seen.has_note("cp437")
            && seen.raw_name == expected.name
            && seen.name != expected.name
            && !seen.raw_name.is_ascii()
            && !seen.raw_name.contains(&0)
            && is_same_ascii(&seen.name, &expected.name);
        if applies {
            expected.name.clone_from(&seen.name);
        }
        applies
    });
    view.even_out(&NUL_IN_NAME, |seen, expected| {
        let applies = seen.raw_name == expected.raw_name
            && seen.raw_name.contains(&0)
            && !seen.name.contains(&0)
            && is_same_ascii(&seen.name, expected.name.split(|&it| it == 0).next().unwrap_or(b""));
        if applies {
            (expected.name, expected.kind) = (seen.name.clone(), seen.kind);
        }
        applies
    });
    view.even_out(&BACKSLASH, |seen, expected| {
        let applies = seen.kind != expected.kind && expected.name.ends_with(b"\\");
        if applies {
            expected.kind = seen.kind;
        }
        applies
    });
}
