//! Where CPython's codecs and the Rust decoders are known to differ.

use super::Side::Reference;
use super::{Difference, Refusal, Rules};
use crate::blame::Party;

pub(super) static RULES: Rules = Rules {
    formats: &["gzip", "zlib", "bz2", "lzma", "zstd"],
    align: |_| (),
    in_views: &[],
    areas: &[("a malformed stream", &[])],
    refusals: &[
        Refusal {
            difference: Difference {
                name: "codec-trailing-data",
                blame: Some(Party::Format),
                reason: "For zlib, bzip2 and .lzma, CPython ignores what follows the last stream, \
                         and the reference reports it. The specifications of gzip, xz and zstd \
                         allow no such data, so there it is a finding.",
            },
            by: Reference,
            phrases: &["other data follows the last stream"],
        },
        Refusal {
            difference: Difference {
                name: "codec-empty",
                blame: None,
                reason: "Some of CPython's readers take a file of no bytes for no data; the \
                         reference wants a stream.",
            },
            by: Reference,
            phrases: &["the input is empty"],
        },
    ],
};
