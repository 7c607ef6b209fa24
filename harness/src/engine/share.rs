//! Keeps one stage of the search to a part of the work.

/// The stage may take one step for every `PARTS` that are earned. It can overdraw, and then waits.
#[derive(Default)]
pub struct Share<const PARTS: u64> {
    credit: i64,
}

impl<const PARTS: u64> Share<PARTS> {
    pub fn earn(&mut self, work: u64) {
        self.credit += (work / PARTS) as i64;
    }

    pub fn spend(&mut self, work: u64) {
        self.credit -= work as i64;
    }

    pub fn credit(&self) -> i64 {
        self.credit
    }

    pub fn is_left(&self) -> bool {
        self.credit > 0
    }
}
