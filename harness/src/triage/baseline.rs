//! Whether a hit is also there on the baseline.

use serde::{Deserialize, Serialize};
use stdfuzz_oracles::{Hit, memory};

use crate::run::Examination;

/// From the least to the most pressing: when inputs with one cause differ, the last one stands.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Fixed,
    Unchanged,
    AnalysisError,
    New,
}

impl Status {
    /// `here` and `there` say whether each side shows the hit; `None` if it could not tell.
    pub fn of(here: Option<bool>, there: Option<bool>) -> Self {
        match (here, there) {
            (Some(true), Some(false)) => Self::New,
            (Some(false), Some(true)) => Self::Fixed,
            (Some(_), Some(_)) => Self::Unchanged,
            _ => Self::AnalysisError,
        }
    }

    pub fn is_one_sided(self) -> bool {
        matches!(self, Self::New | Self::Fixed)
    }
}

/// `None` if the run ended before it could have shown the hit.
pub fn shows(examination: &Examination, is_it: impl Fn(&Hit) -> bool) -> Option<bool> {
    let is_there = examination.hits().any(is_it);
    (is_there || (examination.python.ending.is_answer() && !examination.is_unreliable))
        .then_some(is_there)
}

/// Whether it [`shows`] that hit, or comes near to it.
pub fn has(examination: &Examination, hit: &Hit) -> Option<bool> {
    let is_near = memory::is_near(&examination.python, hit.size);
    is_near.then_some(true).or_else(|| shows(examination, |it| it.is_like(hit)))
}

/// Each hit of `--python`, and each that only the baseline has, with its status.
pub fn hits(examination: &Examination) -> Vec<(&Hit, Option<Status>)> {
    let Some(baseline) = &examination.baseline else {
        return examination.hits().map(|hit| (hit, None)).collect();
    };
    let status = |hit: &Hit| Status::of(has(examination, hit), has(baseline, hit));
    let fixed = baseline.hits().filter(|hit| status(hit) == Status::Fixed);
    examination.hits().chain(fixed).map(|hit| (hit, Some(status(hit)))).collect()
}
