//! What a piece of work costs this process.

use std::sync::LazyLock;

use stdfuzz_case::Usage;
use stdfuzz_case::meter::Meter;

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

fn cpu_micros() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    time.tv_sec as u64 * 1_000_000 + time.tv_nsec as u64 / 1000
}
