//! What the oracles are given.

use stdfuzz_case::{Call, Entry, Manifest, Observation, Window};

/// One call on one input, as each reader saw it.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// The name of the target, or of the one whose findings it shares.
    pub family: &'a str,
    pub manifest: &'a Manifest,
    pub entry: &'a Entry,
    pub call: &'a Call,
    pub input: &'a [u8],
    /// The memory that the input's headers tell a decoder to set aside.
    pub window: Window,
    /// The input's size after decompression.
    pub weight: u64,
    pub python: &'a Observation,
    /// What the entry point's reference made of the input.
    pub reference: Option<&'a Observation>,
    /// What the Rust parsers made of each thing that CPython sent out.
    pub read_back: Option<&'a Observation>,
    /// Another call of CPython's that must give the same result.
    pub twin: Option<(&'a Call, &'a Observation)>,
}

/// The innermost `frames` of a call chain, without the wrappers that differ between entry points.
pub(crate) fn site(chain: &[String], frames: usize) -> String {
    let own: Vec<&str> =
        chain.iter().map(String::as_str).filter(|it| !it.starts_with("shutil.")).collect();
    own[own.len().saturating_sub(frames)..].join(" > ")
}

/// The innermost of `module`'s own functions, and not the helper or the codec that it calls.
pub(crate) fn own_site(chain: &[String], module: &str) -> String {
    let own = chain.iter().rposition(|it| it.starts_with(module) && !it.ends_with(".decompress"));
    site(&chain[..own.map_or(chain.len(), |at| at + 1)], 1)
}
