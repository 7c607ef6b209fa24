//! Which entry to mutate next, and how often. An entry is worth as much as the rarest thing that
//! it does: the one on which the search has spent least work. Work is counted in steps, not in
//! time, so that a run can be repeated.

use super::signals::{self, FEATURES, Signal};

/// The work that an entry gets each time that it is picked.
const TURN: u64 = 64_000;
const FEATURES_KEPT: usize = 8;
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
}

impl Entry {
    fn charge(&mut self, cost: u64, is_duplicate: bool) {
        self.spent += cost * if is_duplicate { HIT_PENALTY } else { 1 };
    }
}

pub struct Turn {
    pub entry: usize,
    /// Of one run of it.
    pub cost: u64,
    pub children: usize,
}

/// Where the work has gone.
pub struct Schedule {
    /// By feature: the work of the executions that had it.
    spent: Vec<u64>,
    goes_by_rarity: bool,
    /// In the corpus's order.
    entries: Vec<Entry>,
    latest: Entry,
    parent: Option<usize>,
}

impl Schedule {
    pub fn new(goes_by_rarity: bool) -> Self {
        Self {
            spent: vec![0; FEATURES],
            goes_by_rarity,
            entries: Vec::new(),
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

    /// Picks the entry whose mutants come next. `roll` lies in `0.0..1.0`.
    pub fn begin_turn(&mut self, roll: f64) -> Turn {
        let entry = *self.parent.insert(self.pick(roll));
        let cost = self.entries[entry].cost;
        Turn { entry, cost, children: (TURN / cost.max(1)).clamp(6, 96) as usize }
    }

    /// The executions that follow are no mutants.
    pub fn end_turn(&mut self) {
        self.parent = None;
    }

    pub fn favour_newest(&mut self) {
        self.entries.last_mut().expect("one was admitted").is_favoured = true;
    }

    /// An entry that `is_favoured` is picked more often.
    pub fn admit_latest(&mut self, is_favoured: bool) {
        let mut entry = Entry { is_favoured, ..self.latest.clone() };
        entry.features.sort_by_key(|&feature| self.spent[feature]);
        entry.features.truncate(FEATURES_KEPT);
        entry.features.shrink_to_fit();
        self.entries.push(entry);
    }

    fn pick(&self, roll: f64) -> usize {
        let weight = |entry: &Entry| {
            let rarest = entry.features.iter().map(|&feature| self.spent[feature]).min();
            let spent = (rarest.unwrap_or(0) + entry.spent)
                / if entry.is_favoured { FAVOURED_SHARE } else { 1 };
            if self.goes_by_rarity { ((spent + TURN) as f64).powi(-2) } else { 1.0 }
        };
        let weights: Vec<_> = self.entries.iter().map(weight).collect();
        let mut left = roll * weights.iter().sum::<f64>();
        let picked = weights.iter().position(|weight| {
            left -= weight;
            left < 0.0
        });
        picked.unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(entries: &[&[(usize, u8)]]) -> Schedule {
        let mut schedule = Schedule::new(true);
        for cells in entries {
            schedule.book(cells, 1000, false);
            schedule.admit_latest(false);
        }
        schedule
    }

    /// Of a hundred.
    fn picks(schedule: &Schedule, entry: usize) -> usize {
        (0..100).filter(|&at| schedule.pick(f64::from(at) / 100.0) == entry).count()
    }

    #[test]
    fn what_other_executions_reach_anyway_is_seldom_picked() {
        let mut schedule = schedule(&[&[(1, 1)], &[(1, 1), (2, 1)]]);
        assert!((45..=55).contains(&picks(&schedule, 0)));
        schedule.book(&[(1, 1)], 10 * TURN, false);
        assert!(picks(&schedule, 0) <= 2);
    }

    #[test]
    fn a_parent_of_hits_gives_way() {
        let mut schedule = schedule(&[&[(1, 1)], &[(2, 1)]]);
        for (parent, is_duplicate) in [(0, true), (1, false)] {
            schedule.parent = Some(parent);
            schedule.book(&[], TURN, is_duplicate);
        }
        assert!(picks(&schedule, 0) < 10);
    }
}
