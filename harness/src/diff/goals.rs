//! For each hunk, the cases that came closest to it. Each gets the same work, however rare it is.

use std::sync::Arc;

use stdfuzz_targets::Case;

use super::aim::{Aim, Reach};

/// The work that goes to a hunk whose change is known counts this many times.
const SETTLED_PENALTY: u64 = 4;

#[derive(Default)]
struct Goal {
    /// Each with its cost: those that enter its function, and those that pass through it.
    cases: [Vec<(Arc<Case>, u64)>; 2],
    work: u64,
    is_settled: bool,
}

pub struct Goals(Vec<Goal>);

impl Goals {
    pub fn new(aim: &Aim) -> Self {
        Self(aim.hunks.iter().map(|_| Goal::default()).collect())
    }

    pub fn add(&mut self, hunk: usize, reach: Reach, case: &Arc<Case>, cost: u64) {
        self.0[hunk].cases[usize::from(reach == Reach::ChangedLine)].push((Arc::clone(case), cost));
    }

    /// The hunk that has had least work, and a case for it with its cost. `rolls` lie in `0.0..1.0`.
    pub fn pick(&self, rolls: [f64; 2]) -> Option<(usize, Arc<Case>, u64)> {
        let goals =
            self.0.iter().enumerate().filter(|it| it.1.cases.iter().any(|it| !it.is_empty()));
        let (hunk, goal) = goals.min_by_key(|it| it.1.work)?;
        let cases = goal.cases.iter().rfind(|it| !it.is_empty())?;
        let two = rolls.map(|it| &cases[(it * cases.len() as f64) as usize]);
        two.into_iter().min_by_key(|it| it.1).map(|(case, cost)| (hunk, Arc::clone(case), *cost))
    }

    pub fn charge(&mut self, hunk: usize, work: u64) {
        let goal = &mut self.0[hunk];
        goal.work += work * if goal.is_settled { SETTLED_PENALTY } else { 1 };
    }

    pub fn settle(&mut self, hunk: usize) {
        self.0[hunk].is_settled = true;
    }

    /// How many some case has come near, and no change is known of.
    pub fn open(&self) -> usize {
        self.0
            .iter()
            .filter(|it| !it.is_settled && it.cases.iter().any(|it| !it.is_empty()))
            .count()
    }
}
