//! The stock interpreter, in a jail of its own, for a script that stdfuzz has just written.

use anyhow::{Result, ensure};
use stdfuzz_case::protocol::{Mode, Request, ScriptResult};
use stdfuzz_targets::Target;

use super::process::{Killed, Patience, Process, outlast_kills};
use super::{Effort, Runtime};

/// The script caps its own children's time, and sleeps while it waits for them.
const PATIENCE: Patience = Patience { cpu_seconds: 60, asleep_seconds: 300 };

pub struct ScriptRun {
    /// `None` if the interpreter itself died or hung.
    pub result: Option<ScriptResult>,
    /// Of all the runs so far.
    pub output: String,
}

/// One interpreter serves all the runs of a script, which makes its calls in child processes.
pub struct Stock<'a> {
    runtime: &'a Runtime,
    target: &'a Target,
    mode: Mode,
    script: &'a str,
    process: Option<Process>,
}

impl<'a> Stock<'a> {
    pub fn new(
        runtime: &'a Runtime,
        target: &'a Target,
        is_starved: bool,
        script: &'a str,
    ) -> Self {
        let mode = if is_starved { Mode::StockGuarded } else { Mode::Stock };
        Self { runtime, target, mode, script, process: None }
    }

    pub fn run(&mut self) -> Result<ScriptRun> {
        self.run_with(None)
    }

    /// The defences stay off, so this is the last run.
    pub fn run_without_defences(mut self) -> Result<ScriptRun> {
        self.run_with(Some(String::new()))
    }

    fn run_with(&mut self, fault: Option<String>) -> Result<ScriptRun> {
        let request =
            Request { fault, ..Request::new(self.script.as_bytes(), Effort::Full.limits(0)) };
        outlast_kills(|| self.ask(&request)).or_else(|error| {
            let Killed(output) = error.downcast()?;
            Ok(ScriptRun { result: None, output })
        })
    }

    fn ask(&mut self, request: &Request) -> Result<ScriptRun> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => self.runtime.start_worker(self.target, self.mode)?.0,
        };
        process.send(&std::slice::from_ref(request));
        let result = process.receive(PATIENCE)?.ok();
        let output = process.log();
        let is_child_killed = output.contains("the interpreter died with status -9\n");
        ensure!(!is_child_killed, Killed("SIGKILL".into()));
        self.process = result.is_some().then_some(process);
        Ok(ScriptRun { result, output })
    }
}
