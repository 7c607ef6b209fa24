//! What every worker of one command has in common.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use bstr::BString;
use stdfuzz_case::protocol::{JailKind, JailSpec, Mode, Ready, Setup};
use stdfuzz_targets::Format;

use super::jails;
use super::process::Process;
use crate::clock::Clock;
use crate::error::{shown, usage};
use crate::python::{self, Interpreter};

pub struct Lab {
    pub interpreter: Interpreter,
    pub overlay: Option<PathBuf>,
    pub jail: JailKind,
    #[expect(dead_code, reason = "it is held so that the process lasts")]
    pub janitor: Option<jails::Janitor>,
    pub clock: Clock,
    pub baseline: Option<Arc<Lab>>,
    /// Holds an overlay that was taken from git.
    #[expect(dead_code, reason = "it is held so that the folder lasts")]
    pub overlay_copy: Option<tempfile::TempDir>,
    /// Probing a module takes longer than the rest of a worker's start, so it is done once.
    pub compiled: Mutex<HashMap<(&'static str, Mode), BString>>,
    /// The hash of the interpreter's compiled files, once it is needed.
    pub machine_code: OnceLock<String>,
}

impl Lab {
    pub fn open(
        python: &Path,
        overlay: Option<&Path>,
        jail: Option<JailKind>,
        clock: Clock,
    ) -> Result<Self> {
        let interpreter = Interpreter::locate(python)?;
        let overlay =
            overlay.map(|given| python::resolve_overlay(given, &interpreter)).transpose()?;
        let (jail, janitor) = jails::choose(jail, &clock)?;
        Ok(Self {
            interpreter,
            overlay,
            jail,
            janitor,
            clock,
            baseline: None,
            overlay_copy: None,
            compiled: Mutex::default(),
            machine_code: OnceLock::new(),
        })
    }

    pub fn without_overlay(&self) -> Self {
        let (interpreter, clock) = (self.interpreter.clone(), self.clock.clone());
        Self {
            interpreter,
            overlay: None,
            jail: self.jail,
            janitor: None,
            clock,
            baseline: None,
            overlay_copy: None,
            compiled: Mutex::default(),
            machine_code: OnceLock::new(),
        }
    }

    pub(super) fn start_worker(
        &self,
        format: &'static Format,
        mode: Mode,
    ) -> Result<(Process, Ready)> {
        let cache = || self.compiled.lock().expect("no thread panics with the lock");
        let compiled = cache().get(&(format.name, mode)).cloned().unwrap_or_default();
        let folders = self.overlay.iter().filter(|overlay| overlay.is_dir());
        let libraries = folders.chain(&self.interpreter.readable).cloned().collect();
        let command = python::worker_command(&self.interpreter, mode)?;
        let (process, mut ready): (_, Ready) =
            Process::start(command, self.jail, &self.clock, |root| Setup {
                jail: JailSpec { kind: self.jail, root, libraries },
                overlay: self.overlay.clone(),
                modules: format.modules.iter().map(|&module| module.into()).collect(),
                sources: format
                    .sources()
                    .iter()
                    .map(|&(name, source)| (name.into(), source.into()))
                    .collect(),
                mode,
                compiled,
            })
            .map_err(|error| match &self.overlay {
                Some(overlay) if error.to_string().contains("loading the modules under test") => {
                    usage!("--stdlib {} does not load; a whole Lib/ needs a --python of the same minor version:\n{error}", shown(overlay))
                }
                _ => error.context("CPython did not start"),
            })?;
        cache().insert((format.name, mode), std::mem::take(&mut ready.compiled));
        Ok((process, ready))
    }
}
