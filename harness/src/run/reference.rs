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
use super::process::{Killed, Patience, Process, outlast_kills, own_command, preload_meter};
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
    /// Lets the reference work on `request` while `meanwhile` runs.
    pub fn run_beside<T>(
        &mut self,
        lab: &Lab,
        format: &Format,
        request: &Request,
        meanwhile: impl FnOnce() -> Result<T>,
    ) -> Result<(Observation, T)> {
        let ask = |idle: Option<Process>| {
            let mut process = idle.map_or_else(|| start(lab.jail, &lab.clock), Ok)?;
            process.send(&(format.name, request));
            anyhow::Ok(process)
        };
        let mut asked = Some(ask(self.0.take())?);
        let other = meanwhile()?;
        let answer = outlast_kills(|| {
            let mut process = asked.take().map_or_else(|| ask(None), Ok)?;
            let answer = process.receive(Patience::cpu(request.limits.cpu_seconds))?;
            self.0 = answer.is_ok().then_some(process);
            Ok(answer)
        });
        let out_of_memory = || Observation::ended(Ending::Limited(Limit::Memory));
        let observation = match answer {
            Err(error) if error.is::<Killed>() => out_of_memory(),
            Ok(Err(Ending::Died { stderr, .. })) if stderr.contains("memory allocation of") => {
                out_of_memory()
            }
            answer => answer?.unwrap_or_else(Observation::ended),
        };
        Ok((observation, other))
    }

    pub fn resident_memory(&self) -> u64 {
        self.0.as_ref().map_or(0, Process::resident_memory)
    }
}

/// Runs in the child.
pub fn serve() -> Result<()> {
    let mut channel =
        BufReader::new(UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?));
    let mut arena = stdfuzz_jail::enter(&protocol::receive(&mut channel)?, Hooks::NONE)?;
    protocol::send(channel.get_mut(), &())?;
    loop {
        let (name, request): (String, Request) = match protocol::receive(&mut channel) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            message => message?,
        };
        let format = target_named(&name).context("unknown format")?.format;
        protocol::send(channel.get_mut(), &observe(format, &request, &mut arena)?)?;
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
