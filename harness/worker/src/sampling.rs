//! The timer at whose signals the runner notes the stack.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Most calls are far shorter than this, and to set the timer for each would slow them.
const STILL_FRESH: Duration = Duration::from_millis(2);

thread_local! {
    static STARTED: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The next signal comes after 8 to 10 ms of CPU time, so a quick call gets none. What comes
/// between two calls is cleared by the second.
pub fn restart() {
    if STARTED.get().is_some_and(|it| it.elapsed() < STILL_FRESH) {
        return;
    }
    STARTED.set(Some(Instant::now()));
    let after = |millis: libc::suseconds_t| libc::timeval { tv_sec: 0, tv_usec: 1000 * millis };
    let timer = libc::itimerval { it_value: after(10), it_interval: after(5) };
    // SAFETY: the timer is valid, and the runner has a handler for its signal.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &raw const timer, std::ptr::null_mut()) };
}
