//! The search. This is the only module that uses LibAFL.

mod aids;
mod bench;
mod breeder;
mod budget;
mod campaign;
mod driver;
mod executor;
mod fuzzer;
mod job;
mod lane;
mod memory;
mod mutator;
mod operands;
pub mod prune;
mod ration;
mod schedule;
mod seeds;
mod share;
pub mod signals;
mod supervisor;
mod tally;
mod thinning;
mod trim;

pub use aids::{Aid, Aids};
pub use breeder::Breeder;
pub use campaign::{Plan, run};
pub use driver::BATCH;
pub use memory::MemoryPlan;
pub use mutator::MOST_WEIGHT;
pub use seeds::Seeds;
pub use tally::Tally;
