//! How much of a campaign's work may go to triage. The jobs share their findings, and so share this.

/// In steps: about a minute of one job.
const EARLY_WORK: u64 = 90_000_000;

/// One job's steps so far.
#[derive(Clone, Copy, Default)]
pub struct Worked {
    pub all: u64,
    pub on_triage: u64,
}

pub struct Budget(Vec<Worked>);

impl Budget {
    pub fn new(jobs: usize) -> Self {
        Self(vec![Worked::default(); jobs])
    }

    pub fn report(&mut self, job: usize, worked: Worked) {
        self.0[job] = worked;
    }

    /// Until the job's next report, so that no other job spends the same credit.
    pub fn reserve(&mut self, job: usize, steps: u64) {
        self.0[job].on_triage += steps;
    }

    pub fn is_early(&self) -> bool {
        self.0.iter().map(|it| it.all).sum::<u64>() < EARLY_WORK
    }

    /// A third of the first work is for triage, when most hits are new, and then a fortieth.
    pub fn credit(&self) -> u64 {
        let work: u64 = self.0.iter().map(|it| it.all).sum();
        let share = work.min(EARLY_WORK) / 3 + work.saturating_sub(EARLY_WORK) / 40;
        share.saturating_sub(self.0.iter().map(|it| it.on_triage).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(work: u64, jobs: usize) -> Budget {
        let mut budget = Budget::new(jobs);
        (0..jobs)
            .for_each(|job| budget.report(job, Worked { all: work / jobs as u64, on_triage: 0 }));
        budget
    }

    #[test]
    fn the_same_work_gives_the_same_credit_however_many_jobs_do_it() {
        for jobs in [1, 2, 8] {
            assert_eq!(after(60_000_000, jobs).credit(), 20_000_000);
            assert_eq!(after(490_000_000, jobs).credit(), 40_000_000);
        }
    }

    #[test]
    fn what_one_job_has_reserved_no_other_can_spend() {
        let mut budget = after(60_000_000, 2);
        budget.reserve(0, 12_000_000);
        budget.report(1, Worked { all: 30_000_000, on_triage: 0 });
        assert_eq!(budget.credit(), 8_000_000);
        budget.report(0, Worked { all: 33_000_000, on_triage: 3_000_000 });
        assert_eq!(budget.credit(), 18_000_000);
    }
}
