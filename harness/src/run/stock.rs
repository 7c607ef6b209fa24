//! The stock interpreter, in a jail of its own, which writes a finding's scripts and runs them.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use stdfuzz_case::protocol::Mode;
use stdfuzz_case::repro::{Brief, Draft, Order, ScriptResult};
use stdfuzz_targets::Target;

use super::Runtime;
use super::process::{Killed, Patience, Process, outlast_kills};

/// A script caps its own time, and the worker sleeps while it waits for it.
const PATIENCE: Patience = Patience { cpu_seconds: 60, asleep_seconds: 300 };

/// Only the tail of a log is read, so in a longer one it would not be known where a reply begins.
const LONGEST_LOG: usize = 1 << 15;

/// An answer, and what was printed on the way to it.
pub struct Reply<T> {
    /// `None` if the interpreter itself died or hung.
    pub answer: Option<T>,
    pub output: String,
}

/// One interpreter serves all the runs, each in a child process.
pub struct Stock {
    runtime: Arc<Runtime>,
    target: Arc<Target>,
    mode: Mode,
    process: Option<Process>,
}

impl Stock {
    /// It starts when it is first needed.
    pub(super) fn new(runtime: &Arc<Runtime>, target: &Arc<Target>) -> Self {
        let (runtime, target) = (Arc::clone(runtime), Arc::clone(target));
        Self { runtime, target, mode: Mode::Stock, process: None }
    }

    pub(super) fn process(&self) -> Option<u32> {
        self.process.as_ref().map(Process::id)
    }

    /// The scripts of an entry point that is starved need a guarded allocator.
    pub fn guarded_if(&mut self, is_starved: bool) -> &mut Self {
        let mode = if is_starved { Mode::StockGuarded } else { Mode::Stock };
        self.process.take_if(|_| mode != self.mode);
        self.mode = mode;
        self
    }

    pub fn write(&mut self, brief: &Brief, number: usize) -> Result<Reply<Option<Draft>>> {
        self.ask(&Order::Write(Box::new(brief.clone()), number), |_| false)
    }

    pub fn run(&mut self, script: &str, without_defences: bool) -> Result<Reply<ScriptResult>> {
        let order = Order::Run { script: script.into(), without_defences };
        self.ask(&order, |it: &ScriptResult| it.exit_code == -libc::SIGKILL)
    }

    /// The next order gets a new interpreter.
    pub fn rest(&mut self) {
        self.process = None;
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        order: &Order,
        is_killed: fn(&T) -> bool,
    ) -> Result<Reply<T>> {
        let attempt = || {
            let mut process = match self.process.take() {
                Some(process) => process,
                None => self.runtime.start_worker(&self.target, self.mode)?.0,
            };
            let earlier = process.log();
            process.send(order);
            let answer = process.receive(PATIENCE)?.ok();
            ensure!(!answer.as_ref().is_some_and(is_killed), Killed("SIGKILL".into()));
            let log = process.log();
            self.process = (answer.is_some() && log.len() < LONGEST_LOG).then_some(process);
            Ok(Reply { answer, output: log.strip_prefix(&earlier).unwrap_or(&log).into() })
        };
        outlast_kills(attempt).or_else(|error| {
            let Killed(output) = error.downcast()?;
            Ok(Reply { answer: None, output })
        })
    }
}
