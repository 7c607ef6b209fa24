//! Starts an interpreter with the worker library loaded into it.
//!
//! Either way the machine code is the one that the user's `python` runs: its shared libpython is
//! embedded in a process of ours, or, where it has none, the executable itself imports the worker.

use std::ffi::{CString, OsString, c_char, c_int};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

use anyhow::{Context, Result};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use stdfuzz_case::protocol::Mode;

use super::Interpreter;
use crate::child::{hand_down, own_command, preload_meter};

pub const EMBED_COMMAND: &str = "__embed";
static WORKER: &[u8] = include_bytes!(concat!(env!("STDFUZZ_LIBRARIES"), "/libstdfuzz_worker.so"));
const BOOTSTRAP: &str = include_str!("../../worker/python/stdfuzz_bootstrap.py");

/// A sanitizer's report must end the process, and its allocator must be the only one.
const SANITIZER_OPTIONS: &str = "abort_on_error=1:halt_on_error=1:detect_leaks=0:\
                                 allocator_may_return_null=1:quarantine_size_mb=32:symbolize=0";

pub fn worker_command(interpreter: &Interpreter, mode: Mode) -> io::Result<Command> {
    let mut command = match &interpreter.library {
        Some(library) => {
            let mut command = own_command(EMBED_COMMAND);
            command.arg(library).arg(&interpreter.executable);
            command
        }
        None => Command::new(&interpreter.executable),
    };
    let worker = hand_down(&mut command, WORKER)?;
    command
        .args(["-S", "-s", "-B", "-c", BOOTSTRAP, &worker])
        .env_clear()
        .envs([("PYTHONHASHSEED", "0"), ("PYTHONUTF8", "1"), ("LC_ALL", "C"), ("TZ", "UTC")])
        .envs(interpreter.library_path.iter().map(|path| ("LD_LIBRARY_PATH", path)));
    if interpreter.is_sanitized {
        command.envs(
            ["ASAN_OPTIONS", "UBSAN_OPTIONS", "MSAN_OPTIONS"].map(|it| (it, SANITIZER_OPTIONS)),
        );
        command.env("PYTHONMALLOC", "malloc");
        return Ok(command);
    }
    if matches!(mode, Mode::Guarded | Mode::StockGuarded) {
        command.env("PYTHONMALLOC", "debug");
    }
    if !mode.is_stock() {
        preload_meter(&mut command)?;
    }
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
