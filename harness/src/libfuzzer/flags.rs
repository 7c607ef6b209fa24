//! The libFuzzer flags that the target must know of too.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

/// How far past `-max_total_time` one input may go. ClusterFuzz allows 10 s.
const OVERTIME: u64 = 6;
/// libFuzzer's own.
const DEFAULT_TIMEOUT: u64 = 1200;

pub struct Flags {
    timeout: Option<u64>,
    total_time: Option<u64>,
    pub is_merging: bool,
    pub is_minimising: bool,
    /// It was given files to run, and no corpus.
    pub is_reproducing: bool,
    has_run_limit: bool,
}

impl Flags {
    pub fn read(arguments: impl Iterator<Item = OsString>) -> Self {
        let arguments: Vec<_> = arguments.skip(1).collect();
        let is_reproducing = arguments.iter().any(|it| Path::new(it).is_file());
        let arguments: Vec<_> =
            arguments.into_iter().filter_map(|it| it.into_string().ok()).collect();
        let value = |name: &str| {
            let value = |it: &String| {
                it.strip_prefix('-')?.strip_prefix(name)?.strip_prefix('=')?.parse::<u64>().ok()
            };
            arguments.iter().rev().find_map(value)
        };
        // To libFuzzer, 0 is off.
        let positive = |value: Option<u64>| value.filter(|&it| it > 0);
        Self {
            timeout: positive(value("timeout").or(Some(DEFAULT_TIMEOUT))),
            total_time: positive(value("max_total_time")),
            is_merging: positive(value("merge_inner")).is_some(),
            is_minimising: positive(value("minimize_crash_internal_step")).is_some(),
            is_reproducing,
            has_run_limit: value("runs").is_some(),
        }
    }

    /// Until when a search goes on past its findings: nearly to its end, if that is known.
    pub fn report_time(&self) -> Duration {
        let is_timed = !self.has_run_limit && !self.is_reproducing;
        Duration::from_secs(self.total_time.filter(|_| is_timed).unwrap_or(0) / 10 * 9)
    }

    /// When work that starts `now` must end, so that libFuzzer never takes our triage for a hang.
    pub fn deadline(&self, now: Duration) -> Duration {
        let for_one = self.timeout.map(|it| now.saturating_add(Duration::from_secs(it) / 5 * 4));
        let for_all = self.total_time.map(|it| Duration::from_secs(it.saturating_add(OVERTIME)));
        // libFuzzer finishes loading its corpus even when the time is up.
        let for_all = for_all.map(|it| it.max(now + Duration::from_secs(1)));
        for_one.into_iter().chain(for_all).min().unwrap_or(Duration::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_ends_before_the_timeout_and_soon_after_the_total_time() {
        let deadline = |flags: &str, now| {
            Flags::read(flags.split(' ').map(Into::into))
                .deadline(Duration::from_secs(now))
                .as_secs()
        };
        assert_eq!(deadline("fuzz -timeout=5 -timeout=25", 100), 120);
        assert_eq!(deadline("fuzz -timeout=25 -max_total_time=105 corpus", 100), 111);
        assert_eq!(deadline("fuzz -timeout=0 -max_total_time=0", 100), u64::MAX);
    }
}
