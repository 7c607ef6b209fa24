//! Brings a finding of schema 1 up to date. It keeps its id, so its verdict and its line in an
//! accepted list still hold, and it gains the signature by which later hits are known to be it.

use anyhow::Result;
use stdfuzz_targets::Case;

use super::diagnosis::Diagnosis;
use super::{Candidate, Record, Store};
use crate::run::Session;

/// Nothing changes if this code does not show the finding.
pub fn migrate(
    store: &mut Store,
    session: &mut Session,
    record: &Record,
    case: &Case,
) -> Result<()> {
    let Some(hit) = record.trigger(case).hit(session)?.flatten() else { return Ok(()) };
    let candidate = Candidate::new(case.clone(), hit);
    let reduced = candidate.reduce(session, &|_| false)?;
    let Some(reduced) = reduced.filter(|it| it.candidate.hit.symptom == record.symptom) else {
        return Ok(());
    };
    let diagnosis = Diagnosis::of(session, &reduced)?;
    store.update(&record.id, |it| diagnosis.enter(it, &reduced))
}
