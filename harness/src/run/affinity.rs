//! Keeps a thread on one core with the children that answer it.
//!
//! They take turns, so a second core does no work for them. The kernel still wakes each on an idle
//! core, with cold caches and, in a virtual machine, through the host.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// After this, the kernel chooses anew, so that two programs do not share a core while another is idle.
const STAY: Duration = Duration::from_millis(100);

/// As the user started the program.
static ALLOWED: LazyLock<Option<CpuSet>> = LazyLock::new(|| sched_getaffinity(None).ok());

#[derive(Clone, Copy)]
enum State {
    Unbound,
    Choosing,
    On(usize, Instant),
}

thread_local! {
    static STATE: Cell<State> = const { Cell::new(State::Unbound) };
}

/// The thread may start only jailed children during `work`, since they inherit its core.
pub fn on_one_core<T>(work: impl FnOnce() -> T) -> T {
    // Before any thread is bound.
    LazyLock::force(&ALLOWED);
    STATE.set(State::Choosing);
    let result = work();
    STATE.set(State::Unbound);
    bind(None, None);
    result
}

/// The core for the next request. `None` leaves it to the kernel.
pub(super) fn core() -> Option<usize> {
    let (state, core) = match STATE.get() {
        State::Unbound => return None,
        State::On(core, since) if since.elapsed() < STAY => return Some(core),
        State::On(..) => (State::Choosing, None),
        State::Choosing => {
            let core = sched_getcpu();
            (State::On(core, Instant::now()), Some(core))
        }
    };
    STATE.set(state);
    bind(None, core);
    core
}

/// This thread, if there is no `child`. Only speed depends on it, so a refusal is no error.
pub(super) fn bind(child: Option<Pid>, core: Option<usize>) {
    let only = |core| {
        let mut set = CpuSet::new();
        set.set(core);
        set
    };
    if let Some(set) = core.map(only).or(*ALLOWED) {
        let _ = sched_setaffinity(child, &set);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cores() -> u32 {
        sched_getaffinity(None).unwrap().count()
    }

    #[test]
    fn a_thread_keeps_to_one_core_only_for_a_while_and_only_where_it_asks_to() {
        let all = cores();
        assert_eq!((core(), cores()), (None, all));
        on_one_core(|| {
            assert_eq!((core(), cores()), (Some(sched_getcpu()), 1));
            std::thread::sleep(STAY);
            assert_eq!((core(), cores()), (None, all));
            assert_eq!((core(), cores()), (Some(sched_getcpu()), 1));
        });
        assert_eq!((core(), cores()), (None, all));
    }
}
