//! The search. This is the only module that uses LibAFL.

mod budget;
mod campaign;
mod checksums;
mod corpus;
mod executor;
mod fuzzer;
mod growth_search;
mod job;
mod large_inputs;
mod memory;
mod mutator;
mod operands;
mod parts;
mod plan;
mod priority;
pub mod prune;
mod reached;
mod schedule;
mod seeds;
mod share;
mod shared;
pub mod signals;
mod supervisor;
mod triager;

pub use campaign::run;
pub use corpus::Corpus;
pub use executor::Spent;
pub use fuzzer::BATCH;
pub use growth_search::GrowthSearch;
pub use large_inputs::{LARGE_ODDS, LargeInputBudget, Size};
pub use memory::MemoryPlan;
pub use mutator::{MOST_WEIGHT, Mutator};
pub use parts::{Part, Parts};
pub use plan::Plan;
pub use reached::Reached;
pub use seeds::Seeds;
