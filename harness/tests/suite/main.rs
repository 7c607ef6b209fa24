//! The tests of the built binary. They are one program, so that they share the cores and link once.

#[macro_use]
extern crate stdfuzz_test_attribute;

mod audit;
mod benchmark;
mod campaign;
mod chains;
mod cli;
mod commands;
mod common;
mod corpus;
mod damage;
mod diff;
mod diff_packages;
mod differences;
mod ending;
mod endurance;
mod filters;
mod formats;
mod guesses;
mod history;
mod http;
mod hunks;
mod ids;
mod jail;
mod known;
mod line;
mod mail;
mod markup;
mod native;
mod news;
mod nightly;
mod observations;
mod oracles;
mod ordinary;
mod other_code;
mod own_targets;
mod packages;
mod patterns;
mod places;
mod protocol;
mod published;
mod reduction;
mod references;
mod releases;
mod repairs;
mod report;
mod reproducers;
mod resources;
mod runner;
mod scan;
mod state;
mod stored;
mod text;
mod traits;

use runner::main;
