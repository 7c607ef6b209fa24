//! The interpreter survives, and refuses bad input in a documented way.

use stdfuzz_case::{Ending, printable};

use crate::{Hit, Symptom, Trial, Verdict};

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let mut hits = Vec::new();
    if let Ending::Died { how, stderr } = &trial.python.ending {
        let said = stderr.lines().find(|line| line.contains("Sanitizer") || line.contains("Fatal"));
        let detail = format!("{how}: {}", printable(said.unwrap_or(stderr).trim()));
        // How freed memory ends a process varies from run to run.
        let kind = if trial.entry.is_starved { "after a failed allocation" } else { how };
        let hit = Hit::new(Symptom::InterpreterDied, detail).of(kind);
        hits.push(hit.at(trial.outline.place_in(stderr)));
    }
    if let Some(it) = trial.python.refusals().into_iter().find(|it| !it.documented) {
        let hit = Hit::new(Symptom::UndocumentedException, it.describe());
        hits.push(hit.raising(it, trial.outline).about(printable(&it.kind)));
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
