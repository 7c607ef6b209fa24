//! Which lines and branches of the modules under test a case reaches.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::protocol::{Mark, Mode};
use stdfuzz_targets::{Case, Target};

use super::worker::Worker;
use super::{Prepared, Runtime};

pub struct Tracer {
    target: Arc<Target>,
    worker: Worker,
    /// Every place that can be reached, with the number of cases that did.
    pub marks: Vec<(Mark, u64)>,
}

impl Tracer {
    pub fn start(runtime: &Arc<Runtime>, target: &Arc<Target>) -> Result<Self> {
        let mut worker = Worker::new(runtime, target, Mode::Lines);
        let marks = worker.start()?.marks.into_iter().map(|mark| (mark, 0)).collect();
        Ok(Self { target: Arc::clone(target), worker, marks })
    }

    /// False if the interpreter died or hung, and so could not say what it reached.
    pub fn trace(&mut self, case: &Case) -> Result<bool> {
        let request = Prepared::quick(case).request(&self.target, &case.call);
        let passed = self.worker.run(&request)?.marks;
        for &index in passed.iter().flatten() {
            // A module that a call was the first to import has none.
            if let Some((_, count)) = self.marks.get_mut(index) {
                *count += 1;
            }
        }
        Ok(passed.is_some())
    }
}
