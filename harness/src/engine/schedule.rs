//! Which entry to mutate next, and how often. An entry is worth as much as the rarest thing that
//! it does: the one on which the search has spent least work. Work is counted in steps, not in
//! time, so that a run can be repeated.

use super::signals::{self, FEATURES, Signal};

/// The work that an entry gets each time that it is picked.
const TURN: u64 = 64_000;
const FEATURES_KEPT: usize = 8;
/// The picks that go to the holders of maxima.
const RECORD_ODDS: f64 = 0.12;
/// Work that ends in a duplicate hit counts this many times against the parent.
const HIT_PENALTY: u64 = 8;
/// For a text that is accepted, since the mutants of a refused one are mostly refused at the same
/// place, and for an input near a place that `scan` has yet to reach.
const FAVOURED_SHARE: u64 = 8;

#[derive(Clone, Debug, Default)]
struct Entry {
    /// Its rarest when it joined.
    features: Vec<usize>,
    is_favoured: bool,
    cost: u64,
    /// The work spent on its mutants, with [`HIT_PENALTY`].
    spent: u64,
    is_trimmed: bool,
}

impl Entry {
    fn charge(&mut self, cost: u64, is_duplicate: bool) {
        self.spent += cost * if is_duplicate { HIT_PENALTY } else { 1 };
    }
}

/// Where the work has gone.
pub struct Schedule {
    /// By feature: the work of the executions that had it.
    spent: Vec<u64>,
    goes_by_rarity: bool,
    /// In the corpus's order.
    entries: Vec<Entry>,
    /// For each maximum, the feature of its highest value and the entry that has it.
    records: Vec<Option<(usize, usize)>>,
    latest: Entry,
    parent: Option<usize>,
}

impl Schedule {
    pub fn new(goes_by_rarity: bool) -> Self {
        Self {
            spent: vec![0; FEATURES],
            goes_by_rarity,
            entries: Vec::new(),
            records: vec![None; signals::MAXIMA],
            latest: Entry::default(),
            parent: None,
        }
    }

    /// Books one execution.
    pub fn book(&mut self, signals: &[Signal], cost: u64, is_duplicate: bool) {
        let latest = &mut self.latest;
        (latest.cost, latest.spent) = (cost, 0);
        if is_duplicate {
            latest.charge(TURN, true);
        }
        latest.features.clear();
        latest.features.extend(signals.iter().map(signals::feature));
        latest.features.iter().for_each(|&feature| self.spent[feature] += cost);
        self.parent.iter().for_each(|&parent| self.entries[parent].charge(cost, is_duplicate));
    }

    /// Picks the entry whose mutants come next. `rolls` lie in `0.0..1.0`.
    pub fn begin_turn(&mut self, rolls: [f64; 2]) -> usize {
        *self.parent.insert(self.pick(rolls))
    }

    /// The executions that follow are no mutants.
    pub fn end_turn(&mut self) {
        self.parent = None;
    }

    pub fn parent_cost(&self) -> u64 {
        self.parent.map_or(0, |parent| self.entries[parent].cost)
    }

    /// The entry that was picked, and how many children it gets.
    pub fn turn(&self) -> (usize, usize) {
        let children = (TURN / self.parent_cost().max(1)).clamp(6, 96);
        (self.parent.unwrap_or(0), children as usize)
    }

    /// The maximum that the picked entry holds, if it has yet to be trimmed.
    pub fn record_to_trim(&self) -> Option<usize> {
        let is_due =
            |holder: usize| Some(holder) == self.parent && !self.entries[holder].is_trimmed;
        self.records.iter().flatten().find(|(_, holder)| is_due(*holder)).map(|it| it.0)
    }

    /// The cost of the latest execution, if it reached `record`.
    pub fn cost_at(&self, record: usize) -> Option<u64> {
        let mut features = self.latest.features.iter();
        features.any(|&it| signals::matches_record(it, record)).then_some(self.latest.cost)
    }

    /// The newest entry is the picked one, trimmed. It takes over the turn, and `record`.
    pub fn note_trimmed(&mut self, record: usize) {
        let newest = self.entries.len() - 1;
        for at in self.parent.replace(newest).into_iter().chain([newest]) {
            self.entries[at].is_trimmed = true;
        }
        for (feature, holder) in self.records.iter_mut().flatten() {
            if signals::matches_record(record, *feature) {
                *holder = newest;
            }
        }
    }

    pub fn favour_newest(&mut self) {
        self.entries.last_mut().expect("one was admitted").is_favoured = true;
    }

    /// An entry that `is_favoured` is picked more often.
    pub fn admit_latest(&mut self, is_favoured: bool) {
        let mut entry = Entry { is_favoured, ..self.latest.clone() };
        entry.features.retain(|&feature| {
            let Some(maximum) = signals::maximum_of(feature) else { return true };
            let record = &mut self.records[maximum];
            if record.is_none_or(|(highest, _)| feature > highest) {
                *record = Some((feature, self.entries.len()));
            }
            false
        });
        entry.features.sort_by_key(|&feature| self.spent[feature]);
        entry.features.truncate(FEATURES_KEPT);
        entry.features.shrink_to_fit();
        self.entries.push(entry);
    }

    fn pick(&self, rolls: [f64; 2]) -> usize {
        let weight = |spent: u64| ((spent + TURN) as f64).powi(-2);
        let holders = self.records.iter().flatten().filter(|_| rolls[0] < RECORD_ODDS);
        let holders = holders.map(|&(_, at)| (at, self.entries[at].spent));
        let mut weights: Vec<_> = holders.map(|(at, spent)| (at, weight(spent))).collect();
        if weights.is_empty() {
            weights.extend(self.entries.iter().enumerate().map(|(at, entry)| {
                let rarest = entry.features.iter().map(|&feature| self.spent[feature]).min();
                let spent = (rarest.unwrap_or(0) + entry.spent)
                    / if entry.is_favoured { FAVOURED_SHARE } else { 1 };
                (at, if self.goes_by_rarity { weight(spent) } else { 1.0 })
            }));
        }
        let mut left = rolls[1] * weights.iter().map(|(_, weight)| weight).sum::<f64>();
        let picked = weights.iter().find(|(_, weight)| {
            left -= weight;
            left < 0.0
        });
        picked.unwrap_or(&weights[0]).0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::signals::MAP_SIZE;

    fn schedule(entries: &[&[(usize, u8)]]) -> Schedule {
        let mut schedule = Schedule::new(true);
        for cells in entries {
            schedule.book(cells, 1000, false);
            schedule.admit_latest(false);
        }
        schedule
    }

    /// Of a hundred.
    fn picks(schedule: &Schedule, first_roll: f64, entry: usize) -> usize {
        (0..100).filter(|&at| schedule.pick([first_roll, f64::from(at) / 100.0]) == entry).count()
    }

    #[test]
    fn what_other_executions_reach_anyway_is_seldom_picked() {
        let mut schedule = schedule(&[&[(1, 1)], &[(1, 1), (2, 1)]]);
        assert!((45..=55).contains(&picks(&schedule, 0.9, 0)));
        schedule.book(&[(1, 1)], 10 * TURN, false);
        assert!(picks(&schedule, 0.9, 0) <= 2);
    }

    #[test]
    fn a_parent_of_hits_gives_way() {
        let mut schedule = schedule(&[&[(1, 1)], &[(2, 1)]]);
        for (parent, is_duplicate) in [(0, true), (1, false)] {
            schedule.parent = Some(parent);
            schedule.book(&[], TURN, is_duplicate);
        }
        assert!(picks(&schedule, 0.9, 0) < 10);
    }

    #[test]
    fn the_holder_of_a_maximum_is_favoured() {
        let last = MAP_SIZE - 1;
        let schedule = schedule(&[&[(last, 3)], &[(last, 9)], &[(last, 4)]]);
        assert_eq!(picks(&schedule, 0.1, 1), 100);
        assert!(picks(&schedule, 0.9, 1) < 50);
    }
}
