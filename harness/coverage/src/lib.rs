//! Records what C code that was built with `-fsanitize-coverage` does, for the worker to take.
//!
//! The callbacks also run in signal handlers and before `main`, so nothing here allocates.

mod callbacks;
mod edges;
mod operands;
#[cfg(target_arch = "x86_64")]
mod redirect;
mod sites;
mod strings;

use std::ffi::c_char;
use std::sync::atomic::AtomicBool;

use stdfuzz_case::protocol::{Recorded, Recorder};

#[unsafe(no_mangle)]
pub static STDFUZZ_RECORDER: Recorder = Recorder { is_comparing: AtomicBool::new(false), take };

fn take(mutes: bool, visit: &mut dyn FnMut(Recorded)) {
    edges::collect_counters();
    sites::take(mutes, |cell, count| visit(Recorded::Edge(cell, count)));
    operands::take(visit);
}

/// gcc's `libubsan` starts at its first report. By then the jail hides `/proc/self/environ`, where
/// it would read its options, and it would let the call go on.
#[unsafe(no_mangle)]
extern "C" fn __ubsan_default_options() -> *const c_char {
    // SAFETY: it is a C string.
    unsafe { libc::getenv(c"UBSAN_OPTIONS".as_ptr()) }
}

/// The loader runs this before the executable's own constructors.
#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = {
    extern "C" fn start() {
        strings::find_the_next();
        #[cfg(target_arch = "x86_64")]
        redirect::executable();
    }
    start
};
