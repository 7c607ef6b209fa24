//! Where `zipfile` and the `zip` crate are known to differ.

use stdfuzz_case::Value;

use super::archive::{has_collision, has_dot_dot};
use super::rule::Side::{Cpython, Reference};
use super::rule::When::{Differs, Noted, Refuses};
use super::rule::{Place, Rules, known};
use crate::blame::Party::{self, Crate, Format};

const UTF8_FLAG: i128 = 0x800;
const UNICODE_PATH_TAG: [u8; 2] = 0x7075u16.to_le_bytes();

pub(super) static RULES: Rules = Rules {
    names: &["zip"],
    differences: &[
        known(
            "zip-local-name-differs",
            Some(Format),
            Refuses(Cpython, &["File name in directory"]),
            "CPython refuses a member whose local and central names differ; the crate reads only \
             the central one.",
        ),
        known(
            "zip-unsupported-by-cpython",
            Some(Party::Cpython),
            Refuses(Cpython, &["NotImplementedError"]),
            "CPython lacks Deflate64, xz, patched data, strong encryption and format versions above \
             6.3.",
        ),
        known(
            "zip-multi-disk",
            Some(Party::Cpython),
            Refuses(Reference, &["Multi-disk", "multi-disk"]),
            "By APPNOTE 4.4.19 to 4.4.21, these disk numbers and counts mark one part of a split \
             archive. The crate refuses it; CPython reads it as whole, unless a ZIP64 locator says \
             so too.",
        ),
        known(
            "zip-duplicate-names",
            Some(Format),
            Noted("duplicate names"),
            "CPython lists every member of one name and the crate only the last. Both open and \
             extract the last.",
        )
        .cosmetic(),
        known(
            "zip-name-encoding",
            Some(Crate),
            Differs(&["members[*].name", "members[*].is_found_by_name"], |it| {
                let ([ours, theirs], raw) = (names(it), raw_name(it));
                let is_flagged =
                    it.members()[0].at("flag_bits").integer().unwrap_or(0) & UTF8_FLAG != 0;
                !is_flagged
                    && raw == theirs
                    && !raw.is_ascii()
                    && !raw.contains(&0)
                    && is_same_ascii(ours, theirs)
            }),
            "Without the UTF-8 flag CPython decodes a name as cp437, as specified; the crate takes \
             it as UTF-8 if it is valid.",
        ),
        known(
            "zip-nul-in-name",
            Some(Format),
            Differs(&["members[*].name", "members[*].kind", "members[*].is_found_by_name"], |it| {
                let ([ours, theirs], raw) = (names(it), raw_name(it));
                let is_cut = raw == it.members()[1].at("raw_name").as_bytes()
                    && raw.contains(&0)
                    && !ours.contains(&0);
                let has_nul = |member: &Value| member.at("name").as_bytes().contains(&0);
                if it.difference.path.pattern().ends_with("by_name") {
                    return it.listing().iter().any(has_nul);
                }
                is_cut && is_same_ascii(ours, theirs.split(|&it| it == 0).next().unwrap_or(b""))
            }),
            "CPython cuts a name at a NUL on purpose, as C programs do. The crate lists the whole \
             name, and refuses to extract it.",
        ),
        known(
            "zip-backslash-directory",
            Some(Crate),
            Differs(&["members[*].kind"], |it| names(it)[1].ends_with(b"\\")),
            "The crate takes a name that ends in a backslash for a directory; CPython does so only \
             on Windows.",
        ),
        known(
            "zip-unicode-path",
            None,
            Differs(&["members[*].raw_name", "members[*].flag_bits"], |it| {
                let [ours, theirs] = it.values().map(|it| it.integer().map(|it| it | UTF8_FLAG));
                let extra = it.members()[0].at("extra").as_bytes();
                ours == theirs && bstr::ByteSlice::contains_str(extra, UNICODE_PATH_TAG)
            }),
            "With a Unicode path field, the crate replaces the stored name and sets the UTF-8 \
             flag. CPython keeps both as they are stored. The names that they list are compared.",
        )
        .cosmetic(),
        known(
            "zip-symlink",
            None,
            Differs(&["tree"], |it| {
                it.listing().iter().any(|it| *it.at("is_symlink") == Value::Flag(true))
            }),
            "zipfile makes no links: it writes a link's target as a file's data. The crate makes \
             the link.",
        ),
        known(
            "zip-name-cleaned",
            None,
            Differs(&["tree"], |it| {
                let has_backslash = |it: &Value| it.at("name").as_bytes().contains(&b'\\');
                has_dot_dot(it) || has_collision(it) || it.listing().iter().any(has_backslash)
            }),
            "ZipFile.extract documents that it strips .. from a name, and a backslash is no \
             separator to it. The crate resolves the one and splits at the other.",
        ),
    ],
};

fn names<'a>(place: &Place<'a>) -> [&'a [u8]; 2] {
    place.members().map(|it| it.at("name").as_bytes())
}

fn raw_name<'a>(place: &Place<'a>) -> &'a [u8] {
    place.members()[0].at("raw_name").as_bytes()
}

/// No encoding of a name changes this part of it.
fn is_same_ascii(one: &[u8], other: &[u8]) -> bool {
    one.iter().filter(|it| it.is_ascii()).eq(other.iter().filter(|it| it.is_ascii()))
}
