//! Where CPython's codecs and the Rust decoders are known to differ.

use super::rule::Side::Reference;
use super::rule::When::Refuses;
use super::rule::{Rules, known};
use crate::blame::Party::Format;

pub(super) static RULES: Rules = Rules {
    names: &["gzip", "zlib", "bz2", "lzma", "zstd"],
    differences: &[
        known(
            "codec-trailing-data",
            Some(Format),
            Refuses(Reference, &["other data follows the last stream"]),
            "For zlib, bzip2 and .lzma, CPython ignores what follows the last stream, and the \
             reference reports it. The specifications of gzip, xz and zstd allow no such data, so \
             there it is a finding.",
        ),
        known(
            "codec-empty",
            None,
            Refuses(Reference, &["the input is empty"]),
            "Some of CPython's readers take a file of no bytes for no data; the reference wants a \
             stream.",
        ),
    ],
};
