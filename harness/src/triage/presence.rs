//! What has become of the stored findings on this interpreter, and on its baseline.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_oracles::Class;
use stdfuzz_targets::Case;

use super::baseline::Status;
use super::{Bug, Record, Store, migration, news};
use crate::out::read_case;
use crate::python::installed::Release;
use crate::run::{Runtime, Scalings, Session};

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
        // A user's own code is fixed between one campaign and the next.
        let wants_presence = is_confirmed && (wanted.presence || record.target_file.is_some());
        let is_judged = bug.is_some() || runtime.baseline.is_some() || wants_presence;
        let is_stale = is_stale(&record, runtime);
        if !is_judged && !is_stale && record.signature.is_some() {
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
        if here == Some(true) && record.signature.is_none() {
            migration::migrate(store, session, &record, &case)?;
        } else if here == Some(true) && is_stale {
            let history = news::history(session, &record.trigger(&case))?;
            store.update(&record.id, |it| it.history.update(history))?;
        }
        match here {
            _ if !wants_presence => {}
            Some(is_there) => store.note_presence(&record.id, is_there, session.fingerprint())?,
            None => untold.extend(wanted.presence.then(|| record.id.clone())),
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
    let trigger = record.trigger(case);
    let first = trigger.shows(session)?;
    if first != Some(record.is_gone) {
        return Ok(first);
    }
    session.scalings = Scalings::default();
    trigger.shows(session)
}

/// Whether a release has been installed since it was last tried.
fn is_stale(record: &Record, runtime: &Runtime) -> bool {
    let is_tried = |it: &Release| record.history.releases.contains_key(&it.to_string());
    record.target_file.is_none()
        && !record.history.is_local()
        && !news::newest(runtime).iter().all(is_tried)
}
