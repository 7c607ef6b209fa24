//! What has become of the stored findings on this interpreter, and on its baseline.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_oracles::{Class, Hit, Symptom};
use stdfuzz_targets::Case;

use super::baseline::{self, Status};
use super::{Bug, Record, Store, growth, migration, news};
use crate::out::read_case;
use crate::run::{Effort, Examination, Runtime, Session};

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
        let is_judged =
            bug.is_some() || runtime.baseline.is_some() || (wanted.presence && is_confirmed);
        let is_stale = news::is_stale(&record, runtime);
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
    let trigger = record.trigger(case);
    let first = trigger.shows(session)?;
    if first == Some(record.is_gone) { trigger.shows(session) } else { Ok(first) }
}

/// A case with what it once showed, to be tried on any code. The place is left out, since a function
/// can have another name there.
pub struct Trigger<'a> {
    pub case: &'a Case,
    pub symptom: Symptom,
    /// `None` stands for any.
    pub kind: Option<&'a str>,
}

impl<'a> Trigger<'a> {
    pub fn of(case: &'a Case, hit: &'a Hit) -> Self {
        Self { case, symptom: hit.symptom, kind: Some(&hit.kind) }
    }

    pub fn is(&self, hit: &Hit) -> bool {
        hit.symptom == self.symptom && self.kind.is_none_or(|it| it == hit.kind)
    }

    /// `None` if the call could not be made.
    pub fn shows(&self, session: &mut Session) -> Result<Option<bool>> {
        Ok(self.hit(session)?.map(|it| it.is_some()))
    }

    /// The same, with the hit if it shows.
    #[expect(clippy::option_option)]
    pub fn hit(&self, session: &mut Session) -> Result<Option<Option<Hit>>> {
        if !session.target.knows(&self.case.call) {
            return Ok(None);
        }
        // One run can only suspect this.
        let is_growth = self.symptom == Symptom::Superlinear;
        if is_growth && let Some(growth) = growth::measure(session, self.case)? {
            return Ok(Some(Some(growth.hit)));
        }
        let find = |it: &Examination| it.hits().find(|it| self.is(it) && !is_growth).cloned();
        let examination = session.examine_case(self.case, Effort::Full)?;
        let mut hit = find(&examination);
        // Work excuses some memory, so an excess may show only in a call that was cut short.
        if hit.is_none() && self.symptom == Symptom::OutOfMemory {
            hit = find(&session.examine_case(self.case, Effort::Search)?);
        }
        let could_tell = hit.is_some() || baseline::shows(&examination, |it| self.is(it)).is_some();
        Ok(could_tell.then_some(hit))
    }
}
