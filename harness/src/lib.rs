//! stdfuzz: mutate → run → observe → judge → reduce → confirm → store → report.

pub mod cli;
mod clock;
mod engine;
mod error;
mod out;
mod python;
mod report;
mod run;
pub mod triage;
