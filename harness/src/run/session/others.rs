//! Other code on which a session's cases are tried, to learn where a hit comes from.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use super::Session;
use crate::error::{Stopped, unless_it_fails};
use crate::python::installed::Release;
use crate::run::hunks::{self, Hunk};
use crate::run::{Runtime, Without};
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
    pub since_the_baseline: Option<Rc<[Hunk]>>,
    /// The hunks that each [`Other::Without`] lacks.
    selections: Vec<Vec<usize>>,
}

impl Session {
    /// The same target on other code, if that starts. Its work is not counted, so that a campaign
    /// does not depend on what is installed.
    pub fn on(&mut self, other: Other) -> Result<Option<&mut Self>> {
        if !self.others.sessions.contains_key(&other) {
            let started = self.start_on(other);
            match (other, started.as_ref().err().filter(|it| !it.is::<Stopped>())) {
                (Other::Later(release), Some(error)) => {
                    say!("warning: findings are not tried on CPython {release}: {error:#}");
                }
                (Other::Unpatched, Some(error)) => {
                    say!("warning: findings are not tried without --stdlib: {error:#}");
                }
                _ => {}
            }
            let started = unless_it_fails(started)?;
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
                return self.without(&hunks, &self.others.selections[number]);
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

    /// Those of [`Session::hunks`] that can be taken out alone with no new worker.
    pub fn taken_out_before(&self) -> impl Iterator<Item = usize> {
        self.others.selections.iter().filter(|it| it.len() == 1).map(|it| it[0])
    }

    /// Asks the same code without a `group` of [`Session::hunks`]. Only a single one is likely to come up again.
    pub fn take_out(
        &mut self,
        group: &[usize],
        ask: impl FnOnce(&mut Self) -> Result<Without>,
    ) -> Result<Without> {
        if let [_] = group {
            let other = self.lacking(group.into());
            return self.on(other)?.map_or(Ok(Without::Broken), ask);
        }
        let hunks = self.hunks()?;
        unless_it_fails(self.without(&hunks, group))?.as_mut().map_or(Ok(Without::Broken), ask)
    }

    /// The same code but for a `group` of its `hunks`, in order.
    pub fn without(&self, hunks: &[Hunk], group: &[usize]) -> Result<Self> {
        let group: Vec<_> = group.iter().map(|&it| &hunks[it]).collect();
        let runtime = self.runtime.with_files(hunks::reverted(&group, &self.ready.outline));
        Self::start(&Arc::new(runtime), &self.target)
    }

    /// How the modules under test differ from the [`Session::original`], or else from the reference's.
    pub fn hunks(&mut self) -> Result<Rc<[Hunk]>> {
        if self.others.hunks.is_none() {
            let (ours, target) = (Arc::clone(&self.ready.outline), Arc::clone(&self.target));
            let hunks = match self.original()? {
                Some(it) => hunks::between(&ours, &it.ready.outline),
                None => hunks::against_the_reference(&ours, &target.manifest),
            };
            self.others.hunks = Some(hunks.into());
        }
        Ok(self.others.hunks.clone().unwrap_or_default())
    }

    /// The same without `--stdlib`, or else the baseline. Lines of another branch of CPython seldom run
    /// on this one, and a copy of the reference is traced to that, with a baseline or without.
    pub fn original(&mut self) -> Result<Option<&mut Self>> {
        if self.runtime.overlay.is_some() {
            return self.on(Other::Unpatched);
        }
        let branch = |it: &Runtime| Release::of(&it.interpreter.version).map(|it| it.0.minor);
        let is_alike =
            self.runtime.baseline.as_ref().is_some_and(|it| branch(it) == branch(&self.runtime));
        let is_a_copy =
            || !hunks::against_the_reference(&self.ready.outline, &self.target.manifest).is_empty();
        let is_usable = is_alike && !is_a_copy();
        Ok(self.baseline.as_deref_mut().filter(|_| is_usable))
    }
}
