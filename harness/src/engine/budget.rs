//! How much of a campaign's work may go to triage. The jobs share their findings, and so share this.

use strum::VariantArray;

use crate::triage::Priority;

/// In steps.
pub struct Budget {
    /// By job.
    on_search: Vec<u64>,
    /// By priority.
    on_triage: [u64; Priority::VARIANTS.len()],
}

impl Budget {
    pub fn new(jobs: usize) -> Self {
        Self { on_search: vec![0; jobs], on_triage: Default::default() }
    }

    pub fn report(&mut self, job: usize, on_search: u64) {
        self.on_search[job] = on_search;
    }

    /// A task's deposit is charged before it begins, so that no other job spends the same credit.
    pub fn charge(&mut self, priority: Priority, steps: u64) {
        self.on_triage[priority as usize] += steps;
    }

    /// Each priority has a share of its own, so that none leaves another in debt.
    pub fn credit(&self, priority: Priority) -> u64 {
        let on_search: u64 = self.on_search.iter().sum();
        let share = match priority {
            Priority::Introduced => on_search * 4,
            Priority::Urgent => on_search,
            Priority::Unexplained => on_search / 3,
            Priority::Old => on_search / 12,
            Priority::Sample => on_search / 24,
        };
        share.saturating_sub(self.on_triage[priority as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(work: u64, jobs: usize) -> Budget {
        let mut budget = Budget::new(jobs);
        (0..jobs).for_each(|job| budget.report(job, work / jobs as u64));
        budget
    }

    #[test]
    fn the_same_work_gives_the_same_credit_however_many_jobs_do_it() {
        for jobs in [1, 2, 8] {
            assert_eq!(after(48_000_000, jobs).credit(Priority::Unexplained), 16_000_000);
        }
    }

    #[test]
    fn a_charge_takes_only_from_its_own_priority() {
        let mut budget = after(48_000_000, 2);
        budget.charge(Priority::Urgent, 100_000_000);
        budget.charge(Priority::Unexplained, 12_000_000);
        assert_eq!(budget.credit(Priority::Unexplained), 4_000_000);
        assert_eq!(budget.credit(Priority::Sample), 2_000_000);
    }
}
