//! Other code on which a session's cases are tried, to learn where a hit comes from.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use super::Session;
use crate::error::Stopped;
use crate::python::installed::Release;
use crate::run::hunks::{self, Hunk};
use crate::terminal::say;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Other {
    /// The same interpreter without `--stdlib`.
    Unpatched,
    /// The same code but for some of [`Session::hunks`]. The number is its session's own.
    Without(usize),
    Later(Release),
}

#[derive(Default)]
pub(super) struct Others {
    /// `None` for one that could not be started.
    pub sessions: HashMap<Other, Option<Session>>,
    hunks: Option<Rc<[Hunk]>>,
    /// The hunks that each [`Other::Without`] lacks.
    selections: Vec<Vec<usize>>,
}

impl Session {
    /// The same target on other code, if that starts. Its work is not counted, so that a campaign
    /// does not depend on what is installed.
    pub fn on(&mut self, other: Other) -> Result<Option<&mut Self>> {
        if !self.others.sessions.contains_key(&other) {
            let started = match self.start_on(other) {
                Ok(session) => Some(session),
                Err(error) if error.is::<Stopped>() => return Err(error),
                Err(error) => {
                    if let Other::Later(release) = other {
                        say!("warning: findings are not tried on CPython {release}: {error:#}");
                    }
                    None
                }
            };
            self.others.sessions.insert(other, started);
        }
        Ok(self.others.sessions.get_mut(&other).and_then(Option::as_mut))
    }

    fn start_on(&mut self, other: Other) -> Result<Self> {
        let runtime = match other {
            Other::Unpatched => self.runtime.release(None)?,
            Other::Later(release) => self.runtime.release(Some(release))?,
            Other::Without(number) => {
                let hunks = self.hunks()?;
                let selection = self.others.selections[number].iter().map(|&it| &hunks[it]);
                return self.without(&selection.collect::<Vec<_>>());
            }
        };
        // What a built-in target declares depends on the release.
        let is_declared_anew = matches!(other, Other::Later(_)) && self.target.source.is_builtin;
        let target = if is_declared_anew { runtime.target(self.target.name())? } else { None };
        Self::start(&runtime, target.as_ref().unwrap_or(&self.target))
    }

    /// For these of [`Session::hunks`].
    pub fn lacking(&mut self, mut hunks: Vec<usize>) -> Other {
        hunks.sort_unstable();
        let selections = &mut self.others.selections;
        Other::Without(selections.iter().position(|it| *it == hunks).unwrap_or_else(|| {
            selections.push(hunks);
            selections.len() - 1
        }))
    }

    /// The same code but for some of its hunks.
    pub fn without(&self, hunks: &[&Hunk]) -> Result<Self> {
        let runtime = self.runtime.with_files(hunks::reverted(hunks, &self.ready.outline));
        Self::start(&Arc::new(runtime), &self.target)
    }

    /// What `--stdlib` changes in the modules under test, or else how they differ from the reference's.
    pub fn hunks(&mut self) -> Result<Rc<[Hunk]>> {
        if self.others.hunks.is_none() {
            let ours = Arc::clone(&self.ready.outline);
            let hunks = if self.runtime.overlay.is_some() {
                self.on(Other::Unpatched)?.map(|it| hunks::between(&ours, &it.ready.outline))
            } else {
                Some(hunks::against_the_reference(&ours, &self.target.manifest))
            };
            self.others.hunks = Some(hunks.unwrap_or_default().into());
        }
        Ok(self.others.hunks.clone().unwrap_or_default())
    }
}
