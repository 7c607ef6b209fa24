//! Which published bug a finding is, by its behaviour.

use anyhow::Result;
use stdfuzz_oracles::{Hit, Signature, Symptom};
use stdfuzz_targets::Case;

use super::shrink::Shrinking;
use super::spectrum::Spectrum;
use super::trigger::Trigger;
use super::{Bug, Candidate, Reduced, id, news};
use crate::run::{Effort, Other, Session};

/// The bug whose own input does here what `reduced` does.
pub fn bug_behind(reduced: &Reduced, session: &mut Session) -> Result<Option<&'static Bug>> {
    let Candidate { case, hit, .. } = &reduced.candidate;
    let may_be =
        |it: &&Bug| it.symptom.oracle() == hit.symptom.oracle() && it.has_the_route_of(hit);
    for bug in Bug::all().iter().filter(may_be) {
        for theirs in bug.cases(case.family()) {
            if is_same_bug(reduced, bug, &theirs, session)? {
                return Ok(Some(bug));
            }
        }
    }
    Ok(None)
}

/// They have one signature, and no other code has only one of them. Where many faults have that
/// signature, they are fixed together, or have one id that is no guess, or else each takes the other's
/// branch, and `reduced` takes all that is unusual in the published input.
fn is_same_bug(
    reduced: &Reduced,
    bug: &'static Bug,
    input: &Case,
    session: &mut Session,
) -> Result<bool> {
    let published = bug.trigger(input);
    let Candidate { case, hit, .. } = &reduced.candidate;
    let is_cost = |it: Symptom| it.is_slowness() || it == Symptom::OutOfMemory;
    if (is_cost(published.symptom) || is_cost(hit.symptom)) && published.symptom != hit.symptom {
        return Ok(false);
    }
    let key = (&*bug.id, input.encode());
    if !session.published.contains_key(&key) {
        let hit = published.hit(session)?.flatten();
        session.published.insert(key.clone(), hit);
    }
    let theirs = session.published[&key].clone();
    // One report mostly covers all that is slow in a function.
    let signature =
        |it: &Hit| Signature::new(it.symptom, &it.kind, it.caller.as_deref().or(it.place.as_ref()));
    let Some(theirs) = theirs.filter(|it| signature(it) == signature(hit)) else {
        return Ok(false);
    };
    let mut is_fixed_with_it = false;
    // The newest release may lack both for two different fixes.
    let mut later = session.runtime.later.iter().map(|it| it.version);
    let first_fixed = later.find(|it| bug.is_due_in(&it.to_string())).map(Other::Later);
    let mut witnesses = news::witnesses(&session.runtime);
    witnesses.extend(first_fixed.filter(|it| !witnesses.contains(it)));
    for other in witnesses {
        let ours = news::shows_on(session, other, &Trigger::of(case, hit))?;
        match ours.zip(news::shows_on(session, other, &Trigger::of(published.case, &theirs))?) {
            Some((true, false) | (false, true)) => return Ok(false),
            // One patch can bring many bugs.
            Some((false, false)) => is_fixed_with_it |= other != Other::Unpatched,
            _ => {}
        }
    }
    if !hit.needs_branch || is_fixed_with_it {
        let is_theirs = |it| published.case.call.options.contains_key(it);
        return Ok(is_fixed_with_it || id::options_of_growth(&case.call, hit).all(is_theirs));
    }
    let theirs = Candidate::new(published.case.clone(), theirs);
    let theirs = Shrinking::new(session, theirs, Effort::Search).run(&|_| false)?;
    let spectrum = Spectrum::measure(session, &theirs.case, &theirs.hit)?;
    let branch = spectrum.branch(&theirs.hit);
    let their_id = id::of(&theirs.case, &theirs.hit, branch.as_ref());
    let is_telling = hit.is_explained_by_effects() || spectrum.own > 0;
    if is_telling && id::of(case, hit, reduced.branch().as_ref()) == their_id {
        return Ok(true);
    }
    let needed = spectrum.unusual.iter().cloned().chain(branch);
    Ok(spectrum.takes(reduced.branch()) && reduced.spectrum.takes(needed))
}
