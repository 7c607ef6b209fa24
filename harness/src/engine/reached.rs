//! Which of the places that `scan` watches a campaign has come to, by their numbers.

use std::collections::{HashMap, HashSet};

use stdfuzz_case::Visit;

#[derive(Clone, Default)]
pub struct Reached {
    /// Each with the targets that reached it.
    pub places: HashMap<usize, HashSet<String>>,
    /// By id: those that the finding's own input passes.
    pub by_finding: HashMap<String, Vec<usize>>,
}

impl Reached {
    /// Returns whether it entered the function of a place that nothing had reached.
    pub fn book(&mut self, target: &str, visit: &Visit) -> bool {
        let is_promising = visit.approached.iter().any(|it| !self.places.contains_key(it));
        for &place in &visit.passed {
            self.places.entry(place).or_default().insert(target.into());
        }
        is_promising
    }
}
