//! A closer look at a sighting.

use anyhow::Result;

use super::deviation::as_deviation;
use super::flip::as_flip;
use super::outcome::Outcome;
use super::results::Results;
use super::sides::Sides;
use super::sighting::{Seen, Sighting};
use crate::run::Effort;

pub fn investigate(sides: &mut Sides, sighting: &Sighting, results: &Results) -> Result<Outcome> {
    match &sighting.seen {
        Seen::Deviation(deviation) => as_deviation(sides, sighting, deviation, results),
        Seen::Flip(kind, hit) => as_flip(sides, sighting, (*kind, hit), results),
        Seen::CutShort(_) => {
            let mut patient = Seen::all_in(&sides.examine(&sighting.case, Effort::Patient)?);
            patient.retain(|it| !matches!(it, Seen::CutShort(_)));
            // What is certain says more than the slowness on the way to it.
            let Some(seen) = patient.into_iter().min_by_key(Seen::is_a_suspicion) else {
                return Ok(Outcome::Nothing);
            };
            investigate(sides, &Sighting { seen, ..sighting.clone() }, results)
        }
    }
}
