//! Work that a series of runs has shown to outgrow its input.

use std::collections::VecDeque;

use stdfuzz_oracles::Hit;
use stdfuzz_targets::Case;
use stdfuzz_targets::scale::Part;

use crate::out::short_hash;

/// Each holds several large inputs.
const MOST_KEPT: usize = 8;

#[derive(Clone)]
pub struct Growth {
    pub exponent: f64,
    /// The smallest input that one run shows to be slow, and from which the growth is found again.
    pub suspect: Case,
    pub hit: Hit,
    /// The suspect part is four times as large in the second.
    pub pair: [Case; 2],
    /// The suspect part is too small to matter.
    pub control: Case,
}

#[derive(Clone)]
pub enum Scaling {
    Superlinear(Box<Growth>),
    /// Too near the bound for a new finding, and too steep for a known one to be gone.
    Steep(Box<Hit>),
    /// Linear, and of so many steps that it outlasts the patient budget.
    OnlyLong,
    /// Too steep to be measured: at this small size it does not end.
    Endless(Box<Case>),
    Unknown,
}

/// The latest ones, since a series takes seconds, and several steps of triage ask for the same.
#[derive(Default)]
pub struct Scalings(VecDeque<((String, Part), Scaling)>);

impl Scalings {
    pub fn get(&self, case: &Case, part: Part) -> Option<Scaling> {
        let key = (short_hash(&case.encode()), part);
        self.0.iter().find(|it| it.0 == key).map(|it| it.1.clone())
    }

    pub fn keep(&mut self, case: &Case, part: Part, scaling: &Scaling) {
        self.0.truncate(MOST_KEPT - 1);
        self.0.push_front(((short_hash(&case.encode()), part), scaling.clone()));
    }
}
