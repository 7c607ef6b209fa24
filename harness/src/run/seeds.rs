//! What a user's target does with its seeds, before any other input is judged.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::{Ending, Usual, printable};
use stdfuzz_oracles::{Symptom, work};
use stdfuzz_targets::reference::syntax;
use stdfuzz_targets::{Source, Target};

use super::{Effort, Examination, Runtime, Session};
use crate::error::{shown, usage};
use crate::terminal::say;

/// Of a user's seeds, this many are tried at the start.
const MOST_SEEDS: usize = 200;
const MOST_MEASURED: usize = 16;
/// Less is noise, by which two runs with one seed would differ.
const LEAST_MICROS: u64 = 10_000;

/// Gives the target, once its seeds have shown what it imports and that its file is right.
pub fn load(runtime: &Arc<Runtime>, source: Source) -> Result<Arc<Target>> {
    let first = runtime.load(source)?;
    check(runtime, &first)?;
    let seeds_imports: Vec<_> = first.late_imports().iter().map(|it| it.0.clone()).collect();
    if seeds_imports.is_empty() {
        return Ok(first);
    }
    let target = runtime.load(Source { seeds_imports, ..first.source.clone() })?;
    target.set_usual(first.usual());
    Ok(target)
}

fn check(runtime: &Arc<Runtime>, target: &Arc<Target>) -> Result<()> {
    // With --stdlib, a seed that raises is the patch's doing. But a target may also need the patch.
    match check_on(&Arc::new(runtime.without_overlay()), target) {
        Err(error) if runtime.overlay.is_some() => check_on(runtime, target).or(Err(error)),
        checked => checked,
    }
}

fn check_on(runtime: &Arc<Runtime>, target: &Arc<Target>) -> Result<()> {
    let start = || Session::start(runtime, target);
    if !target.manifest.seeds.is_empty() {
        let mut session = start()?;
        // This also pays for imports and caches, which are not to be measured.
        refuse_if_wrong(&mut session)?;
        target.set_usual(measure(&mut session)?);
    } else if !target.format.is_flat() {
        warn_of_refusals(&mut start()?)?;
    }
    Ok(())
}

/// Code that signs, or builds a grammar, outlasts the search's budgets on any input.
fn measure(session: &mut Session) -> Result<Usual> {
    let (target, mut usual) = (Arc::clone(&session.target), Usual::default());
    for call in target.plain_calls(|it| !it.is_starved) {
        for seed in target.manifest.seeds.iter().take(MOST_MEASURED) {
            let case = target.lift(seed).with_call(call.clone());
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
fn warn_of_refusals(session: &mut Session) -> Result<()> {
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
fn refuse_if_wrong(session: &mut Session) -> Result<()> {
    let target = Arc::clone(&session.target);
    let (seeds, file) = (&target.manifest.seeds, shown(target.source.path()));
    for call in target.plain_calls(|it| !it.is_starved) {
        let (entry, mut refusals, mut has_control) = (target.entry(&call), Vec::new(), false);
        let mut examine = |seed: &[u8]| {
            session.examine_case(&target.lift(seed).with_call(call.clone()), Effort::Measure)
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
            if let Some(sent) = it.python.notes.sent.iter().find(|it| !syntax::is_known(&it.syntax))
            {
                let name = printable(&sent.syntax);
                return Err(usage!(
                    "{file}: stdfuzz.sent has no syntax \"{name}\"; docs/own-targets.md lists them"
                ));
            }
            let second = entry.second_opinion.as_ref().zip(it.reference());
            for (function, side) in [(&entry.function, &*it.python)].into_iter().chain(second) {
                let Ending::Raised(error) = &side.ending else { continue };
                let (seed, what) = (printable(seed), error.describe());
                let said = format!("{file}: the seed \"{seed}\" makes {function} raise {what}");
                // Where other seeds pass it, the target's own check has found something.
                let is_a_finding = it.hits().any(|it| it.symptom == Symptom::FailedAssertion);
                if !error.documented && !is_a_finding {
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
