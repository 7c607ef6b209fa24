//! The Rust decoders' view of a compressed file.

use stdfuzz_case::Observation;
use stdfuzz_case::protocol::Request;

use super::answer::{Outcome, digest};
use crate::codec::Codec;

/// The first codec is the usual one. The last is read with the option `raw`.
pub fn read(codecs: &[Codec], request: &Request, answer: &mut Observation) -> Outcome {
    let codec = match codecs {
        [.., raw] if request.call.options.contains_key("raw") => *raw,
        // `.lzma` has no magic.
        [Codec::Xz, ..] if Codec::of(&request.input) != Some(Codec::Xz) => Codec::Lzma,
        _ => codecs[0],
    };
    // What came before an error is still compared, if the error is a known difference.
    let (data, result) =
        digest(codec.reference_reader(&request.input)?, &mut { request.limits.output });
    answer.value = data;
    Ok(result?)
}
