//! Starts an interpreter with the worker library loaded into it.
//!
//! Either way the machine code is the one that the user's `python` runs: its shared libpython is
//! embedded in a process of ours, or, where it has none, the executable itself imports the worker.

use std::ffi::{CString, OsStr, OsString, c_char, c_int};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

use anyhow::{Context, Result};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use stdfuzz_case::protocol::Mode;

use super::Interpreter;
use super::native::Needs;
use crate::child::{hand_down, own_command, preload_meter};

pub const EMBED_COMMAND: &str = "__embed";
static WORKER: &[u8] = include_bytes!(concat!(env!("STDFUZZ_LIBRARIES"), "/libstdfuzz_worker.so"));
static FREE_THREADED_WORKER: &[u8] =
    include_bytes!(concat!(env!("STDFUZZ_LIBRARIES"), "/libstdfuzz_worker_free_threaded.so"));
static COVERAGE: &[u8] =
    include_bytes!(concat!(env!("STDFUZZ_LIBRARIES"), "/libstdfuzz_coverage.so"));
const BOOTSTRAP: &str = include_str!("../../worker/python/stdfuzz_bootstrap.py");

/// A sanitizer's report must end the process, and its allocator must be the only one.
const SANITIZER_OPTIONS: &str = "abort_on_error=1:halt_on_error=1:detect_leaks=0:\
                                 allocator_may_return_null=1:quarantine_size_mb=32:symbolize=0:\
                                 print_summary=1:handle_abort=1:handle_sigill=1";
/// The coverage library comes before the sanitizer's, and has no `malloc`.
const ASAN_OPTIONS: &str = "verify_asan_link_order=0";
const UBSAN_OPTIONS: &str = "print_stacktrace=1:report_error_type=1";

pub fn worker_command(interpreter: &Interpreter, needs: &Needs, mode: Mode) -> io::Result<Command> {
    let mut command = match &interpreter.library {
        Some(library) => {
            let mut command = own_command(EMBED_COMMAND);
            command.arg(library).arg(&interpreter.executable);
            command
        }
        None => Command::new(&interpreter.executable),
    };
    let worker = if interpreter.is_free_threaded { FREE_THREADED_WORKER } else { WORKER };
    let worker = hand_down(&mut command, worker)?;
    command
        .args(["-S", "-s", "-B", "-c", BOOTSTRAP, &worker])
        .env_clear()
        .envs([("PYTHONHASHSEED", "0"), ("PYTHONUTF8", "1"), ("LC_ALL", "C"), ("TZ", "UTC")])
        // Packages work out where their caches would be as they are imported.
        .env("HOME", "/nonexistent")
        // Numerical libraries would start threads as they are imported.
        .envs([("OPENBLAS_NUM_THREADS", "1"), ("OMP_NUM_THREADS", "1")])
        .envs(interpreter.library_path.iter().map(|path| ("LD_LIBRARY_PATH", path)));
    if needs.is_sanitized {
        command.env("ASAN_OPTIONS", format!("{SANITIZER_OPTIONS}:{ASAN_OPTIONS}"));
        command.env("UBSAN_OPTIONS", format!("{SANITIZER_OPTIONS}:{UBSAN_OPTIONS}"));
        command.env("MSAN_OPTIONS", SANITIZER_OPTIONS).env("IS_SANITIZED", "1");
        // A free-threaded build cannot do without its own allocator.
        command.envs((!interpreter.is_free_threaded).then_some(("PYTHONMALLOC", "malloc")));
    } else {
        if matches!(mode, Mode::Guarded | Mode::StockGuarded) {
            command.env("PYTHONMALLOC", "debug");
        }
        if !mode.is_stock() {
            preload_meter(&mut command)?;
        }
    }
    let is_instrumented = needs.has_coverage || needs.is_sanitized;
    let coverage = is_instrumented.then(|| hand_down(&mut command, COVERAGE)).transpose()?;
    let meter = command.get_envs().find(|it| it.0 == "LD_PRELOAD").and_then(|it| it.1);
    let others = meter.into_iter().chain(needs.runtimes.iter().map(|it| it.as_os_str()));
    let all: Vec<_> = coverage.iter().map(OsStr::new).chain(others).collect();
    let preload = all.join(OsStr::new(" "));
    command.envs((!preload.is_empty()).then_some(("LD_PRELOAD", preload)));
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
