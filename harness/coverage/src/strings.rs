//! Stands before the C library's comparisons of memory and of strings, to log their operands.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use crate::operands::{self, LONGEST, Pair};

type Text = *const u8;
type Compare = unsafe extern "C" fn(Text, Text, usize) -> c_int;

/// The C library's `memcmp`, `strncmp` and `strcmp`, or a sanitizer's.
static NEXT: [AtomicPtr<c_void>; 3] = [const { AtomicPtr::new(std::ptr::null_mut()) }; 3];

pub fn find_the_next() {
    for (next, name) in NEXT.iter().zip([c"memcmp", c"strncmp", c"strcmp"]) {
        // SAFETY: it is a C string.
        next.store(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }, Relaxed);
    }
}

/// Volatile, so that the compiler makes no call of `memcmp` out of a loop over them.
unsafe fn bytes(text: Text, length: usize, ends_at_zero: bool) -> impl Iterator<Item = u8> {
    // SAFETY: the caller's caller was about to read them too.
    let all = (0..length).map(move |at| unsafe { text.add(at).read_volatile() });
    all.take_while(move |&it| it != 0 || !ends_at_zero)
}

unsafe fn log(both: [Text; 2], length: usize, ends_at_zero: bool, caller: usize) {
    let start = |text| {
        let (mut kept, mut count) = ([0; LONGEST], 0);
        // SAFETY: these are the arguments of a comparison.
        for (place, byte) in kept.iter_mut().zip(unsafe { bytes(text, length, ends_at_zero) }) {
            (*place, count) = (byte, count + 1);
        }
        (kept, count)
    };
    operands::log(caller, || Pair::Bytes(both.map(start)));
}

#[inline]
unsafe fn compare(which: usize, left: Text, right: Text, length: usize, caller: usize) -> c_int {
    let ends_at_zero = which > 0;
    // SAFETY: these are the arguments of that function. `strcmp` ignores the third.
    unsafe {
        if operands::are_wanted() {
            log([left, right], length, ends_at_zero, caller);
        }
        match std::mem::transmute::<*mut c_void, Option<Compare>>(NEXT[which].load(Relaxed)) {
            Some(next) => next(left, right, length),
            // Other libraries start before this one.
            None => bytes(left, length, ends_at_zero).cmp(bytes(right, length, ends_at_zero)) as _,
        }
    }
}

pub unsafe extern "C" fn memcmp(left: Text, right: Text, length: usize, caller: usize) -> c_int {
    // SAFETY: the caller keeps the contract of `memcmp`.
    unsafe { compare(0, left, right, length, caller) }
}

pub unsafe extern "C" fn strncmp(left: Text, right: Text, length: usize, caller: usize) -> c_int {
    // SAFETY: the caller keeps the contract of `strncmp`.
    unsafe { compare(1, left, right, length, caller) }
}

pub unsafe extern "C" fn strcmp(left: Text, right: Text, _: usize, caller: usize) -> c_int {
    // SAFETY: the caller keeps the contract of `strcmp`.
    unsafe { compare(2, left, right, usize::MAX, caller) }
}

/// A sanitizer inside the executable stands before this library, and tells it who its caller was.
#[cfg(target_arch = "x86_64")]
pub const HOOKS: [&str; 3] = [
    "__sanitizer_weak_hook_memcmp\0",
    "__sanitizer_weak_hook_strncmp\0",
    "__sanitizer_weak_hook_strcmp\0",
];

#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_weak_hook_memcmp(caller: usize, a: Text, b: Text, length: usize) {
    // SAFETY: these were the arguments of `memcmp`.
    unsafe { log([a, b], length, false, caller) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_weak_hook_strncmp(caller: usize, a: Text, b: Text, length: usize) {
    // SAFETY: these were the arguments of `strncmp`.
    unsafe { log([a, b], length, true, caller) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_weak_hook_strcmp(caller: usize, a: Text, b: Text) {
    // SAFETY: these were the arguments of `strcmp`.
    unsafe { log([a, b], usize::MAX, true, caller) }
}
