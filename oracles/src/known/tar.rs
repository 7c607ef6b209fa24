//! Where `tarfile` and the `tar` crate are known to differ.

use bstr::ByteSlice;
use stdfuzz_case::{Content, Member, MemberKind};

use super::Side::{Cpython, Reference};
use super::{Difference, Refusal, Rules, View};
use crate::blame::Party;

pub(super) static RULES: Rules = Rules {
    formats: &["tar"],
    align,
    in_views: &[
        &GLOBAL_HEADER,
        &GLOBAL_VALUES,
        &SOLARIS_HEADER,
        &PAX_SPARSE,
        &OLD_DIRECTORY,
        &DIRECTORY_SLASH,
    ],
    areas: &[("a malformed sparse map", &["sparse"]), ("a malformed header or stream", &[])],
    refusals: &[
        Refusal {
            difference: Difference {
                name: "tar-bad-later-header",
                blame: Some(Party::Cpython),
                reason: "CPython takes a damaged or cut-off header after the first for the end of \
                         the archive; the crate reports it.",
            },
            by: Reference,
            phrases: &[
                "archive header checksum mismatch",
                "failed to read entire block",
                "when getting cksum",
            ],
        },
        Refusal {
            difference: Difference {
                name: "tar-loose-number",
                blame: Some(Party::Format),
                reason: "CPython reads a blank size as 0 and parses the rest with int(); the crate \
                         wants octal digits.",
            },
            by: Reference,
            phrases: &["numeric field"],
        },
        Refusal {
            difference: Difference {
                name: "tar-chained-extensions",
                blame: Some(Party::Format),
                reason: "CPython applies any number of extension headers to a member; the crate \
                         takes one of each kind, and no global header between them.",
            },
            by: Reference,
            phrases: &["entries describing the same member", "found between an extension entry"],
        },
        Refusal {
            difference: Difference {
                name: "tar-empty",
                blame: Some(Party::Format),
                reason: "CPython refuses a file of no bytes; the crate lists no members.",
            },
            by: Cpython,
            phrases: &["ReadError('empty file')", "empty file"],
        },
    ],
};

static GLOBAL_HEADER: Difference = Difference {
    name: "tar-global-header-listed",
    blame: Some(Party::Crate),
    reason: "The crate lists a global pax header as a member; CPython does not.",
};

static GLOBAL_VALUES: Difference = Difference {
    name: "tar-global-header-applied",
    blame: Some(Party::Crate),
    reason: "CPython gives a global header's path, link and size to later members, as POSIX says; \
             the crate lacks that, so such a field is not examined.",
};

static SOLARIS_HEADER: Difference = Difference {
    name: "tar-solaris-header",
    blame: Some(Party::Crate),
    reason: "The crate does not know Solaris's type X extended header, so the members from \
             there on are not examined.",
};

static PAX_SPARSE: Difference = Difference {
    name: "tar-pax-sparse",
    blame: Some(Party::Format),
    reason: "The reference expands only the three pax sparse forms of GNU tar's manual. With other \
             sparse keywords, a member's name, size and content are not examined.",
};

static OLD_DIRECTORY: Difference = Difference {
    name: "tar-old-style-directory",
    blame: Some(Party::Format),
    reason: "An empty NUL-type member whose name ends in a slash is a file by POSIX, and the crate \
             lists one. Tars before POSIX stored a directory so, and CPython reads one.",
};

static DIRECTORY_SLASH: Difference = Difference {
    name: "tar-trailing-slash",
    blame: None,
    reason: "CPython strips the slashes at the end of a directory's name or a pax path; the crate \
             keeps them.",
};

/// These leave a part of the input with no second view.
pub(super) static GAPS: [(&Difference, &str); 3] = [
    (&GLOBAL_VALUES, "the fields that a global pax header sets"),
    (&SOLARIS_HEADER, "the members from a Solaris header on"),
    (&PAX_SPARSE, "a malformed pax sparse member"),
];

fn align(view: &mut View) {
    let is_global = |member: &Member| member.has_note("global pax header");
    if view.expected.iter().any(is_global) {
        view.expected.retain(|member| !is_global(member));
        view.explain(&GLOBAL_HEADER);
    }
    if let Some(at) = view.expected.iter().position(|member| member.has_note("Solaris header")) {
        view.expected.truncate(at);
        view.expected.extend(view.seen.iter().skip(at).cloned());
        view.explain(&SOLARIS_HEADER);
    }
    view.even_out(&PAX_SPARSE, |seen, expected| {
        let applies = seen.has_note("pax-sparse") && !expected.has_note("expanded");
        if applies {
            *expected = Member { kind: expected.kind, link: expected.link.clone(), ..seen.clone() };
        }
        applies
    });
    view.even_out(&GLOBAL_VALUES, |seen, expected| {
        let before = expected.clone();
        if seen.has_note("global path") {
            expected.name.clone_from(&seen.name);
        }
        if seen.has_note("global linkpath") {
            expected.link.clone_from(&seen.link);
        }
        if seen.has_note("global size") && seen.size != expected.size {
            (expected.size, expected.content) = (seen.size, seen.content.clone());
        }
        *expected != before
    });
    view.even_out(&OLD_DIRECTORY, |seen, expected| {
        let applies = seen.kind == MemberKind::Directory
            && expected.has_note("NUL-type file")
            && expected.name.ends_with(b"/")
            && expected.size == 0;
        if applies {
            (expected.kind, expected.content) = (MemberKind::Directory, Content::Unread);
        }
        applies
    });
    view.even_out(&DIRECTORY_SLASH, |seen, expected| {
        let trimmed = |member: &Member| member.name.trim_end_with(|c| c == '/').to_vec();
        let applies = seen.name != expected.name && trimmed(seen) == trimmed(expected);
        if applies {
            expected.name.clone_from(&seen.name);
        }
        applies
    });
}
