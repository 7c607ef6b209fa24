//! What the oracles are given.

use stdfuzz_case::{Call, Entry, Frame, Manifest, Observation, Outline, Place, Window};

/// One call on one input, as each reader saw it.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// The name of the target, or of the one whose findings it shares.
    pub family: &'a str,
    pub manifest: &'a Manifest,
    pub outline: &'a Outline,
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

impl Trial<'_> {
    /// Whether it tests a package of which no probe saw anything. No branch then tells its faults apart.
    pub(crate) fn is_all_in_c(&self) -> bool {
        let mut modules = self.python.coverage.iter().filter_map(|it| self.outline.module_of(it.0));
        !self.manifest.packages.is_empty() && !modules.any(|it| self.manifest.is_in_a_package(it))
    }

    /// What a package has the standard library do, or lets through from it, is fixed at its own call.
    pub(crate) fn place_of(&self, chain: &[Frame]) -> Option<Place> {
        self.outline.place_of(up_to_last(chain, |it| self.manifest.is_in_a_package(&it.module)))
    }
}

/// The innermost of `library`'s own functions, and not the helper or the codec that it calls. A
/// sample of the stack can fall on any of its lines.
pub(crate) fn own_function(chain: &[Frame], library: &str, outline: &Outline) -> Option<Place> {
    let is_own = |it: &Frame| it.module.starts_with(library) && it.function != "decompress";
    outline.place_of(up_to_last(chain, is_own)).map(Place::without_code)
}

/// All of it, if no frame fits.
fn up_to_last(chain: &[Frame], fits: impl Fn(&Frame) -> bool) -> &[Frame] {
    chain.iter().rposition(fits).map_or(chain, |at| &chain[..=at])
}
