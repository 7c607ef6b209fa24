//! The invariants. Each is a pure function from what was observed to verdicts.

mod audit;
pub mod blame;
mod boundary;
pub mod change;
mod crash;
mod differential;
mod hit;
pub mod known;
pub mod memory;
mod resource;
mod symptom;
#[cfg(test)]
mod tests;
mod trial;
pub mod validation;
mod verdict;
pub mod work;

pub use crash::needs_a_sanitizer;
pub use differential::{first_difference, needs_reference};
pub use hit::{Busy, Hit, Signature};
pub use symptom::{Class, Oracle, Symptom};
pub use trial::Trial;
pub use verdict::Verdict;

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
