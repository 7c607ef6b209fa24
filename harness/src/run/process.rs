//! A jailed child that answers requests, and that is killed when it does not.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal};
use serde::Serialize;
use serde::de::DeserializeOwned;
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM};
use stdfuzz_case::Ending;
use stdfuzz_case::protocol::{self, JailKind, Request};

use super::affinity;
use super::jail_folder::JailFolder;
use crate::child::memory_file;
use crate::clock::Clock;

const POLL: Duration = Duration::from_millis(100);

/// No input sends these.
const OUTSIDE_SIGNALS: [i32; 5] = [SIGKILL, SIGTERM, SIGINT, SIGHUP, SIGQUIT];

/// A child was ended from outside, which says nothing about its input.
#[derive(Debug, thiserror::Error)]
#[error("a worker keeps getting {0} from outside; is the machine out of memory?")]
pub struct Killed(pub String);

/// How a child ended before it was ready.
#[derive(Debug, thiserror::Error)]
pub struct NotStarted(pub Ending);

impl std::fmt::Display for NotStarted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Ending::Died { how, stderr } = &self.0 else {
            return write!(f, "the worker {}", self.0.describe());
        };
        let said = stderr.trim().trim_start_matches("stdfuzz: ");
        let said = said.replace(|c: char| c.is_control() && c != '\n', "?");
        f.write_str(if said.is_empty() { how } else { &said })
    }
}

/// Tries again after an outside kill. One that comes every time is no longer chance.
pub fn outlast_kills<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..5 {
        match attempt() {
            Err(error) if error.is::<Killed>() => {}
            result => return result,
        }
    }
    attempt()
}

/// How long to wait for an answer.
#[derive(Clone, Copy)]
pub struct Patience {
    pub cpu_seconds: u64,
    /// Asleep without a break. A child that waits for a busy CPU is not asleep.
    pub asleep_seconds: u64,
}

impl Patience {
    pub const STARTUP: Self = Self { cpu_seconds: 120, asleep_seconds: 30 };
    /// For a target's first import, which adds no probes.
    pub const IMPORT: Self = Self { cpu_seconds: 10, asleep_seconds: 10 };

    pub fn with(requests: &[Request]) -> Self {
        let cpu_seconds = requests.iter().map(|it| it.limits.cpu_seconds).max().unwrap_or(0);
        Self { cpu_seconds, asleep_seconds: 2 }
    }
}

pub struct Process {
    child: Child,
    channel: BufReader<UnixStream>,
    /// The child's standard output and error.
    log: File,
    clock: Clock,
    /// The only one on which the child runs.
    core: Option<usize>,
    /// After `child`, so that it is removed once nothing runs in it.
    _folder: Option<JailFolder>,
}

/// An answer, or how the child ended instead of giving one.
pub type Answer<T> = Result<T, Ending>;

impl Process {
    /// Starts `command`, sends it the message that `setup` makes of its jail's root, and waits
    /// until it has entered the jail.
    pub fn start<Setup: Serialize, Ready: DeserializeOwned>(
        mut command: Command,
        kind: JailKind,
        (clock, patience): (&Clock, Patience),
        setup: impl FnOnce(PathBuf) -> Setup,
    ) -> Result<(Self, Ready)> {
        let folder = JailFolder::for_kind(kind).context("making the jail's folder")?;
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(POLL))?;
        let log = memory_file()?;
        command.stdin(OwnedFd::from(theirs)).stdout(log.try_clone()?).stderr(log.try_clone()?);
        // Its own group: Ctrl-C is for the engine to handle, and a script's children die with it.
        let child =
            command.current_dir("/").process_group(0).spawn().context("starting a worker")?;
        drop(command);
        let setup = setup(folder.as_ref().map(JailFolder::root).unwrap_or_default());
        let mut process = Self {
            child,
            channel: BufReader::new(ours),
            log,
            clock: clock.clone(),
            core: None,
            _folder: folder,
        };
        affinity::bind(Some(Pid::from_child(&process.child)), None);
        process.send(&setup);
        match process.receive(patience)? {
            Ok(ready) => Ok((process, ready)),
            Err(ending) => Err(NotStarted(ending).into()),
        }
    }

    /// If the child is dead, the next [`Process::receive`] says so.
    pub fn send(&mut self, message: &impl Serialize) {
        self.move_to(affinity::core());
        let _ = protocol::send(self.channel.get_mut(), message);
    }

    fn move_to(&mut self, core: Option<usize>) {
        if std::mem::replace(&mut self.core, core) != core {
            affinity::bind(Some(Pid::from_child(&self.child)), core);
        }
    }

    /// Fails when the clock stops, or with [`Killed`]. The child is of no further use unless it answered.
    pub fn receive<T: DeserializeOwned>(&mut self, patience: Patience) -> Result<Answer<T>> {
        let result = protocol::receive(&mut Watch {
            process: self,
            patience,
            first_ticks: None,
            ticks: 0,
            polls_asleep: 0,
        });
        let Err(error) = result else { return Ok(Ok(result?)) };
        self.clock.check()?;
        if error.kind() == ErrorKind::TimedOut {
            return Ok(Err(Ending::Unresponsive));
        }
        // It closed the channel, and may still be printing why.
        let ended = wait_timeout::ChildExt::wait_timeout(&mut self.child, Duration::from_secs(2));
        let _ = self.child.kill();
        let status = self.child.wait()?;
        let how = match status.signal().and_then(signal_hook::low_level::signal_name) {
            Some(signal) => signal.to_owned(),
            None => status.to_string(),
        };
        let signal = ended.ok().flatten().and_then(|status| status.signal());
        ensure!(signal.is_none_or(|signal| !OUTSIDE_SIGNALS.contains(&signal)), Killed(how));
        Ok(Err(Ending::Died { how, stderr: self.log() }))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The end of what the child has printed.
    pub fn log(&self) -> String {
        let mut tail = vec![0; 1 << 16];
        let start = self.log.metadata().map_or(0, |it| it.len().saturating_sub(tail.len() as u64));
        let length = self.log.read_at(&mut tail, start).unwrap_or(0);
        String::from_utf8_lossy(&tail[..length]).into_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Only before it is reaped is its number sure to be its own.
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

/// Reads the channel, and judges a silent child by the CPU time that it used, not by the clock.
struct Watch<'a> {
    process: &'a mut Process,
    patience: Patience,
    first_ticks: Option<u64>,
    ticks: u64,
    polls_asleep: u32,
}

impl Watch<'_> {
    fn has_run_out(&mut self) -> Option<bool> {
        let stat =
            std::fs::read_to_string(format!("/proc/{}/stat", self.process.child.id())).ok()?;
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let ticks = fields.get(11)?.parse::<u64>().ok()? + fields.get(12)?.parse::<u64>().ok()?;
        let is_asleep = fields[0] == "S" && ticks == self.ticks;
        (self.ticks, self.polls_asleep) =
            (ticks, if is_asleep { self.polls_asleep + 1 } else { 0 });
        let used = (ticks - *self.first_ticks.get_or_insert(ticks))
            / rustix::param::clock_ticks_per_second();
        Some(
            used >= self.patience.cpu_seconds
                || (POLL * self.polls_asleep).as_secs() >= self.patience.asleep_seconds,
        )
    }
}

impl Read for Watch<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.process.channel.read(buffer) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    if self.process.clock.check().is_err() || self.has_run_out() == Some(true) {
                        return Err(ErrorKind::TimedOut.into());
                    }
                    // A long run is better off on any core that is free.
                    self.process.move_to(None);
                }
                result => return result,
            }
        }
    }
}
