//! The Rust reference readers, in a jail of their own, so that their memory and their crashes are
//! never taken for CPython's.

use std::io::{BufReader, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::{Context, Result};
use stdfuzz_case::protocol::{self, JailKind, JailSpec, Request};
use stdfuzz_case::{Content, Ending, Exception, Limit, Member, MemberKind, Observation, arena};
use stdfuzz_jail::{Arena, Hooks};
use stdfuzz_targets::protocol::syntax as protocol_syntax;
use stdfuzz_targets::{Format, Role, target_named};

use super::Lab;
use super::process::{
    Answer, Killed, Patience, Process, outlast_kills, own_command, preload_meter,
};
use crate::clock::Clock;

pub const REFERENCE_COMMAND: &str = "__reference";

pub(super) fn start(kind: JailKind, clock: &Clock) -> Result<Process> {
    outlast_kills(|| {
        let spec = |root| JailSpec { kind, root, libraries: Vec::new() };
        let mut command = own_command(REFERENCE_COMMAND);
        preload_meter(&mut command)?;
        let (process, ()) = Process::start(command, kind, clock, spec)?;
        Ok(process)
    })
}

#[derive(Default)]
pub struct Reference(Option<Process>);

impl Reference {
    pub fn run(&mut self, lab: &Lab, format: &Format, request: &Request) -> Result<Observation> {
        let out_of_memory = || Observation::ended(Ending::Limited(Limit::Memory));
        Ok(match self.ask(lab, format, std::slice::from_ref(request)) {
            Err(error) if error.is::<Killed>() => out_of_memory(),
            Ok(Err(Ending::Died { stderr, .. })) if stderr.contains("memory allocation of") => {
                out_of_memory()
            }
            answer => answer?.map_or_else(Observation::ended, |mut answers| answers.remove(0)),
        })
    }

    /// One observation for each request.
    pub fn run_all(
        &mut self,
        lab: &Lab,
        format: &Format,
        requests: &[Request],
    ) -> Result<Vec<Observation>> {
        let mut all = match self.ask(lab, format, requests) {
            Err(error) if error.is::<Killed>() => Vec::new(),
            answer => answer?.unwrap_or_default(),
        };
        // It keeps no state, so whatever ended the batch ends one of these too.
        for request in &requests[all.len()..] {
            all.push(self.run(lab, format, request)?);
        }
        Ok(all)
    }

    fn ask(
        &mut self,
        lab: &Lab,
        format: &Format,
        requests: &[Request],
    ) -> Result<Answer<Vec<Observation>>> {
        if requests.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        outlast_kills(|| {
            let mut process = self.0.take().map_or_else(|| start(lab.jail, &lab.clock), Ok)?;
            process.send(&(format.name, requests));
            let answer = process.receive(Patience::with(requests))?;
            self.0 = answer.is_ok().then_some(process);
            Ok(answer)
        })
    }

    pub fn process(&self) -> Option<u32> {
        self.0.as_ref().map(Process::id)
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
        let (name, requests): (String, Vec<Request>) = match protocol::receive(&mut channel) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            message => message?,
        };
        let format = target_named(&name).context("unknown format")?.format;
        let answers = protocol::answer_some(&requests, |it| observe(format, it, &mut arena))?;
        protocol::send(channel.get_mut(), &answers)?;
    }
}

fn observe(format: &Format, request: &Request, arena: &mut Arena) -> Result<Observation> {
    let role = format.entry(&request.call).role;
    if role == Role::Validates {
        let members = request.outputs.iter().map(|(syntax, output)| {
            let member =
                Member { kind: MemberKind::Value, link: output.clone(), ..Member::default() };
            match protocol_syntax::fields(syntax, output) {
                Ok(fields) => Member {
                    name: bstr::join(", ", &fields).into(),
                    notes: fields.iter().map(ToString::to_string).collect(),
                    ..member
                },
                Err(error) => Member {
                    name: error.as_str().into(),
                    content: Content::Refused(Exception::refusal(error)),
                    ..member
                },
            }
        });
        return Ok(Observation { members: members.collect(), ..Observation::default() });
    }
    let Some(extract) = format.reference.extract.filter(|_| role == Role::Extracts) else {
        let allowance = (role == Role::Reads).then_some(request.limits.output);
        let read = || (format.reference.read)(&request.input, &request.call, allowance);
        let ((ending, members), mut usage) = stdfuzz_jail::measure(request.limits.memory, read);
        let length =
            |it: &Member| if let Content::Read { length, .. } = it.content { length } else { 0 };
        usage.output = members.iter().map(length).sum();
        return Ok(Observation { members, usage, ..Observation::ended(ending) });
    };
    let extract = || extract(&request.input, Path::new(arena::DEST));
    let (result, aftermath) = arena.run(b"", request.limits, false, extract)?;
    let ending = match (aftermath.interruption, result) {
        (Some(interruption), _) => interruption.into(),
        (None, Err(error)) => Ending::Raised(Exception::refusal(error)),
        (None, Ok(())) => Ending::Returned,
    };
    Ok(Observation {
        tree: aftermath.tree,
        changes: aftermath.changes,
        ..Observation::ended(ending)
    })
}
