//! Counts the memory that a process asks for. `harness/meter` feeds it from `malloc`.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};

use crate::Usage;

/// Less than this is never out of proportion, so nobody asks where it went.
const FIRST_ALARM: u64 = 1 << 21;
/// Smaller requests are mostly for objects, and not for copies of data.
const LARGE: usize = 1 << 12;

/// The counters are not updated atomically: a jailed reader has one thread.
pub struct Meter {
    /// Since [`Meter::start`]. Freeing what is older makes it negative.
    live: AtomicI64,
    peak: AtomicU64,
    largest_request: AtomicU64,
    /// The sum of the large requests that were granted.
    granted: AtomicU64,
    cap: AtomicU64,
    next_alarm: AtomicU64,
    /// Called inside `malloc` each time that the peak has doubled.
    pub alarm: OnceLock<extern "C" fn()>,
}

impl Meter {
    pub const fn stopped() -> Self {
        Self {
            live: AtomicI64::new(0),
            peak: AtomicU64::new(0),
            largest_request: AtomicU64::new(0),
            granted: AtomicU64::new(0),
            cap: AtomicU64::new(u64::MAX),
            next_alarm: AtomicU64::new(u64::MAX),
            alarm: OnceLock::new(),
        }
    }

    /// Requests that would take the total past `cap` are refused from here on.
    pub fn start(&self, cap: u64) {
        self.live.store(0, Relaxed);
        self.peak.store(0, Relaxed);
        self.largest_request.store(0, Relaxed);
        self.granted.store(0, Relaxed);
        self.next_alarm.store(FIRST_ALARM, Relaxed);
        self.cap.store(cap, Relaxed);
    }

    pub fn stop(&self) -> Usage {
        self.cap.store(u64::MAX, Relaxed);
        self.next_alarm.store(u64::MAX, Relaxed);
        let (peak, largest_request) = (self.peak.load(Relaxed), self.largest_request.load(Relaxed));
        // What is asked for once, such as a dictionary, is often never touched.
        let churn = self.granted.load(Relaxed).saturating_sub(peak);
        Usage { peak, largest_request, churn, ..Usage::default() }
    }

    /// Notes a request for `size` bytes in place of `replaced`. A refused one counts too.
    pub fn admits(&self, size: usize, replaced: usize) -> bool {
        let others = (self.live.load(Relaxed) - replaced as i64).max(0) as u64;
        let total = others.saturating_add(size as u64);
        self.peak.store(self.peak.load(Relaxed).max(total), Relaxed);
        self.largest_request.store(self.largest_request.load(Relaxed).max(size as u64), Relaxed);
        if total > self.next_alarm.load(Relaxed) {
            self.next_alarm.store(total.saturating_mul(2), Relaxed);
            self.alarm.get().inspect(|alarm| alarm());
        }
        let is_granted = total <= self.cap.load(Relaxed);
        if is_granted && size >= LARGE {
            let more = size.saturating_sub(replaced) as u64;
            self.granted.store(self.granted.load(Relaxed).saturating_add(more), Relaxed);
        }
        is_granted
    }

    pub fn count(&self, taken: usize, returned: usize) {
        self.live.store(self.live.load(Relaxed) + taken as i64 - returned as i64, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_peak_counts_what_is_live_and_what_was_refused() {
        let meter = super::Meter::stopped();
        meter.start(100);
        for (size, is_admitted) in [(60, true), (30, true), (20, false)] {
            assert_eq!(meter.admits(size, 0), is_admitted);
            meter.count(size * usize::from(is_admitted), 0);
        }
        assert!(meter.admits(70, 60));
        let usage = meter.stop();
        assert_eq!((usage.peak, usage.largest_request), (110, 70));
    }

    #[test]
    fn churn_is_what_was_taken_in_large_pieces_beyond_the_peak() {
        let churn = |size: usize, times| {
            let meter = super::Meter::stopped();
            meter.start(1 << 30);
            (0..times).for_each(|_| assert!(meter.admits(size, 0)));
            meter.stop().churn
        };
        assert_eq!([churn(1 << 24, 1), churn(1 << 24, 5), churn(1000, 1 << 16)], [0, 4 << 24, 0]);
    }
}
