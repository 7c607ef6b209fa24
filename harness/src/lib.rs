//! stdfuzz: mutate → run → observe → judge → reduce → confirm → store → report.

mod child;
pub mod cli;
mod clock;
mod diff;
mod engine;
mod error;
pub mod libfuzzer;
mod machine;
mod out;
mod public_log;
mod python;
mod report;
mod run;
mod scan;
mod tally;
mod terminal;
pub mod triage;
