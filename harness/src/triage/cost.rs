//! The figures of a `resource` finding.

use std::fmt::{self, Display};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use stdfuzz_case::{NodeKind, Observation};

use super::Reduced;
use crate::run::{Examination, Prepared, Session};

/// Stored by users: add fields with `#[serde(default)]`, and never rename one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cost {
    pub input_bytes: u64,
    pub cpython: Spent,
    /// For reading all of the input. `None` if it gave no answer.
    pub reference: Option<Spent>,
    /// The power of the suspect part's size with which the work grows.
    pub exponent: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spent {
    pub output_bytes: u64,
    pub peak_bytes: u64,
    pub largest_request_bytes: u64,
    pub largest_read_bytes: u64,
    /// Per byte of input.
    pub output_ratio: f64,
    pub peak_ratio: f64,
}

impl Spent {
    fn of(observation: &Observation, input_bytes: u64) -> Self {
        let usage = &observation.usage;
        let written = observation.tree.nodes.iter().map(|node| match node.kind {
            NodeKind::File { size, .. } => size,
            _ => 0,
        });
        let output_bytes = usage.output + written.sum::<u64>();
        let ratio = |bytes: u64| (10.0 * bytes as f64 / input_bytes.max(1) as f64).round() / 10.0;
        Self {
            output_bytes,
            peak_bytes: usage.peak,
            largest_request_bytes: usage.largest_request,
            largest_read_bytes: usage.largest_read,
            output_ratio: ratio(output_bytes),
            peak_ratio: ratio(usage.peak),
        }
    }
}

impl Cost {
    pub(super) fn measure(
        session: &mut Session,
        reduced: &Reduced,
        trigger: &Examination,
    ) -> Result<Self> {
        let (case, input_bytes) = (&reduced.candidate.case, trigger.trial().input.len() as u64);
        let leading = session.target.leading_calls().remove(0);
        let call = if case.call.entry == leading.entry { &case.call } else { &leading };
        let reference = session.ask_reference(&Prepared::thorough(case, reduced.effort), call)?;
        Ok(Self {
            input_bytes,
            cpython: Spent::of(&trigger.python, input_bytes),
            reference: reference
                .filter(|it| it.ending.is_answer())
                .map(|it| Spent::of(&it, input_bytes)),
            exponent: reduced.growth.as_ref().map(|it| (it.exponent * 100.0).round() / 100.0),
        })
    }
}

impl Display for Spent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { output_bytes, output_ratio, peak_bytes, peak_ratio, .. } = self;
        write!(f, "{output_bytes} out ({output_ratio}:1), a peak of {peak_bytes} ({peak_ratio}:1)")
    }
}

impl Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes in; {}", self.input_bytes, self.cpython)?;
        self.reference.iter().try_for_each(|spent| write!(f, "; the reference: {spent}"))
    }
}
