//! Which entry to mutate next, and how often. An entry is worth as much as the rarest thing that
//! it does: the one on which the search has spent least work. Work is counted in steps, not in
//! time, so that a run can be repeated.

use libafl::corpus::{Corpus, CorpusId};
use libafl::schedulers::Scheduler;
use libafl::state::{HasCorpus, HasRand};
use libafl::{Error, HasMetadata};
use libafl_bolts::rands::Rand;
use serde::{Deserialize, Serialize};

use super::fuzzer::{CaseInput, State};
use super::signals::{self, FEATURES};

/// The work that an entry gets each time that it is picked.
const TURN: u64 = 64_000;
const FEATURES_KEPT: usize = 8;
/// The picks that go to the holders of maxima: until each has had [`PATIENCE`], and from then on.
const RECORD_ODDS: [f64; 2] = [0.18, 0.05];
const PATIENCE: u64 = 16_000_000;
/// Work that ends in a known hit counts this many times against the parent.
const HIT_PENALTY: u64 = 8;
/// The search is one step older after this much work. A young one still finds variants beside a
/// known hit; an old one only finds that hit again.
const AGEING: u64 = 24_000_000;
const OLDEST: u64 = 10;
/// No entry is given up altogether.
const LEAST_FAVOUR: f64 = 1.0 / 256.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Entry {
    /// Its rarest when it joined.
    features: Vec<usize>,
    cost: u64,
    /// The work spent on its mutants, with [`HIT_PENALTY`].
    spent: u64,
    /// The part of that work which ended in a hit, without the penalty.
    spent_on_hits: u64,
    is_trimmed: bool,
}

impl Entry {
    fn charge(&mut self, cost: u64, has_known_hit: bool) {
        self.spent += cost * if has_known_hit { HIT_PENALTY } else { 1 };
        self.spent_on_hits += cost * u64::from(has_known_hit);
    }

    /// The share of its mutants' work that had no known hit, to the power of `age`.
    fn favour(&self, age: u64) -> f64 {
        let clean = self.spent - HIT_PENALTY * self.spent_on_hits + TURN;
        (clean as f64 / (clean + self.spent_on_hits) as f64).powi(age as i32).max(LEAST_FAVOUR)
    }
}

/// Where the work has gone.
#[expect(clippy::unsafe_derive_deserialize, reason = "the unsafe code is LibAFL's registration")]
#[derive(Debug, Serialize, Deserialize)]
pub struct Accounts {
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

libafl_bolts::impl_serdeany!(Accounts);

impl Default for Accounts {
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

impl Accounts {
    /// Books one execution, which filled `map`.
    pub fn book(&mut self, map: &[u8], cost: u64, has_known_hit: bool) {
        let latest = &mut self.latest;
        (latest.cost, latest.spent, latest.spent_on_hits) = (cost, 0, 0);
        if has_known_hit {
            latest.charge(TURN, true);
        }
        latest.features.clear();
        latest.features.extend(signals::features(map));
        latest.features.iter().for_each(|&feature| self.spent[feature] += cost);
        self.parent.iter().for_each(|&parent| self.entries[parent].charge(cost, has_known_hit));
        self.total += cost;
    }

    /// From 0 to [`OLDEST`].
    pub fn age(&self) -> u64 {
        (self.total / AGEING).min(OLDEST)
    }

    /// The executions that follow are no mutants.
    pub fn end_turn(&mut self) {
        self.parent = None;
    }

    pub fn parent_cost(&self) -> u64 {
        self.parent.map_or(0, |parent| self.entries[parent].cost)
    }

    /// The entry that was picked, and how many children it gets.
    pub fn turn(&self) -> (CorpusId, usize) {
        let children = (TURN / self.parent_cost().max(1)).clamp(6, 96);
        (CorpusId(self.parent.unwrap_or(0)), children as usize)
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

    fn admit_latest(&mut self) {
        let mut entry = self.latest.clone();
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

    /// `rolls` lie in `0.0..1.0`.
    fn pick(&self, rolls: [f64; 2]) -> usize {
        let weight = |spent: u64| ((spent + TURN) as f64).powi(-2);
        let holders = self.records.iter().flatten().map(|&(_, at)| (at, self.entries[at].spent));
        let odds = RECORD_ODDS[usize::from(holders.clone().all(|(_, spent)| spent >= PATIENCE))];
        let holders = holders.filter(|_| rolls[0] < odds);
        let mut weights: Vec<_> = holders.map(|(at, spent)| (at, weight(spent))).collect();
        if weights.is_empty() {
            weights.extend(self.entries.iter().enumerate().map(|(at, entry)| {
                let rarest = entry.features.iter().map(|&feature| self.spent[feature]).min();
                (at, weight(rarest.unwrap_or(0) + entry.spent) * entry.favour(self.age()))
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

pub struct RarityScheduler;

impl Scheduler<CaseInput, State> for RarityScheduler {
    fn on_add(&mut self, state: &mut State, _: CorpusId) -> Result<(), Error> {
        state.metadata_mut().map(Accounts::admit_latest)
    }

    fn next(&mut self, state: &mut State) -> Result<CorpusId, Error> {
        let rolls = [(); 2].map(|()| state.rand_mut().next_float());
        let accounts: &mut Accounts = state.metadata_mut()?;
        let picked = accounts.pick(rolls);
        accounts.parent = Some(picked);
        self.set_current_scheduled(state, Some(CorpusId(picked)))?;
        Ok(CorpusId(picked))
    }

    fn set_current_scheduled(
        &mut self,
        state: &mut State,
        id: Option<CorpusId>,
    ) -> Result<(), Error> {
        *state.corpus_mut().current_mut() = id;
        Ok(())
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

    fn accounts(entries: &[&[(usize, u8)]]) -> Accounts {
        let mut accounts = Accounts::default();
        for cells in entries {
            accounts.book(&map(cells), 1000, false);
            accounts.admit_latest();
        }
        accounts
    }

    /// Of a hundred.
    fn picks(accounts: &Accounts, first_roll: f64, entry: usize) -> usize {
        (0..100).filter(|&at| accounts.pick([first_roll, f64::from(at) / 100.0]) == entry).count()
    }

    #[test]
    fn what_other_executions_reach_anyway_is_seldom_picked() {
        let mut accounts = accounts(&[&[(1, 1)], &[(1, 1), (2, 1)]]);
        assert!((45..=55).contains(&picks(&accounts, 0.9, 0)));
        accounts.book(&map(&[(1, 1)]), 10 * TURN, false);
        assert!(picks(&accounts, 0.9, 0) <= 2);
    }

    #[test]
    fn a_parent_of_hits_gives_way() {
        let mut accounts = accounts(&[&[(1, 1)], &[(2, 1)]]);
        for (parent, has_known_hit) in [(0, true), (1, false)] {
            accounts.parent = Some(parent);
            accounts.book(&map(&[]), TURN, has_known_hit);
        }
        assert!(picks(&accounts, 0.9, 0) < 10);
    }

    #[test]
    fn a_rare_entry_that_breeds_hits_gives_way_with_age() {
        let mut accounts = accounts(&[&[(1, 1)], &[(2, 1)]]);
        accounts.book(&map(&[(2, 1)]), 100 * TURN, false);
        accounts.entries[0].charge(2 * TURN, true);
        assert!(picks(&accounts, 0.9, 0) > 90);
        accounts.total = OLDEST * AGEING;
        assert!(picks(&accounts, 0.9, 0) < 20);
    }

    #[test]
    fn the_holder_of_a_maximum_is_favoured_for_a_while() {
        let last = MAP_SIZE - 1;
        let mut accounts = accounts(&[&[(last, 3)], &[(last, 9)], &[(last, 4)]]);
        assert_eq!(picks(&accounts, 0.1, 1), 100);
        accounts.entries[1].spent = PATIENCE;
        assert!(picks(&accounts, 0.1, 1) <= 1);
    }
}
