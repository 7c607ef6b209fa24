//! The changed code as one target sees it: which of its probes tell that a case came near.

use std::collections::{BTreeSet, HashMap, HashSet};

use stdfuzz_case::{Outline, Place};

use super::code::Line;
use super::terms::Terms;
use crate::run::hunks::{self, Hunk};
use crate::run::{Examination, Session};

/// How close a case came.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Elsewhere,
    ChangedFunction,
    ChangedLine,
}

pub struct Aim {
    pub hunks: Vec<Hunk>,
    /// For each hunk: the executions that passed through it.
    passes: Vec<u64>,
    /// The old and the new.
    sides: [Side; 2],
    pub terms: Terms,
}

#[derive(Default)]
struct Side {
    /// The probes of the changed lines, each with its hunk, unless its whole module is new.
    lines: HashMap<u16, (Place, Option<usize>)>,
    /// The probes at the start of the functions that hold those, each with its hunks.
    functions: HashMap<u16, Vec<usize>>,
    passed: HashSet<u16>,
    on_import: Vec<u16>,
}

impl Side {
    fn of(session: &Session, hunks: &[Hunk], lines: fn(&Hunk) -> &[u32]) -> Self {
        let outline = &session.ready.outline;
        let probes = |wanted: &'static str| {
            let all = (0..=u16::MAX).zip(&outline.probes).filter(move |it| it.1.2 == wanted);
            all.filter_map(|(probe, _)| Some((probe, outline.branch(probe)?)))
        };
        let hunk_of = |place: &Place| {
            hunks
                .iter()
                .position(|it| it.place.file == place.file && lines(it).contains(&place.line))
        };
        let lines: HashMap<_, _> = probes(Outline::CHANGED)
            .chain(probes(Outline::DEFINED))
            .map(|(probe, it)| (probe, (it.clone(), hunk_of(&it))))
            .collect();
        let starts = hunks.iter().enumerate().map(|(at, it)| (&it.place, Some(at)));
        let mut by_name = HashMap::<_, BTreeSet<_>>::new();
        for (place, hunk) in lines.values().map(|it| (&it.0, it.1)).chain(starts) {
            by_name.entry((place.file.clone(), place.function.clone())).or_default().extend(hunk);
        }
        let hunks_in =
            |it: Place| Some(by_name.get(&(it.file, it.function))?.iter().copied().collect());
        let functions = probes("").filter_map(|(probe, it)| Some((probe, hunks_in(it)?))).collect();
        let mut on_import = session.ready.passed.clone();
        on_import.retain(|it| lines.contains_key(it));
        // What a function has made for the import, no input need have looked at.
        let is_run = |it: &u16| {
            outline.probes[usize::from(*it)].2 == Outline::CHANGED
                && lines[it].0.function == Place::TOP
        };
        let passed = on_import.iter().copied().filter(is_run).collect();
        Self { lines, functions, passed, on_import }
    }

    fn changed_lines<'a>(
        &'a self,
        it: &'a Examination,
    ) -> impl Iterator<Item = &'a (Place, Option<usize>)> {
        it.python.coverage.iter().filter_map(|it| self.lines.get(&it.0))
    }
}

impl Aim {
    pub fn of(after: &Session, before: &Session) -> Self {
        let hunks = hunks::between(&after.ready.outline, &before.ready.outline);
        let sides =
            [Side::of(before, &hunks, |it| &it.removed), Side::of(after, &hunks, |it| &it.added)];
        let terms = Terms::of([before, after].map(|it| &*it.ready.outline), &hunks);
        Self { passes: vec![0; hunks.len()], hunks, sides, terms }
    }

    /// Whether some of the change is where a call, and not the import, runs it.
    pub fn is_in_functions(&self) -> bool {
        self.sides.iter().any(|it| it.lines.len() > it.on_import.len())
    }

    /// Whether the target imports no changed code.
    pub fn is_empty(&self) -> bool {
        self.sides.iter().all(|it| it.lines.is_empty())
    }

    fn both<'a>(
        &'a self,
        it: &'a Examination,
    ) -> impl Iterator<Item = (&'a Side, &'a Examination)> {
        it.baseline.iter().map(|old| (&self.sides[0], &**old)).chain([(&self.sides[1], it)])
    }

    pub fn reach(&self, examination: &Examination) -> Reach {
        let enters = |(side, it): (&Side, &Examination)| {
            it.probes().any(|it| side.functions.contains_key(&it))
        };
        if self.both(examination).any(|(side, it)| side.changed_lines(it).next().is_some()) {
            Reach::ChangedLine
        } else if self.both(examination).any(enters) {
            Reach::ChangedFunction
        } else {
            Reach::Elsewhere
        }
    }

    /// Notes the changed lines that it reached.
    pub fn book(&mut self, examination: &Examination) {
        for hunk in self.hunks_passed(examination) {
            self.passes[hunk] += 1;
        }
        // Where only one side could run, nothing was compared.
        let runs = [examination.baseline.as_deref(), Some(examination)];
        if runs
            .iter()
            .flatten()
            .all(|it| it.python.ending.is_answer() || it.hits().next().is_some())
        {
            self.terms.book(runs);
            for (side, it) in self.sides.iter_mut().zip(runs) {
                let probes = it.into_iter().flat_map(Examination::probes);
                side.passed.extend(probes.filter(|it| side.lines.contains_key(it)));
            }
        }
    }

    pub fn hunks_passed(&self, examination: &Examination) -> BTreeSet<usize> {
        self.both(examination)
            .flat_map(|(side, it)| side.changed_lines(it))
            .filter_map(|it| it.1)
            .collect()
    }

    /// Those in the functions that it entered, each with how close it came.
    pub fn hunks_near(&self, examination: &Examination) -> Vec<(usize, Reach)> {
        let passed = self.hunks_passed(examination);
        let entered = self
            .both(examination)
            .flat_map(|(side, it)| it.probes().filter_map(|it| side.functions.get(&it)));
        let near: BTreeSet<_> = entered.flatten().chain(&passed).collect();
        let reach =
            |hunk| if passed.contains(hunk) { Reach::ChangedLine } else { Reach::ChangedFunction };
        near.into_iter().map(|it| (*it, reach(it))).collect()
    }

    /// The hunks that may be behind what it shows: the most rarely passed first, and then those that
    /// ran on import.
    pub fn suspects(&self, examination: &Examination) -> Vec<usize> {
        let mut hunks: Vec<_> = self.hunks_passed(examination).into_iter().collect();
        hunks.sort_by_key(|&it| self.passes[it]);
        let on_import = self
            .sides
            .iter()
            .flat_map(|side| side.on_import.iter().filter_map(|it| side.lines[it].1));
        // An interpreter that died does not tell where it went.
        let is_blind = self.both(examination).any(|it| it.1.python.coverage.is_empty());
        for hunk in on_import.chain((0..self.hunks.len()).filter(|_| is_blind)) {
            if !hunks.contains(&hunk) {
                hunks.push(hunk);
            }
        }
        hunks
    }

    /// The hunks that any execution has passed through.
    pub fn ever_passed(&self) -> impl Iterator<Item = usize> {
        (0..self.hunks.len()).filter(|&it| self.passes[it] > 0)
    }

    /// The last of the hunk's new lines that it came to.
    pub fn last_line(&self, hunk: usize, examination: &Examination) -> Option<Place> {
        let lines = self.sides[1].changed_lines(examination).filter(|it| it.1 == Some(hunk));
        lines.last().map(|it| it.0.clone())
    }

    /// On the old side, and on the new.
    pub fn reached(&self) -> [Vec<Line>; 2] {
        self.sides.each_ref().map(|side| {
            let places = side.passed.iter().map(|it| &side.lines[it].0);
            places.map(|it| Line { file: it.file.clone(), line: it.line }).collect()
        })
    }
}
