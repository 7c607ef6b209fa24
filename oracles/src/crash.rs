//! The interpreter survives, and refuses bad input in a documented way.

use stdfuzz_case::{Ending, Exception, printable};

use crate::trial::site;
use crate::{Hit, Symptom, Trial, Verdict};

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let mut hits = Vec::new();
    if let Ending::Died { how, stderr } = &trial.python.ending {
        let said = stderr.lines().find(|line| line.contains("Sanitizer") || line.contains("Fatal"));
        let detail = format!("{how}: {}", printable(said.unwrap_or(stderr).trim()));
        let hit = Hit::new(Symptom::InterpreterDied, detail).at(how.clone());
        // How freed memory ends a process varies from run to run.
        let cause = "an object is used after an allocation failed";
        hits.push(if trial.entry.is_starved { hit.caused_by(cause) } else { hit });
    }
    hits.extend(trial.python.refusals().into_iter().find(|it| !it.documented).map(undocumented));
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

fn undocumented(exception: &Exception) -> Hit {
    let detail = format!("{} in {}", exception.describe(), site(&exception.chain, 1));
    let kind = printable(&exception.kind);
    Hit::new(Symptom::UndocumentedException, detail).caused_by(&kind).about(kind)
}
