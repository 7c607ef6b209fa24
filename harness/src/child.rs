//! Preparing a child process: this program again, and the files that it inherits.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use rustix::fs::MemfdFlags;
use rustix::io::{FdFlags, fcntl_setfd};

pub fn memory_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("stdfuzz", MemfdFlags::CLOEXEC)?.into())
}

/// Gives the child a file with this content, and returns the path that it has there.
pub fn hand_down(command: &mut Command, content: &[u8]) -> io::Result<String> {
    let mut file = memory_file()?;
    file.write_all(content)?;
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    // SAFETY: `fcntl` is safe to call between fork and exec.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&file, FdFlags::empty())?)) };
    Ok(path)
}

pub fn preload_meter(command: &mut Command) -> io::Result<()> {
    let meter = include_bytes!(concat!(env!("STDFUZZ_LIBRARIES"), "/libstdfuzz_meter.so"));
    let path = hand_down(command, meter)?;
    command.env("LD_PRELOAD", path);
    Ok(())
}

/// By default this program again, even if its file has been replaced since.
pub static WORKER_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

pub fn own_command(hidden_subcommand: &str) -> Command {
    let mut command = Command::new(WORKER_PROGRAM.get_or_init(|| "/proc/self/exe".into()));
    command.arg0("stdfuzz").arg(hidden_subcommand).env_clear();
    command
}
