//! The invariants. Each is a pure function from what was observed to verdicts.

mod audit;
pub mod blame;
mod boundary;
mod crash;
mod differential;
pub mod known;
pub mod memory;
mod resource;
mod symptom;
pub mod validation;
mod verdict;
pub mod work;

use stdfuzz_case::{Call, Observation, Role, Window};

pub use differential::expected_view;
pub use symptom::Symptom;
pub use verdict::{Class, Hit, Oracle, Verdict};

/// One call on one input, as each reader saw it.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub format: &'a str,
    pub call: &'a Call,
    pub role: Role,
    /// The standard library's module for the format.
    pub module: &'a str,
    /// The input's size.
    pub supplied: u64,
    /// The memory that the input's headers tell a decoder to set aside.
    pub window: Window,
    /// The input's size after decompression.
    pub weight: u64,
    pub python: &'a Observation,
    pub reference: Option<&'a Observation>,
    /// Another call of CPython's that must give the same result.
    pub twin: Option<(&'a Call, &'a Observation)>,
}

/// An oracle with nothing to judge in this trial gives no verdict.
pub fn judge(trial: &Trial) -> Vec<(Oracle, Verdict)> {
    type Judge = fn(&Trial) -> Vec<Verdict>;
    const ORACLES: [(Oracle, Judge); 6] = [
        (Oracle::Boundary, boundary::judge),
        (Oracle::Differential, differential::judge),
        (Oracle::Resource, resource::judge),
        (Oracle::Audit, audit::judge),
        (Oracle::Validation, validation::judge),
        (Oracle::Crash, crash::judge),
    ];
    let verdicts =
        |(oracle, judge): (Oracle, Judge)| judge(trial).into_iter().map(move |it| (oracle, it));
    ORACLES.into_iter().flat_map(verdicts).collect()
}

/// The innermost `frames` of a call chain, without the wrappers that differ between entry points.
fn site(chain: &[String], frames: usize) -> String {
    let own: Vec<&str> =
        chain.iter().map(String::as_str).filter(|it| !it.starts_with("shutil.")).collect();
    own[own.len().saturating_sub(frames)..].join(" > ")
}

/// The innermost of `module`'s own functions, and not the helper or the codec that it calls.
fn own_site(chain: &[String], module: &str) -> String {
    let own = chain.iter().rposition(|it| it.starts_with(module) && !it.ends_with(".decompress"));
    site(&chain[..own.map_or(chain.len(), |at| at + 1)], 1)
}
