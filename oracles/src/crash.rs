//! The interpreter survives, and refuses bad input in a documented way.

mod report;

use stdfuzz_case::{Ending, Exception, TARGET_MODULE, printable};

use crate::{Hit, Oracle, Symptom, Trial, Verdict};
use report::Report;

const AFTER_STARVING: &str = "after a failed allocation";

/// Whether a death of this kind is a sanitizer's report, and not only a signal or an exit.
pub fn needs_a_sanitizer(kind: &str) -> bool {
    !["SIG", "signal: ", "exit status: ", AFTER_STARVING].iter().any(|it| kind.starts_with(it))
}

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let mut hits = Hit::breaches(trial.python, Oracle::Crash);
    if let Ending::Died { how, stderr } = &trial.python.ending {
        let report = Report::read(stderr);
        let signs = ["ERROR: ", "runtime error: "].iter().filter(|_| report.is_some());
        let mut signs = signs.chain(&["Sanitizer", "Fatal"]);
        let said = signs.find_map(|sign| stderr.lines().find(|line| line.contains(sign)));
        let detail = format!("{how}: {}", printable(said.unwrap_or(stderr).trim()));
        let (kind, place) = report.map_or((how.clone(), None), |it| (it.kind, it.place));
        // How freed memory ends a process varies from run to run.
        let kind = if trial.entry.is_starved { AFTER_STARVING } else { &kind };
        let hit = Hit::new(Symptom::InterpreterDied, detail).of(kind);
        hits.push(hit.at(place.or_else(|| trial.outline.place_in(stderr))));
    }
    if let Some(it) = trial.python.refusals().into_iter().find(|it| !it.documented) {
        hits.push(undocumented(it, trial).about(printable(&it.kind)));
    }
    match trial.reference.or(trial.read_back).map(|reference| &reference.ending) {
        Some(Ending::Died { how, stderr }) => {
            hits.push(Hit::new(
                Symptom::ReferenceFault,
                format!("{how}: {}", printable(stderr.trim())),
            ));
        }
        Some(ending @ Ending::Unresponsive) => {
            hits.push(Hit::new(Symptom::ReferenceFault, ending.describe()));
        }
        _ => {}
    }
    Verdict::or_agree(hits.into_iter().map(Verdict::from).collect())
}

/// A target's assertion says what is wrong, and not where. So it is the kind, and there is no place.
fn undocumented(error: &Exception, trial: &Trial) -> Hit {
    match error.chain.last_chunk() {
        Some(last @ [frame]) if error.kind == "AssertionError" && frame.module == TARGET_MODULE => {
            let line = trial.outline.place_of(last).map(|it| it.code);
            let words = || [&[&*frame.function][..], &error.gist(trial.input)].concat().join(" ");
            // It quotes values as Python spells them.
            let detail = error.describe().replace(r"\\", r"\");
            Hit::new(Symptom::FailedAssertion, detail)
                .of(line.unwrap_or_else(|| printable(words())))
        }
        _ => {
            let hit = Hit::new(Symptom::UndocumentedException, error.describe());
            Hit { is_the_targets: is_the_targets(error, trial), ..hit.raising(error, trial) }
        }
    }
}

/// C code has no frame, so what ends at the target's own line may still be the package's.
fn is_the_targets(error: &Exception, trial: &Trial) -> bool {
    let is_a_recursion = error.kind == "RecursionError" && !trial.is_all_in_c();
    !trial.manifest.packages.is_empty()
        && error.chain.iter().all(|it| it.module == TARGET_MODULE)
        && (is_a_recursion || trial.outline.ends_at_a_raise(&error.chain))
}
