//! Whether a stored finding is still there.

use anyhow::Result;
use stdfuzz_oracles::{Hit, Symptom};
use stdfuzz_targets::Case;

use super::{Record, baseline, growth};
use crate::run::{Effort, Session};

/// `None` if it could not tell. A change takes two runs that agree, so that a flaky finding is not
/// taken for one that was fixed and came back.
pub fn is_present(session: &mut Session, record: &Record, case: &Case) -> Result<Option<bool>> {
    let first = shows(session, record, case)?;
    if first != Some(record.is_gone) {
        return Ok(first);
    }
    Ok(shows(session, record, case)?.filter(|&second| Some(second) == first))
}

fn shows(session: &mut Session, record: &Record, case: &Case) -> Result<Option<bool>> {
    let is_it = |hit: &Hit| {
        let is_named_apart = record.cause.is_some() && hit.cause.is_some();
        let is_same =
            hit.named_cause() == record.cause || hit.wider_cause() == record.cause.as_deref();
        hit.symptom == record.symptom && (!is_named_apart || is_same)
    };
    let shows = baseline::shows(&session.examine_case(case, Effort::Patient)?, is_it);
    // One run can only suspect this.
    if record.symptom == Symptom::Superlinear && growth::measure(session, case)?.is_some() {
        return Ok(Some(true));
    }
    Ok(shows.map(|shows| shows && record.symptom != Symptom::Superlinear))
}
