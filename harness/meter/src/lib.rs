//! Stands in front of glibc's `malloc`, so that the memory of C libraries is counted too.

#![allow(clippy::missing_safety_doc, reason = "each has the contract of its namesake in C")]

use std::ffi::c_void;

use libc::malloc_usable_size;
use stdfuzz_case::meter::Meter;

#[unsafe(no_mangle)]
pub static STDFUZZ_METER: Meter = Meter::stopped();

unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> *mut c_void;
    safe fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    fn __libc_realloc(block: *mut c_void, size: usize) -> *mut c_void;
    fn __libc_free(block: *mut c_void);
}

fn counted(size: usize, replaced: usize, allocate: impl FnOnce() -> *mut c_void) -> *mut c_void {
    if !STDFUZZ_METER.admits(size, replaced) {
        // SAFETY: this is the thread's own `errno`.
        unsafe { *libc::__errno_location() = libc::ENOMEM };
        return std::ptr::null_mut();
    }
    let block = allocate();
    if !block.is_null() || size == 0 {
        // SAFETY: the block is null, or fresh from glibc.
        STDFUZZ_METER.count(unsafe { malloc_usable_size(block) }, replaced);
    }
    block
}

#[unsafe(no_mangle)]
pub extern "C" fn malloc(size: usize) -> *mut c_void {
    counted(size, 0, || __libc_malloc(size))
}

#[unsafe(no_mangle)]
pub extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    counted(count.saturating_mul(size), 0, || __libc_calloc(count, size))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the caller passes null, or a live block.
    unsafe { counted(size, malloc_usable_size(block), || __libc_realloc(block, size)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn free(block: *mut c_void) {
    // SAFETY: the caller passes null, or a live block.
    unsafe {
        STDFUZZ_METER.count(0, malloc_usable_size(block));
        __libc_free(block);
    }
}
