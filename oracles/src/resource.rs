//! Work ends, memory follows the input, and output matches what was declared.

use stdfuzz_case::Ending;

use crate::{Hit, Oracle, Trial, Verdict, known, memory, work};

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let hits = work::judge(trial).into_iter().chain(memory::judge(trial));
    let hits = hits.chain(Hit::breaches(trial.python, Oracle::Resource));
    let verdicts: Vec<_> = hits.map(Verdict::from).collect();
    match &trial.python.ending {
        _ if !verdicts.is_empty() => verdicts,
        Ending::BlockedOnFifo => vec![Verdict::Known(&known::FIFO_BLOCKS)],
        Ending::Returned | Ending::Raised(_) => vec![Verdict::Agree],
        ending => vec![Verdict::NotComparable(ending.describe())],
    }
}
