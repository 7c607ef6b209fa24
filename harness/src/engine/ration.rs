//! One large input costs as much as hundreds of others, so their part of the work is rationed.

use super::MOST_WEIGHT;

/// A new search may try some at once.
const MOST_CREDIT: i64 = 1_000_000;
/// After this much work with no new entry, small inputs have little left to show.
const STALE: u64 = 500_000;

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

pub struct Ration {
    swollen: i64,
    bombs: i64,
    work_since_a_find: u64,
}

impl Default for Ration {
    fn default() -> Self {
        Self { swollen: MOST_CREDIT, bombs: MOST_CREDIT, work_since_a_find: 0 }
    }
}

impl Ration {
    pub fn allows(&self, size: Size) -> bool {
        match size {
            Size::Usual => true,
            Size::Swollen => self.swollen > 0,
            Size::Bomb => self.bombs > 0,
        }
    }

    pub fn charge(&mut self, size: Size, cost: u64, is_find: bool) {
        self.work_since_a_find = if is_find { 0 } else { self.work_since_a_find + cost };
        let (cost, share) = (cost as i64, if self.work_since_a_find > STALE { 4 } else { 8 });
        let spent = |kind| if size == kind { cost } else { 0 };
        self.swollen = (self.swollen + cost / share - spent(Size::Swollen)).min(MOST_CREDIT);
        self.bombs = (self.bombs + cost / 20 - spent(Size::Bomb)).min(MOST_CREDIT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The percentage of the work that goes to inputs of `size`, when one is always on offer.
    fn share(size: Size, is_find: bool) -> u64 {
        let (mut ration, mut large, mut all) = (Ration::default(), 0, 0);
        while all < 1_000_000_000 {
            let (size, cost) =
                if ration.allows(size) { (size, 100_000) } else { (Size::Usual, 1000) };
            ration.charge(size, cost, is_find);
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
}
