//! What the shared flags mean: the interpreters to run, and how to print.

use std::fmt::Display;
use std::io::{Write, stdout};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::args::Common;
use crate::clock::Clock;
use crate::error::usage;
use crate::public_log;
use crate::python::{checkout, installed};
use crate::run::Runtime;

impl Common {
    pub(super) fn open_runtime(&self, clock: &Clock) -> Result<Arc<Runtime>> {
        self.open_sides(clock).map(Arc::new)
    }

    pub(super) fn open_sides(&self, clock: &Clock) -> Result<Runtime> {
        let mut runtime = self.open_side(clock)?;
        runtime.later = installed::list();
        runtime.later.retain(|it| !it.version.is_in(&runtime.interpreter.version));
        if self.baseline.is_some() || self.baseline_stdlib.is_some() {
            runtime.baseline = Some(Arc::new(self.open_baseline(&runtime)?));
        }
        Ok(runtime)
    }

    pub(super) fn open_side(&self, clock: &Clock) -> Result<Runtime> {
        Runtime::open(&self.python, self.stdlib.as_deref(), self.jail, clock.clone())
    }

    /// The one that `--baseline-stdlib` names.
    pub(super) fn revision(&self) -> Option<&str> {
        self.baseline_stdlib.as_ref()?.to_str()?.strip_prefix("git:")
    }

    pub(super) fn open_baseline(&self, runtime: &Runtime) -> Result<Runtime> {
        let export = |revision| match &runtime.overlay {
            Some(overlay) => checkout::export(overlay, revision),
            None => Err(usage!("--baseline-stdlib git:REV needs a --stdlib in a git checkout")),
        };
        let (copy, exported) = self.revision().map(export).transpose()?.unzip();
        let overlay = exported.as_deref().or(self.baseline_stdlib.as_deref());
        let python = self.baseline.as_ref().unwrap_or(&self.python);
        let mut baseline = Runtime::open(python, overlay, self.jail, runtime.clock.clone())
            .context("the baseline")?;
        baseline.overlay_copy = copy;
        Ok(baseline)
    }

    pub(super) fn print(&self, result: &(impl Serialize + Display)) -> Result<()> {
        if self.json && public_log::is_the_log(stdout()) {
            print("{\"schema\": 1, \"withheld\": true}\n")
        } else if self.json {
            print(serde_json::to_string_pretty(result)? + "\n")
        } else if public_log::reaches(stdout()) {
            Ok(())
        } else {
            print(result.to_string())
        }
    }
}

/// A reader that closes the pipe early, such as `head`, is no error. Nor is a terminal that has gone.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    match stdout().write_all(text.as_ref()) {
        Err(error) if ![Some(libc::EPIPE), Some(libc::EIO)].contains(&error.raw_os_error()) => {
            Err(error.into())
        }
        _ => Ok(()),
    }
}
