//! Every file operation that the kernel saw was announced to the audit hook first.

use stdfuzz_case::Action;

use crate::{Hit, Symptom, Trial, Verdict};

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let mut announced = Vec::new();
    let mut hits: Vec<Hit> = Vec::new();
    for action in &trial.python.trace {
        match action {
            Action::Event { paths, .. } => announced.extend(paths),
            Action::Effect(effect) => {
                let operation = effect.operation.to_string();
                // An operation on a descriptor has no path; its opening was judged.
                let is_silent = effect.succeeded
                    && !effect.path.is_empty()
                    && !announced.contains(&&effect.path);
                if is_silent && hits.iter().all(|hit| hit.subject != operation) {
                    let hit = Hit::new(
                        Symptom::SilentEffect,
                        format!("no event announced {}", effect.describe()),
                    );
                    hits.push(hit.caused_by(&operation).about(operation));
                }
                announced.clear();
            }
            Action::Filtered { .. } => {}
        }
    }
    if trial.python.trace.is_empty() {
        return vec![Verdict::NotComparable(trial.python.ending.describe())];
    }
    Verdict::or_agree(hits.into_iter().map(Verdict::from).collect())
}
