//! Where `tarfile` and the `tar` crate are known to differ.

use bstr::ByteSlice;
use stdfuzz_case::{Step, Value};

use super::archive::{has_collision, has_dot_dot, parts};
use super::rule::Side::{Cpython, Reference};
use super::rule::When::{Differs, Named, Noted, Refuses};
use super::rule::{KnownDifference, Place, Rules, known};
use crate::blame::Party::{self, Crate, Format};

pub(crate) static ANY_HARD_LINK: KnownDifference = known(
    "tar-filter-hard-link",
    None,
    Named,
    "The tar filter is documented to allow any link target, so a hard link may reach an outside \
     file, and its attributes and later writes reach that file too.",
);

pub(crate) static FIFO_BLOCKS: KnownDifference = known(
    "tar-fifo-blocks",
    None,
    Named,
    "The tar filter is documented to allow FIFOs and later members overwrite earlier ones, so a \
     file named like a FIFO waits for a reader.",
);

pub(super) static RULES: Rules = Rules {
    names: &["tar"],
    differences: &[
        known(
            "tar-bad-later-header",
            Some(Party::Cpython),
            Refuses(
                Reference,
                &["archive header checksum mismatch", "failed to read entire block", "when getting cksum"],
            ),
            "CPython takes a damaged or cut-off header after the first for the end of the archive; \
             the crate reports it.",
        ),
        known(
            "tar-loose-number",
            Some(Format),
            Refuses(Reference, &["numeric field"]),
            "CPython reads a blank size as 0 and parses the rest with int(); the crate wants octal \
             digits.",
        ),
        known(
            "tar-chained-extensions",
            Some(Format),
            Refuses(Reference, &["entries describing the same member", "found between an extension entry"]),
            "CPython applies any number of extension headers to a member; the crate takes one of \
             each kind, and no global header between them.",
        ),
        known(
            "tar-empty",
            Some(Format),
            Refuses(Cpython, &["empty file"]),
            "CPython refuses a file of no bytes; the crate lists no members.",
        ),
        known(
            "tar-global-header-listed",
            Some(Crate),
            Noted("global header"),
            "The crate lists a global pax header as a member; CPython does not.",
        )
        .cosmetic(),
        known(
            "tar-global-header-applied",
            Some(Crate),
            Differs(&["members[*]"], is_set_globally),
            "CPython gives a global header's fields to later members, as POSIX says; the crate \
             lacks that, so such a field is not examined.",
        )
        .leaving("the fields that a global pax header sets"),
        known(
            "tar-solaris-header",
            Some(Crate),
            Differs(&["members[*]"], |it| {
                it.difference.theirs.is_none() && it.difference.path.0.len() == 2 && it.reference.notes.has("Solaris header")
            }),
            "The crate does not know Solaris's type X extended header, so the members from there on \
             are not examined.",
        )
        .leaving("the members from a Solaris header on"),
        known(
            "tar-pax-sparse",
            Some(Format),
            Differs(&["members[*].name", "members[*].size", "members[*].data", "members[*].offset_data"], |it| {
                let [ours, theirs] = it.members();
                let keys = ours.at("pax_headers").pairs().iter();
                let forms = ["name", "size", "realsize", "map", "major"];
                let is_form = |key: &str| key.strip_prefix("GNU.sparse.").is_some_and(|it| forms.contains(&it));
                theirs.get("is_expanded").is_none() && { keys }.any(|(key, _)| is_form(key))
            }),
            "The reference expands only the three pax sparse forms of GNU tar's manual. With other \
             sparse keywords, a member's name, size and content are not examined.",
        )
        .leaving("a malformed pax sparse member"),
        known(
            "tar-old-style-directory",
            Some(Format),
            Differs(&["members[*].kind", "members[*].size"], |it| {
                let [ours, theirs] = it.members();
                let numbers = ["typeflag", "size"].map(|it| theirs.at(it).integer());
                ours.at("kind").is("directory") && theirs.at("name").as_bytes().ends_with(b"/") && numbers == [Some(0); 2]
            }),
            "An empty NUL-type member whose name ends in a slash is a file by POSIX, and the crate \
             lists one. Tars before POSIX stored a directory so, and CPython reads one.",
        ),
        known(
            "tar-trailing-slash",
            None,
            Differs(&["members[*].name"], |it| {
                let [ours, theirs] = it.values().map(trimmed);
                ours == theirs
            }),
            "CPython strips the slashes at the end of a directory's name or a pax path; the crate \
             keeps them.",
        )
        .cosmetic(),
        known(
            "tar-sparse-not-extracted",
            Some(Crate),
            Differs(&["tree"], |it| it.listing().iter().any(|it| it.get("is_expanded").is_some())),
            "The crate extracts a pax sparse member as it is stored. Its content is compared when \
             it is read.",
        ),
        known(
            "tar-dot-dot-name",
            None,
            Differs(&["tree"], has_dot_dot),
            "The crate skips a member with .. in its name. The data filter allows one that stays \
             inside.",
        ),
        known(
            "tar-overwrite",
            Some(Format),
            Differs(&["tree"], has_collision),
            "Where a member goes to the place of an earlier one, or through a link, CPython writes \
             to what is there, and the crate replaces it. The boundary oracle judges where that leads.",
        ),
        known(
            "tar-link-normalised",
            None,
            Differs(&["tree.*.target"], |it| {
                let [ours, theirs] = it.values().map(Value::as_bytes);
                parts(ours) == normalised(theirs)
            }),
            "The data filter is documented to normalise a link's target.",
        ),
    ],
};

fn trimmed(name: &Value) -> &[u8] {
    name.as_bytes().trim_end_with(|c| c == '/')
}

fn normalised(path: &[u8]) -> Vec<&[u8]> {
    let mut kept: Vec<&[u8]> = Vec::new();
    for part in parts(path) {
        if part != b".." || kept.pop_if(|last| *last != b"..").is_none() {
            kept.push(part);
        }
    }
    kept
}

fn is_set_globally(place: &Place) -> bool {
    let Some(&Step::Field(field)) = place.difference.path.0.get(2) else { return false };
    let key = match field {
        "name" => "path",
        "linkname" => "linkpath",
        "data" => "size",
        other => other,
    };
    let ([ours, _], globals) = (place.members(), place.trial.python.value.at("pax_headers"));
    let is_taken = !key.ends_with("path")
        || trimmed(ours.at("pax_headers").at(key)) == trimmed(ours.at(field));
    // CPython's word alone would excuse a field that leaks into the global ones.
    globals.get(key).is_some() && is_taken && place.reference.notes.has(&format!("global {key}"))
}
