//! When the command started, and whether it must stop.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::error::Stopped;

#[derive(Clone)]
pub struct Clock {
    start: Instant,
    /// In milliseconds from the start.
    limit: Arc<AtomicU64>,
    stop: Arc<AtomicBool>,
}

impl Clock {
    /// From here on, a signal to end makes [`Clock::check`] fail, so that everything is put away.
    pub fn start() -> std::io::Result<Self> {
        let clock = Self::leaving_signals_alone();
        for signal in [SIGINT, SIGTERM].into_iter().chain((!is_under_nohup()).then_some(SIGHUP)) {
            signal_hook::flag::register(signal, Arc::clone(&clock.stop))?;
        }
        Ok(clock)
    }

    pub fn leaving_signals_alone() -> Self {
        Self { start: Instant::now(), limit: Arc::new(u64::MAX.into()), stop: Arc::default() }
    }

    /// For this clock and its clones, from the start.
    pub fn set_limit(&self, limit: Duration) {
        self.limit.store(limit.as_millis().try_into().unwrap_or(u64::MAX), Relaxed);
    }

    fn limit(&self) -> Duration {
        Duration::from_millis(self.limit.load(Relaxed))
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn seconds(&self) -> f64 {
        (self.elapsed().as_secs_f64() * 1000.0).round() / 1000.0
    }

    /// Whether the last part of the time has begun, which is kept for the hits still waiting.
    pub fn is_closing(&self) -> bool {
        self.elapsed() + (self.limit() / 6).min(Duration::from_secs(12)) >= self.limit()
    }

    pub fn stop(&self) {
        self.stop.store(true, Relaxed);
    }

    pub fn check(&self) -> Result<(), Stopped> {
        if self.elapsed() >= self.limit() || self.stop.load(Relaxed) {
            Err(Stopped)
        } else {
            Ok(())
        }
    }
}

fn is_under_nohup() -> bool {
    // SAFETY: zero is a valid `sigaction`, which the call fills in while changing nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Something that is done every so often, first at once.
pub struct Routine {
    interval: Duration,
    last: Option<Instant>,
}

impl Routine {
    pub fn every(interval: Duration) -> Self {
        Self { interval, last: None }
    }

    pub fn is_due(&mut self) -> bool {
        let is_due = self.last.is_none_or(|last| last.elapsed() >= self.interval);
        if is_due {
            self.last = Some(Instant::now());
        }
        is_due
    }
}
