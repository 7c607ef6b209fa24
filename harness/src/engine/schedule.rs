//! Which entry to mutate next, and how often. An entry is worth as much as the rarest thing that
//! it does: the one on which the search has spent least work. Work is counted in steps, not in
//! time, so that a run can be repeated.

use super::signals::{self, FEATURES};

/// The work that an entry gets each time that it is picked.
const TURN: u64 = 64_000;
const FEATURES_KEPT: usize = 8;
/// The picks that go to the holders of maxima: until each has had [`PATIENCE`], and from then on.
const RECORD_ODDS: [f64; 2] = [0.18, 0.05];
const PATIENCE: u64 = 16_000_000;
/// Work that ends in a duplicate hit counts this many times against the parent.
const HIT_PENALTY: u64 = 8;
/// The search is one step older after this much work. A young one still finds variants beside a
/// duplicate hit; an old one only finds that hit again.
const AGEING: u64 = 24_000_000;
const OLDEST: u64 = 10;
/// The mutants of a refused text are mostly refused at the same place.
const ACCEPTED_SHARE: u64 = 8;
/// No entry is given up altogether.
const LEAST_FAVOUR: f64 = 1.0 / 256.0;

#[derive(Clone, Debug, Default)]
struct Entry {
    /// Its rarest when it joined.
    features: Vec<usize>,
    /// How many of them nothing before it had.
    novel: usize,
    is_accepted: bool,
    cost: u64,
    /// The work spent on its mutants, with [`HIT_PENALTY`].
    spent: u64,
    /// The part of that work which ended in a hit, without the penalty.
    spent_on_hits: u64,
    is_trimmed: bool,
}

impl Entry {
    fn charge(&mut self, cost: u64, is_duplicate: bool) {
        self.spent += cost * if is_duplicate { HIT_PENALTY } else { 1 };
        self.spent_on_hits += cost * u64::from(is_duplicate);
    }

    /// The share of its mutants' work that had no duplicate hit, to the power of `age`.
    fn favour(&self, age: u64) -> f64 {
        let clean = self.spent - HIT_PENALTY * self.spent_on_hits + TURN;
        (clean as f64 / (clean + self.spent_on_hits) as f64).powi(age as i32).max(LEAST_FAVOUR)
    }
}

/// Where the work has gone.
pub struct Schedule {
    /// By feature: the work of the executions that had it.
    spent: Vec<u64>,
    total: u64,
    /// In the corpus's order.
    entries: Vec<Entry>,
    /// For each maximum, the feature of its highest value and the entry that has it.
    records: Vec<Option<(usize, usize)>>,
    latest: Entry,
    parent: Option<usize>,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            spent: vec![0; FEATURES],
            total: 0,
            entries: Vec::new(),
            records: vec![None; signals::MAXIMA],
            latest: Entry::default(),
            parent: None,
        }
    }
}

impl Schedule {
    /// Books one execution, which filled `map`.
    pub fn book(&mut self, map: &[u8], cost: u64, is_duplicate: bool) {
        let latest = &mut self.latest;
        (latest.cost, latest.spent, latest.spent_on_hits) = (cost, 0, 0);
        if is_duplicate {
            latest.charge(TURN, true);
        }
        latest.features.clear();
        latest.features.extend(signals::features(map));
        latest.features.iter().for_each(|&feature| self.spent[feature] += cost);
        self.parent.iter().for_each(|&parent| self.entries[parent].charge(cost, is_duplicate));
        self.total += cost;
    }

    /// From 0 to [`OLDEST`].
    pub fn age(&self) -> u64 {
        (self.total / AGEING).min(OLDEST)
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

    /// Whether the picked entry is picked for the first time, and joined for something of its own.
    pub fn is_first_turn(&self) -> bool {
        let entry = &self.entries[self.turn().0];
        entry.novel > 0 && entry.spent == 0
    }

    /// Whether the latest execution did all that was new in the picked entry.
    pub fn latest_has_what_was_new(&self) -> bool {
        let entry = &self.entries[self.turn().0];
        entry.features[..entry.novel].iter().all(|it| self.latest.features.contains(it))
    }

    /// The picked entry now costs what the latest execution did.
    pub fn note_replaced(&mut self) {
        let parent = self.turn().0;
        self.entries[parent].cost = self.latest.cost;
    }

    /// An entry that `is_accepted` is picked more often.
    pub fn admit_latest(&mut self, is_accepted: bool) {
        let mut entry = Entry { is_accepted, ..self.latest.clone() };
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
        entry.novel = entry.features.partition_point(|&it| self.spent[it] == entry.cost);
        self.entries.push(entry);
    }

    fn pick(&self, rolls: [f64; 2]) -> usize {
        let weight = |spent: u64| ((spent + TURN) as f64).powi(-2);
        let holders = self.records.iter().flatten().map(|&(_, at)| (at, self.entries[at].spent));
        let odds = RECORD_ODDS[usize::from(holders.clone().all(|(_, spent)| spent >= PATIENCE))];
        let holders = holders.filter(|_| rolls[0] < odds);
        let mut weights: Vec<_> = holders.map(|(at, spent)| (at, weight(spent))).collect();
        if weights.is_empty() {
            weights.extend(self.entries.iter().enumerate().map(|(at, entry)| {
                let rarest = entry.features.iter().map(|&feature| self.spent[feature]).min();
                let spent = (rarest.unwrap_or(0) + entry.spent)
                    / if entry.is_accepted { ACCEPTED_SHARE } else { 1 };
                (at, weight(spent) * entry.favour(self.age()))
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

    fn map(cells: &[(usize, u8)]) -> Vec<u8> {
        let mut map = vec![0; MAP_SIZE];
        for &(cell, value) in cells {
            map[cell] = value;
        }
        map
    }

    fn schedule(entries: &[&[(usize, u8)]]) -> Schedule {
        let mut schedule = Schedule::default();
        for cells in entries {
            schedule.book(&map(cells), 1000, false);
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
        schedule.book(&map(&[(1, 1)]), 10 * TURN, false);
        assert!(picks(&schedule, 0.9, 0) <= 2);
    }

    #[test]
    fn a_parent_of_hits_gives_way() {
        let mut schedule = schedule(&[&[(1, 1)], &[(2, 1)]]);
        for (parent, is_duplicate) in [(0, true), (1, false)] {
            schedule.parent = Some(parent);
            schedule.book(&map(&[]), TURN, is_duplicate);
        }
        assert!(picks(&schedule, 0.9, 0) < 10);
    }

    #[test]
    fn a_rare_entry_that_breeds_hits_gives_way_with_age() {
        let mut schedule = schedule(&[&[(1, 1)], &[(2, 1)]]);
        schedule.book(&map(&[(2, 1)]), 100 * TURN, false);
        schedule.entries[0].charge(2 * TURN, true);
        assert!(picks(&schedule, 0.9, 0) > 90);
        schedule.total = OLDEST * AGEING;
        assert!(picks(&schedule, 0.9, 0) < 20);
    }

    #[test]
    fn the_holder_of_a_maximum_is_favoured_for_a_while() {
        let last = MAP_SIZE - 1;
        let mut schedule = schedule(&[&[(last, 3)], &[(last, 9)], &[(last, 4)]]);
        assert_eq!(picks(&schedule, 0.1, 1), 100);
        schedule.entries[1].spent = PATIENCE;
        assert!(picks(&schedule, 0.1, 1) <= 1);
    }
}
