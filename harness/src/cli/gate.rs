//! Whether a run passes.

use super::exit::Status;
use super::values::FailOn;
use crate::report::{Listed, Summary};
use crate::triage::baseline::Status::{Fixed, New, Unchanged};

impl FailOn {
    /// Marks the findings that fail the run. One goes before a gap. `is_complete` if all that was
    /// to be judged could be.
    pub(super) fn judge(self, summary: &mut Summary, mut is_complete: bool) -> Status {
        let is_grave =
            |it: &&mut Listed| it.is_open() && self.0.is_some_and(|least| it.gravity() >= least);
        for it in summary.findings.iter_mut().filter(is_grave) {
            let is_new = summary.context.baseline.is_none() || it.status == Some(New);
            // What is grave and was not confirmed is a gap.
            it.fails = is_new && Some(it.class) >= self.0;
            is_complete &= matches!(it.status, Some(Unchanged | Fixed));
        }
        if summary.findings.iter().any(|it| it.fails) {
            Status::Finding
        } else {
            Status::done_if(is_complete)
        }
    }
}
