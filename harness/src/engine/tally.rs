//! Counts of what was run and how it was judged.

use std::collections::BTreeMap;

use serde::Serialize;
use stdfuzz_oracles::Verdict;

use crate::run::Examination;

#[derive(Default, Serialize)]
pub struct Tally {
    pub execs: u64,
    pub seconds: f64,
    /// When the first execution ended.
    pub first_exec_s: Option<f64>,
    /// Spent on reducing and confirming hits, summed over the jobs.
    pub triage_s: f64,
    /// Spent on executions that had hits, of which none was worth reducing.
    pub known_hits_s: f64,
    pub corpus: usize,
    pub edges: usize,
    /// Executions in which both readers accepted the input, so that their views were compared.
    pub compared: u64,
    pub hits: u64,
    /// Hits stored for the next run to reduce.
    pub pending: usize,
    /// Files of `--seeds` that a target recognised, once for each such target.
    pub seeds: usize,
    pub known_differences: BTreeMap<&'static str, u64>,
    /// Executions that ended with no answer and no hit, by reason.
    pub not_comparable: BTreeMap<String, u64>,
    /// Seconds, and `edges` from then on.
    #[serde(skip)]
    pub timeline: Vec<(f64, usize)>,
    /// By format and entry point: the executions that CPython answered.
    #[serde(skip)]
    pub answered: BTreeMap<(&'static str, &'static str), u64>,
    /// For each format, which probes were passed.
    #[serde(skip)]
    covered: BTreeMap<&'static str, Vec<bool>>,
}

impl Tally {
    pub fn count(&mut self, examination: &Examination) {
        let python = &examination.python;
        self.execs += 1;
        self.compared += u64::from(examination.is_compared());
        for (_, verdict) in &examination.verdicts {
            match verdict {
                Verdict::Hit(_) => self.hits += 1,
                Verdict::Known(known) => {
                    *self.known_differences.entry(known.name).or_default() += 1;
                }
                Verdict::Agree | Verdict::NotComparable(_) => {}
            }
        }
        if let Some(reason) = examination.gap() {
            *self.not_comparable.entry(reason).or_default() += 1;
        }
        let format = examination.format();
        *self.answered.entry((format.name, format.entry(&examination.call).name)).or_default() +=
            u64::from(python.ending.is_answer());
        let covered = self.covered.entry(examination.format().name).or_default();
        covered.resize(covered.len().max(python.coverage.len()), false);
        let mut new = 0u16;
        for (is_covered, &count) in covered.iter_mut().zip(python.coverage.iter()) {
            new += u16::from(count > 0 && !*is_covered);
            *is_covered |= count > 0;
        }
        self.edges += usize::from(new);
    }
}
