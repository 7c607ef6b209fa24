//! Which hunk of `--stdlib` a hit comes from: the one without which it does not show.

use std::collections::HashSet;

use anyhow::Result;
use stdfuzz_case::Place;
use stdfuzz_oracles::Hit;
use stdfuzz_targets::Case;

use super::trigger::Trigger;
use crate::run::hunks::Hunk;
use crate::run::{Effort, Examination, Other, Session};

/// Each needs a worker. A case that passes through more is on another release, not on a patch.
const MOST_HUNKS: usize = 12;

pub(super) fn responsible(session: &mut Session, case: &Case, hit: &Hit) -> Result<Option<Hunk>> {
    Ok(necessary(session, case, hit, 1)?.pop())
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
    let Some(stock) = (if hunks.is_empty() { None } else { session.on(Other::Unpatched)? }) else {
        return Ok(found);
    };
    if trigger.shows(stock)? != Some(false) {
        return Ok(found);
    }
    let before = stock.examine_case(case, Effort::Search)?;
    let patched = session.ready.modules.iter().filter(|it| it.overlaid).count();
    if let ([only], 1) = (&*hunks, patched) {
        return Ok(vec![only.clone()]);
    }
    let after = session.examine_case(case, Effort::Search)?;
    // The reference may be a second function of the same library.
    let second = after.reference().into_iter().flat_map(|it| &it.coverage).map(|it| it.0);
    let probes = after.probes().chain(second);
    let entered: HashSet<_> =
        probes.filter_map(|it| Some(after.outline.branch(it)?.function)).collect();
    // An interpreter that died does not tell where it went.
    let is_reached = |(_, it): &(usize, &Hunk)| {
        entered.is_empty()
            || it.place.function == Place::TOP
            || entered.contains(&it.place.function)
    };
    let reached: Vec<_> = hunks.iter().enumerate().filter(is_reached).collect();
    for &(number, hunk) in reached.iter().filter(|_| reached.len() <= MOST_HUNKS) {
        let Some(side) = session.on(Other::Without(number))? else { continue };
        // Other hunks may rely on this one, and then its loss only breaks them.
        let is_old = |it: &Hit| {
            [&before, &after].into_iter().flat_map(Examination::hits).any(|old| old.is_like(it))
        };
        if trigger.shows(side)? == Some(false)
            && side.examine_case(case, Effort::Search)?.hits().all(is_old)
        {
            found.push(hunk.clone());
        }
        if found.len() == most {
            break;
        }
    }
    Ok(found)
}
