//! Ties the meter to CPython: its small objects count, the worker's own memory does not, and the
//! library's call chain is noted as the peak grows.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::sync::OnceLock;

use pyo3::ffi;
use pyo3::prelude::*;
use stdfuzz_jail::meter;

#[repr(C)]
#[derive(Clone, Copy)]
struct ArenaAllocator {
    context: usize,
    allocate: Option<unsafe extern "C" fn(usize, usize) -> *mut c_void>,
    free: Option<unsafe extern "C" fn(usize, *mut c_void, usize)>,
}

unsafe extern "C" {
    // Outside the limited API, and unchanged since 3.4.
    fn PyObject_GetArenaAllocator(allocator: *mut ArenaAllocator);
    fn PyObject_SetArenaAllocator(allocator: *const ArenaAllocator);
    fn __libc_malloc(size: usize) -> *mut c_void;
    fn __libc_free(block: *mut c_void);
}

static STOCK: OnceLock<ArenaAllocator> = OnceLock::new();

pub fn install(_: Python<'_>) {
    let Some(meter) = meter() else { return };
    meter.alarm.get_or_init(|| alarm);
    let mut stock = ArenaAllocator { context: 0, allocate: None, free: None };
    // SAFETY: the GIL is held, the layout is that of `PyObjectArenaAllocator`, and the new functions
    // pass every call on.
    unsafe {
        PyObject_GetArenaAllocator(&raw mut stock);
        STOCK.get_or_init(|| stock);
        let counting = ArenaAllocator { allocate: Some(allocate), free: Some(free), ..stock };
        PyObject_SetArenaAllocator(&raw const counting);
    }
}

unsafe extern "C" fn allocate(context: usize, size: usize) -> *mut c_void {
    let meter = meter().filter(|meter| meter.admits(size, 0));
    let Some((meter, stock)) = meter.zip(STOCK.get().and_then(|stock| stock.allocate)) else {
        return std::ptr::null_mut();
    };
    meter.count(size, 0);
    // SAFETY: these are the arguments that CPython meant for it.
    unsafe { stock(context, size) }
}

unsafe extern "C" fn free(context: usize, arena: *mut c_void, size: usize) {
    if let Some((meter, stock)) = meter().zip(STOCK.get().and_then(|stock| stock.free)) {
        meter.count(0, size);
        // SAFETY: these are the arguments that CPython meant for it.
        unsafe { stock(context, arena, size) };
    }
}

/// No Python may run inside `malloc`. A pending call runs as soon as the C function has returned.
extern "C" fn alarm() {
    extern "C" fn note(_: *mut c_void) -> c_int {
        // SAFETY: a pending call holds the GIL. This is not pyo3, which panics when memory is out;
        // the chain of the `MemoryError` is used then.
        unsafe {
            let runner = ffi::PyImport_AddModule(c"stdfuzz_stacks".as_ptr());
            if !runner.is_null() {
                ffi::Py_DecRef(ffi::PyObject_CallMethod(runner, c"note_memory".as_ptr(), null()));
            }
            ffi::PyErr_Clear();
        }
        0
    }
    // SAFETY: this may be called without the GIL, and allocates nothing.
    unsafe { ffi::Py_AddPendingCall(Some(note), std::ptr::null_mut()) };
}

/// Goes past the meter, so that the journal of a call is not taken for its memory.
struct Uncounted;

#[global_allocator]
static ALLOCATOR: Uncounted = Uncounted;

const MALLOC_ALIGNMENT: usize = 16;

// SAFETY: each block goes back to the allocator that it came from, chosen by the same layout.
unsafe impl GlobalAlloc for Uncounted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller vouches for the layout.
        unsafe {
            match layout.align() {
                ..=MALLOC_ALIGNMENT => __libc_malloc(layout.size()).cast(),
                _ => System.alloc(layout),
            }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller vouches for the block.
        unsafe {
            match layout.align() {
                ..=MALLOC_ALIGNMENT => __libc_free(block.cast()),
                _ => System.dealloc(block, layout),
            }
        }
    }
}
