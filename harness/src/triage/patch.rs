//! Which hunk a hit comes from: the one without which it does not show.

use std::collections::HashSet;

use anyhow::Result;
use stdfuzz_case::Place;
use stdfuzz_oracles::{Hit, Oracle, Symptom};
use stdfuzz_targets::Case;

use super::candidate::is_large;
use super::trigger::Trigger;
use super::{id, news};
use crate::run::hunks::Hunk;
use crate::run::{Bisection, Effort, Examination, Other, Session, Without};

pub(super) fn responsible(session: &mut Session, case: &Case, hit: &Hit) -> Result<Option<Hunk>> {
    Ok(necessary(session, case, hit, 1)?.pop())
}

/// The same code without the hunks for which `oracle` has a finding that `is_settled`, if there are any.
pub fn mended(
    session: &mut Session,
    oracle: Oracle,
    is_settled: &dyn Fn(&str) -> bool,
) -> Result<Option<Other>> {
    let hunks = session.hunks()?;
    let id = |number: usize| id::of_fix(session.target.family(), oracle, &hunks[number].key);
    let settled: Vec<_> = (0..hunks.len()).filter(|&it| is_settled(&id(it))).collect();
    Ok((!settled.is_empty()).then(|| session.lacking(settled)))
}

/// Whether `hit`, which was `seen`, is one of the findings that `mended` lacks. Any other is not, however
/// alike they look.
pub fn is_mended(
    session: &mut Session,
    mended: Other,
    (case, hit): (&Case, &Hit),
    seen: &Examination,
) -> Result<bool> {
    Ok(news::run_without(session, mended, (case, hit), seen)?
        .is_some_and(|it| is_intact(&it, &[seen])))
}

/// Other hunks may rely on one that was taken out, and then its loss only breaks them. That one run
/// is long is no sign of it.
pub fn is_intact(without: &Examination, seen: &[&Examination]) -> bool {
    let mut hits = without.hits().filter(|it| !it.symptom.is_slowness());
    hits.all(|it| seen.iter().flat_map(|old| old.hits()).any(|old| old.is_like(it)))
}

/// The first `most` of those without any one of which it does not show.
pub(super) fn necessary(
    session: &mut Session,
    case: &Case,
    hit: &Hit,
    most: usize,
) -> Result<Vec<Hunk>> {
    let mut found = Vec::new();
    let (hunks, trigger) = (session.hunks()?, Trigger::of(case, hit));
    if hunks.is_empty() {
        return Ok(found);
    }
    let patched = session.ready.modules.iter().filter(|it| it.overlaid).count();
    let mut before = None;
    if let Some(original) = session.original()? {
        if trigger.shows(original)? != Some(false) {
            return Ok(found);
        }
        if let ([only], 1) = (&*hunks, patched) {
            return Ok(vec![only.clone()]);
        }
        before = Some(original.examine_case(case, Effort::Search)?);
    }
    let after = session.examine_case(case, Effort::Search)?;
    let seen: Vec<_> = before.iter().chain([&after]).collect();
    let (reached, others): (Vec<_>, Vec<_>) =
        (0..hunks.len()).partition(is_reached(&hunks, &after, &session.ready.passed));
    if session.runtime.overlay.is_none() && hunks.len() > 1 {
        let original = session.lacking((0..hunks.len()).collect());
        if news::shows_on(session, original, &trigger)? == Some(true) {
            return Ok(found);
        }
    }
    // To see it once more with the long budget can take seconds.
    let is_plain = !is_large(case) && hit.symptom != Symptom::Superlinear;
    let cost = trigger.cost(session)?;
    let ask = |side: &mut Session| {
        let quick = side.examine_case(case, Effort::Search)?;
        if is_plain && quick.hits().any(|it| trigger.is(it)) {
            return Ok(Without::StillThere);
        }
        Ok(Without::of(if is_intact(&quick, &seen) {
            trigger.shows_beside(side, cost)?
        } else {
            None
        }))
    };
    // A cache can give what a function returned in an earlier call, so the others come next.
    for suspects in [reached, others] {
        let cheap: Vec<_> = session.taken_out_before().filter(|it| suspects.contains(it)).collect();
        let mut bisection = Bisection::new(&cheap, &suspects);
        while found.len() < most
            && let Some(number) = bisection.next(|group| session.take_out(group, ask))?
        {
            found.push(hunks[number].clone());
        }
        if found.is_empty() {
            let number = bisection.together(|group| session.take_out(group, ask))?;
            found.extend(number.map(|it| hunks[it].clone()));
        }
        if !found.is_empty() {
            break;
        }
    }
    Ok(found)
}

/// Says of a hunk's number whether `run`, or the import, has entered its function.
fn is_reached<'a>(
    hunks: &'a [Hunk],
    run: &Examination,
    at_import: &[u16],
) -> impl Fn(&usize) -> bool + use<'a> {
    // An interpreter that died does not tell where it went.
    let is_blind = run.probes().next().is_none();
    // The reference may be a second function of the same library.
    let probes = run.probes().chain(run.reference_probes()).chain(at_import.iter().copied());
    let entered: HashSet<_> =
        probes.filter_map(|it| Some(run.outline.branch(it)?.function)).collect();
    move |&number| {
        let function = &hunks[number].place.function;
        is_blind || function == Place::TOP || entered.contains(function)
    }
}
