//! `diff`: a search that is aimed at changed code, and that compares the old side with the new.

mod aim;
mod change;
mod code;
mod deviation;
mod flip;
mod goals;
mod guess;
mod history;
mod investigate;
mod job;
mod keep;
mod names;
mod outcome;
mod results;
mod review;
mod search;
mod sides;
mod sighting;
mod terms;
mod variants;

pub use code::ChangedCode;
pub use job::{Plan, run};
pub use keep::keeping_results;
pub use review::Review;
