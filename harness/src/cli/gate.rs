//! Whether a run passes.

use super::exit::Status;
use super::values::FailOn;
use crate::report::{Listed, Summary};
use crate::triage::baseline::Status::{Fixed, New, Unchanged};

impl FailOn {
    /// A finding goes before a gap. `is_complete` if all that was to be judged could be.
    pub(super) fn status(self, summary: &Summary, is_complete: bool) -> Status {
        let is_grave = |it: &&Listed| it.is_open() && self.0.is_some_and(|least| it.class >= least);
        let mut grave = summary.findings.iter().filter(is_grave);
        if grave.clone().any(|it| summary.context.baseline.is_none() || it.status == Some(New)) {
            Status::Finding
        } else if is_complete && grave.all(|it| matches!(it.status, Some(Unchanged | Fixed))) {
            Status::Done
        } else {
            Status::NotAnalysed
        }
    }
}
