//! Before a target is trusted: each oracle fires on a planted fault.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;
use stdfuzz_case::{Ending, Entry, Manifest};
use stdfuzz_oracles::{Oracle, Symptom};

use super::{Effort, Other, Prepared, Session};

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
