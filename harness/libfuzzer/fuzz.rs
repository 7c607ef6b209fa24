//! The glue between libFuzzer and [`stdfuzz::libfuzzer`]. `scripts/oss-fuzz/build.sh` copies this
//! program once for each target.

#![no_main]

use std::cell::RefCell;

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use stdfuzz::libfuzzer::{COUNTERS, Runner};

thread_local! {
    static RUNNER: RefCell<Option<(Runner, &'static mut [u8])>> = const { RefCell::new(None) };
}

unsafe extern "C" {
    fn __sanitizer_cov_8bit_counters_init(start: *mut u8, end: *mut u8);
    fn __sanitizer_cov_pcs_init(start: *const usize, end: *const usize);
}

fn start() {
    let runner = Runner::start();
    let counters = vec![0u8; COUNTERS].leak();
    // libFuzzer counts `cov:` by a table of addresses and flags. These addresses only have to differ.
    let table = (1..=COUNTERS).flat_map(|address| [address, 0]).collect::<Vec<_>>().leak();
    // SAFETY: both live for ever, and libFuzzer touches the counters only between our calls.
    unsafe {
        let (counters, table) = (counters.as_mut_ptr_range(), table.as_ptr_range());
        __sanitizer_cov_8bit_counters_init(counters.start, counters.end);
        __sanitizer_cov_pcs_init(table.start, table.end);
    }
    RUNNER.set(Some((runner, counters)));
}

fn with_runner<T>(work: impl FnOnce(&mut Runner, &mut [u8]) -> T) -> T {
    RUNNER.with_borrow_mut(|started| {
        let (runner, counters) = started.as_mut().expect("libFuzzer initialises first");
        work(runner, counters)
    })
}

fuzz_target!(init: start(), |data: &[u8]| -> Corpus {
    if with_runner(|runner, counters| runner.run(data, counters)) { Corpus::Keep } else { Corpus::Reject }
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let child = with_runner(|runner, _| runner.mutate(&data[..size], most, seed));
    data[..child.len()].copy_from_slice(&child);
    child.len()
});
