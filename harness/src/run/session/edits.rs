//! A session's calls on code that differs by one small edit.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::{Call, Outline};

use super::Session;
use crate::run::{Examination, Prepared};

const LEAST_STEPS: u64 = 2000;
const MARGIN: u64 = 8;

/// An edit may spoil a module's state, so the edits have a worker of their own.
pub struct Editor<'a> {
    pub session: &'a mut Session,
    /// With the edits.
    pub outline: Arc<Outline>,
}

impl<'a> Editor<'a> {
    /// A start takes as long as a search, so the worker stays until a call imports another module.
    pub fn start(session: &'a mut Session) -> Result<Self> {
        let imports = session.target.late_imports().len();
        let outline = match &session.edited {
            Some((outline, known)) if *known == imports => Arc::clone(outline),
            _ => {
                session.repairs.clear();
                session.editing.start()?.outline
            }
        };
        session.edited = Some((Arc::clone(&outline), imports));
        Ok(Self { session, outline })
    }

    pub fn restart(&mut self) {
        self.session.editing.rest();
    }

    pub fn examine(&mut self, prepared: &mut Prepared, call: &Call) -> Result<Examination> {
        let session = &mut *self.session;
        prepared.seen.clear();
        std::mem::swap(&mut session.python, &mut session.editing);
        let examination = session.examine(prepared, call);
        std::mem::swap(&mut session.python, &mut session.editing);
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
        prepared.ahead = Some((self.session.editing.run(&request)?, answer));
        let examination = self.examine(prepared, &before.call);
        prepared.edit = None;
        examination
    }
}
