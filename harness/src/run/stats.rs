//! Counts of what was run and how it was judged.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use stdfuzz_case::Ending;
use stdfuzz_oracles::Verdict;
use stdfuzz_targets::Target;

use super::Examination;

#[derive(Default, Serialize)]
pub struct Stats {
    pub execs: u64,
    pub seconds: f64,
    /// When the first execution ended.
    pub first_exec_s: Option<f64>,
    /// Spent on reducing and confirming hits, summed over the jobs.
    pub triage_s: f64,
    /// Spent on executions that had hits, of which none was worth reducing.
    #[serde(rename = "known_hits_s")]
    pub duplicates_s: f64,
    pub corpus: usize,
    pub edges: usize,
    /// Those of C code that was built with coverage. A few share a number.
    pub c_edges: usize,
    /// Executions in which both readers accepted the input, so that their views were compared.
    pub compared: u64,
    pub hits: u64,
    /// Hits stored for the next run to reduce.
    pub pending: usize,
    /// Each of those was there before the change that the campaign is about.
    #[serde(skip)]
    pub is_all_pending_old: bool,
    /// Files of `--seeds` that a target recognised, once for each such target.
    pub seeds: usize,
    pub known_differences: BTreeMap<&'static str, u64>,
    /// Executions that ended with no answer and no hit, by reason.
    pub not_comparable: BTreeMap<String, u64>,
    /// Seconds, and the edges of both kinds from then on.
    #[serde(skip)]
    pub timeline: Vec<(f64, usize)>,
    #[serde(skip)]
    pub families: BTreeMap<String, Family>,
    #[serde(skip)]
    pub covered_in_c: Vec<bool>,
}

/// What the targets of one family have examined.
pub struct Family {
    pub target: Arc<Target>,
    /// For each entry point: the executions that CPython answered.
    pub answered: Vec<u64>,
    pub has_refused: bool,
    /// Which probes were passed.
    covered: Vec<bool>,
}

impl Family {
    pub fn edges(&self) -> usize {
        self.covered.iter().filter(|it| **it).count()
    }
}

impl Stats {
    pub fn all_edges(&self) -> usize {
        self.edges + self.c_edges
    }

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
                _ => {}
            }
        }
        if let Some(reason) = examination.gap() {
            *self.not_comparable.entry(reason).or_default() += 1;
        }
        let target = &examination.target;
        if !self.families.contains_key(target.family()) {
            let answered = vec![0; target.manifest.entries.len()];
            let family = Family {
                target: Arc::clone(target),
                answered,
                has_refused: false,
                covered: Vec::new(),
            };
            self.families.insert(target.family().into(), family);
        }
        let Family { answered, has_refused, covered, .. } =
            self.families.get_mut(target.family()).expect("it is there");
        let entry = target.manifest.entries.iter().position(|it| it.name == examination.call.entry);
        answered[entry.expect("calls are validated")] += u64::from(python.ending.is_answer());
        *has_refused |= python.ending != Ending::Returned;
        self.edges += mark_new(covered, &python.coverage);
        self.c_edges += mark_new(&mut self.covered_in_c, &python.native_edges);
    }
}

/// Returns how many were new.
fn mark_new<Count>(covered: &mut Vec<bool>, edges: &[(u16, Count)]) -> usize {
    let mut new = 0;
    for edge in edges.iter().map(|it| usize::from(it.0)) {
        covered.resize(covered.len().max(edge + 1), false);
        new += usize::from(!std::mem::replace(&mut covered[edge], true));
    }
    new
}
