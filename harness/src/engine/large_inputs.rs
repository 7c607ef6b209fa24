//! One large input costs as much as hundreds of others, so their part of the work is bounded.

use std::collections::HashMap;

use stdfuzz_case::Call;

use super::MOST_WEIGHT;

/// A new search may try some at once.
const MOST_CREDIT: i64 = 1_000_000;
/// After this much work with no new entry, small inputs have little left to show.
const STALE: u64 = 500_000;
/// Generous, since those beyond the budget are dropped.
const LONGEST_PUMP_ODDS: u64 = 64;
const SHORTEST_PUMP_ODDS: u64 = 8;
/// The odds are a large input's cost over this.
const PUMP_WORK_PER_CHILD: u64 = 320;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Usual,
    /// Far larger than its parent.
    Swollen,
    /// Too large to be mutated further.
    Bomb,
}

impl Size {
    pub fn of(weight: u64, parent_weight: u64) -> Self {
        match weight {
            _ if weight > MOST_WEIGHT => Self::Bomb,
            _ if weight > (2 * parent_weight).max(8 << 10) => Self::Swollen,
            _ => Self::Usual,
        }
    }
}

pub struct LargeInputBudget {
    swollen: i64,
    bombs: i64,
    work_since_a_find: u64,
    /// By entry point: what a large input has cost of late.
    costs: HashMap<String, u64>,
}

impl Default for LargeInputBudget {
    fn default() -> Self {
        Self {
            swollen: MOST_CREDIT,
            bombs: MOST_CREDIT,
            work_since_a_find: 0,
            costs: HashMap::new(),
        }
    }
}

impl LargeInputBudget {
    pub fn allows(&self, size: Size) -> bool {
        match size {
            Size::Usual => true,
            Size::Swollen => self.swollen > 0,
            Size::Bomb => self.bombs > 0,
        }
    }

    /// One child in this many should be made large: more where they take the call few steps.
    pub fn pump_odds(&self, call: &Call) -> usize {
        let cost = self.costs.get(call.entry.as_str()).unwrap_or(&u64::MAX);
        (cost / PUMP_WORK_PER_CHILD).clamp(SHORTEST_PUMP_ODDS, LONGEST_PUMP_ODDS) as usize
    }

    pub fn charge(&mut self, size: Size, entry: &str, cost: u64, is_find: bool) {
        if size != Size::Usual {
            let mean =
                self.costs.entry(entry.into()).or_insert(LONGEST_PUMP_ODDS * PUMP_WORK_PER_CHILD);
            *mean = (15 * *mean + cost) / 16;
        }
        self.work_since_a_find = if is_find { 0 } else { self.work_since_a_find + cost };
        let (cost, share) = (cost as i64, if self.work_since_a_find > STALE { 4 } else { 8 });
        let spent = |kind| if size == kind { cost } else { 0 };
        self.swollen = (self.swollen + cost / share - spent(Size::Swollen)).min(MOST_CREDIT);
        self.bombs = (self.bombs + cost / 20 - spent(Size::Bomb)).min(MOST_CREDIT);
    }

    /// For a large input that only showed a duplicate hit again.
    pub fn fine(&mut self, size: Size, amount: u64) {
        match size {
            Size::Usual => {}
            Size::Swollen => self.swollen -= amount as i64,
            Size::Bomb => self.bombs -= amount as i64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The percentage of the work that goes to inputs of `size`, when one is always on offer.
    fn share(size: Size, is_find: bool) -> u64 {
        let (mut budget, mut large, mut all) = (LargeInputBudget::default(), 0, 0);
        while all < 1_000_000_000 {
            let (size, cost) =
                if budget.allows(size) { (size, 100_000) } else { (Size::Usual, 1000) };
            budget.charge(size, "read", cost, is_find);
            (large, all) = (large + if size == Size::Usual { 0 } else { cost }, all + cost);
        }
        100 * large / all
    }

    #[test]
    fn large_inputs_get_their_share_and_more_when_the_search_is_stale() {
        assert_eq!(share(Size::Swollen, true), 12);
        assert_eq!(share(Size::Swollen, false), 25);
        assert_eq!(share(Size::Bomb, false), 5);
    }

    #[test]
    fn a_call_that_takes_few_steps_on_large_inputs_gets_more_of_them() {
        let mut budget = LargeInputBudget::default();
        for (entry, cost) in [("quick", 2000), ("slow", 70_000)].repeat(100) {
            budget.charge(Size::Swollen, entry, cost, false);
        }
        let odds = ["quick", "slow", "untried"].map(|entry| budget.pump_odds(&Call::new(entry)));
        assert_eq!(odds, [8, 64, 64]);
    }
}
