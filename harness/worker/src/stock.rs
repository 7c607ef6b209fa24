//! A worker without probes: it writes reproducers, and runs them.

use std::io::{BufReader, ErrorKind};
use std::os::unix::net::UnixStream;

use anyhow::Result;
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use stdfuzz_case::arena;
use stdfuzz_case::protocol::{self, Limits};
use stdfuzz_case::repro::{Draft, Order, ScriptResult};
use stdfuzz_jail::Arena;

use crate::load::{WRITER, define};

pub fn serve(
    py: Python<'_>,
    channel: &mut BufReader<UnixStream>,
    arena: &mut Arena,
    limits: Limits,
) -> Result<()> {
    arena.run(b"", limits, false, || define(py, &WRITER))?.0?;
    let (drafts, trial) = (py.import("stdfuzz_drafts")?, py.import("stdfuzz_trial")?);
    stdfuzz_jail::lower_memory_limit(limits.memory)?;
    loop {
        match protocol::receive(channel) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            Err(error) => return Err(error.into()),
            Ok(Order::Write(brief, number)) => {
                let arguments = (pythonize(py, &brief)?, number, arena::DEST);
                let write = || drafts.call_method1("write", arguments);
                let draft: Option<Draft> = depythonize(&arena.run(b"", limits, false, write)?.0?)?;
                protocol::send(channel.get_mut(), &draft)?;
            }
            // The script's temporary folder goes in the destination, so anything left is a stray write.
            Ok(Order::Run { script, without_defences }) => {
                let run = || trial.call_method1("run", (script, arena::DEST, without_defences));
                // One fork is for the script, and one is the script's own.
                stdfuzz_jail::allow_forks(2);
                let (exit_code, aftermath) = arena.run(b"", limits, false, run)?;
                stdfuzz_jail::allow_forks(0);
                let harmless = aftermath.changes.is_empty() && aftermath.tree.nodes.is_empty();
                let result = ScriptResult { exit_code: exit_code?.extract()?, harmless };
                protocol::send(channel.get_mut(), &result)?;
            }
        }
    }
}
