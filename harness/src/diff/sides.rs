//! One target on the old code and on the new, and on the new without one of its hunks.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use stdfuzz_case::{Place, printable};
use stdfuzz_targets::{Case, Target};

use super::aim::{Aim, Reach};
use super::guess;
use super::history::History;
use crate::error::{Stopped, unless_it_fails};
use crate::run::{Bisection, Effort, Examination, Runtime, Session, Without};

/// Each needs an interpreter, so only this many are tried alone before the rest, or kept.
const MOST_REVERTED: usize = 8;
const MOST_SUSPECTS: usize = 3;
/// To start an interpreter, in steps.
const START_WORK: u64 = 100_000;

pub struct Sides {
    /// Its baseline is the old side.
    pub session: Session,
    pub aim: Aim,
    pub history: History,
    /// While a difference that needs an earlier call is looked at: that call.
    pub earlier: Option<Case>,
    /// By the hunks that it lacks. `None` if the rest does not load.
    reverted: HashMap<Vec<usize>, Option<Session>>,
    /// The hunks that a change was traced to, the latest first. Most sightings are of those again.
    traced: Vec<usize>,
    /// The interpreters that closer looks have started.
    starts: u64,
}

/// Where a change comes from.
pub struct Origin {
    /// The same for each input that shows it.
    pub key: String,
    pub hunk: usize,
    pub is_certain: bool,
    pub places: Vec<Place>,
}

impl Sides {
    pub fn start(runtime: &Arc<Runtime>, target: &Arc<Target>) -> Result<Self> {
        // A patch that does not load is no wrong usage.
        let session = Session::start(runtime, target).map_err(|error| match error {
            _ if error.is::<Stopped>() => error,
            _ => anyhow!("{error:#}"),
        })?;
        let old = session.baseline.as_deref().expect("there are two sides");
        if let Some(failure) =
            session.ready.failure.as_ref().filter(|_| old.ready.failure.is_none())
        {
            bail!("the new side cannot be imported: {}", printable(&failure.message));
        }
        let aim = Aim::of(&session, old);
        let (history, earlier, reverted, traced) = Default::default();
        Ok(Self { aim, session, history, earlier, reverted, traced, starts: 0 })
    }

    pub fn old(&mut self) -> &mut Session {
        self.session.baseline.as_mut().expect("there are two sides")
    }

    pub fn is_guessed(&self) -> bool {
        self.session.target.source.is_builtin && guess::is_guessed(self.session.target.name())
    }

    /// Of both, in steps.
    pub fn work(&self) -> u64 {
        let old = self.session.baseline.as_ref().map_or(0, |it| it.work);
        self.session.work + old + self.starts * START_WORK
    }

    /// The next call gets a fresh interpreter on each side.
    pub fn restart(&mut self) {
        self.starts += 2;
        self.history = History::default();
        self.session.restart();
    }

    /// Even a case that enters no changed function can get what one has left in a cache.
    pub fn examine_all(&mut self, cases: &[Case], effort: Effort) -> Result<Vec<Examination>> {
        let mut all = self.session.examine_alone(cases, effort)?;
        for (new, old) in all.iter_mut().zip(self.old().examine_alone(cases, effort)?) {
            new.baseline = Some(Box::new(old));
        }
        for (case, _) in cases.iter().zip(&all).filter(|it| self.aim.reach(it.1) > Reach::Elsewhere)
        {
            self.history.add(case);
        }
        Ok(all)
    }

    /// With the earlier call before it, if there is one.
    pub fn sequence(&self, case: &Case) -> Vec<Case> {
        self.earlier.iter().chain([case]).cloned().collect()
    }

    pub fn examine(&mut self, case: &Case, effort: Effort) -> Result<Examination> {
        Ok(self.examine_all(&self.sequence(case), effort)?.pop().expect("each has a result"))
    }

    /// The hunk without which `ask` finds it gone.
    pub fn trace(
        &mut self,
        examination: &Examination,
        mut ask: impl FnMut(&mut Session) -> Result<Without>,
    ) -> Result<Option<usize>> {
        let suspects = self.aim.suspects(examination);
        let again = self.traced.iter().filter(|it| suspects.contains(it)).take(MOST_REVERTED / 2);
        let mut likely: Vec<_> = again.copied().collect();
        let rarest = suspects.iter().filter(|it| !likely.contains(it)).take(MOST_REVERTED / 2);
        likely.extend(rarest.collect::<Vec<_>>());
        // A cache can give what a hunk made in an earlier call.
        let earlier: Vec<_> = self.aim.ever_passed().filter(|it| !suspects.contains(it)).collect();
        let mut found = match suspects[..] {
            // It is responsible even if the rest cannot do without it.
            [lone] => (self.take_out(&[lone], &mut ask)? != Without::StillThere).then_some(lone),
            _ => Bisection::new(&likely, &suspects).next(|it| self.take_out(it, &mut ask))?,
        };
        if found.is_none() {
            found = Bisection::new(&[], &earlier).next(|it| self.take_out(it, &mut ask))?;
        }
        Ok(found.map(|it| self.note_traced(it)))
    }

    pub fn note_traced(&mut self, hunk: usize) -> usize {
        self.traced.retain(|&it| it != hunk);
        self.traced.insert(0, hunk);
        hunk
    }

    /// The hunk that was `found`. Failing that, those that `examination` passed through.
    pub fn origin(&self, examination: &Examination, found: Option<usize>) -> Option<Origin> {
        let chosen = found.map_or_else(|| self.aim.suspects(examination), |it| vec![it]);
        let last_line = |&hunk: &usize| self.aim.last_line(hunk, examination);
        let place =
            |hunk: &usize| last_line(hunk).unwrap_or_else(|| self.aim.hunks[*hunk].place.clone());
        let first = chosen.first()?;
        let (hunk, old) =
            (&self.aim.hunks[*first], examination.baseline.as_ref().map(|it| &it.outline));
        let is_in_a_new_function = |it: &Place| {
            let mut functions = old.iter().flat_map(|it| &it.modules).flat_map(|it| &it.functions);
            it.function != Place::TOP && functions.all(|old| old.0 != it.function)
        };
        let helpers =
            self.aim.hunks_passed(examination).into_iter().filter(|it| !chosen.contains(it));
        let helpers = helpers.map(|it| place(&it)).filter(is_in_a_new_function);
        let places = chosen.iter().map(place).chain(helpers).take(MOST_SUSPECTS);
        // What the hunk does depends on the rest of its module's patch, so a mark must not outlast that.
        let module = self.aim.hunks.iter().filter(|it| it.module_name == hunk.module_name);
        let keys: Vec<_> = [hunk].into_iter().chain(module).map(|it| it.key.as_str()).collect();
        let offset = last_line(first).map_or(0, |it| it.line - hunk.place.line);
        Some(Origin {
            key: format!("{offset}\n{}", keys.join("\n")),
            hunk: *first,
            is_certain: found.is_some(),
            places: places.map(|it| hunk.shown(&it, &examination.outline)).collect(),
        })
    }

    fn take_out(
        &mut self,
        group: &[usize],
        ask: impl FnOnce(&mut Session) -> Result<Without>,
    ) -> Result<Without> {
        if !self.reverted.contains_key(group) {
            if self.reverted.len() >= MOST_REVERTED {
                let kept = &self.traced[..self.traced.len().min(MOST_REVERTED / 2)];
                self.reverted.retain(|group, _| kept.iter().any(|&it| *group == [it]));
            }
            self.starts += 1;
            let started = unless_it_fails(self.session.without(&self.aim.hunks, group))?;
            self.reverted.insert(group.into(), started);
        }
        self.reverted.get_mut(group).and_then(Option::as_mut).map_or(Ok(Without::Broken), ask)
    }

    /// In bytes.
    pub fn resident_memory(&self) -> u64 {
        self.reverted.values().flatten().chain([&self.session]).map(Session::resident_memory).sum()
    }

    /// Ends its processes. Each starts again when it is needed.
    pub fn rest(&mut self) {
        self.history = History::default();
        self.session.rest();
        self.reverted.values_mut().flatten().for_each(Session::rest);
    }
}
