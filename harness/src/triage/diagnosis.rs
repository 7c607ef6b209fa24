//! What other code and the catalogue say of a reduced hit, and where that points.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::{Place, TARGET_MODULE};
use stdfuzz_oracles::Hit;
use stdfuzz_targets::Case;

use super::baseline::Status;
use super::candidate::{Candidate, Reduced};
use super::finding::{Record, SCHEMA, SignatureRecord};
use super::news::{self, History};
use super::trigger::Trigger;
use super::{Bug, label};
use crate::run::hunks::{self, Hunk};
use crate::run::{Effort, Session};

const MOST_SUSPECTS: usize = 3;
const CONTROLS_BESIDE_A_FIX: usize = 8;

pub(super) struct Diagnosis {
    pub bug: Option<&'static Bug>,
    history: History,
    suspects: Suspects,
}

struct Suspects {
    /// The likeliest first.
    places: Vec<Place>,
    is_a_guess: bool,
    /// The edit at the first place that ends the hit.
    repair: Option<String>,
}

impl Diagnosis {
    pub(super) fn of(session: &mut Session, reduced: &Reduced) -> Result<Self> {
        let (Candidate { case, hit, .. }, outline) =
            (&reduced.candidate, Arc::clone(&session.ready.outline));
        let (bug, trigger) = (label::bug_behind(reduced, session)?, Trigger::of(case, hit));
        let is_theirs = reduced.candidate.is_refused_by_another_package(&session.target);
        // The fault is then that the tested code has no such line.
        let hit = &Hit { place: hit.place.clone().filter(|_| !is_theirs), ..hit.clone() };
        let own = outline.modules.iter().find(|it| it.name == TARGET_MODULE).map(|it| &it.file);
        let first = reduced.spectrum.suspects(hit, &[]).into_iter().next();
        let is_in_the_target = first.is_some_and(|it| Some(&it.file) == own);
        let is_new = reduced.candidate.status == Some(Status::New);
        let history = if is_new && session.runtime.is_beside_its_release() {
            History { is_in_this_build: true, ..History::default() }
        } else if reduced.repeats && (!is_in_the_target || reduced.hunk.is_some()) {
            news::history(session, &trigger)?
        } else {
            History::default()
        };
        Ok(Self { bug, suspects: suspects(session, reduced, hit, &history)?, history })
    }

    pub(super) fn enter(self, record: &mut Record, reduced: &Reduced) {
        let hit = &reduced.candidate.hit;
        record.signature = Some(SignatureRecord {
            id: reduced.id.clone(),
            kind: hit.kind.clone(),
            place: hit.place.clone(),
            branch: reduced.branch(),
        });
        record.published = self.bug.map(|it| it.id.clone()).or(record.published.take());
        let Suspects { places, is_a_guess, repair } = self.suspects;
        (record.suspects, record.is_a_guess, record.goes_away_if) = (places, is_a_guess, repair);
        (record.schema, record.history) = (SCHEMA, self.history);
    }
}

fn suspects(
    session: &mut Session,
    reduced: &Reduced,
    hit: &Hit,
    history: &History,
) -> Result<Suspects> {
    let outline = Arc::clone(&session.ready.outline);
    let is_one_sided = reduced.candidate.status.is_some_and(Status::is_one_sided);
    let unaffected = match history.unaffected() {
        _ if is_one_sided => session.baseline.as_deref_mut(),
        other => other.map(|it| session.on(it)).transpose()?.flatten(),
    };
    let (mut changes, mut fix) = (Vec::new(), None);
    if let Some(unaffected) = unaffected {
        changes = hunks::between(&outline, &unaffected.ready.outline);
        if reduced.hunk.is_none() {
            fix = fix_set_off(unaffected, reduced, &changes)?;
        }
    }
    let mut suspects = reduced.spectrum.suspects(hit, if fix.is_some() { &[] } else { &changes });
    suspects.splice(..0, fix);
    if let Some(hunk) = &reduced.hunk {
        // A long hunk may begin in another function than the one at fault.
        let within = suspects.iter().find(|it| hunk.holds(it));
        let within = within.filter(|it| it.function != hunk.place.function);
        // Beside a hunk that is known to be responsible, a branch that is merely rare only misleads.
        let first = within.unwrap_or(&hunk.place).clone();
        suspects.retain(|it| hit.place.as_ref().is_some_and(|own| own.function == it.function));
        suspects.insert(0, first);
    }
    let is_changed = |it: &Place| changes.iter().any(|hunk| hunk.place == *it);
    let is_traced = reduced.hunk.is_some() || suspects.first().is_some_and(is_changed);
    let repair = reduced.repair.as_ref().filter(|_| !is_traced);
    let (mended_at, repair) = repair.map(|it| (it.place.clone(), it.clause.clone())).unzip();
    suspects.splice(..0, mended_at);
    let is_a_guess =
        !is_traced && repair.is_none() && hit.place.is_none() && reduced.spectrum.own == 0;
    let mut functions = HashSet::new();
    suspects.retain(|it| functions.insert(it.function.clone()));
    let shown = |it: &Place| match &reduced.hunk {
        Some(hunk) => hunk.shown(it, &outline),
        None => outline.line(it),
    };
    let places = suspects.iter().take(MOST_SUSPECTS).map(shown).collect();
    Ok(Suspects { places, is_a_guess, repair })
}

/// The one of `changes` that the trigger sets off in the `unaffected` code: it has a branch there which
/// the trigger takes, and as few controls as possible.
fn fix_set_off(
    unaffected: &mut Session,
    reduced: &Reduced,
    changes: &[Hunk],
) -> Result<Option<Place>> {
    let (case, controls) = (&reduced.candidate.case, &reduced.spectrum.controls);
    if controls.is_empty() || !unaffected.target.knows(&case.call) {
        return Ok(None);
    }
    let outline = Arc::clone(&unaffected.ready.outline);
    let mut probes = |it: &Case| -> Result<Vec<u16>> {
        Ok(unaffected.examine_case(it, Effort::Search)?.probes().collect())
    };
    let controls = controls.iter().take(CONTROLS_BESIDE_A_FIX).map(&mut probes);
    let controls = controls.collect::<Result<Vec<_>>>()?;
    let change_at = |probe: u16| {
        let branch = outline.branch(probe)?;
        // A function that only the other code has is nowhere here.
        let holds_it = |it: &&Hunk| {
            (&it.place.file, &it.place.function) == (&branch.file, &branch.function)
                && it.removed.contains(&branch.line)
        };
        let count = controls.iter().filter(|it| it.contains(&probe)).count();
        changes.iter().find(holds_it).filter(|_| count < controls.len()).map(|it| (count, it))
    };
    let rarest = probes(case)?.into_iter().filter_map(change_at).min_by_key(|it| it.0);
    Ok(rarest.map(|it| it.1.place.clone()))
}
