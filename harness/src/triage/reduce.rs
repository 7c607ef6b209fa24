//! Shrinks a case for as long as a predicate holds.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use stdfuzz_case::Call;
use stdfuzz_targets::Case;
use stdfuzz_targets::scale::{self, Part};

/// The longest run of records that [`reduce_bulk`] takes for the one that was repeated.
const LONGEST_PERIOD: usize = 96;
/// The bytes that a reduction may put into candidates which turn out to be ones that it has tried.
/// An input of many equal records gives little else.
const MOST_REPEATED: usize = 1 << 26;

/// The plainest of `calls` on this input for which `holds`: the earliest entry point, the fewest options.
pub fn reduce_call(
    case: &Case,
    mut calls: Vec<Call>,
    mut holds: impl FnMut(&Case) -> Result<bool>,
) -> Result<Case> {
    let is_no_more = |call: &Call| {
        call.options.iter().all(|(key, value)| case.call.options.get(key) == Some(value))
    };
    calls.retain(is_no_more);
    calls.sort_by_key(|call| call.options.len());
    for call in calls.into_iter().take_while(|call| *call != case.call) {
        let candidate = case.with_call(call);
        if holds(&candidate)? {
            return Ok(candidate);
        }
    }
    Ok(case.clone())
}

/// The input with a repeated part cut down at one stroke, if `holds` for that. Most hits on a large
/// input have nothing to do with its size, and these candidates are cheap.
pub fn reduce_bulk(case: &Case, mut holds: impl FnMut(&Case) -> Result<bool>) -> Result<Case> {
    let count = case.input.repeatable();
    for part in scale::suspect_parts(&*case.input) {
        let periods = (1..=LONGEST_PERIOD.min(count / 2)).filter(|&it| count.is_multiple_of(it));
        let factors = match part {
            Part::Records => periods.map(|period| period as f64 / count as f64).collect(),
            Part::Field(_) | Part::Fields | Part::Runs(_) => vec![0.0],
        };
        for factor in factors {
            let candidate = case.scaled(part, factor);
            if 2 * candidate.input.weight() <= case.input.weight() && holds(&candidate)? {
                return Ok(candidate);
            }
        }
    }
    Ok(case.clone())
}

/// The simplest input found for which `holds`, after at most `attempts` candidates.
/// It ends once `holds` gives no answer: even to write a large candidate is costly.
pub fn reduce_input(
    case: &Case,
    mut attempts: usize,
    mut holds: impl FnMut(&Case) -> Result<Option<bool>>,
) -> Result<Case> {
    let hasher = RandomState::new();
    let mut best = case.clone();
    let mut tried = HashSet::from([hasher.hash_one(best.encode())]);
    // Two models often write the same bytes.
    let written = |case: &Case| hasher.hash_one((case.input.write(), &case.script));
    let mut answers = HashMap::from([(written(&best), true)]);
    let (mut cursor, mut has_improved, mut repeated) = (0, false, 0);
    loop {
        let mut found = None;
        for (index, simplify) in best.simplifications().iter().enumerate().skip(cursor) {
            let candidate = simplify();
            let encoded = candidate.encode();
            if repeated > MOST_REPEATED {
                return Ok(best.clone());
            }
            if !tried.insert(hasher.hash_one(&encoded)) {
                repeated += encoded.len();
                continue;
            }
            let Some(left) = attempts.checked_sub(1) else { return Ok(best.clone()) };
            attempts = left;
            let bytes = written(&candidate);
            let known = answers.get(&bytes).copied();
            repeated += known.map_or(0, |_| encoded.len());
            let answer = if known.is_some() { known } else { holds(&candidate)? };
            let Some(answer) = answer else { return Ok(best.clone()) };
            answers.insert(bytes, answer);
            if answer {
                found = Some((index, candidate));
                break;
            }
        }
        match found {
            // The list shifts after an edit, so step back a little; the next pass catches the rest.
            Some((index, candidate)) => {
                (best, cursor, has_improved) = (candidate, index.saturating_sub(4), true);
            }
            None if has_improved && cursor > 0 => (cursor, has_improved) = (0, false),
            None => return Ok(best),
        }
    }
}
