//! Whether a finding is news, by running it on the later releases that are installed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use stdfuzz_case::protocol::Origin;
use stdfuzz_oracles::{Class, Hit, Symptom, memory, work};
use stdfuzz_targets::Case;

use super::trigger::Trigger;
use super::{baseline, catalogue};
use crate::python::installed::Release;
use crate::run::{Effort, Examination, Other, Prepared, Runtime, Session};

/// From the least to the most pressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum News {
    Fixed,
    Published,
    Unknown,
    /// On a current release.
    Present,
}

/// Stored by users: add fields with `#[serde(default)]`, and never rename one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// Whether each release that was tried has it. `None` if it could not tell.
    pub releases: BTreeMap<String, Option<bool>>,
    /// The first later release that lacks it.
    pub fixed_in: Option<String>,
    /// The newest current release that has it.
    pub present_on: Option<String>,
    /// The interpreter does not have it without `--stdlib`.
    pub is_in_the_patch: bool,
    /// A baseline of the same release does not have it, so later releases tell nothing of it.
    pub is_in_this_build: bool,
}

impl History {
    /// What releases that are no longer installed once told still holds.
    pub(super) fn update(&mut self, mut newer: Self) {
        let release = |it: &Option<String>| Release::parse(it.as_ref()?);
        if newer.fixed_in.is_some()
            && release(&self.fixed_in).is_some_and(|it| Some(it) < release(&newer.fixed_in))
        {
            newer.fixed_in = self.fixed_in.take();
        }
        self.releases.append(&mut newer.releases);
        *self = Self { releases: std::mem::take(&mut self.releases), ..newer };
    }

    /// Whether it comes with the user's own patch or build.
    pub fn is_local(&self) -> bool {
        self.is_in_the_patch || self.is_in_this_build
    }

    /// Other code that lacks it, and is most like the code that has it.
    pub(super) fn unaffected(&self) -> Option<Other> {
        let fixed = || Some(Other::Later(Release::parse(self.fixed_in.as_ref()?)?));
        self.is_in_the_patch.then_some(Other::Unpatched).or_else(fixed)
    }
}

/// The newest later release, and the newest of them that is current.
pub(super) fn newest(runtime: &Runtime) -> Vec<Release> {
    let mut later = runtime.later.iter().map(|it| it.version);
    let last = later.clone().next_back();
    let current = later.rfind(|it| catalogue::is_current(&it.to_string()));
    current.filter(|&it| Some(it) != last).into_iter().chain(last).collect()
}

/// The other code on which each finding is tried.
pub(super) fn witnesses(runtime: &Runtime) -> Vec<Other> {
    let unpatched = runtime.overlay.is_some().then_some(Other::Unpatched);
    unpatched.into_iter().chain(newest(runtime).into_iter().map(Other::Later)).collect()
}

/// What to tell the user, if nothing that is installed can show a finding to be news.
pub fn advice(runtime: &Runtime) -> Option<String> {
    let mut versions = newest(runtime)
        .into_iter()
        .map(|it| it.to_string())
        .chain([runtime.interpreter.version.clone()]);
    (!versions.any(|it| catalogue::is_current(&it))).then(|| {
        let branch = catalogue::newest_branch();
        format!("no current CPython is installed, so a finding may be fixed already: stdfuzz python install 3.{branch}")
    })
}

pub(super) fn shows_on(
    session: &mut Session,
    other: Other,
    trigger: &Trigger,
) -> Result<Option<bool>> {
    let may_hide_it = trigger.symptom == Symptom::InterpreterDied
        && matches!(other, Other::Later(_))
        && session.runtime.is_special_build(&session.target.source);
    let shows = session.on(other)?.map_or(Ok(None), |it| trigger.shows(it))?;
    Ok(shows.filter(|&it| it || !may_hide_it))
}

/// Whether there is a later release, and the newest ones show it.
pub fn is_on_the_newest(session: &mut Session, trigger: &Trigger) -> Result<bool> {
    // A closer look at these is costly.
    let releases =
        if trigger.symptom.is_slowness() { Vec::new() } else { newest(&session.runtime) };
    for &release in &releases {
        if shows_on(session, Other::Later(release), trigger)? != Some(true) {
            return Ok(false);
        }
    }
    Ok(!releases.is_empty())
}

/// The other code that lacks a hit, as far as one quick run tells. A later release is asked only
/// where many grave faults share a signature.
pub fn lacked_by(
    session: &mut Session,
    (case, hit): (&Case, &Hit),
    seen: &Examination,
) -> Result<Option<Other>> {
    let is_ambiguous = hit.needs_branch && hit.class() > Class::Hardening;
    for other in witnesses(&session.runtime) {
        if (is_ambiguous || other == Other::Unpatched)
            && run_without(session, other, (case, hit), seen)?.is_some()
        {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

/// One quick run on other code, if that lacks the hit which was `seen`.
pub(super) fn run_without(
    session: &mut Session,
    other: Other,
    (case, hit): (&Case, &Hit),
    seen: &Examination,
) -> Result<Option<Examination>> {
    let Some(there) = session.on(other)?.filter(|it| it.target.knows(&case.call)) else {
        return Ok(None);
    };
    let is_growth = hit.symptom == Symptom::Superlinear;
    let effort = if is_growth { Effort::Series } else { Effort::Search };
    let run = there.examine(&mut Prepared::for_symptom(case, effort, hit.symptom), &case.call)?;
    let is_it = |it: &Hit| it.signature() == hit.signature() || it.is_like(hit);
    let lacks_it = if is_growth {
        work::is_far_quicker(&run.python, &seen.python)
    } else {
        baseline::shows(&run, is_it) == Some(false) && !memory::is_near(&run.python, hit.size)
    };
    Ok(lacks_it.then_some(run))
}

/// Whether the target calls installed packages or modules that lie beside it, which no release of CPython changes.
fn tests_own_code(session: &Session) -> bool {
    let file = session.target.source.path();
    let is_beside = |path: &std::path::Path| {
        let packages = session.runtime.interpreter.packages.iter().map(|it| &**it);
        path != file && packages.chain(file.parent()).any(|it| path.starts_with(it))
    };
    let is_own = |it: &Origin| {
        if it.overlaid {
            session.target.manifest.is_in_a_package(&it.module)
        } else {
            is_beside(&it.path)
        }
    };
    session.ready.modules.iter().any(is_own)
}

/// Of a trigger that `session` shows.
pub(super) fn history(session: &mut Session, trigger: &Trigger) -> Result<History> {
    let (runtime, mut history) = (std::sync::Arc::clone(&session.runtime), History::default());
    if runtime.overlay.is_some() {
        history.is_in_the_patch = shows_on(session, Other::Unpatched, trigger)? == Some(false);
    }
    if history.is_in_the_patch || tests_own_code(session) {
        return Ok(history);
    }
    let mut tried = BTreeMap::new();
    let mut shows = |release: Release| -> Result<Option<bool>> {
        Ok(*match tried.entry(release) {
            Entry::Occupied(answer) => answer.into_mut(),
            Entry::Vacant(it) => it.insert(shows_on(session, Other::Later(release), trigger)?),
        })
    };
    let answers = newest(&runtime).into_iter().map(&mut shows).collect::<Result<Vec<_>>>()?;
    let later: Vec<_> = runtime.later.iter().map(|it| it.version).collect();
    // Within a branch, a fix stays.
    for mut branch in
        later.chunk_by(|a, b| a.minor == b.minor).filter(|_| answers.contains(&Some(false)))
    {
        if shows(branch[branch.len() - 1])? == Some(false) {
            while let [_, _, ..] = branch {
                let (first, second) = branch.split_at(branch.len() / 2);
                branch = if shows(first[first.len() - 1])? == Some(false) { first } else { second };
            }
            history.fixed_in = Some(branch[0].to_string());
            break;
        }
    }
    let own = (runtime.interpreter.version.clone(), Some(true));
    let all: Vec<_> =
        [own].into_iter().chain(tried.iter().map(|(it, &shows)| (it.to_string(), shows))).collect();
    let present = all.iter().rfind(|it| it.1 == Some(true) && catalogue::is_current(&it.0));
    history.present_on = present.map(|it| it.0.clone());
    Ok(History { releases: all.into_iter().collect(), ..history })
}
