//! The published bugs in `crashes/published/`, and which of them a finding is.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use stdfuzz_case::Call;
use stdfuzz_oracles::Symptom;
use stdfuzz_targets::{Case, builtin};

use super::{Candidate, Reduced, baseline, id};
use crate::run::{Effort, Runtime, Session};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../crashes/published");

static BUGS: LazyLock<Vec<Bug>> = LazyLock::new(|| {
    let bug = |folder: &'static Dir| {
        let file = |name| Some(folder.get_file(folder.path().join(name))?.contents());
        Some(Bug { input: file("input")?, ..serde_json::from_slice(file("bug.json")?).ok()? })
    };
    FILES.dirs().map(|folder| bug(folder).expect("the catalogue is well formed")).collect()
});

#[derive(Deserialize)]
pub struct Bug {
    pub id: String,
    target: String,
    /// Other targets whose code has the same fault.
    #[serde(default)]
    also_in: Vec<String>,
    call: Call,
    pub symptom: Symptom,
    causes: Vec<String>,
    /// A finding needs one of these traits too, if there are any.
    #[serde(default)]
    any_trait: Vec<String>,
    /// For each branch, the earliest release that is known to have the fix.
    fixed: Vec<String>,
    #[serde(skip)]
    input: &'static [u8],
}

/// The minor and the micro number. A pre-release comes before the release of its number.
fn release(version: &str) -> Option<(u32, Option<u32>)> {
    let (minor, micro) = version.strip_prefix("3.")?.split_once('.')?;
    Some((minor.parse().ok()?, micro.trim_end_matches('+').parse().ok()))
}

impl Bug {
    pub fn named(id: &str) -> Option<&'static Self> {
        BUGS.iter().find(|bug| bug.id == id)
    }

    /// The bug whose cause `reduced` has, provided that the bug's own input shows that it is there.
    /// A new bug can look just like one that this interpreter has had fixed.
    pub fn behind(reduced: &Reduced, session: &mut Session) -> Result<Option<&'static Self>> {
        let Candidate { case, hit, .. } = &reduced.candidate;
        let cause = id::cause(case, hit, &reduced.traits);
        let is_alike = |bug: &&Bug| {
            bug.causes.iter().any(|it| Some(it) == cause.as_ref())
                && bug.also_in.iter().chain([&bug.target]).any(|it| it == case.family())
                && bug.symptom.oracle() == hit.symptom.oracle()
                // One function can waste time for one reason, and memory for another.
                && (bug.symptom == Symptom::OutOfMemory) == (hit.symptom == Symptom::OutOfMemory)
                && (bug.any_trait.is_empty()
                    || bug.any_trait.iter().any(|it| reduced.traits.contains(it)))
        };
        for bug in BUGS.iter().filter(is_alike) {
            if bug.is_in(session)? {
                return Ok(Some(bug));
            }
        }
        Ok(None)
    }

    /// Whether its own input shows it.
    pub fn is_in(&self, session: &mut Session) -> Result<bool> {
        if self.case().family() == session.target.family() {
            return Ok(self.shows(session)? == Some(true));
        }
        self.is_in(&mut self.session_on(&session.runtime)?)
    }

    fn session_on(&self, runtime: &Arc<Runtime>) -> Result<Session> {
        Session::start(
            runtime,
            &runtime.target(&self.target)?.context("the catalogue names real targets")?,
        )
    }

    fn shows(&self, session: &mut Session) -> Result<Option<bool>> {
        let effort = if self.symptom == Symptom::Hang { Effort::Search } else { Effort::Patient };
        let examination = session.examine_case(&self.case(), effort)?;
        Ok(baseline::shows(&examination, |it| self.shows_as(it.symptom)))
    }

    /// Whether this code should have the fix: by its version, or since the interpreter under
    /// `--stdlib` has it.
    pub fn is_owed_by(&self, session: &Session) -> Result<bool> {
        let runtime = &session.runtime;
        if self.is_due_in(&runtime.interpreter.version) {
            return Ok(true);
        }
        let start = |_| self.session_on(&Arc::new(runtime.without_overlay()));
        let Some(mut stock) = runtime.overlay.as_ref().map(start).transpose()? else {
            return Ok(false);
        };
        Ok(self.shows(&mut stock)? == Some(false))
    }

    /// Where no route has the check yet, the route that a fix missed has none either.
    fn shows_as(&self, symptom: Symptom) -> bool {
        symptom == self.symptom
            || (self.symptom, symptom) == (Symptom::RouteGap, Symptom::Injection)
    }

    pub fn case(&self) -> Case {
        let target = builtin::named(&self.target).expect("the catalogue names real targets");
        Case::new(target.name, target.format, "", self.input).with_call(self.call.clone())
    }

    /// A branch that is newer than any in the list was made after the fix.
    fn is_due_in(&self, version: &str) -> bool {
        let Some((minor, micro)) = release(version) else { return false };
        let mut fixed = self.fixed.iter().filter_map(|fixed| release(fixed));
        fixed.clone().all(|it| it.0 < minor) || fixed.any(|it| it.0 == minor && it.1 <= micro)
    }
}

#[cfg(test)]
mod tests {
    use super::{BUGS, Bug};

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
        assert!(BUGS.iter().all(|bug| bug.is_due_in("3.15.1") && bug.is_due_in("3.16.0a0")));
    }
}
