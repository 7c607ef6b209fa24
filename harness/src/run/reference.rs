//! The Rust reference readers, in a jail of their own, so that their memory and their crashes are
//! never taken for CPython's.

use std::io::{BufReader, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::Result;
use stdfuzz_case::protocol::{self, JailKind, JailSpec, Request};
use stdfuzz_case::{Ending, Exception, Limit, Observation, Value, arena};
use stdfuzz_jail::{Arena, Hooks};
use stdfuzz_targets::reference::{self, syntax};

use super::process::{Answer, Killed, Patience, Process, outlast_kills};
use crate::child::{own_command, preload_meter};
use crate::clock::Clock;

pub const REFERENCE_COMMAND: &str = "__reference";

pub(super) fn start(kind: JailKind, clock: &Clock) -> Result<Process> {
    outlast_kills(|| {
        let spec = |root| JailSpec { kind, root, libraries: Vec::new(), suffix: String::new() };
        let mut command = own_command(REFERENCE_COMMAND);
        preload_meter(&mut command)?;
        let (process, ()) = Process::start(command, kind, (clock, Patience::STARTUP), spec)?;
        Ok(process)
    })
}

/// It starts when it is first needed.
pub struct References {
    jail: JailKind,
    clock: Clock,
    process: Option<Process>,
}

impl References {
    pub fn new(jail: JailKind, clock: &Clock) -> Self {
        Self { jail, clock: clock.clone(), process: None }
    }

    pub fn rest(&mut self) {
        self.process = None;
    }

    pub fn run(&mut self, request: &Request) -> Result<Observation> {
        let out_of_memory = || Observation::ended(Ending::Limited(Limit::Memory));
        Ok(match self.ask(std::slice::from_ref(request)) {
            Err(error) if error.is::<Killed>() => out_of_memory(),
            Ok(Err(Ending::Died { stderr, .. })) if stderr.contains("memory allocation of") => {
                out_of_memory()
            }
            answer => answer?.map_or_else(Observation::ended, |mut answers| answers.remove(0)),
        })
    }

    /// One observation for each request.
    pub fn run_all(&mut self, requests: &[Request]) -> Result<Vec<Observation>> {
        let mut all = match self.ask(requests) {
            Err(error) if error.is::<Killed>() => Vec::new(),
            answer => answer?.unwrap_or_default(),
        };
        // It keeps no state, so whatever ended the batch ends one of these too.
        for request in &requests[all.len()..] {
            all.push(self.run(request)?);
        }
        Ok(all)
    }

    fn ask(&mut self, requests: &[Request]) -> Result<Answer<Vec<Observation>>> {
        if requests.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        outlast_kills(|| {
            let mut process =
                self.process.take().map_or_else(|| start(self.jail, &self.clock), Ok)?;
            process.send(&requests);
            let answer = process.receive(Patience::with(requests))?;
            self.process = answer.is_ok().then_some(process);
            Ok(answer)
        })
    }

    pub fn process(&self) -> Option<u32> {
        self.process.as_ref().map(Process::id)
    }
}

/// Runs in the child.
pub fn serve() -> Result<()> {
    // The decoders ask for megabytes of zeros and touch few. A fresh mapping needs no clearing.
    // SAFETY: it only tunes `malloc`.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 19) };
    let mut channel =
        BufReader::new(UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?));
    let mut arena = stdfuzz_jail::enter(&protocol::receive(&mut channel)?, Hooks::NONE)?;
    protocol::send(channel.get_mut(), &())?;
    loop {
        let requests: Vec<Request> = match protocol::receive(&mut channel) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            message => message?,
        };
        let answers = protocol::answer_some(&requests, |it| observe(it, &mut arena))?;
        protocol::send(channel.get_mut(), &answers)?;
    }
}

/// A request that names no reference is for reading back what CPython sent.
fn observe(request: &Request, arena: &mut Arena) -> Result<Observation> {
    let Some(reference) = reference::named(&request.function) else {
        return Ok(Observation {
            value: syntax::read_back(&request.sent),
            ..Observation::default()
        });
    };
    let (mut read, usage) =
        stdfuzz_jail::measure(request.limits.memory, || reference.read(request));
    read.usage = usage;
    read.value.walk(&mut |it| {
        let length = it.at("length").integer().filter(|_| matches!(it, Value::Record(_)));
        read.usage.output += length.unwrap_or(0) as u64;
    });
    let Some(extract) = reference.extract.filter(|_| request.has_destination) else {
        return Ok(read);
    };
    let extract = || extract(&request.input, Path::new(arena::DEST));
    let measured = || stdfuzz_jail::measure(request.limits.memory, extract);
    let ((result, usage), aftermath) = arena.run(b"", request.limits, true, measured)?;
    read.usage.cpu_micros += usage.cpu_micros;
    let ending = match (aftermath.interruption, result) {
        (Some(interruption), _) => interruption.into(),
        (None, Err(error)) => Ending::Raised(Exception::refusal(error)),
        (None, Ok(())) => read.ending,
    };
    Ok(Observation { ending, tree: aftermath.tree, changes: aftermath.changes, ..read })
}
