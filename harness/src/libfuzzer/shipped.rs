//! What `build.sh` puts beside a target. The folder is moved later, so nothing else locates it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use stdfuzz_targets::{Source, builtin};

use crate::child::WORKER_PROGRAM;
use crate::python::source::read_target;
use crate::triage::accepted::AcceptedList;

pub struct Shipped {
    pub target: Source,
    pub python: PathBuf,
    /// What was installed for the interpreter, if a user's target is shipped.
    pub packages: Vec<PathBuf>,
    pub known: AcceptedList,
}

impl Shipped {
    /// The process must have one thread.
    pub fn beside_this_program() -> Result<Self> {
        let program = std::env::current_exe()?;
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let file = program.with_file_name(format!("python/targets/{name}/{name}.py"));
        let target = if file.exists() {
            read_target(&file)?
        } else {
            let builtin = name.strip_prefix("fuzz_").and_then(builtin::named);
            builtin.context("this program must keep the name that build.sh gave it")?.source()
        };
        // SAFETY: no other thread reads the environment yet.
        unsafe { std::env::set_var("LD_LIBRARY_PATH", program.with_file_name("python/lib")) };
        // This program may be built with a sanitizer, whose allocator a worker cannot measure.
        WORKER_PROGRAM.get_or_init(|| program.with_file_name("python/bin/stdfuzz"));
        Ok(Self {
            target,
            python: program.with_file_name("python/bin/python3"),
            packages: program
                .with_file_name("python/packages")
                .canonicalize()
                .into_iter()
                .collect(),
            known: AcceptedList::read(&program.with_file_name("known-findings.txt"))?,
        })
    }
}
