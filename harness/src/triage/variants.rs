//! Tells the branches that a reduced input needs from those that it only happens to take.
//!
//! Reduction only takes away. It leaves a line without its end, or one of two spellings where either
//! would do, and no control may take the branches for those.

use std::collections::HashSet;

use anyhow::Result;
use libafl_bolts::rands::{Rand, StdRand};
use stdfuzz_oracles::Hit;
use stdfuzz_targets::{Case, Dice};

use super::news;
use crate::run::{Effort, Examination, Prepared, Session};

const MOST_VARIANTS: usize = 400;
/// In steps.
const WORK: u64 = 400_000;

/// The probes of `trigger` that some input one move away does without, although it shows the same hit.
/// `is_usual` says whether a control takes a probe.
pub fn incidental(
    session: &mut Session,
    (case, hit): (&Case, &Hit),
    trigger: &Examination,
    is_usual: impl Fn(u16) -> bool,
) -> Result<HashSet<u16>> {
    let taken: HashSet<_> = trigger.probes().collect();
    let (mut needed, limit) = (taken.clone(), session.work + WORK);
    let mut seen = HashSet::from([case.input.write()]);
    let lacked_by = news::lacked_by(session, (case, hit), trigger)?;
    for variant in variants(session, case) {
        if session.work > limit {
            break;
        }
        let mut prepared = Prepared::for_symptom(&variant, Effort::Search, hit.symptom);
        if !seen.insert(prepared.bytes.to_vec()) {
            continue;
        }
        let run = session.examine(&mut prepared, &variant.call)?;
        let probes: HashSet<_> = run.probes().collect();
        // One that does something unusual of its own, or that other code treats otherwise, may have another cause.
        if run.hits().any(|it| it.signature() == hit.signature())
            && !needed.is_subset(&probes)
            && probes.iter().all(|&it| taken.contains(&it) || is_usual(it))
            && news::lacked_by(session, (&variant, hit), &run)? == lacked_by
        {
            needed.retain(|it| probes.contains(it));
        }
    }
    Ok(&taken - &needed)
}

/// The same on every run, since an id follows from them.
pub(super) fn variants(session: &Session, case: &Case) -> impl Iterator<Item = Case> + use<> {
    let (case, mut random) = (case.clone(), StdRand::with_seed(0));
    let donors: Vec<_> = session.target.seeds().into_iter().map(case.format.lift).collect();
    let most_weight = 2 * case.input.weight() + (1 << 14);
    let variant = move |_| {
        let entropy = [(); 32].map(|()| random.next().to_le_bytes());
        let (dice, mut variant) = (&mut Dice::new(entropy.as_flattened()), case.clone());
        let donor = dice.pick_from(&donors).unwrap_or(&case.input);
        variant.input.mutate(dice, &**donor);
        Some(variant).filter(|it| it.input.weight() <= most_weight)
    };
    (0..MOST_VARIANTS).filter_map(variant)
}
