//! One large input costs as much as hundreds of others, so their part of the work is bounded.

use super::MOST_WEIGHT;
use super::share::Share;

/// One mutant in this many is made large. That is generous, since those beyond the budget are dropped.
pub const LARGE_ODDS: usize = 24;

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

#[derive(Default)]
pub struct LargeInputBudget {
    swollen: Share<6>,
    bombs: Share<20>,
}

impl LargeInputBudget {
    pub fn allows(&self, size: Size) -> bool {
        match size {
            Size::Usual => true,
            Size::Swollen => self.swollen.is_left(),
            Size::Bomb => self.bombs.is_left(),
        }
    }

    pub fn charge(&mut self, size: Size, cost: u64) {
        self.swollen.earn(cost);
        self.bombs.earn(cost);
        match size {
            Size::Usual => {}
            Size::Swollen => self.swollen.spend(cost),
            Size::Bomb => self.bombs.spend(cost),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The percentage of the work that goes to inputs of `size`, when one is always on offer.
    fn share(size: Size) -> u64 {
        let (mut budget, mut large, mut all) = (LargeInputBudget::default(), 0, 0);
        while all < 1_000_000_000 {
            let (size, cost) =
                if budget.allows(size) { (size, 120_000) } else { (Size::Usual, 1200) };
            budget.charge(size, cost);
            (large, all) = (large + if size == Size::Usual { 0 } else { cost }, all + cost);
        }
        100 * large / all
    }

    #[test]
    fn large_inputs_get_their_share_and_no_more() {
        assert_eq!([Size::Swollen, Size::Bomb].map(share), [16, 5]);
    }
}
