//! The terms that a change adds to a condition, or takes from it. Their line can run on every input
//! while they never decide anything.

use std::collections::{BTreeSet, HashMap, HashSet};

use stdfuzz_case::Outline;

use super::code::Line;
use crate::run::Examination;
use crate::run::hunks::Hunk;

/// A term that is true or false, at its line of the new side.
type Outcome = (Line, String);

pub struct Terms {
    /// On the old side and on the new, by probe.
    unseen: [HashMap<u16, Outcome>; 2],
    /// What [`Outcomes`] has not been told yet: each outcome, and then that it was seen.
    news: Vec<(Outcome, bool)>,
}

/// Whether any target has seen each.
#[derive(Default)]
pub struct Outcomes(HashMap<Outcome, bool>);

impl Terms {
    pub fn of(outlines: [&Outline; 2], hunks: &[Hunk]) -> Self {
        let all = outlines.map(|outline| {
            let probes = (0..=u16::MAX).zip(&outline.probes);
            let terms = probes.filter(|it| it.1.2.starts_with(Outline::TERM));
            terms.map(|(probe, it)| (probe, &outline.modules[it.0].file, it.1, &it.2)).collect()
        });
        let [old, new]: &[Vec<_>; 2] = &all;
        let only = |ours: &[(u16, &String, u32, &String)], theirs: &[_], is_old: bool| {
            let shared: HashSet<_> = theirs.iter().map(|&(_, file, _, arm)| (file, arm)).collect();
            let outcome = |&(probe, file, line, arm): &(u16, &String, u32, &String)| {
                let removes_it = |it: &&Hunk| it.place.file == *file && it.removed.contains(&line);
                let line = if is_old { hunks.iter().find(removes_it)?.place.line } else { line };
                Some((probe, (Line { file: file.clone(), line }, arm.clone())))
            };
            ours.iter().filter(|it| !shared.contains(&(it.1, it.3))).filter_map(outcome).collect()
        };
        let unseen: [HashMap<_, _>; 2] = [only(old, new, true), only(new, old, false)];
        let news = unseen.iter().flat_map(HashMap::values).map(|it| (it.clone(), false)).collect();
        Self { unseen, news }
    }

    pub fn book(&mut self, runs: [Option<&Examination>; 2]) {
        for (side, run) in self.unseen.iter_mut().zip(runs).filter(|it| !it.0.is_empty()) {
            let probes = run.into_iter().flat_map(Examination::probes);
            self.news.extend(probes.filter_map(|it| Some((side.remove(&it)?, true))));
        }
    }
}

impl Outcomes {
    pub fn add(&mut self, terms: &mut Terms) {
        for (outcome, is_seen) in terms.news.drain(..) {
            *self.0.entry(outcome).or_default() |= is_seen;
        }
    }

    /// The lines with a term that was never true, or never false.
    pub fn one_way(&self) -> BTreeSet<Line> {
        self.0.iter().filter(|it| !it.1).map(|it| it.0.0.clone()).collect()
    }
}
