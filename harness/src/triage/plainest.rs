//! One fault can show through several entry points, at another path in each. It takes the id that
//! it has through the one that needs the least input.

use anyhow::Result;
use stdfuzz_case::Call;
use stdfuzz_oracles::{Hit, Oracle, Symptom};

use super::trigger::Trigger;
use super::{Candidate, Reduced, label, news};
use crate::run::{Effort, Prepared, Session};

/// Each costs a reduction.
const MOST_VIEWS: usize = 2;

fn is_a_difference(hit: &Hit) -> bool {
    hit.needs_branch && hit.symptom.oracle() == Oracle::Differential
}

/// Nothing is left in a reduced input but its cause. So another difference on it is taken for the same
/// fault if the same function is suspected, and no other code has only one of the two.
pub fn id(session: &mut Session, ours: &Reduced) -> Result<Option<String>> {
    if !is_a_difference(&ours.candidate.hit) || ours.spectrum.branches.is_empty() {
        return Ok(None);
    }
    let target = std::sync::Arc::clone(&session.target);
    let rank = |Reduced { candidate: Candidate { case, hit, .. }, .. }: &Reduced| {
        let place = target.manifest.entries.iter().position(|it| it.name == case.call.entry);
        (case.input.weight(), place, hit.symptom != Symptom::SelfDisagreement)
    };
    let mut plainest = (rank(ours), None);
    for view in other_views(session, &ours.candidate)? {
        let Some(mut theirs) = view.reduce_here(session, &|_| false)? else { continue };
        theirs.identify(session, &|_| false)?;
        if rank(&theirs) < plainest.0
            && point_the_same_way([ours, &theirs])
            && go_together(session, [ours, &theirs])?
        {
            plainest = (rank(&theirs), Some(theirs.id));
        }
    }
    Ok(plainest.1)
}

/// Where both need all of one input, a suspect that is only a guess is no reason to part them.
fn point_the_same_way(both: [&Reduced; 2]) -> bool {
    let [one, other] = both.map(|it| it.spectrum.branches.first().map(|it| &it.function));
    let [ours, theirs] = both.map(|it| it.candidate.case.input.write());
    one == other || (ours == theirs && both.iter().any(|it| it.spectrum.own == 0))
}

/// The other differences that the same input shows through any entry point, if they are no milder.
fn other_views(session: &mut Session, ours: &Candidate) -> Result<Vec<Candidate>> {
    let target = std::sync::Arc::clone(&session.target);
    let (mut prepared, mut views) = (Prepared::thorough(&ours.case, Effort::Search), Vec::new());
    let can_differ = |call: &Call| target.entry(call).is_compared() || target.twin(call).is_some();
    for call in target.counterparts(&ours.case.call) {
        if views.len() == MOST_VIEWS || !can_differ(&call) {
            continue;
        }
        let is_new = |hit: &&Hit| {
            let mut seen = views.iter().chain([ours]);
            is_a_difference(hit)
                && hit.class() >= ours.hit.class()
                && seen.all(|it: &Candidate| it.hit.signature() != hit.signature())
        };
        let hit = session.examine(&mut prepared, &call)?.hits().find(is_new).cloned();
        views.extend(hit.map(|it| Candidate::new(ours.case.with_call(call), it)));
    }
    Ok(views)
}

/// A published bug keeps an id of its own.
fn go_together(session: &mut Session, both: [&Reduced; 2]) -> Result<bool> {
    let [one, other] = both.map(|it| Trigger::of(&it.candidate.case, &it.candidate.hit));
    for code in news::witnesses(&session.runtime) {
        if news::shows_on(session, code, &one)? != news::shows_on(session, code, &other)? {
            return Ok(false);
        }
    }
    for reduced in both {
        if label::bug_behind(reduced, session)?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}
