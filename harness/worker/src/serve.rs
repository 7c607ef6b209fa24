//! The worker's life: load the modules under test, enter the jail, answer requests.

use std::io::{BufReader, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use pyo3::exceptions::PyModuleNotFoundError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use stdfuzz_case::protocol::{self, Mark, Mode, Origin, Ready, Request, ScriptResult, Setup};
use stdfuzz_case::{Ending, Observation, arena};
use stdfuzz_jail::{Arena, Hooks};

use crate::{audit, convert, memory, probes, sampling};

/// These three import nothing that `--stdlib` could replace.
const INSTRUMENT: &str = include_str!("../python/stdfuzz_instrument.py");
const MARKS: &str = include_str!("../python/stdfuzz_marks.py");
const LOADER: &str = include_str!("../python/stdfuzz_loader.py");
const ABSENT: &str = include_str!("../python/stdfuzz_absent.py");
const FAULTS: &str = include_str!("../python/stdfuzz_faults.py");
const RUNNER: &str = include_str!("../python/stdfuzz_runner.py");

pub fn serve(py: Python<'_>) -> Result<()> {
    // A `KeyboardInterrupt` from outside would be taken for the library's own exception.
    // SAFETY: the default action runs none of our code.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
    let mut channel =
        BufReader::new(UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?));
    let setup: Setup = protocol::receive(&mut channel)?;
    let (ready, library) = load(py, &setup).map_err(|error| anyhow!(with_traceback(py, &error)))?;
    let runner = py.import("stdfuzz_runner")?;
    let is_stock = setup.mode.is_stock();
    let hooks = if is_stock { Hooks::NONE } else { probes::HOOKS };
    let mut arena = stdfuzz_jail::enter(&setup.jail, hooks).context("entering the jail")?;
    library.call_method1("relocate", (arena::LIBRARIES,))?;
    if !is_stock {
        audit::install(py)?;
        memory::install(py);
    }
    protocol::send(channel.get_mut(), &ready)?;
    // The peak starts at the engine's own, which it inherits.
    let most_memory = peak_memory().max(stdfuzz_jail::MEMORY_LIMIT / 4);
    loop {
        let requests: Vec<Request> = match protocol::receive(&mut channel) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            requests => requests?,
        };
        if is_stock {
            protocol::send(channel.get_mut(), &run_script(&runner, &mut arena, &requests[0])?)?;
        } else {
            let observe = |request: &_| observe(&runner, &mut arena, request, setup.mode);
            let mut observations = protocol::answer_some(&requests, observe)?;
            let last = observations.last_mut().context("there was no request")?;
            last.is_worker_spent = peak_memory() > most_memory;
            protocol::send(channel.get_mut(), &observations)?;
        }
    }
}

fn with_traceback(py: Python<'_>, error: &PyErr) -> String {
    let traceback = error.traceback(py).and_then(|traceback| traceback.format().ok());
    format!("{}loading the modules under test failed: {error}", traceback.unwrap_or_default())
}

fn define<'py>(py: Python<'py>, name: &str, source: &str) -> PyResult<Bound<'py, PyModule>> {
    let module = PyModule::new(py, name)?;
    py.import("sys")?.getattr("modules")?.set_item(name, &module)?;
    let builtins = py.import("builtins")?;
    let code = builtins.call_method1("compile", (source, format!("<stdfuzz {name}>"), "exec"))?;
    builtins.call_method1("exec", (code, module.dict()))?;
    Ok(module)
}

fn load<'py>(py: Python<'py>, setup: &Setup) -> PyResult<(Ready, Bound<'py, PyAny>)> {
    define(py, "stdfuzz_instrument", INSTRUMENT)?;
    let marking = define(py, "stdfuzz_marks", MARKS)?;
    let mode = match setup.mode {
        Mode::Coverage | Mode::Guarded => "coverage",
        Mode::Comparisons => "comparisons",
        Mode::Lines => "lines",
        Mode::Stock | Mode::StockGuarded => "stock",
    };
    let overlay = setup.overlay.as_ref().map(|path| path.as_os_str());
    let arguments = (overlay, &setup.modules, mode, PyBytes::new(py, &setup.compiled));
    let library = define(py, "stdfuzz_loader", LOADER)?.call_method1("load", arguments)?;
    for (name, source) in &setup.sources {
        match define(py, name, source) {
            // With an overlay it is more likely the overlay's fault, and must be shown.
            Err(error)
                if error.is_instance_of::<PyModuleNotFoundError>(py) && overlay.is_none() =>
            {
                define(py, name, ABSENT)?.setattr("reason", error.value(py).to_string())?;
            }
            defined => drop(defined?),
        }
    }
    define(py, "stdfuzz_faults", FAULTS)?;
    let mut gaps: Vec<String> =
        define(py, "stdfuzz_runner", RUNNER)?.call_method1("prepare", (mode,))?.extract()?;
    gaps.extend(library.getattr("gaps")?.extract::<Vec<String>>()?);
    let origins: Vec<(String, PathBuf, bool)> = library.call_method0("origins")?.extract()?;
    let compiled: PyBackedBytes = library.call_method0("dump")?.extract()?;
    let modules = origins
        .into_iter()
        .map(|(module, path, overlaid)| Origin { module, path, overlaid })
        .collect();
    let marks: Vec<_> = marking.getattr("marks")?.extract()?;
    let marks = marks.into_iter().map(|(path, line, branch)| Mark { path, line, branch }).collect();
    Ok((Ready { modules, gaps, compiled: compiled[..].into(), marks }, library))
}

fn observe(
    runner: &Bound<'_, PyModule>,
    arena: &mut Arena,
    request: &Request,
    mode: Mode,
) -> Result<Observation> {
    let py = runner.py();
    let options = convert::options(py, request)?;
    let dest = request.has_destination.then_some(arena::DEST);
    let limits = request.limits;
    let allowance = (limits.output, limits.may_hold_all);
    let arguments = (&request.call.entry, arena::INPUT, dest, options, allowance, &request.fault);
    let take_marks = || -> PyResult<Option<Vec<usize>>> {
        let take = || py.import("stdfuzz_marks")?.call_method0("take_passed")?.extract();
        (mode == Mode::Lines).then(take).transpose()
    };
    take_marks()?;
    // SAFETY: the GIL is held.
    unsafe { pyo3::ffi::Py_SetRecursionLimit(limits.recursion as i32) };
    let run = || {
        sampling::restart();
        probes::start(limits.steps);
        let call = || runner.call_method1(intern!(py, "run"), arguments);
        let (outcome, usage) = stdfuzz_jail::measure(limits.memory, call);
        let measured = probes::finish();
        let noted = runner.call_method1(intern!(py, "take_usage"), (usage.cpu_micros,));
        (outcome, noted, usage, measured)
    };
    let ((outcome, noted, usage, measured), aftermath) =
        arena.run(&request.input, limits, request.checksums, run)?;
    let usage = convert::usage(&noted?, &usage)?;
    let (ending, members) = convert::outcome(&outcome?)?;
    let take_loop = || runner.call_method0("take_loop")?.extract();
    let looping_in = if measured.is_sampled { take_loop()? } else { Vec::new() };
    let ending = match aftermath.interruption {
        Some(interruption) => interruption.into(),
        None if measured.is_out_of_steps => Ending::OutOfSteps { chain: looping_in },
        None => ending,
    };
    let comparisons = match mode {
        Mode::Comparisons => convert::comparisons(
            &py.import("stdfuzz_instrument")?.call_method0("take_comparisons")?,
        )?,
        _ => Vec::new(),
    };
    Ok(Observation {
        ending,
        members,
        tree: aftermath.tree,
        changes: aftermath.changes,
        trace: aftermath.trace,
        steps: measured.steps,
        usage,
        coverage: measured.coverage.into(),
        comparisons,
        marks: take_marks()?,
        is_worker_spent: false,
    })
}

fn peak_memory() -> u64 {
    // SAFETY: zero is a valid `rusage`, which the call fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    usage.ru_maxrss as u64 * 1024
}

/// The script's temporary folder goes in the destination, so anything left is a stray write.
fn run_script(
    runner: &Bound<'_, PyModule>,
    arena: &mut Arena,
    request: &Request,
) -> Result<ScriptResult> {
    let arguments =
        (PyBytes::new(runner.py(), &request.input), arena::DEST, request.fault.is_some());
    // The script would cap itself, but the jail has no /proc to tell it how much is in use.
    stdfuzz_jail::lower_memory_limit(request.limits.memory)?;
    let (exit_code, aftermath) =
        arena.run(b"", request.limits, false, || runner.call_method1("run_script", arguments))?;
    let harmless = aftermath.changes.is_empty() && aftermath.tree.nodes.is_empty();
    Ok(ScriptResult { exit_code: exit_code?.extract()?, harmless })
}
