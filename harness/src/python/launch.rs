//! Starts an interpreter with the worker library loaded into it.
//!
//! Either way the machine code is the one that the user's `python` runs: its shared libpython is
//! embedded in a process of ours, or, where it has none, the executable itself imports the worker.

use std::ffi::{CString, OsString, c_char, c_int};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use rustix::io::{FdFlags, fcntl_setfd};

use super::Interpreter;
use crate::run::{memory_file, own_command};

pub const EMBED_COMMAND: &str = "__embed";
static WORKER: &[u8] = include_bytes!(env!("STDFUZZ_WORKER"));
const BOOTSTRAP: &str = include_str!("../../worker/python/stdfuzz_bootstrap.py");

pub fn worker_command(interpreter: &Interpreter) -> io::Result<Command> {
    let mut worker: File = memory_file()?;
    worker.write_all(WORKER)?;
    let mut command = match &interpreter.library {
        Some(library) => {
            let mut command = own_command(EMBED_COMMAND);
            command.arg(library).arg(&interpreter.executable);
            command
        }
        None => Command::new(&interpreter.executable),
    };
    command
        .args(["-S", "-s", "-B", "-c", BOOTSTRAP, &format!("/proc/self/fd/{}", worker.as_raw_fd())])
        .env_clear()
        .envs([("PYTHONHASHSEED", "0"), ("PYTHONUTF8", "1"), ("LC_ALL", "C"), ("TZ", "UTC")])
        .envs(interpreter.library_path.iter().map(|path| ("LD_LIBRARY_PATH", path)));
    // SAFETY: `fcntl` is safe to call between fork and exec.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&worker, FdFlags::empty())?)) };
    Ok(command)
}

/// Runs in the child: loads the libpython in `arguments[0]`, and gives it the rest as `argv`.
pub fn embed(arguments: Vec<OsString>) -> Result<i32> {
    let mut arguments = arguments.into_iter();
    let path = arguments.next().context("no library")?;
    let argv: Vec<CString> =
        arguments.map(|it| CString::new(it.into_vec())).collect::<Result<_, _>>()?;
    let pointers: Vec<*const c_char> =
        argv.iter().map(|it| it.as_ptr()).chain([std::ptr::null()]).collect();
    // SAFETY: this is the library that the interpreter named, and `Py_BytesMain` is in its stable
    // ABI with this signature. Extension modules need its symbols to be global.
    unsafe {
        let library =
            std::mem::ManuallyDrop::new(Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL)?);
        let main = library
            .get::<unsafe extern "C" fn(c_int, *const *const c_char) -> c_int>(b"Py_BytesMain")?;
        Ok(main(argv.len() as c_int, pointers.as_ptr()))
    }
}
