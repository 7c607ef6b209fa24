//! When the command started, and whether it must stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::error::Stopped;

#[derive(Clone)]
pub struct Clock {
    start: Instant,
    limit: Option<Duration>,
    stop: Arc<AtomicBool>,
}

impl Clock {
    /// From here on, a signal to end makes [`Clock::check`] fail, so that everything is put away.
    pub fn start() -> std::io::Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&stop))?;
        }
        Ok(Self { start: Instant::now(), limit: None, stop })
    }

    pub fn limited_to(&self, limit: Option<Duration>) -> Self {
        Self { limit, ..self.clone() }
    }

    pub fn seconds(&self) -> f64 {
        (self.start.elapsed().as_secs_f64() * 1000.0).round() / 1000.0
    }

    /// Whether the last part of the time has begun, which is kept for the hits still waiting.
    pub fn is_closing(&self) -> bool {
        let reserve = |limit: Duration| (limit / 6).min(Duration::from_secs(30));
        self.limit.is_some_and(|limit| self.start.elapsed() + reserve(limit) >= limit)
    }

    pub fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<(), Stopped> {
        let is_over = self.limit.is_some_and(|limit| self.start.elapsed() >= limit);
        if is_over || self.stop.load(Ordering::Relaxed) { Err(Stopped) } else { Ok(()) }
    }
}
