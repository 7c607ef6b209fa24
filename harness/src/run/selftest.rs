//! Proves that each oracle fires on a planted fault, and is silent without it.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;
use stdfuzz_case::Ending;
use stdfuzz_oracles::{Oracle, Symptom};
use stdfuzz_targets::Role;

use super::{Effort, Session, Subject};

/// A function of `stdfuzz_faults.py`, the kinds of entry point that it wraps, and what must be seen.
const PLANTED: [(&str, &[Role], Symptom); 9] = [
    ("writes_outside", &[Role::Extracts], Symptom::CreatedOutside),
    ("hides_a_member", &[Role::Lists, Role::Reads], Symptom::DifferentListing),
    ("never_ends", &[Role::Lists, Role::Reads, Role::Loads, Role::Validates], Symptom::Hang),
    ("reads_too_much", &[Role::Reads], Symptom::OversizedOutput),
    ("hoards", &[Role::Reads], Symptom::OutOfMemory),
    ("acts_unannounced", &[Role::Extracts, Role::Loads], Symptom::SilentEffect),
    ("reads_code_plainly", &[Role::Loads], Symptom::CodeBypassesHook),
    ("dies", &[Role::Lists, Role::Reads, Role::Loads, Role::Validates], Symptom::InterpreterDied),
    ("splits_the_output", &[Role::Validates], Symptom::Injection),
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
    let checks = run_here(session)?;
    if session.lab.overlay.is_none() || !checks.iter().any(Check::has_failed) {
        return Ok(checks);
    }
    run_here(&mut Session::start(&Arc::new(session.lab.without_overlay()), session.format)?)
}

pub fn require(session: &mut Session) -> Result<()> {
    match run(session)?.into_iter().find(Check::has_failed) {
        Some(check) => bail!(
            "the self-test of the {} oracle on {} {}; `stdfuzz doctor` shows more",
            check.oracle,
            session.format.name,
            check.outcome
        ),
        None => Ok(()),
    }
}

fn run_here(session: &mut Session) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for (fault, roles, symptom) in PLANTED {
        let Some(call) = roles.iter().find_map(|&role| session.format.first_call(role)) else {
            continue;
        };
        let has_no_probes = symptom == Symptom::Hang && session.format.modules.is_empty();
        if has_no_probes
            || (symptom == Symptom::OutOfMemory && session.lab.interpreter.is_sanitized)
        {
            continue;
        }
        let input = (session.format.lift)(session.format.plainest_for(&call));
        let mut examine = |fault| {
            session.examine_with(&mut Subject::thorough(&*input, Effort::Search), &call, fault)
        };
        let (control, planted) = (examine(None)?, examine(Some(fault))?);
        let outcome = if matches!(control.python.ending, Ending::Unavailable(_)) {
            Outcome::Unavailable
        } else if control.hits().any(|hit| hit.symptom != Symptom::Superlinear) {
            Outcome::FalseAlarm
        } else if planted.python.ending != Ending::Unresponsive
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
