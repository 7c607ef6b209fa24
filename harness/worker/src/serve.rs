//! The worker's life: enter the jail, load the target, answer requests.

use std::io::{BufReader, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, anyhow};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyBytes;
use stdfuzz_case::protocol::{self, Detail, Mode, Request, Setup};
use stdfuzz_case::{Ending, Observation, Usage, Visit, arena};
use stdfuzz_jail::{Arena, enter, enter_forking};

use crate::{audit, convert, load, memory, native, notes, patterns, probes, sampling, stock};

/// For an import that mostly sleeps, which the engine would wait out.
const IMPORT_SECONDS: u32 = 30;

pub fn serve(py: Python<'_>) -> Result<()> {
    // A `KeyboardInterrupt` from outside would be taken for the library's own exception.
    // SAFETY: the default action runs none of our code.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
    let mut channel =
        BufReader::new(UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?));
    // Tested code that reads its standard input must find it empty, and not wait on the channel.
    rustix::stdio::dup2_stdin(std::io::pipe()?.0)?;
    let setup: Setup = protocol::receive(&mut channel)?;
    let is_stock = setup.mode.is_stock();
    load::link_extensions(&setup.extensions);
    if !setup.packages.is_empty() {
        load::link_system_libraries();
    }
    let arena =
        if is_stock { enter_forking(&setup.jail) } else { enter(&setup.jail, probes::HOOKS) };
    let mut arena = arena.context("entering the jail")?;
    if setup.mode == Mode::Describe {
        // SAFETY: the default action ends the process, which serves no request.
        unsafe { libc::alarm(IMPORT_SECONDS) };
    }
    let (ready, _) = arena.run(b"", setup.limits, false, || load::load(py, &setup))?;
    let ready = ready.map_err(|error| anyhow!("{}: {error:#}", protocol::LOAD_FAILED))?;
    let runner = py.import("stdfuzz_runner")?;
    if !is_stock {
        audit::install(py)?;
        memory::install(py);
        patterns::install(py, setup.mode == Mode::Comparisons)?;
    }
    protocol::send(channel.get_mut(), &ready)?;
    if is_stock {
        return stock::serve(py, &mut channel, &mut arena, setup.limits);
    }
    // The peak starts at the engine's own, which it inherits.
    let most_memory = peak_memory().max(stdfuzz_jail::MEMORY_LIMIT / 4);
    loop {
        let requests: Vec<Request> = match protocol::receive(&mut channel) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            requests => requests?,
        };
        let observe = |request: &_| observe(&runner, &mut arena, request, setup.mode);
        let mut observations = protocol::answer_some(&requests, observe)?;
        let last = observations.last_mut().context("there was no request")?;
        last.is_worker_spent |= peak_memory() > most_memory;
        protocol::send(channel.get_mut(), &observations)?;
    }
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
    let data = PyBytes::new(py, &request.input);
    let has_traits = request.detail == Detail::Traits;
    let (places, fault) = ((arena.input_path(), dest), &request.fault);
    let arguments = (&request.function, data, places, options, allowance, fault, has_traits);
    let stacks = py.import(intern!(py, "stdfuzz_stacks"))?;
    let take_marks = |edit: Option<usize>| -> PyResult<Option<Vec<usize>>> {
        match mode {
            Mode::Lines => py.import("stdfuzz_marks")?.call_method0("take_passed")?.extract(),
            Mode::Edits => {
                py.import("stdfuzz_edits")?.call_method1("switch_on", (edit,))?.extract()
            }
            _ => Ok(None),
        }
    };
    take_marks(request.edit)?;
    let watch = request.is_watched.then(|| py.import("stdfuzz_watch")).transpose()?;
    // SAFETY: the GIL is held.
    unsafe { pyo3::ffi::Py_SetRecursionLimit(limits.recursion as i32) };
    let run = || {
        sampling::restart(limits.stall_micros);
        probes::start(limits.steps);
        native::start(mode);
        let call = || runner.call_method1(intern!(py, "run"), arguments);
        watch.as_ref().map(|it| it.call_method0("start")).transpose()?;
        let (outcome, mut usage) = stdfuzz_jail::measure(limits.memory, call);
        let measured = (probes::finish(), native::finish(&request.input));
        // SAFETY: the GIL is held. What follows is no part of the call.
        unsafe { pyo3::ffi::Py_SetRecursionLimit(1000) };
        let visit = watch.as_ref().map(|it| it.call_method0("finish")?.extract()).transpose()?;
        let visit = visit.map(|(passed, approached)| Visit { passed, approached });
        complete(&mut usage, runner, &stacks, request)?;
        // Here, since a call can also be stopped while the runner deals with its exception.
        let outcome = match outcome {
            Err(error) if error.is_instance_of::<probes::Stop>(py) => {
                ("returned", py.None(), py.None()).into_pyobject(py)?.into_any()
            }
            outcome => outcome?,
        };
        let (tag, detail, value): (PyBackedStr, _, Bound<PyAny>) = outcome.extract()?;
        let traits =
            has_traits.then(|| py.import("stdfuzz_traits")?.call_method1("take", (&value,)));
        let traits = traits.transpose()?.map(|it| convert::value(runner, it, &limits));
        let values = (convert::value(runner, value, &limits), traits.unwrap_or_default());
        anyhow::Ok((convert::ending(&tag, &detail)?, values, usage, measured, visit))
    };
    arena.is_kept = request.keeps_destination;
    let (outcome, aftermath) =
        arena.run(&request.input, limits, request.detail >= Detail::Checksums, run)?;
    let (ending, (value, traits), usage, (measured, in_c), visit) = outcome?;
    let take_loop = || convert::chain(&stacks.call_method0("take_loop")?);
    let looping_in = if measured.is_sampled { take_loop()? } else { Vec::new() };
    let ending = match aftermath.interruption {
        Some(interruption) => interruption.into(),
        None if measured.is_out_of_steps => Ending::OutOfSteps { chain: looping_in },
        None => ending,
    };
    let mut comparisons = match mode {
        Mode::Comparisons => {
            convert::comparisons(&py.import("stdfuzz_compare")?.call_method0("take_comparisons")?)?
        }
        _ => Vec::new(),
    };
    comparisons.extend(in_c.comparisons);
    Ok(Observation {
        ending,
        value,
        traits,
        notes: notes::take(),
        tree: aftermath.tree,
        changes: aftermath.changes,
        trace: aftermath.trace,
        steps: measured.steps,
        usage,
        usual: stdfuzz_case::Usual::default(),
        coverage: measured.coverage,
        native_edges: in_c.edges,
        matches: patterns::take_matches(py)?,
        comparisons,
        marks: take_marks(None)?,
        visit,
        is_worker_spent: runner.getattr(intern!(py, "is_spent"))?.extract()?,
    })
}

/// Adds what only Python knows to what the meter measured.
fn complete(
    usage: &mut Usage,
    runner: &Bound<'_, PyModule>,
    stacks: &Bound<'_, PyModule>,
    request: &Request,
) -> PyResult<()> {
    let py = runner.py();
    let sampled = stacks.call_method1(intern!(py, "take_usage"), (usage.cpu_micros,))?;
    let ([growing, busy, pattern], stall_micros): ([Bound<PyAny>; 3], u64) = sampled.extract()?;
    (usage.memory_chain, usage.busy_chain) = (convert::chain(&growing)?, convert::chain(&busy)?);
    (usage.slow_pattern, usage.stall_micros) = (convert::chain(&pattern)?.pop(), stall_micros);
    let account: Option<[Bound<PyAny>; 4]> =
        runner.call_method0(intern!(py, "take_account"))?.extract()?;
    let assumed =
        [0, if request.has_destination { 0 } else { request.limits.assumed_output }, 0, 0];
    [usage.largest_read, usage.asked, usage.output, usage.opened] =
        account.map_or(assumed, |it| it.each_ref().map(convert::amount));
    Ok(())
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
