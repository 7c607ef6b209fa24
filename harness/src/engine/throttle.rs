//! Keeps a cheap entry point from losing most of its turns' work to the costly ones.

use std::collections::HashMap;

use stdfuzz_case::Call;

/// By entry point: its runs, and their work.
#[derive(Default)]
pub struct CallThrottle(HashMap<String, (u64, u64)>);

impl CallThrottle {
    pub fn book(&mut self, call: &Call, cost: u64) {
        let (runs, work) = self.0.entry(call.entry.clone()).or_default();
        (*runs, *work) = (*runs + 1, *work + cost);
    }

    /// The chance that a mutant may go over to another call.
    pub fn chance_of_change(&self, from: &Call, to: &Call) -> f64 {
        let mean = |it: &Call| self.0.get(&it.entry).map(|&(runs, work)| work as f64 / runs as f64);
        mean(from).zip(mean(to)).map_or(1.0, |(from, to)| 2.0 * from / to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mutant_seldom_goes_over_to_a_far_costlier_call() {
        let (mut throttle, [cheap, costly, new]) =
            (CallThrottle::default(), ["cheap", "costly", "new"].map(Call::new));
        throttle.book(&cheap, 400);
        throttle.book(&costly, 8000);
        assert!(throttle.chance_of_change(&cheap, &costly) < 0.11);
        assert!(throttle.chance_of_change(&costly, &cheap) >= 1.0);
        assert!(throttle.chance_of_change(&cheap, &new) >= 1.0);
    }
}
