//! The command line. Its commands, flags, exit statuses and JSON are a contract.

mod accept;
mod analysis;
mod args;
mod bisect;
mod campaign;
mod check;
mod cmin;
mod common;
mod coverage;
mod diff;
mod doctor;
mod exit;
mod flags;
mod fuzz;
mod gate;
mod init;
mod inputs;
mod manual;
mod merge;
mod python;
mod replay;
mod report;
mod scan;
mod selection;
mod sessions;
mod show;
mod speed;
mod status;
mod targets;
mod triage;
mod values;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;

use crate::clock::Clock;
use crate::error::Usage;
use crate::public_log;
use crate::python::{EMBED_COMMAND, embed};
use crate::run::{JANITOR_COMMAND, Janitor, REFERENCE_COMMAND, serve_reference, witness};
use crate::terminal::{say, say_in_public};
use args::{Cli, Command};
use exit::Status;

pub fn main() -> ExitCode {
    let status =
        serve_as_child().unwrap_or_else(|| conclude(run(&flags::parse()).map(|it| it as u8)));
    ExitCode::from(status)
}

/// If this process was started to work for another, does that work and returns its exit status.
fn serve_as_child() -> Option<u8> {
    let mut arguments = std::env::args_os().skip(1);
    Some(conclude(match arguments.next()?.to_str()? {
        EMBED_COMMAND => embed(arguments.collect()).map(|status| status as u8),
        REFERENCE_COMMAND => serve_reference().map(|()| 0),
        witness::WITNESS_COMMAND => witness::serve().map(|()| 0),
        JANITOR_COMMAND => {
            Janitor::serve();
            Ok(0)
        }
        _ => return None,
    }))
}

fn conclude(result: Result<u8>) -> u8 {
    result.unwrap_or_else(|error| {
        let say = if error.is::<Usage>() { say_in_public } else { crate::terminal::say_line };
        say(&format!("stdfuzz: {error:#}"));
        let kind = error.root_cause().downcast_ref().map(std::io::Error::kind);
        if matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded)) {
            say!("The disk is full. What was stored is whole: make room, and run the same command again.");
        }
        (if error.is::<Usage>() { Status::Usage } else { Status::NotAnalysed }) as u8
    })
}

fn run(cli: &Cli) -> Result<Status> {
    let (common, clock) = (&cli.common, Clock::start()?);
    crate::terminal::set_verbose(common.verbose);
    if cli.command.may_tell_of_findings() {
        public_log::guard();
    }
    let is_public =
        public_log::reaches(std::io::stderr()) || public_log::reaches(std::io::stdout());
    // That command prints what is safe to.
    if is_public && !matches!(cli.command, Command::Diff(_)) {
        say_in_public(
            "stdfuzz: this job's log is public, and a finding may be an undisclosed vulnerability, \
             so nothing more is printed to it. To keep the output, send it to a file.",
        );
    }
    match &cli.command {
        Command::Fuzz(args) => fuzz::run(args, common, &clock),
        Command::Scan(args) => scan::run(args, common, &clock),
        Command::Diff(args) => diff::run(args, common, &clock),
        Command::Replay(args) => replay::replay(args, common, &clock),
        Command::Minimize(args) => replay::minimize(args, common, &clock),
        Command::Init(args) => init::run(args, common, &clock),
        Command::Check => check::run(common, &clock),
        Command::Show(args) => show::run(args, common, &clock),
        Command::Report(args) => report::run(args, common, &clock),
        Command::Triage(args) => triage::run(args, common),
        Command::Bisect(args) => bisect::run(args, common, &clock),
        Command::Python(action) => python::run(action, common),
        Command::Accept(args) => accept::run(args, common),
        Command::Status(args) => status::run(args, common),
        Command::Cmin(args) => cmin::run(args, common, &clock),
        Command::Coverage(args) => coverage::run(args, common, &clock),
        Command::Merge(args) => merge::run(args, common, &clock),
        Command::Targets(args) => targets::run(args, common, &clock),
        Command::Completions { shell } => manual::completions(*shell),
        Command::Manual { folder } => manual::pages(folder),
        Command::Speed(args) => speed::run(args, common, &clock),
        Command::Doctor(args) => doctor::run(args, common, &clock),
    }
}
