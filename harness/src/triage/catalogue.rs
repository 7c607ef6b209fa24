//! The published bugs in `crashes/published/`, and which of them a finding is.

use std::sync::LazyLock;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use stdfuzz_case::Call;
use stdfuzz_oracles::Symptom;
use stdfuzz_targets::{Case, target_named};

use super::{Lead, Reduced};
use crate::run::{Effort, Session};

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
    /// Other formats whose code has the same fault.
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

/// The branch, and the release on it. A pre-release or a checkout (`3.14.0a1+`) lies between two.
fn release(version: &str) -> Option<(&str, u32)> {
    let (branch, micro) = version.rsplit_once('.')?;
    Some((branch, micro.trim_end_matches('+').parse().ok()?))
}

impl Bug {
    pub fn named(id: &str) -> Option<&'static Self> {
        BUGS.iter().find(|bug| bug.id == id)
    }

    /// The bug whose cause `reduced` has, provided that the bug's own input shows that it is there.
    /// A new bug can look just like one that this interpreter has had fixed.
    pub fn behind(reduced: &Reduced, session: &mut Session) -> Result<Option<&'static Self>> {
        let Lead { case, hit, .. } = &reduced.lead;
        let cause = Lead::cause(case, hit, &reduced.traits);
        let is_alike = |bug: &&Bug| {
            bug.causes.iter().any(|it| Some(it) == cause.as_ref())
                && bug.also_in.iter().chain([&bug.target]).any(|it| it == case.format().name)
                && bug.symptom.oracle() == hit.symptom.oracle()
                // One function can waste time for one reason, and memory for another.
                && (bug.symptom == Symptom::OutOfMemory) == (hit.symptom == Symptom::OutOfMemory)
                && (bug.any_trait.is_empty()
                    || bug.any_trait.iter().any(|it| reduced.traits.contains(it)))
        };
        for bug in BUGS.iter().filter(is_alike) {
            let effort =
                if bug.symptom == Symptom::Hang { Effort::Search } else { Effort::Patient };
            let own = bug.case();
            let examination = if own.format().name == session.format.name {
                session.examine_case(&own, effort)?
            } else {
                Session::start(&session.lab, own.format())?.examine_case(&own, effort)?
            };
            if examination.hits().any(|it| bug.shows_as(it.symptom)) {
                return Ok(Some(bug));
            }
        }
        Ok(None)
    }

    /// Where no route has the check yet, the route that a fix missed has none either.
    fn shows_as(&self, symptom: Symptom) -> bool {
        symptom == self.symptom
            || (self.symptom, symptom) == (Symptom::RouteGap, Symptom::Injection)
    }

    pub fn case(&self) -> Case {
        let target = target_named(&self.target).expect("the catalogue names real targets");
        Case::lift(target, self.input).with_call(self.call.clone())
    }

    pub fn should_be_fixed_in(&self, version: &str) -> bool {
        let Some((branch, micro)) = release(version) else { return false };
        self.fixed
            .iter()
            .filter_map(|fixed| release(fixed))
            .any(|fixed| fixed.0 == branch && fixed.1 <= micro)
    }
}

#[cfg(test)]
mod tests {
    use super::Bug;

    #[test]
    fn a_fix_is_expected_only_by_the_history_of_the_same_branch() {
        let bug = Bug::named("CVE-2025-8291").unwrap();
        for (version, expected) in [
            ("3.13.9", false),
            ("3.13.10", true),
            ("3.13.16+", true),
            ("3.14.0", false),
            ("3.16.0a1", false),
        ] {
            assert_eq!(bug.should_be_fixed_in(version), expected, "{version}");
        }
    }
}
