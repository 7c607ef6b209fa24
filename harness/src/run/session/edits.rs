//! A session's calls on code that differs by one small edit.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::{Call, Observation, Outline};
use stdfuzz_oracles::Signature;
use stdfuzz_targets::Case;

use super::Session;
use crate::run::worker::Worker;
use crate::run::{Examination, Prepared, RUN_OVERHEAD};

const LEAST_STEPS: u64 = 2000;
const MARGIN: u64 = 8;

/// An edit may spoil a module's state, so the edits have a worker of their own.
pub struct Editing {
    pub(super) worker: Worker,
    /// Its outline, and how many modules had been imported late when it started.
    started: Option<(Arc<Outline>, usize)>,
    pub proven: Vec<Proven>,
}

/// An edit that has passed its tests.
#[derive(Clone, PartialEq, Eq)]
pub struct Proven {
    /// Its number in [`Outline::edits`].
    pub edit: usize,
    /// Of a hit that it has ended.
    pub signature: Signature,
    pub id: String,
}

impl Editing {
    pub(super) fn new(worker: Worker) -> Self {
        Self { worker, started: None, proven: Vec::new() }
    }
}

pub struct Editor<'a> {
    pub session: &'a mut Session,
    /// With the edits.
    pub outline: Arc<Outline>,
}

impl<'a> Editor<'a> {
    /// A start takes as long as a search, so the worker stays until a call imports another module.
    pub fn start(session: &'a mut Session) -> Result<Self> {
        let (imports, editing) = (session.target.late_imports().len(), &mut session.editing);
        let outline = match &editing.started {
            Some((outline, known)) if *known == imports => Arc::clone(outline),
            _ => {
                editing.proven.clear();
                editing.worker.start()?.outline
            }
        };
        editing.started = Some((Arc::clone(&outline), imports));
        Ok(Self { session, outline })
    }

    pub fn restart(&mut self) {
        self.session.editing.worker.rest();
    }

    pub fn examine(&mut self, prepared: &mut Prepared, call: &Call) -> Result<Examination> {
        let session = &mut *self.session;
        prepared.seen.clear();
        std::mem::swap(&mut session.python, &mut session.editing.worker);
        let examination = session.examine(prepared, call);
        std::mem::swap(&mut session.python, &mut session.editing.worker);
        examination
    }

    /// The same call as `before`, with one of [`Outline::edits`].
    pub fn edited(
        &mut self,
        prepared: &mut Prepared,
        before: &Examination,
        edit: usize,
    ) -> Result<Examination> {
        // A second function is to judge the edit, so it keeps the answer that it gave without it.
        let answer = before.other.clone().filter(|_| before.entry().second_opinion.is_some());
        prepared.ahead = Some((self.run(prepared, before, edit)?, answer));
        let examination = self.examine(prepared, &before.call);
        prepared.edit = None;
        examination
    }

    /// Unjudged, and on any input.
    pub fn observe(
        &mut self,
        case: &Case,
        before: &Examination,
        edit: usize,
    ) -> Result<Observation> {
        let observation = self.run(&mut Prepared::quick(case), before, edit)?;
        self.session.work += RUN_OVERHEAD + observation.steps;
        Ok(observation)
    }

    fn run(
        &mut self,
        prepared: &mut Prepared,
        before: &Examination,
        edit: usize,
    ) -> Result<Observation> {
        let twin = before.twin.as_ref().map_or(0, |it| it.1.steps);
        // Many edits make a loop endless.
        prepared.edit = Some((edit, LEAST_STEPS + MARGIN * before.python.steps.max(twin)));
        self.session.editing.worker.run(&prepared.request(&before.target, &before.call))
    }
}
