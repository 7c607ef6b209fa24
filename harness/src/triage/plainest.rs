//! One fault can show through several entry points, at another path in each. It takes the id that
//! it has through the one that needs the least input.

use anyhow::Result;
use stdfuzz_case::Call;
use stdfuzz_oracles::{Hit, Oracle};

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
    let rank = |Reduced { candidate: Candidate { case, .. }, .. }: &Reduced| {
        let place = target.manifest.entries.iter().position(|it| it.name == case.call.entry);
        (case.input.weight(), place)
    };
    let function = |it: &Reduced| it.spectrum.branches.first().map(|it| it.function.clone());
    let mut plainest = (rank(ours), None);
    for view in other_views(session, &ours.candidate)? {
        let Some(mut theirs) = view.reduce_here(session, &|_| false)? else { continue };
        theirs.identify(session, &|_| false)?;
        if rank(&theirs) < plainest.0
            && function(&theirs) == function(ours)
            && go_together(session, [ours, &theirs])?
        {
            plainest = (rank(&theirs), Some(theirs.id));
        }
    }
    Ok(plainest.1)
}

/// The differences that other entry points show on the same input, if they are no milder.
fn other_views(session: &mut Session, ours: &Candidate) -> Result<Vec<Candidate>> {
    let target = std::sync::Arc::clone(&session.target);
    let (mut prepared, mut views) = (Prepared::thorough(&ours.case, Effort::Search), Vec::new());
    let can_differ = |call: &Call| target.entry(call).is_compared() || target.twin(call).is_some();
    for call in target.counterparts(&ours.case.call) {
        if call == ours.case.call || views.len() == MOST_VIEWS || !can_differ(&call) {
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
