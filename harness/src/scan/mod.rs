//! `scan`: the places in a library that matter to security, and what a campaign showed of each.

mod listing;
mod place;
mod report;

pub use listing::list;
pub use place::{Place, Verdict, judge, watched};
pub use report::Report;
