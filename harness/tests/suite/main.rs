//! The tests of the built binary. They are one program, so that they share the cores and link once.

mod audit;
mod benchmark;
mod campaign;
mod cli;
mod common;
mod corpus;
mod differences;
mod endurance;
mod history;
mod jail;
mod nightly;
mod oracles;
mod ordinary;
mod protocol;
mod published;
mod reduction;
mod releases;
mod report;
mod resources;
mod stored;
