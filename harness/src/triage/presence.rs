//! What has become of the stored findings on this interpreter, and on its baseline.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_oracles::{Class, Hit, Symptom};
use stdfuzz_targets::Case;

use super::baseline::{self, Status};
use super::{Bug, Record, Store, growth};
use crate::out::read_case;
use crate::run::{Effort, Runtime, Session};

/// What a run goes by, besides the statuses that a baseline gives.
#[derive(Clone, Copy)]
pub struct Recheck {
    pub class: bool,
    pub presence: bool,
}

/// Returns the ids of those whose presence could not be told.
pub fn recheck(store: &mut Store, runtime: &Arc<Runtime>, wanted: Recheck) -> Result<Vec<String>> {
    let mut stored: Vec<_> = store.all().cloned().collect();
    stored.sort_by(|(a, _), (b, _)| a.target.cmp(&b.target));
    let (mut untold, mut session) = (Vec::new(), None::<Session>);
    for (record, folder) in stored {
        let is_confirmed = record.class != Class::Unconfirmed;
        let bug = record.published.as_deref().and_then(Bug::named);
        let bug = bug.filter(|_| wanted.class && is_confirmed && record.verdict.is_none());
        if bug.is_none() && runtime.baseline.is_none() && !(wanted.presence && is_confirmed) {
            continue;
        }
        let case = read_case(&folder.join("case"))?;
        // A user's target that was not named stays as it was last seen.
        let Some(target) = runtime.target(&record.target)? else { continue };
        let session = match session.take().filter(|it| it.target.family() == case.family()) {
            Some(started) => session.insert(started),
            None => session.insert(Session::start(runtime, &target)?),
        };
        let here = is_present(session, &record, &case)?;
        match here {
            _ if !wanted.presence || !is_confirmed => {}
            Some(is_there) => store.note_presence(&record.id, is_there, session.fingerprint())?,
            None => untold.push(record.id.clone()),
        }
        if let Some(baseline) = &mut session.baseline {
            store.set_status(&record.id, Status::of(here, is_present(baseline, &record, &case)?));
        }
        if let Some(bug) = bug {
            let is_back = here == Some(true) && bug.is_in(session)? && bug.is_owed_by(session)?;
            if is_back != (record.class == Class::CorpusRegression) && here.is_some() {
                let class = if is_back { Class::CorpusRegression } else { record.symptom.class() };
                store.reclassify(&record.id, class)?;
            }
        }
    }
    Ok(untold)
}

/// `None` if it could not tell. A change takes two runs that agree, so that a flaky finding is not
/// taken for one that was fixed and came back.
fn is_present(session: &mut Session, record: &Record, case: &Case) -> Result<Option<bool>> {
    let first = shows(session, record, case)?;
    if first == Some(record.is_gone) { shows(session, record, case) } else { Ok(first) }
}

/// Whether the finding's own call shows it. `None` if the call could not be made.
pub fn shows(session: &mut Session, record: &Record, case: &Case) -> Result<Option<bool>> {
    if !session.target.knows(&case.call) {
        return Ok(None);
    }
    // One run can only suspect this.
    let is_growth = record.symptom == Symptom::Superlinear;
    if is_growth && growth::measure(session, case)?.is_some() {
        return Ok(Some(true));
    }
    // A loop's function can have another name in another release.
    let is_local = is_growth || record.symptom == Symptom::Hang;
    let is_it =
        |hit: &Hit| hit.symptom == record.symptom && (is_local || hit.cause == record.cause);
    let shows = baseline::shows(&session.examine_case(case, Effort::Full)?, is_it);
    // Work excuses some memory, so an excess may show only in a call that was cut short.
    if shows != Some(true)
        && record.symptom == Symptom::OutOfMemory
        && session.examine_case(case, Effort::Search)?.hits().any(is_it)
    {
        return Ok(Some(true));
    }
    Ok(shows.map(|shows| shows && !is_growth))
}
