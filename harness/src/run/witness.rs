//! The third readers, each in a jail of its own.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bstr::BString;
use stdfuzz_case::protocol::{self, JailSpec};
use stdfuzz_jail::Hooks;
use stdfuzz_targets::reference::{
    self,
    witness::{Reading, Witness},
};

use super::Runtime;
use super::process::{Patience, Process, outlast_kills};
use crate::child::own_command;
use crate::error::unless_it_fails;

pub const WITNESS_COMMAND: &str = "__witness";
/// In the jail's root. `unzip` would add a suffix to a name without one.
const INPUT: &str = "./input.archive";

/// The jail, the witness's name, its program, and the inputs.
type Setup = (JailSpec, String, Option<PathBuf>, Vec<BString>);

/// One reading for each input. `None` if the witness is not installed, or fails to answer.
pub fn ask(runtime: &Runtime, witness: &Witness, inputs: &[&[u8]]) -> Result<Option<Vec<Reading>>> {
    let found = witness.program.map(|name| which::which(name).ok()?.canonicalize().ok());
    let program = match found {
        Some(None) => return Ok(None),
        found => found.flatten(),
    };
    // A program outside the system's folders keeps its libraries beside its own folder.
    let folders = program.iter().flat_map(|it| ["", "../lib"].map(|to| it.with_file_name(to)));
    let libraries: Vec<_> = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
    let setup = |root| -> Setup {
        let spec = JailSpec {
            kind: runtime.jail,
            root,
            libraries: libraries.clone(),
            suffix: String::new(),
        };
        let inputs = inputs.iter().map(|&input| input.into()).collect();
        (spec, witness.name.into(), program.clone(), inputs)
    };
    let attempt = || {
        let (mut process, ()) = Process::start(
            own_command(WITNESS_COMMAND),
            runtime.jail,
            (&runtime.clock, Patience::STARTUP),
            setup,
        )?;
        Ok(process.receive(Patience { cpu_seconds: 20, asleep_seconds: 60 })?.ok())
    };
    Ok(unless_it_fails(outlast_kills(attempt))?.flatten())
}

/// Runs in the child.
pub fn serve() -> Result<()> {
    let mut channel = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let (spec, name, program, inputs): Setup = protocol::receive(&mut channel)?;
    let mut witnesses = reference::ALL.iter().flat_map(|it| it.witnesses);
    let witness = witnesses.find(|witness| witness.name == name).context("unknown witness")?;
    match program {
        Some(_) => stdfuzz_jail::enter_for_programs(&spec)?,
        None => drop(stdfuzz_jail::enter(&spec, Hooks::NONE)?),
    }
    protocol::send(&mut channel, &())?;
    let program = program.unwrap_or_default();
    let read = |input: &BString| {
        std::fs::write(INPUT, input)?;
        (witness.read)(&program, INPUT)
    };
    let readings = inputs.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    Ok(protocol::send(&mut channel, &readings)?)
}
