//! One option can turn most inputs into the same duplicate hit. Calls that have it are then made less often.

use std::collections::HashMap;

use stdfuzz_case::{Argument, Call};

use super::executor::Spent;

/// Before this much work with an option, its hits may be chance.
const ENOUGH: u64 = 2_000_000;
/// Such an option keeps one part in this many of the work.
const KEPT: u64 = 64;

#[derive(Default)]
struct Work {
    all: u64,
    on_duplicates: u64,
}

impl Work {
    fn add(&mut self, Spent { cost, is_duplicate }: Spent) {
        self.all += cost;
        self.on_duplicates += cost * u64::from(is_duplicate);
    }

    fn duplicate_share(&self) -> f64 {
        self.on_duplicates as f64 / self.all as f64
    }
}

#[derive(Default)]
pub struct OptionThrottle {
    total: Work,
    options: HashMap<(String, Argument), Work>,
}

impl OptionThrottle {
    pub fn book(&mut self, call: &Call, spent: Spent) {
        self.total.add(spent);
        for option in call.options.clone() {
            self.options.entry(option).or_default().add(spent);
        }
    }

    /// Puts back the default of each such option that has had its part.
    pub fn apply(&self, call: &mut Call) {
        let is_overdone = |it: &Work| {
            it.all > ENOUGH.max(self.total.all / KEPT)
                && it.duplicate_share() > (1.75 * self.total.duplicate_share()).max(0.2)
        };
        call.options.retain(|name, value| {
            !self.options.get(&(name.clone(), value.clone())).is_some_and(is_overdone)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_that_breeds_known_hits_keeps_a_small_part_of_the_work() {
        let (mut throttle, mut kept) = (OptionThrottle::default(), [0, 0]);
        for turn in 0..6400 {
            let name = ["noisy", "quiet"][turn % 2];
            let mut call = Call::new("read").with(name, true);
            throttle.apply(&mut call);
            let is_kept = !call.options.is_empty();
            kept[turn % 2] += u32::from(is_kept);
            throttle.book(&call, Spent { cost: 100_000, is_duplicate: is_kept && name == "noisy" });
        }
        assert!((95..=105).contains(&kept[0]) && kept[1] == 3200, "{kept:?}");
    }
}
