//! The search. This is the only module that uses LibAFL.

mod bench;
mod campaign;
mod fuzzer;
mod mutator;
mod operands;
mod schedule;
mod signals;
mod tally;

pub use campaign::{Plan, run};
pub use tally::Tally;
