//! What a piece of work costs this process, and may cost.

use std::sync::LazyLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use stdfuzz_case::Usage;
use stdfuzz_case::meter::Meter;

use crate::MEMORY_LIMIT;

/// `None` unless `harness/meter` was preloaded. A sanitizer brings its own `malloc`.
pub fn meter() -> Option<&'static Meter> {
    // SAFETY: the symbol is a `Meter` from this same build, and its library is never unloaded.
    static METER: LazyLock<Option<&Meter>> = LazyLock::new(|| unsafe {
        libc::dlsym(libc::RTLD_DEFAULT, c"STDFUZZ_METER".as_ptr()).cast::<Meter>().as_ref()
    });
    *METER
}

pub fn measure<T>(most_memory: u64, work: impl FnOnce() -> T) -> (T, Usage) {
    let started = cpu_micros();
    meter().inspect(|meter| meter.start(most_memory));
    let result = work();
    let usage = meter().map(Meter::stop).unwrap_or_default();
    (result, Usage { cpu_micros: cpu_micros() - started, ..usage })
}

/// Leaves `most` bytes of the address space that the jail granted.
pub fn lower_memory_limit(most: u64) -> std::io::Result<()> {
    let limit = getrlimit(Resource::As);
    let current = limit.maximum.map(|granted| granted - MEMORY_LIMIT + most.min(MEMORY_LIMIT));
    Ok(setrlimit(Resource::As, Rlimit { current, ..limit })?)
}

fn cpu_micros() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    time.tv_sec as u64 * 1_000_000 + time.tv_nsec as u64 / 1000
}
