//! Before a target is trusted: its seeds run, and each oracle fires on a planted fault.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;
use stdfuzz_case::{Ending, Entry, Manifest, Usual, printable};
use stdfuzz_oracles::{Oracle, Symptom, work};

use super::{Effort, Examination, Other, Prepared, Session};
use crate::error::{shown, usage};
use crate::terminal::say;

type Fits = fn(&Entry, &Manifest) -> bool;

/// A function of `stdfuzz_faults.py`, the entry points that it can wrap, and what must be seen.
const PLANTED: [(&str, Fits, Symptom); 9] = [
    ("writes_outside", |it, _| it.has_destination, Symptom::CreatedOutside),
    (
        "changes_the_value",
        |it, _| it.is_compared() && !it.has_destination,
        Symptom::DifferentListing,
    ),
    ("never_ends", |_, _| true, Symptom::Hang),
    ("reads_too_much", |it, _| it.is_compared(), Symptom::OversizedOutput),
    ("hoards", |it, _| !it.has_destination, Symptom::OutOfMemory),
    ("acts_unannounced", |it, _| it.has_destination, Symptom::SilentEffect),
    ("reads_code_plainly", |_, it| !it.code.is_empty(), Symptom::CodeBypassesHook),
    ("dies", |_, _| true, Symptom::InterpreterDied),
    (
        "splits_the_output",
        |entry, it| it.input == "value" && !entry.is_compared(),
        Symptom::Injection,
    ),
];
/// Of a user's seeds, this many are tried at the start.
const MOST_SEEDS: usize = 200;
const MOST_MEASURED: usize = 16;
/// Less is noise, by which two runs with one seed would differ.
const LEAST_MICROS: u64 = 10_000;

#[derive(Serialize)]
pub struct Check {
    pub oracle: Oracle,
    pub fault: &'static str,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    #[strum(to_string = "fires on the fault, silent on the control")]
    Passed,
    #[strum(to_string = "not tested: this Python cannot make the call")]
    Unavailable,
    #[strum(to_string = "FAILED: the planted fault was missed")]
    Missed,
    #[strum(to_string = "FAILED: fires on a harmless input")]
    FalseAlarm,
}

impl Check {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Missed | Outcome::FalseAlarm)
    }
}

/// A fault in `--stdlib` is what the user came to find, and no failure of an oracle, so what fails
/// with an overlay is tried again without it.
pub fn run(session: &mut Session) -> Result<Vec<Check>> {
    run_some(session, |_| true)
}

fn run_some(session: &mut Session, is_wanted: fn(Symptom) -> bool) -> Result<Vec<Check>> {
    let checks = run_here(session, is_wanted)?;
    if session.runtime.overlay.is_none() || !checks.iter().any(Check::has_failed) {
        return Ok(checks);
    }
    session.on(Other::Unpatched)?.map_or(Ok(checks), |it| run_here(it, is_wanted))
}

/// A death costs a new worker, and no target can hide one, so that is left to `doctor`.
pub fn require(session: &mut Session) -> Result<()> {
    match run_some(session, |it| it != Symptom::InterpreterDied)?
        .into_iter()
        .find(Check::has_failed)
    {
        Some(check) => bail!(
            "the self-test of the {} oracle on {} {}; `stdfuzz doctor` shows more",
            check.oracle,
            session.target.name(),
            check.outcome
        ),
        None => Ok(()),
    }
}

fn run_here(session: &mut Session, is_wanted: fn(Symptom) -> bool) -> Result<Vec<Check>> {
    let (mut checks, target) = (Vec::new(), Arc::clone(&session.target));
    for (fault, fits, symptom) in PLANTED.into_iter().filter(|it| is_wanted(it.2)) {
        let Some(call) = target.plain_calls(|it| fits(it, &target.manifest)).next() else {
            continue;
        };
        let (case, control) = session.examine_ordinary(&call)?;
        let is_blind = match symptom {
            Symptom::Hang => control.python.steps == 0 && control.python.ending.is_answer(),
            Symptom::OutOfMemory => session.runtime.is_special_build(&target.source),
            Symptom::Injection => !target.source.is_builtin && control.python.notes.sent.is_empty(),
            _ => false,
        };
        // What a user's code does on a seed is a finding, and no fault of an oracle.
        let is_ordinary = control.python.ending == Ending::Returned
            && control.hits().all(|hit| hit.symptom == Symptom::Superlinear);
        let has_control = is_ordinary && control.reference().is_none_or(|_| control.is_compared());
        if is_blind || (!target.source.is_builtin && !has_control) {
            continue;
        }
        let planted = session.examine_with(
            &mut Prepared::thorough(&case, Effort::Search),
            &call,
            Some(fault),
        )?;
        let outcome = if matches!(control.python.ending, Ending::Unavailable(_)) {
            Outcome::Unavailable
        } else if !is_ordinary {
            Outcome::FalseAlarm
        // A user's target may spend its time where there is no probe.
        } else if (planted.python.ending != Ending::Unresponsive || !target.source.is_builtin)
            && planted.hits().any(|hit| hit.symptom == symptom)
        {
            Outcome::Passed
        } else {
            Outcome::Missed
        };
        checks.push(Check { oracle: symptom.oracle(), fault, outcome });
    }
    Ok(checks)
}

/// Code that signs, or builds a grammar, outlasts the search's budgets on any input.
pub fn measure_seeds(session: &mut Session) -> Result<Usual> {
    let (target, mut usual) = (Arc::clone(&session.target), Usual::default());
    for call in target.plain_calls(|it| !it.is_starved) {
        for seed in target.manifest.seeds.iter().take(MOST_MEASURED) {
            let case = target.lift(seed).with_call(call.clone());
            // The first run pays for imports and caches.
            session.observe(&case, Effort::Measure)?;
            let it = session.observe(&case, Effort::Measure)?;
            if it.ending.is_answer() {
                let micros = Some(work::unexplained_micros(&it)).filter(|&it| it > LEAST_MICROS);
                usual.steps = usual.steps.max(it.steps);
                usual.micros = usual.micros.max(micros.unwrap_or(0));
            }
        }
    }
    Ok(usual)
}

/// For a target with no seeds of its own. The mutants of refused ones seldom get further.
pub fn warn_of_refusals(session: &mut Session) -> Result<()> {
    let target = Arc::clone(&session.target);
    for call in target.plain_calls(|it| !it.is_starved && it.weight > 0) {
        if let Ending::Raised(error) = &session.examine_ordinary(&call)?.1.python.ending {
            say!(
                "warning: {} accepts none of the plainest seeds, so little may be examined ({}); give it SEEDS, or a SUFFIX",
                target.entry(&call).function,
                error.describe()
            );
        }
    }
    Ok(())
}

/// Refuses a target whose own seeds show that its file is wrong, and not the code that it tests.
pub fn check_seeds(session: &mut Session) -> Result<()> {
    let target = Arc::clone(&session.target);
    let (seeds, file) = (&target.manifest.seeds, shown(target.source.path()));
    for call in target.plain_calls(|it| !it.is_starved) {
        let (entry, mut refusals, mut has_control) = (target.entry(&call), Vec::new(), false);
        let mut examine = |seed: &[u8]| {
            session.examine_case(&target.lift(seed).with_call(call.clone()), Effort::Patient)
        };
        let difference = |it: &Examination| {
            it.hits().find(|it| it.symptom.is_disagreement()).map(|it| it.detail.clone())
        };
        for seed in seeds.iter().take(MOST_SEEDS) {
            let it = examine(seed)?;
            has_control |= difference(&it).is_none();
            if let Some(change) = it.python.changes.first().filter(|_| !entry.has_destination) {
                let (function, what) = (&entry.function, change.describe());
                return Err(usage!(
                    "{file}: when {function} gets a seed, {what}; make its files with tempfile"
                ));
            }
            let second = entry.second_opinion.as_ref().zip(it.reference());
            for (function, side) in [(&entry.function, &*it.python)].into_iter().chain(second) {
                let Ending::Raised(error) = &side.ending else { continue };
                let (seed, what) = (printable(seed), error.describe());
                let said = format!("{file}: the seed \"{seed}\" makes {function} raise {what}");
                if !error.documented {
                    let advice = match &*error.kind {
                        "ImportError" | "ModuleNotFoundError" => {
                            "import the module at the top of the file"
                        }
                        _ => "a seed must be harmless, and RAISES lacks this exception",
                    };
                    return Err(usage!("{said}; {advice}"));
                }
                refusals.extend((*function == entry.function).then_some(said));
            }
        }
        if let Some(said) = refusals.first().filter(|_| refusals.len() == seeds.len()) {
            return Err(usage!("{said}; SEEDS needs an input that it accepts"));
        }
        // With no control, nothing could be confirmed.
        if !has_control && let Some(detail) = difference(&examine(b"")?) {
            let function = &entry.function;
            return Err(usage!(
                "{file}: {function} and its reference differ on every seed, and on the empty input: {detail}"
            ));
        }
    }
    Ok(())
}
