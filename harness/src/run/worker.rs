//! CPython in its jail, replaced whenever it fails.

use std::sync::Arc;

use anyhow::{Result, ensure};
use stdfuzz_case::protocol::{Mode, Ready, Request, ScriptResult};
use stdfuzz_case::{Call, Ending, Observation};
use stdfuzz_targets::{Case, Format, Role};

use super::process::{Killed, Patience, Process, outlast_kills};
use super::{Effort, Lab};

pub struct Worker {
    lab: Arc<Lab>,
    format: &'static Format,
    mode: Mode,
    process: Option<Process>,
}

impl Worker {
    /// It starts when it is first needed.
    pub fn new(lab: &Arc<Lab>, format: &'static Format, mode: Mode) -> Self {
        Self { lab: Arc::clone(lab), format, mode, process: None }
    }

    pub fn start(&mut self) -> Result<Ready> {
        let (process, ready) = outlast_kills(|| self.lab.start_worker(self.format, self.mode))?;
        self.process = Some(process);
        Ok(ready)
    }

    pub fn run(&mut self, request: &Request) -> Result<Observation> {
        outlast_kills(|| self.run_once(request)).or_else(|error| {
            let Killed(how) = error.downcast()?;
            Ok(Observation::ended(Ending::Died { how, stderr: String::new() }))
        })
    }

    pub fn resident_memory(&self) -> u64 {
        self.process.as_ref().map_or(0, Process::resident_memory)
    }

    pub fn rest(&mut self) {
        self.process = None;
    }

    fn run_once(&mut self, request: &Request) -> Result<Observation> {
        self.lab.clock.check()?;
        if self.process.is_none() {
            self.start()?;
        }
        let mut process = self.process.take().expect("it was just started");
        process.send(request);
        Ok(match process.receive::<Observation>(Patience::cpu(request.limits.cpu_seconds))? {
            Ok(observation) => {
                self.process = (!observation.is_worker_spent).then_some(process);
                observation
            }
            Err(ending) => Observation::ended(ending),
        })
    }
}

pub struct ScriptRun {
    /// `None` if the interpreter itself died or hung.
    pub result: Option<ScriptResult>,
    pub output: String,
}

/// Runs a script that stdfuzz has just written, on the stock interpreter, in a jail of its own.
pub fn run_script(
    lab: &Lab,
    case: &Case,
    script: &str,
    without_defences: bool,
) -> Result<ScriptRun> {
    let mode = if case.role() == Role::Starves { Mode::StockGuarded } else { Mode::Stock };
    let request = Request {
        input: script.into(),
        call: Call::default(),
        arguments: Vec::new(),
        script: None,
        outputs: Vec::new(),
        has_destination: true,
        checksums: false,
        limits: Effort::Full.limits(0),
        fault: without_defences.then(String::new),
    };
    let run = || {
        let (mut process, _) = lab.start_worker(case.format(), mode)?;
        process.send(&request);
        // The script caps its own children's time, and sleeps while it waits for them.
        let result = process.receive(Patience { cpu_seconds: 60, asleep_seconds: 300 })?.ok();
        let output = process.log();
        let is_child_killed = output.contains("the interpreter died with status -9\n");
        ensure!(!is_child_killed, Killed("SIGKILL".into()));
        Ok(ScriptRun { result, output })
    };
    outlast_kills(run).or_else(|error| {
        let Killed(output) = error.downcast()?;
        Ok(ScriptRun { result: None, output })
    })
}
