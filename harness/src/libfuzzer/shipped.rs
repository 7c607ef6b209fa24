//! What `build.sh` puts beside a target. The folder is moved later, so nothing else locates it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use stdfuzz_targets::builtin;

use crate::child::WORKER_PROGRAM;
use crate::triage::accepted::AcceptedList;

pub struct Shipped {
    pub target: &'static str,
    pub python: PathBuf,
    pub known: AcceptedList,
}

impl Shipped {
    /// The process must have one thread.
    pub fn beside_this_program() -> Result<Self> {
        let program = std::env::current_exe()?;
        let name = program.file_name().and_then(|it| it.to_str()?.strip_prefix("fuzz_"));
        let target =
            name.and_then(builtin::named).context("this program must be named fuzz_<target>")?.name;
        // SAFETY: no other thread reads the environment yet.
        unsafe { std::env::set_var("LD_LIBRARY_PATH", program.with_file_name("python/lib")) };
        // This program may be built with a sanitizer, whose allocator a worker cannot measure.
        WORKER_PROGRAM.get_or_init(|| program.with_file_name("python/bin/stdfuzz"));
        Ok(Self {
            target,
            python: program.with_file_name("python/bin/python3"),
            known: AcceptedList::read(&program.with_file_name("known-findings.txt"))?,
        })
    }
}
