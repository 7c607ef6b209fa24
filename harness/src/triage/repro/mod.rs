//! Has the stock interpreter write `repro.py`, and keeps the shortest draft that proves itself.

mod brief;
mod change;
mod literal;

use anyhow::Result;
use stdfuzz_case::printable;
use stdfuzz_case::repro::{Brief, Draft, ScriptResult};
use stdfuzz_oracles::{Oracle, Symptom};
use stdfuzz_targets::Case;

use super::{Reduced, news};
use crate::run::{Examination, Reply, Session};
pub use change::{for_change, inverted};

/// What the runs of one finding's scripts cost, in steps.
const SCRIPT_WORK: u64 = 150_000;
pub const WITHHELD: &str = "repro.py is withheld";

pub struct Sample<'a> {
    pub case: &'a Case,
    pub examination: &'a Examination,
}

/// One check, run in several ways.
#[derive(Default)]
pub struct Scripts {
    pub repro: String,
    pub unittest: String,
    pub uts: String,
}

pub struct Made {
    pub scripts: Scripts,
    /// The step that failed, if one did.
    pub doubt: Option<String>,
    /// The scripts were not seen to be harmless, so they only say that.
    pub is_withheld: bool,
}

/// `holds` says whether the control keeps the invariant.
pub fn make(
    session: &mut Session,
    reduced: &Reduced,
    trigger: &Sample,
    (control, holds): (&Sample, bool),
) -> Result<Made> {
    let symptom = reduced.candidate.hit.symptom;
    if symptom == Symptom::ReferenceFault {
        let why = "the fault is in the reference, which the script does not run";
        return Ok(without_script(reduced, why, format!("reproducer: {why}")));
    }
    session.work += SCRIPT_WORK * if symptom.oracle() == Oracle::Resource { 5 } else { 1 };
    let brief = brief::of(session, reduced, trigger, control);
    session.stock.guarded_if(brief.is_starved);
    let extracts = trigger.examination.entry().has_destination;
    let mut first = None;
    for number in 0.. {
        let written = session.stock.write(&brief, number)?;
        let Some(draft) = written.answer.clone().flatten() else {
            let why = "it could not be written";
            let doubt = format!("reproducer: {why}{}", last_words(&written));
            return Ok(first.unwrap_or_else(|| without_script(reduced, why, doubt)));
        };
        let run = session.stock.run(&draft.repro, false)?;
        if first.is_some() && run.answer.as_ref().is_none_or(|it| it.exit_code != 1) {
            continue;
        }
        let (mut doubt, mut runs) = try_draft(session, (&brief, &draft), run, symptom, holds)?;
        // A timing can fail by chance, and the later drafts are longer.
        if doubt.is_some() && first.is_none() && symptom == Symptom::Superlinear {
            let run = session.stock.run(&draft.repro, false)?;
            (doubt, runs) = try_draft(session, (&brief, &draft), run, symptom, holds)?;
        }
        // Nothing outside the temporary folder may be touched, even with the filters off.
        for script in [&draft.repro, &draft.control].into_iter().filter(|_| extracts) {
            runs.push(session.stock.run(script, true)?);
        }
        let is_harmless = runs.iter().all(|it| it.answer.as_ref().is_some_and(|it| it.harmless));
        let made = if is_harmless {
            let scripts = Scripts { repro: draft.repro, unittest: draft.unittest, uts: draft.uts };
            Made { scripts, doubt, is_withheld: false }
        } else {
            let why = "it was not seen to stay in its folder";
            let said = doubt.map(|it| format!("; {it}")).unwrap_or_default();
            let doubt = format!("reproducer: {WITHHELD}, since {why}{said}");
            Made { is_withheld: true, ..without_script(reduced, why, doubt) }
        };
        if made.doubt.is_none() {
            return Ok(made);
        }
        first.get_or_insert(made);
    }
    unreachable!("the drafts come to an end")
}

fn withheld(why: &str, id: &str) -> String {
    include_str!("withheld.py").replace("WHY", why).replace("ID", id)
}

fn without_script(reduced: &Reduced, why: &str, doubt: String) -> Made {
    let script = withheld(why, &reduced.id);
    let scripts = Scripts { repro: script.clone(), unittest: script, uts: String::new() };
    Made { scripts, doubt: Some(doubt), is_withheld: false }
}

/// The step that failed, if one did, and the runs that were made.
fn try_draft(
    session: &mut Session,
    (brief, draft): (&Brief, &Draft),
    first: Reply<ScriptResult>,
    symptom: Symptom,
    control_holds: bool,
) -> Result<(Option<String>, Vec<Reply<ScriptResult>>)> {
    let mut runs = vec![first, session.stock.run(&draft.control, false)?];
    let doubt =
        unless(1, &runs[0], "reproducer: repro.py did not show it on the stock interpreter");
    if doubt.is_some() {
        return Ok((doubt, runs));
    }
    let mut doubt = if control_holds {
        unless(0, &runs[1], "control: the check of repro.py does not pass on the control")
    } else {
        Some("control: every simpler input breaks the invariant too".into())
    };
    if doubt.is_some() && passes_on_other_code(session, &draft.repro, brief.is_starved)? {
        doubt = None;
    }
    // A hang has been run out twice already, with the patient budget.
    if doubt.is_none() && symptom != Symptom::Hang {
        if symptom == Symptom::InterpreterDied {
            // A crash can depend on where things lie in memory.
            session.stock.rest();
        }
        runs.push(session.stock.run(&draft.repro, false)?);
        doubt = unless(1, &runs[2], "repeat: repro.py did not show it a second time");
    }
    Ok((doubt, runs))
}

/// A fault that breaks a call for every input has no input for a control. Code without the fault serves.
fn passes_on_other_code(session: &mut Session, script: &str, is_starved: bool) -> Result<bool> {
    let passes = |other: Option<&mut Session>| -> Result<bool> {
        let run = other.map(|it| it.stock.guarded_if(is_starved).run(script, false)).transpose()?;
        Ok(run.and_then(|it| it.answer).is_some_and(|it| it.exit_code == 0))
    };
    for other in news::witnesses(&session.runtime) {
        if passes(session.on(other)?)? {
            return Ok(true);
        }
    }
    passes(session.baseline.as_deref_mut())
}

fn unless(status: i32, run: &Reply<ScriptResult>, failure: &str) -> Option<String> {
    let exit_code = run.answer.as_ref().map(|it| it.exit_code);
    let exit = exit_code.map_or("no exit status".into(), |it| format!("exit status {it}"));
    (exit_code != Some(status)).then(|| format!("{failure} ({exit}){}", last_words(run)))
}

fn last_words<T>(reply: &Reply<T>) -> String {
    reply.output.trim().lines().last().map(|it| format!(": {}", printable(it))).unwrap_or_default()
}
