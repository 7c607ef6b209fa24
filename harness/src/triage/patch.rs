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
use crate::run::{Effort, Examination, Other, Session};

/// Each needs a worker. A case that passes through more is on another release, not on a patch.
const MOST_HUNKS: usize = 12;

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
    let id = |number: usize| id::of_hunk(session.target.family(), oracle, &hunks[number]);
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
    Ok(news::run_without(session, mended, case, hit)?.is_some_and(|it| is_intact(&it, &[seen])))
}

/// Other hunks may rely on one that was taken out, and then its loss only breaks them. That one run
/// is long is no sign of it.
fn is_intact(without: &Examination, seen: &[&Examination]) -> bool {
    let mut hits =
        without.hits().filter(|it| !matches!(it.symptom, Symptom::Hang | Symptom::Superlinear));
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
    let mut before = None;
    if session.runtime.overlay.is_some() {
        if news::shows_on(session, Other::Unpatched, &trigger)? != Some(false) {
            return Ok(found);
        }
        let patched = session.ready.modules.iter().filter(|it| it.overlaid).count();
        if let ([only], 1) = (&*hunks, patched) {
            return Ok(vec![only.clone()]);
        }
        let stock = session.on(Other::Unpatched)?.expect("it has just answered");
        before = Some(stock.examine_case(case, Effort::Search)?);
    }
    let after = session.examine_case(case, Effort::Search)?;
    let seen: Vec<_> = before.iter().chain([&after]).collect();
    // The reference may be a second function of the same library.
    let probes = after.probes().chain(after.reference_probes());
    let function = |probe| Some(after.outline.branch(probe)?.function);
    let entered: HashSet<_> = probes.filter_map(function).collect();
    let at_import: HashSet<_> = session.ready.passed.iter().copied().filter_map(function).collect();
    // An interpreter that died does not tell where it went.
    let is_reached = |&number: &usize| {
        let it = &hunks[number].place.function;
        entered.is_empty() || it == Place::TOP || entered.contains(it) || at_import.contains(it)
    };
    let (mut reached, others): (Vec<_>, Vec<_>) = (0..hunks.len()).partition(is_reached);
    // A cache can give what a function returned in an earlier call.
    reached.extend(others.into_iter().filter(|_| hunks.len() <= MOST_HUNKS));
    if reached.is_empty() || reached.len() > MOST_HUNKS {
        return Ok(found);
    }
    if session.runtime.overlay.is_none() && reached.len() > 1 {
        let original = session.lacking(reached.clone());
        if news::shows_on(session, original, &trigger)? == Some(true) {
            return Ok(found);
        }
    }
    for number in reached {
        let (other, hunk) = (session.lacking(vec![number]), &hunks[number]);
        let Some(side) = session.on(other)? else { continue };
        let quick = side.examine_case(case, Effort::Search)?;
        // To see it once more with the long budget can take seconds.
        let is_plain = !is_large(case) && hit.symptom != Symptom::Superlinear;
        if !(is_plain && quick.hits().any(|it| trigger.is(it)))
            && is_intact(&quick, &seen)
            && trigger.shows(side)? == Some(false)
        {
            found.push(hunk.clone());
        }
        if found.len() == most {
            break;
        }
    }
    Ok(found)
}
