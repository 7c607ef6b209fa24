//! Stands between Python and the methods of `re.Pattern`, so that each use of a pattern is seen,
//! whether it comes by name, through a table or from C.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

use pyo3::ffi::{self, Py_ssize_t, PyObject};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::probes;

type Object = *mut PyObject;
/// The two conventions that the methods which search have.
type Fast = unsafe extern "C" fn(Object, *const Object, Py_ssize_t, Object) -> Object;
type WithClass = unsafe extern "C" fn(Object, Object, *const Object, Py_ssize_t, Object) -> Object;
const FAST: c_int = ffi::METH_FASTCALL | ffi::METH_KEYWORDS;
const METH_METHOD: c_int = 0x200;

macro_rules! wrappers {
    ($($slot:literal)+) => { [$((fast::<$slot> as Fast, with_class::<$slot> as WithClass)),+] };
}
const WRAPPERS: [(Fast, WithClass); 16] = wrappers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
static ORIGINALS: [AtomicPtr<c_void>; 16] = [const { AtomicPtr::new(null_mut()) }; 16];
static MATCH_TYPE: AtomicPtr<ffi::PyTypeObject> = AtomicPtr::new(null_mut());
static IS_LOGGING: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
struct Use {
    /// A pattern, or its scanner.
    receiver: Object,
    number: u64,
    steps: u64,
}

/// Each pattern that has matched, by its address and the last group that took part.
type Matched = BTreeMap<(usize, Option<u32>), Py<PyAny>>;

thread_local! {
    static MATCHED: RefCell<Matched> = const { RefCell::new(BTreeMap::new()) };
    static USES: Cell<u64> = const { Cell::new(0) };
    static RUNNING: Cell<Option<Use>> = const { Cell::new(None) };
}

pub fn install(py: Python<'_>, is_logging: bool) -> PyResult<()> {
    let pattern = py.import("re")?.call_method1("compile", ("",))?;
    let mut free = WRAPPERS.iter().zip(&ORIGINALS);
    for kind in [pattern.get_type(), pattern.call_method1("scanner", ("",))?.get_type()] {
        // SAFETY: a type's table of methods is writable and ends with a null name. Each call reads
        // its function from there, and gets a wrapper of the same convention.
        unsafe {
            let mut method: *mut ffi::PyMethodDef =
                ffi::PyType_GetSlot(kind.as_type_ptr(), ffi::Py_tp_methods).cast();
            while let Some(it) = method.as_mut().filter(|it| !it.ml_name.is_null()) {
                if it.ml_flags & !METH_METHOD == FAST
                    && let Some((&(fast, with_class), original)) = free.next()
                {
                    let wrapper = if it.ml_flags == FAST { fast as _ } else { with_class as _ };
                    let function = (&raw mut it.ml_meth).cast::<*mut c_void>();
                    original.store(function.replace(wrapper), Relaxed);
                }
                method = method.add(1);
            }
        }
    }
    MATCH_TYPE.store(pattern.call_method1("match", ("",))?.get_type_ptr(), Relaxed);
    IS_LOGGING.store(is_logging, Relaxed);
    Ok(())
}

/// The pattern or scanner at work and the number of that use, unless it has called back into the library.
#[pyfunction]
pub fn running_pattern(py: Python<'_>) -> Option<(Bound<'_, PyAny>, u64)> {
    let it = RUNNING.get().filter(|it| it.steps == probes::steps())?;
    // SAFETY: a receiver outlives the call of its method.
    Some((unsafe { Bound::from_borrowed_ptr(py, it.receiver) }, it.number))
}

/// A key for each way in which one of the library's own patterns has matched since the last time.
pub fn take_matches(py: Python<'_>) -> PyResult<Vec<i64>> {
    let matched: Vec<_> = MATCHED.take().into_iter().map(|((_, group), it)| (it, group)).collect();
    if matched.is_empty() {
        return Ok(Vec::new());
    }
    py.import(intern!(py, "stdfuzz_patterns"))?
        .call_method1(intern!(py, "keys_of"), (matched,))?
        .extract()
}

fn note_match(found: &Bound<'_, PyAny>) -> PyResult<()> {
    let pattern = found.getattr(intern!(found.py(), "re"))?;
    let key =
        (pattern.as_ptr().addr(), found.getattr(intern!(found.py(), "lastindex"))?.extract()?);
    MATCHED.with_borrow_mut(|all| _ = all.entry(key).or_insert_with(|| pattern.unbind()));
    Ok(())
}

unsafe extern "C" fn fast<const SLOT: usize>(
    receiver: Object,
    arguments: *const Object,
    count: Py_ssize_t,
    names: Object,
) -> Object {
    // SAFETY: `install` has put a function of this convention there, and these are its arguments.
    unsafe {
        let original = transmute::<*mut c_void, Fast>(ORIGINALS[SLOT].load(Relaxed));
        watched(receiver, (arguments, count), || original(receiver, arguments, count, names))
    }
}

unsafe extern "C" fn with_class<const SLOT: usize>(
    receiver: Object,
    class: Object,
    arguments: *const Object,
    count: Py_ssize_t,
    names: Object,
) -> Object {
    // SAFETY: as in `fast`.
    unsafe {
        let original = transmute::<*mut c_void, WithClass>(ORIGINALS[SLOT].load(Relaxed));
        watched(receiver, (arguments, count), || original(receiver, class, arguments, count, names))
    }
}

/// # Safety
/// The GIL is held, the objects are alive, and `call` gives a new reference or null.
unsafe fn watched(
    receiver: Object,
    (arguments, count): (*const Object, Py_ssize_t),
    call: impl FnOnce() -> Object,
) -> Object {
    USES.set(USES.get() + 1);
    let outer = RUNNING.replace(Some(Use { receiver, number: USES.get(), steps: probes::steps() }));
    let mut found = call();
    // SAFETY: the caller's promise.
    unsafe {
        // A sample that fell due meanwhile is this pattern's.
        if !found.is_null() && ffi::PyErr_CheckSignals() != 0 {
            ffi::Py_DecRef(std::mem::replace(&mut found, null_mut()));
        }
        RUNNING.set(outer);
        let py = Python::assume_attached();
        let borrowed = |it| Bound::from_borrowed_ptr(py, it);
        if !found.is_null() && ffi::Py_TYPE(found) == MATCH_TYPE.load(Relaxed) {
            // It fails only for want of memory.
            let _ = note_match(&borrowed(found));
        }
        // The logger uses patterns too.
        if !found.is_null() && IS_LOGGING.load(Relaxed) && IS_LOGGING.swap(false, Relaxed) {
            let arguments = (0..count).map(|at| borrowed(*arguments.offset(at)));
            // It fails only when the stack is too deep, or the steps have run out.
            let _ = PyTuple::new(py, arguments).and_then(|arguments| {
                let logged = (borrowed(receiver), arguments, borrowed(found));
                py.import("stdfuzz_patterns")?.call_method1("log_use", logged)
            });
            IS_LOGGING.store(true, Relaxed);
        }
    }
    found
}
