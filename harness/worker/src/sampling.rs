//! The timer at whose signals the runner notes the stack, and stops a call that has stalled in C.

use std::cell::Cell;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use stdfuzz_case::Usage;

use crate::probes;

/// Most calls are far shorter than this, and to set the timer for each would slow them.
const STILL_FRESH: Duration = Duration::from_millis(2);

/// Many calls of C code may take this many times what one may.
const MOST_STALLS: f64 = 6.0;

/// A frame, its instruction, and the steps so far.
type Position = (usize, i64, u64);

thread_local! {
    static STARTED: Cell<Option<Instant>> = const { Cell::new(None) };
    static LONGEST_STALL: Cell<u64> = const { Cell::new(u64::MAX) };
    static FIRST_SAMPLE: Cell<Option<f64>> = const { Cell::new(None) };
    /// That of the latest sample, and the time of the first that had it.
    static STALL: Cell<Option<(Position, f64)>> = const { Cell::new(None) };
}

/// Whether the call has been at this instruction of this frame for too long, or in C code all told.
/// If so, it is stopped.
#[pyfunction]
pub fn has_stalled(frame: usize, instruction: i64, seconds: f64) -> bool {
    let place = (frame, instruction, probes::steps());
    let since = STALL.get().filter(|it| it.0 == place).map_or(seconds, |it| it.1);
    STALL.set(Some((place, since)));
    let first = FIRST_SAMPLE.get().unwrap_or(seconds);
    FIRST_SAMPLE.set(Some(first));
    let in_c = (seconds - first) * 1e6 - (Usage::MOST_MICROS_PER_STEP * place.2) as f64;
    ((seconds - since) * 1e6).max(in_c / MOST_STALLS) > LONGEST_STALL.get() as f64 && probes::stop()
}

/// The next signal comes after 8 to 10 ms of CPU time, so a quick call gets none. What comes
/// between two calls is cleared by the second.
pub fn restart(stall_micros: u64) {
    LONGEST_STALL.set(stall_micros);
    STALL.set(None);
    FIRST_SAMPLE.set(None);
    if STARTED.get().is_some_and(|it| it.elapsed() < STILL_FRESH) {
        return;
    }
    STARTED.set(Some(Instant::now()));
    let after = |millis: libc::suseconds_t| libc::timeval { tv_sec: 0, tv_usec: 1000 * millis };
    let timer = libc::itimerval { it_value: after(10), it_interval: after(5) };
    // SAFETY: the timer is valid, and the runner has a handler for its signal.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &raw const timer, std::ptr::null_mut()) };
}
