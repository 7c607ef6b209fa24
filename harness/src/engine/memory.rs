//! `--memory`: how many jobs fit in it, and how much each may leave in idle workers.

use anyhow::{Result, ensure};
use bytesize::ByteSize;

use crate::error::usage;
use crate::machine;
use crate::run::MOST_MEMORY;

/// One run at its limit, the workers of one format, and a share of the engine.
const PER_JOB: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryPlan {
    pub bound: u64,
    pub jobs: usize,
}

impl MemoryPlan {
    pub fn for_this_machine(memory: Option<u64>, jobs: Option<usize>) -> Result<Self> {
        // This follows the cgroup's CPU quota and the affinity mask.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self::new(memory, jobs, machine::memory_allowed(), cores)
    }

    fn new(memory: Option<u64>, jobs: Option<usize>, allowed: u64, cores: usize) -> Result<Self> {
        let bound = memory.unwrap_or(allowed / 4 * 3);
        let jobs = jobs.unwrap_or(((bound / PER_JOB) as usize).clamp(1, cores));
        let needed = PER_JOB.saturating_mul(jobs as u64);
        if memory.is_some() && bound < needed {
            let [bound, needed] = [bound, needed].map(ByteSize);
            return Err(usage!("--memory {bound} is too little: {jobs} job(s) need {needed}"));
        }
        Ok(Self { bound: bound.max(needed), jobs })
    }

    /// What is left once the engine has what it holds now, and each job has room for one run.
    fn spare(self) -> Option<u64> {
        let engine = machine::resident_memory(std::process::id());
        self.bound.checked_sub(engine + MOST_MEMORY * self.jobs as u64)
    }

    /// The engine holds a seed several times over: as read, lifted, written and sent.
    pub fn largest_seed(self) -> u64 {
        self.bound / self.jobs as u64 / 12
    }

    /// What the workers of one job may hold between runs.
    pub fn for_workers(self) -> u64 {
        self.spare().unwrap_or(0) / self.jobs as u64
    }

    /// The engine holds the corpus, which it cannot give back. It may borrow half of what is kept for the runs,
    /// which they seldom use.
    pub fn check_engine(self) -> Result<()> {
        let lent = MOST_MEMORY / 2 * self.jobs as u64;
        ensure!(
            Self { bound: self.bound.saturating_add(lent), ..self }.spare().is_some(),
            "the corpus and the seeds do not fit in --memory {}; raise it, or run `stdfuzz cmin`",
            ByteSize(self.bound)
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;

    #[test]
    fn jobs_follow_the_cores_and_the_memory() {
        let jobs =
            |memory, allowed, cores| MemoryPlan::new(memory, None, allowed, cores).unwrap().jobs;
        assert_eq!(jobs(None, 64 * GIB, 8), 8);
        assert_eq!(jobs(None, 2 * GIB, 8), 3);
        assert_eq!(jobs(None, GIB / 4, 8), 1);
        assert_eq!(jobs(Some(GIB), 64 * GIB, 8), 2);
        assert!(MemoryPlan::new(Some(GIB), Some(3), 64 * GIB, 8).is_err());
        assert_eq!(MemoryPlan::new(None, Some(4), GIB, 8).unwrap().bound, 2 * GIB);
    }
}
