//! What every worker of one command has in common: the interpreter, the jail and the targets.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::Result;
use bstr::BString;
use stdfuzz_case::protocol::{JailKind, JailSpec, LOAD_FAILED, LoadFailure, Mode, Ready, Setup};
use stdfuzz_case::{Call, Ending, Entry, Manifest, Usual, prose};
use stdfuzz_targets::{Source, Target, builtin};

use super::code_cache::CodeCache;
use super::jail_folder::Janitor;
use super::process::{NotStarted, Patience, Process, outlast_kills};
use super::symbols::Symbols;
use super::{Effort, jails};
use crate::clock::Clock;
use crate::error::{shown, usage};
use crate::out::{entries, hash_of_files};
use crate::python::installed::{Installed, Release};
use crate::python::native::{Build, Needs};
use crate::python::{self, Interpreter, source};

/// If no more than this many have changed, each is probed wherever it is imported.
const FEW_MODULES: usize = 12;

pub struct Runtime {
    pub interpreter: Interpreter,
    pub overlay: Option<PathBuf>,
    pub jail: JailKind,
    pub clock: Clock,
    pub baseline: Option<Arc<Runtime>>,
    /// The installed releases that came after the interpreter, oldest first.
    pub later: Vec<Installed>,
    /// By module: the lines that the other side of `diff` lacks.
    pub changed: OnceLock<BTreeMap<String, Vec<u32>>>,
    /// The places that `scan` asks about: each one's module and line.
    pub watched: Vec<(String, u32)>,
    /// Holds an overlay that was taken from git, or patched.
    pub overlay_copy: Option<tempfile::TempDir>,
    _janitor: Option<Janitor>,
    targets: Mutex<HashMap<String, Arc<Target>>>,
    /// What the last worker compiled, by the target's file.
    memos: Mutex<HashMap<(PathBuf, Mode), Arc<BString>>>,
    machine_code: OnceLock<String>,
    /// By the target's file: the interpreter, and the libraries that the target imports.
    builds: Mutex<HashMap<PathBuf, Build>>,
    symbols: Mutex<Symbols>,
    releases: Mutex<HashMap<Option<Release>, Arc<Runtime>>>,
    /// What to import in the place of some files.
    pub replaced: Vec<(PathBuf, BString)>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runtime {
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
        Ok(Self { overlay, _janitor: janitor, ..Self::plain(interpreter, jail, clock) })
    }

    fn plain(interpreter: Interpreter, jail: JailKind, clock: Clock) -> Self {
        let (overlay, baseline, overlay_copy, targets, memos, machine_code) = Default::default();
        Self {
            interpreter,
            overlay,
            jail,
            clock,
            baseline,
            later: Vec::new(),
            changed: OnceLock::new(),
            watched: Vec::new(),
            builds: Mutex::default(),
            symbols: Mutex::default(),
            releases: Mutex::default(),
            replaced: Vec::new(),
            overlay_copy,
            _janitor: None,
            targets,
            memos,
            machine_code,
        }
    }

    pub fn without_overlay(&self) -> Self {
        let memos = locked(&self.memos).clone().into();
        Self { memos, ..Self::plain(self.interpreter.clone(), self.jail, self.clock.clone()) }
    }

    pub(in crate::run) fn with_files(&self, files: Vec<(PathBuf, BString)>) -> Self {
        let replaced = [self.replaced.clone(), files].concat();
        Self { overlay: self.overlay.clone(), replaced, ..self.without_overlay() }
    }

    /// One of those that are later, or else this interpreter, with no overlay.
    pub(super) fn release(&self, release: Option<Release>) -> Result<Arc<Self>> {
        if let Some(opened) = locked(&self.releases).get(&release) {
            return Ok(Arc::clone(opened));
        }
        let opened = Arc::new(match self.later.iter().find(|it| release == Some(it.version)) {
            Some(it) => {
                Self::plain(Interpreter::locate(&it.executable)?, self.jail, self.clock.clone())
            }
            None => self.without_overlay(),
        });
        Ok(Arc::clone(locked(&self.releases).entry(release).or_insert(opened)))
    }

    /// Whether the baseline is another build or environment of the same release, and neither has an overlay.
    pub fn is_beside_its_release(&self) -> bool {
        let baseline =
            self.baseline.as_ref().filter(|it| it.overlay.is_none() && self.overlay.is_none());
        baseline.is_some_and(|it| it.interpreter.version == self.interpreter.version)
    }

    /// The hash of the interpreter and of its extension modules.
    pub fn machine_code(&self) -> &str {
        self.machine_code.get_or_init(|| {
            let it = &self.interpreter;
            let mut files: Vec<_> = it.readable.iter().flat_map(|folder| entries(folder)).collect();
            files.retain(|file| file.to_string_lossy().contains(".cpython-"));
            hash_of_files(files.iter().chain([&it.executable]).chain(&it.library))
        })
    }

    /// What the C code that a target runs was built with.
    pub fn build(&self, source: &Source) -> Build {
        locked(&self.builds).get(source.path()).unwrap_or(&self.interpreter.build).clone()
    }

    /// Such a build has an allocator of its own, which the meter does not see. And it may die of a
    /// fault that an installed release has too, and survives.
    pub fn is_special_build(&self, source: &Source) -> bool {
        self.interpreter.is_free_threaded || self.build(source).needs.is_sanitized
    }

    /// With names for the frames of a sanitizer's report.
    pub(super) fn explained(&self, source: &Source, ending: Ending) -> Ending {
        let build = self.build(source);
        match ending {
            Ending::Died { how, stderr } if build.needs.is_sanitized => {
                // A sanitizer that starts in the jail cannot follow this link.
                let executable = self.interpreter.executable.to_string_lossy();
                let stderr = stderr.replace("(/proc/self/exe+", &format!("({executable}+"));
                let stderr = locked(&self.symbols).name(&stderr, &build.instrumented);
                Ending::Died { how, stderr }
            }
            other => other,
        }
    }

    /// A built-in target, or one that the user has named. A stored name never leads to a file.
    pub fn target(&self, name: &str) -> Result<Option<Arc<Target>>> {
        let loaded = locked(&self.targets).get(name).cloned();
        let load = || builtin::named(name).map(|it| self.load(it.source()));
        loaded.map(Ok).or_else(load).transpose()
    }

    /// Imports the target in the jail, to read what it declares.
    pub fn load(&self, source: Source) -> Result<Arc<Target>> {
        let manifest = match self.describe(&source)? {
            Ok(manifest) => manifest,
            Err(failure)
                if self.overlay.is_some() && self.without_overlay().describe(&source)?.is_ok() =>
            {
                return Err(self.overlay_error(&prose(failure.message)));
            }
            Err(failure) if source.is_builtin && failure.is_missing_module => absent(&source),
            Err(LoadFailure { message, line, .. }) => {
                let line = line.map(|it| format!(":{it}")).unwrap_or_default();
                return Err(usage!("{}{line}: {}", shown(source.path()), prose(message)));
            }
        };
        let path = shown(source.path());
        let target =
            Arc::new(Target::new(source, manifest).map_err(|why| usage!("{path}: {why}"))?);
        locked(&self.targets).insert(target.name().into(), Arc::clone(&target));
        Ok(target)
    }

    fn describe(&self, source: &Source) -> Result<Result<Manifest, LoadFailure>> {
        let error = match outlast_kills(|| self.start(source, None, Mode::Describe)) {
            Ok((_, ready)) => {
                return Ok(ready.manifest.ok_or_else(|| ready.failure.expect("it says why")));
            }
            Err(error) => error,
        };
        let message = match error.downcast_ref() {
            Some(NotStarted(Ending::Died { how, .. })) if how == "SIGALRM" => {
                "its import does not end".into()
            }
            Some(NotStarted(Ending::Unresponsive)) => "its import does not end".into(),
            Some(NotStarted(Ending::Died { how, .. })) if !source.is_builtin => {
                let said = error.to_string();
                format!(
                    "its import ends the interpreter ({how}): {}",
                    said.lines().last().unwrap_or_default()
                )
            }
            _ => return Err(self.start_error(error)),
        };
        Ok(Err(LoadFailure { message, line: None, is_missing_module: false }))
    }

    pub(super) fn start_worker(&self, target: &Target, mode: Mode) -> Result<(Process, Ready)> {
        let started = self.start(&target.source, Some(target), mode);
        started.map_err(|error| self.start_error(error))
    }

    /// Starts it again if the imports turn out to need a library that must be preloaded. There is no
    /// `target` until the source has been described.
    fn start(
        &self,
        source: &Source,
        target: Option<&Target>,
        mode: Mode,
    ) -> Result<(Process, Ready)> {
        let mut build = self.build(source);
        loop {
            let needs = build.needs.clone();
            let (process, mut ready) = self.start_with(source, target, mode, &needs)?;
            let memo = std::mem::take(&mut ready.memo);
            if source.is_builtin && self.is_stock() && ready.failure.is_none() {
                CodeCache::of(&self.interpreter, mode).and_then(|it| it.keep(source, &memo));
            }
            locked(&self.memos).insert((source.path().into(), mode), memo.into());
            for file in &ready.shared_libraries {
                build.add(Path::new(OsStr::from_bytes(file)), &self.interpreter.readable)?;
            }
            if build.needs == needs {
                locked(&self.builds).insert(source.path().into(), build);
                return Ok((process, ready));
            }
        }
    }

    fn is_stock(&self) -> bool {
        self.overlay.is_none() && self.replaced.is_empty() && self.changed.get().is_none()
    }

    fn start_with(
        &self,
        source: &Source,
        target: Option<&Target>,
        mode: Mode,
        needs: &Needs,
    ) -> Result<(Process, Ready)> {
        let mut modules = target.map(|it| it.manifest.modules.clone()).unwrap_or_default();
        modules.extend(source.seeds_imports.iter().cloned());
        let suffix = target.map_or("", Target::suffix).into();
        let own = source.path().parent().filter(|_| !source.is_builtin);
        let folders = self.overlay.as_deref().filter(|it| it.is_dir()).into_iter().chain(own);
        let mut files = source.files.clone();
        if self.jail != JailKind::Namespace && rustix::process::geteuid().is_root() {
            files.splice(..0, folders.clone().flat_map(source::unreadable_files));
        }
        let single = self.overlay.iter().filter(|it| it.is_file());
        files.extend(single.filter_map(|it| Some((it.clone(), std::fs::read(it).ok()?.into()))));
        files.extend(self.replaced.clone());
        let packages = own.map(|_| self.interpreter.packages.clone()).unwrap_or_default();
        let installed = self.interpreter.readable.iter().chain(&packages).cloned();
        let libraries = folders.map(Path::to_owned).chain(installed).collect();
        // Between releases, the modules that run the worker itself change too.
        let is_tested = |name: &String| {
            let names = modules.iter().filter_map(|it| it.split(':').next());
            names.into_iter().any(|it| format!("{name}.").starts_with(&format!("{it}.")))
        };
        let mut changed = self.changed.get().cloned().unwrap_or_default();
        if changed.len() > FEW_MODULES {
            changed.retain(|name, _| is_tested(name));
        }
        let memo_of = |mode| locked(&self.memos).get(&(source.path().into(), mode)).cloned();
        let cache = CodeCache::of(&self.interpreter, mode).filter(|_| memo_of(mode).is_none());
        let cached = cache.and_then(|it| it.read(source)).unwrap_or_default();
        let nearest = if mode == Mode::Streams { Mode::Coverage } else { Mode::Describe };
        let memo = memo_of(mode).or_else(|| memo_of(nearest)).unwrap_or_default();
        let patience = if mode == Mode::Describe { Patience::IMPORT } else { Patience::STARTUP };
        let command = python::worker_command(&self.interpreter, needs, mode)?;
        Process::start(command, self.jail, (&self.clock, patience), |root| Setup {
            jail: JailSpec { kind: self.jail, root, libraries, suffix },
            overlay: self.overlay.clone(),
            target: source.path().into(),
            modules,
            changed,
            watched: if mode == Mode::Comparisons { self.watched.clone() } else { Vec::new() },
            files,
            packages,
            extensions: self.interpreter.readable.clone(),
            limits: Effort::Full.limits(0, Usual::default()),
            mode,
            memo,
            cached,
        })
    }

    fn start_error(&self, error: anyhow::Error) -> anyhow::Error {
        match error.to_string().split_once(LOAD_FAILED) {
            Some((_, why)) if self.overlay.is_some() => {
                self.overlay_error(why.trim_start_matches(": "))
            }
            _ => error.context("CPython did not start"),
        }
    }

    fn overlay_error(&self, why: &str) -> anyhow::Error {
        let overlay = self.overlay.as_deref().map(shown).unwrap_or_default();
        usage!(
            "--stdlib {overlay} does not load; a whole Lib/ needs a --python of the same minor version:\n{why}"
        )
    }
}

/// For a built-in target whose modules this interpreter was built without. Its one call says so.
fn absent(source: &Source) -> Manifest {
    let name = || "none".to_owned();
    Manifest {
        input: builtin::named(&source.name).map(|it| it.format.name.into()).unwrap_or_default(),
        library: source.name.clone(),
        entries: vec![Entry { name: name(), api: name(), weight: 1, ..Entry::default() }],
        calls: vec![(Call::new(&name()), None)],
        ..Manifest::default()
    }
}
