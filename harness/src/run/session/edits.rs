//! A session's calls on code that differs by one small edit.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::protocol::Mode;
use stdfuzz_case::{Call, Outline};

use super::Session;
use crate::run::worker::Worker;
use crate::run::{Examination, Prepared};

const LEAST_STEPS: u64 = 2000;
const MARGIN: u64 = 8;

/// An edit may spoil a module's state, so each search has a worker of its own.
pub struct Editor<'a> {
    pub session: &'a mut Session,
    /// With the edits.
    pub outline: Arc<Outline>,
    worker: Worker,
}

impl<'a> Editor<'a> {
    pub fn start(session: &'a mut Session) -> Result<Self> {
        let mut worker = Worker::new(&session.runtime, &session.target, Mode::Edits);
        Ok(Self { outline: worker.start()?.outline, session, worker })
    }

    pub fn restart(&mut self) {
        self.worker.rest();
    }

    pub fn examine(&mut self, prepared: &mut Prepared, call: &Call) -> Result<Examination> {
        prepared.seen.clear();
        std::mem::swap(&mut self.session.python, &mut self.worker);
        let examination = self.session.examine(prepared, call);
        std::mem::swap(&mut self.session.python, &mut self.worker);
        examination
    }

    /// The same call as `before`, with one of [`Outline::edits`].
    pub fn edited(
        &mut self,
        prepared: &mut Prepared,
        before: &Examination,
        edit: usize,
    ) -> Result<Examination> {
        let twin = before.twin.as_ref().map_or(0, |it| it.1.steps);
        // Many edits make a loop endless.
        prepared.edit = Some((edit, LEAST_STEPS + MARGIN * before.python.steps.max(twin)));
        // A second function is to judge the edit, so it keeps the answer that it gave without it.
        let answer = before.other.clone().filter(|_| before.entry().second_opinion.is_some());
        let request = prepared.request(&before.target, &before.call);
        prepared.ahead = Some((self.worker.run(&request)?, answer));
        let examination = self.examine(prepared, &before.call);
        prepared.edit = None;
        examination
    }
}
