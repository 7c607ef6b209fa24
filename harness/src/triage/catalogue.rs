//! The published bugs in `crashes/published/`.

use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use stdfuzz_case::Call;
use stdfuzz_oracles::{Hit, Symptom};
use stdfuzz_targets::{Case, builtin};

use super::trigger::Trigger;
use crate::python::installed::Release;
use crate::run::{Other, Session};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../crashes/published");

static BUGS: LazyLock<Vec<Bug>> = LazyLock::new(|| {
    let read = |folder: &Dir| {
        serde_json::from_slice(FILES.get_file(folder.path().join("bug.json"))?.contents()).ok()
    };
    let mut bugs: Vec<Bug> = FILES.dirs().map(|it| read(it).expect("it is well formed")).collect();
    bugs.sort_by_cached_key(|it| {
        it.id.split('-').map(|it| it.parse().unwrap_or(u32::from(it == "gh"))).collect::<Vec<_>>()
    });
    bugs
});

#[derive(Deserialize)]
pub struct Bug {
    pub id: String,
    pub summary: String,
    pub symptom: Symptom,
    /// If it is a gap in a check: a word of each route that has it. Any other gap takes the same input.
    #[serde(default)]
    routes: Vec<String>,
    #[serde(flatten)]
    main: Sample,
    /// Other ways to the same fault.
    #[serde(default)]
    also: Vec<Sample>,
    /// For each branch, the earliest release that is known to have the fix.
    pub fixed: Vec<String>,
}

#[derive(Deserialize)]
struct Sample {
    target: String,
    call: Call,
    /// A file beside `bug.json`, if not `input`.
    input: Option<String>,
    /// To lift a bomb takes long.
    #[serde(skip)]
    case: OnceLock<Case>,
}

fn fixes() -> impl Iterator<Item = Release> {
    BUGS.iter().flat_map(Bug::fixes)
}

pub fn newest_branch() -> u32 {
    fixes().map(|it| it.minor).max().expect("some bug is fixed")
}

/// Whether no fix in the catalogue came to its branch after it.
pub fn is_current(version: &str) -> bool {
    Release::of(version)
        .is_some_and(|(own, _)| fixes().all(|it| it.minor != own.minor || it.is_in(version)))
}

impl Bug {
    pub fn all() -> &'static [Self] {
        &BUGS
    }

    pub fn named(id: &str) -> Option<&'static Self> {
        BUGS.iter().find(|bug| bug.id == id)
    }

    pub fn link(id: &str) -> String {
        match id.strip_prefix("gh-") {
            Some(number) => format!("https://github.com/python/cpython/issues/{number}"),
            None => format!("https://www.cve.org/CVERecord?id={id}"),
        }
    }

    /// Each way to it that is for a target of this family.
    pub(super) fn cases(&self, family: &str) -> Vec<Case> {
        let samples = [&self.main].into_iter().chain(&self.also);
        samples.filter(|it| it.target == family).map(|it| self.case_of(it)).collect()
    }

    pub(super) fn trigger<'a>(&self, case: &'a Case) -> Trigger<'a> {
        Trigger::new(case, self.symptom, None)
    }

    pub(super) fn has_the_route_of(&self, hit: &Hit) -> bool {
        self.routes.is_empty() || self.routes.iter().any(|it| hit.kind.contains(it))
    }

    /// Whether its own input shows it. `session` is one for [`Bug::case`].
    pub fn shows(&self, session: &mut Session) -> Result<Option<bool>> {
        let case = self.case();
        let hit = self.trigger(&case).hit(session)?;
        // Only one route is told of, so a gap in another may hide this one.
        let hit = hit.filter(|it| it.as_ref().is_none_or(|it| self.has_the_route_of(it)));
        let shows = hit.map(|it| it.is_some());
        // Where no route has the check yet, the route that a fix missed has none either.
        if shows == Some(false) && self.symptom == Symptom::RouteGap {
            return Trigger::new(&case, Symptom::Injection, None).shows(session);
        }
        Ok(shows)
    }

    /// The same on a session for any target.
    pub fn is_in(&self, session: &mut Session) -> Result<bool> {
        if self.main.target == session.target.family() {
            return Ok(self.shows(session)? == Some(true));
        }
        let runtime = Arc::clone(&session.runtime);
        let target =
            runtime.target(&self.main.target)?.context("the catalogue names real targets")?;
        self.is_in(&mut Session::start(&runtime, &target)?)
    }

    /// Whether this code should have the fix: by its version, or since the interpreter under
    /// `--stdlib` has it.
    pub fn is_owed_by(&self, session: &mut Session) -> Result<bool> {
        let is_due = self.is_due_in(&session.runtime.interpreter.version);
        if is_due || session.runtime.overlay.is_none() {
            return Ok(is_due);
        }
        session.on(Other::Unpatched)?.map_or(Ok(false), |it| Ok(!self.is_in(it)?))
    }

    pub fn case(&self) -> Case {
        self.case_of(&self.main)
    }

    fn case_of(&self, sample: &Sample) -> Case {
        let target = builtin::named(&sample.target).expect("the catalogue names real targets");
        let file =
            FILES.get_file(format!("{}/{}", self.id, sample.input.as_deref().unwrap_or("input")));
        let input = file.expect("the catalogue has its inputs").contents();
        let lift = || Case::new(target.name, target.format, "", input);
        sample.case.get_or_init(lift).with_call(sample.call.clone())
    }

    pub fn fixes(&self) -> impl Iterator<Item = Release> + Clone {
        self.fixed.iter().filter_map(|it| Release::parse(it))
    }

    /// A branch that is newer than any in the list was made after the fix.
    pub fn is_due_in(&self, version: &str) -> bool {
        let Some((own, _)) = Release::of(version) else { return false };
        self.fixes().map(|it| it.minor).max().is_some_and(|it| it < own.minor)
            || self.fixes().any(|it| it.minor == own.minor && it.is_in(version))
    }
}

#[cfg(test)]
mod tests {
    use super::{BUGS, Bug, is_current};

    #[test]
    fn a_fix_is_due_in_what_came_after_it() {
        let bug = Bug::named("CVE-2025-8291").unwrap();
        for (version, expected) in [
            ("3.13.9", false),
            ("3.13.10", true),
            ("3.13.16+", true),
            ("3.14.0rc1", false),
            ("3.14.0", false),
            ("3.14.1", true),
            ("3.15.0a7+", true),
        ] {
            assert_eq!(bug.is_due_in(version), expected, "{version}");
        }
        assert!(BUGS.iter().all(|bug| bug.is_due_in("3.16.0a0") != bug.fixed.is_empty()));
    }

    #[test]
    fn a_current_release_has_every_fix_of_its_branch() {
        assert!(["3.13.16", "3.13.16+", "3.15.1", "3.16.0a0"].into_iter().all(is_current));
        assert!(!["3.13.15", "3.11.7", "3.15.0rc1", "4"].into_iter().any(is_current));
    }
}
