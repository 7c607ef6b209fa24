//! Keeps what workers have compiled from one command to the next, if `STDFUZZ_CACHE` names a folder.
//! It only saves time, so whatever fails here is passed over.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use bstr::BString;
use stdfuzz_case::protocol::Mode;
use stdfuzz_targets::Source;

use crate::out::{entries, make_private_folder, short_hash};
use crate::python::Interpreter;

/// For one build of stdfuzz and of the interpreter, and one kind of worker.
pub struct CodeCache(PathBuf);

impl CodeCache {
    pub fn of(interpreter: &Interpreter, mode: Mode) -> Option<Self> {
        let root = std::env::var_os("STDFUZZ_CACHE").filter(|it| !it.is_empty())?;
        let programs = [Path::new("/proc/self/exe"), &interpreter.executable].into_iter();
        let build = |it: &Path| fs::metadata(it).and_then(|it| Ok((it.len(), it.modified()?))).ok();
        let builds: Option<Vec<_>> =
            programs.chain(interpreter.library.as_deref()).map(build).collect();
        let key = format!("{:?} {} {mode:?}", builds?, interpreter.executable.display());
        Some(Self(Path::new(&root).join(short_hash(key.as_bytes()))))
    }

    /// Any other target's holds the worker's own modules, at least.
    pub fn read(&self, source: &Source) -> Option<BString> {
        let any = || fs::read(entries(&self.0).iter().find(|it| it.extension().is_some())?).ok();
        fs::read(self.file(source)).ok().or_else(any).map(Into::into)
    }

    /// Only for a worker that has run no code but stdfuzz's and the interpreter's own. Other code could
    /// change what later workers run.
    pub fn keep(&self, source: &Source, memo: &[u8]) -> Option<()> {
        let path = Some(self.file(source)).filter(|it| !it.exists())?;
        make_private_folder(&self.0).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(&self.0).ok()?;
        file.write_all(memo).ok()?;
        file.persist(path).ok().map(drop)
    }

    fn file(&self, source: &Source) -> PathBuf {
        self.0.join(format!("{}.marshal", source.name))
    }
}
