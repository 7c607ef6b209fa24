//! The function that rewritten code calls at each branch: it counts coverage and work.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};

use pyo3::exceptions::PyBaseException;
use pyo3::ffi;
use pyo3::prelude::*;
use stdfuzz_case::Frame;
use stdfuzz_jail::Hooks;

pyo3::create_exception!(_stdfuzz, Stop, PyBaseException, "Ends a call that must not go on.");

pub const HOOKS: Hooks = Hooks { chain, branches: || PASSED.load(Relaxed), stop: || _ = stop() };

/// Probes beyond this many share their counters.
const PROBES: usize = 1 << 16;

static COUNTERS: [AtomicU32; PROBES] = [const { AtomicU32::new(0) }; PROBES];
/// The first `PASSED` of these are the probes whose counters are not zero.
static ORDER: [AtomicU16; PROBES] = [const { AtomicU16::new(0) }; PROBES];
static PASSED: AtomicUsize = AtomicUsize::new(0);
static STEPS: AtomicU64 = AtomicU64::new(0);
static BUDGET: AtomicU64 = AtomicU64::new(u64::MAX);
static NEXT_CHECK: AtomicU64 = AtomicU64::new(u64::MAX);
static IS_COLLECTING: AtomicBool = AtomicBool::new(false);

pub struct Measured {
    pub steps: u64,
    pub coverage: Vec<(u16, u32)>,
    pub is_out_of_steps: bool,
    /// Whether the runner holds samples of the stack.
    pub is_sampled: bool,
}

fn take_coverage() -> Vec<(u16, u32)> {
    let take = |probe: u16| {
        let counter = &COUNTERS[usize::from(probe)];
        let count = counter.load(Relaxed);
        counter.store(0, Relaxed);
        (probe, count)
    };
    ORDER[..PASSED.swap(0, Relaxed)].iter().map(|it| take(it.load(Relaxed))).collect()
}

pub fn start(budget: u64) {
    take_coverage();
    IS_COLLECTING.store(false, Relaxed);
    STEPS.store(0, Relaxed);
    BUDGET.store(budget, Relaxed);
    NEXT_CHECK.store(budget / 2, Relaxed);
}

pub fn finish() -> Measured {
    let (steps, budget) = (STEPS.load(Relaxed), BUDGET.swap(u64::MAX, Relaxed));
    NEXT_CHECK.store(u64::MAX, Relaxed);
    let coverage = take_coverage();
    Measured { steps, coverage, is_out_of_steps: steps >= budget, is_sampled: steps >= budget / 2 }
}

pub fn steps() -> u64 {
    STEPS.load(Relaxed)
}

/// Ends the budget of the call under way. False if there is none.
pub fn stop() -> bool {
    let is_under_way = BUDGET.load(Relaxed) != u64::MAX;
    if is_under_way {
        BUDGET.store(0, Relaxed);
        NEXT_CHECK.store(0, Relaxed);
    }
    is_under_way
}

/// For `gc.callbacks`. When the collector comes is chance, and what it finalises is mostly an earlier
/// call's. So no probe counts meanwhile.
#[pyfunction]
pub fn note_collection(phase: &str, _details: &Bound<'_, PyAny>) {
    IS_COLLECTING.store(phase == "start", Relaxed);
}

/// A bare `METH_O` function, which the interpreter calls faster than a `#[pyfunction]`.
pub fn function(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: c"probe".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunction: probe },
        ml_flags: ffi::METH_O,
        ml_doc: ptr::null(),
    }));
    // SAFETY: the definition lives for ever, and the call returns a new reference or null.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyCFunction_New(definition, ptr::null_mut())) }
}

unsafe extern "C" fn probe(_: *mut ffi::PyObject, index: *mut ffi::PyObject) -> *mut ffi::PyObject {
    // SAFETY: the interpreter calls this with the GIL held, and `index` is a constant int.
    let index = unsafe { ffi::PyLong_AsLong(index) } as u16;
    let steps = if IS_COLLECTING.load(Relaxed) { steps() } else { count(index) };
    if steps >= NEXT_CHECK.load(Relaxed) && !may_go_on(steps) {
        Python::attach(|py| Stop::new_err(()).restore(py));
        return ptr::null_mut();
    }
    // SAFETY: the GIL is held.
    unsafe { ffi::Py_NewRef(ffi::Py_None()) }
}

/// Gives the steps so far.
fn count(probe: u16) -> u64 {
    let counter = &COUNTERS[usize::from(probe)];
    let count = counter.load(Relaxed);
    counter.store(count.saturating_add(1), Relaxed);
    if count == 0 {
        let passed = PASSED.load(Relaxed);
        ORDER[passed].store(probe, Relaxed);
        PASSED.store(passed + 1, Relaxed);
    }
    STEPS.store(steps() + 1, Relaxed);
    steps()
}

#[cold]
fn may_go_on(steps: u64) -> bool {
    let budget = BUDGET.load(Relaxed);
    if steps >= budget {
        return false;
    }
    // An uneven stride, so that the samples do not all fall on one point of a loop.
    NEXT_CHECK.store((steps + budget / 64 + steps % 97).min(budget), Relaxed);
    // It fails only when the stack is too deep for one more call, and one sample less is no loss.
    let _ =
        Python::attach(|py| py.import("stdfuzz_stacks")?.call_method0("sample_stack").map(drop));
    true
}

/// The innermost library frames. Empty when the stack is too deep for one more call.
fn chain() -> Vec<Frame> {
    // SAFETY: the gate calls this in the middle of a system call, for which CPython has released
    // the GIL without pyo3 knowing. The state is put back before the call resumes.
    unsafe {
        let state = ffi::PyGILState_Ensure();
        let py = Python::assume_attached();
        let chain = py
            .import("stdfuzz_stacks")
            .and_then(|runner| crate::convert::chain(&runner.call_method0("current_chain")?));
        let chain = chain.unwrap_or_default();
        ffi::PyGILState_Release(state);
        chain
    }
}
