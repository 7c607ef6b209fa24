//! The command line. Its commands, flags, exit statuses and JSON are a contract.

mod accept;
mod analysis;
mod args;
mod bisect;
mod cmin;
mod coverage;
mod doctor;
mod flags;
mod fuzz;
mod gate;
mod inputs;
mod manual;
mod merge;
mod python;
mod replay;
mod report;
mod show;
mod speed;
mod status;
mod targets;
mod triage;
mod values;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde::Serialize;
use stdfuzz_targets::Format;

use crate::clock::Clock;
use crate::error::{Usage, usage};
use crate::public_log;
use crate::python::{EMBED_COMMAND, embed, revision};
use crate::report::Context;
use crate::run::{
    JANITOR_COMMAND, Janitor, Lab, REFERENCE_COMMAND, Session, serve_reference, witness,
};
use crate::terminal::{say, say_in_public};
use args::{Cli, Command, Common};

#[derive(Clone, Copy)]
enum Status {
    Done = 0,
    Finding = 1,
    Usage = 2,
    NotAnalysed = 3,
}

impl Status {
    fn done_if(is_complete: bool) -> Self {
        if is_complete { Self::Done } else { Self::NotAnalysed }
    }
}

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
    if cli.command.may_tell_of_findings() {
        public_log::guard();
    }
    if public_log::reaches(std::io::stderr()) || public_log::reaches(std::io::stdout()) {
        say_in_public(
            "stdfuzz: this job's log is public, and a finding may be an undisclosed vulnerability, \
             so nothing more is printed to it. To keep the output, send it to a file.",
        );
    }
    match &cli.command {
        Command::Fuzz(args) => fuzz::run(args, common, &clock),
        Command::Replay(args) => replay::replay(args, common, &clock),
        Command::Minimize(args) => replay::minimize(args, common, &clock),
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
        Command::Targets(args) => targets::run(args, common),
        Command::Completions { shell } => manual::completions(*shell),
        Command::Manual { folder } => manual::pages(folder),
        Command::Speed(args) => speed::run(args, common, &clock),
        Command::Doctor => doctor::run(common, &clock),
    }
}

impl Common {
    /// `limit` starts to apply once the interpreters are known.
    fn open_lab(&self, clock: &Clock, limit: Option<Duration>) -> Result<Arc<Lab>> {
        let open = |python, overlay| {
            let lab = Lab::open(python, overlay, self.jail, clock.clone())?;
            anyhow::Ok(Lab { clock: clock.limited_to(limit), ..lab })
        };
        let mut lab = open(&self.python, self.stdlib.as_deref())?;
        if self.baseline.is_some() || self.baseline_stdlib.is_some() {
            let revision =
                self.baseline_stdlib.as_ref().and_then(|it| it.to_str()?.strip_prefix("git:"));
            let export = |revision| match &lab.overlay {
                Some(overlay) => revision::export(overlay, revision),
                None => Err(usage!("--baseline-stdlib git:REV needs a --stdlib in a git checkout")),
            };
            let (copy, exported) = revision.map(export).transpose()?.unzip();
            let overlay = exported.as_deref().or(self.baseline_stdlib.as_deref());
            let baseline = open(self.baseline.as_ref().unwrap_or(&self.python), overlay)
                .context("the baseline")?;
            lab.baseline = Some(Arc::new(Lab { overlay_copy: copy, ..baseline }));
        }
        Ok(Arc::new(lab))
    }

    fn print(&self, result: &(impl Serialize + Display)) -> Result<()> {
        if self.json {
            print(serde_json::to_string_pretty(result)? + "\n")
        } else if public_log::reaches(std::io::stdout()) {
            Ok(())
        } else {
            print(result.to_string())
        }
    }
}

/// A reader that closes the pipe early, such as `head`, is no error. Nor is a terminal that has gone.
fn print(text: impl AsRef<[u8]>) -> Result<()> {
    match std::io::stdout().write_all(text.as_ref()) {
        Err(error) if ![Some(libc::EPIPE), Some(libc::EIO)].contains(&error.raw_os_error()) => {
            Err(error.into())
        }
        _ => Ok(()),
    }
}

/// One session for each format, started when it is first needed.
struct Sessions {
    lab: Arc<Lab>,
    context: Context,
    started: HashMap<&'static str, Session>,
}

impl Sessions {
    fn open(common: &Common, clock: &Clock) -> Result<Self> {
        let lab = common.open_lab(clock, None)?;
        Ok(Self { context: Context::announce(&lab), lab, started: HashMap::new() })
    }

    fn get(&mut self, format: &'static Format) -> Result<&mut Session> {
        Ok(match self.started.entry(format.name) {
            Entry::Occupied(session) => session.into_mut(),
            Entry::Vacant(place) => {
                let session = place.insert(Session::start(&self.lab, format)?);
                self.context.introduce(session);
                session
            }
        })
    }
}
