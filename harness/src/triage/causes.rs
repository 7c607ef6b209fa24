//! What the reduced hits say of a new one, before it is reduced.

use std::collections::{HashMap, HashSet};

use stdfuzz_case::Place;
use stdfuzz_oracles::{Class, Oracle, Signature};
use stdfuzz_targets::builtin;

use super::{BranchKeys, Candidate, Record, Reduced};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Explanation {
    None,
    /// It does all that is unusual in a reduced hit which has no branch of its own.
    Likely,
    /// It takes the branch in a finding's id, or that id needs none.
    Certain,
}

/// What a hit must take, and how well that explains it.
type Cause = (Vec<u64>, Explanation);

/// By family, signature and whether they come with a patch.
#[derive(Default)]
pub struct Causes(HashMap<(String, Signature, bool), Vec<Cause>>);

impl Causes {
    pub fn of<'a>(records: impl Iterator<Item = &'a Record>) -> Self {
        let mut causes = Self::default();
        for record in records.filter(|record| !record.is_gone && record.goes_away_if.is_none()) {
            let Some(it) = &record.signature else { continue };
            let signature = Signature::new(record.symptom, &it.kind, it.place.as_ref());
            let family = builtin::family_of(&record.target).into();
            let key = (family, signature, record.history.is_in_the_patch);
            causes.add(key, it.branch.as_ref(), Vec::new());
        }
        causes
    }

    pub fn learn(&mut self, reduced: &Reduced, is_patched: bool) {
        let Candidate { case, hit, .. } = &reduced.candidate;
        // Its look-alikes are told from it for certain, on the code that lacks the hunk or has the edit.
        if reduced.hunk.is_some() || reduced.repair_in_its_id().is_some() {
            return;
        }
        let key = (case.family().into(), hit.signature(), is_patched);
        let unusual = reduced.spectrum.unusual.iter().map(BranchKeys::key);
        let unusual = unusual.chain(BranchKeys::of_options(case, hit)).collect();
        self.add(key, reduced.branch().as_ref(), unusual);
    }

    fn add(&mut self, key: (String, Signature, bool), branch: Option<&Place>, unusual: Vec<u64>) {
        // Nearly every input enters a function, so that would hide each other grave cause.
        let is_escape = key.1.symptom.oracle() == Oracle::Boundary;
        let is_vague = branch.map_or(is_escape, |it| it.code.is_empty());
        let cause = if is_vague && key.1.symptom.class() > Class::Hardening {
            (unusual, Explanation::Likely)
        } else {
            (branch.map(BranchKeys::key).into_iter().collect(), Explanation::Certain)
        };
        let causes = self.0.entry(key).or_default();
        if cause != (Vec::new(), Explanation::Likely) && !causes.contains(&cause) {
            causes.push(cause);
        }
    }

    pub fn explain(
        &self,
        family: &str,
        signature: &Signature,
        is_patched: bool,
        branches: &[u64],
    ) -> Explanation {
        let Some(causes) = self.0.get(&(family.into(), signature.clone(), is_patched)) else {
            return Explanation::None;
        };
        let taken: HashSet<_> = branches.iter().collect();
        let fitting = causes.iter().filter(|it| it.0.iter().all(|it| taken.contains(it)));
        fitting.map(|it| it.1).max().unwrap_or(Explanation::None)
    }
}

#[cfg(test)]
mod tests {
    use stdfuzz_oracles::Symptom;

    use super::*;

    #[test]
    fn a_cause_that_only_names_a_function_explains_only_hits_that_do_what_its_trigger_does() {
        let place =
            |code: &str| Place { function: "read".into(), code: code.into(), ..Place::default() };
        let [function, a, b, c] = ["", "if a:", "if b:", "if c:"].map(place);
        let (mut causes, signature) =
            (Causes::default(), Signature::new(Symptom::DifferentListing, "", None));
        let key = || ("any".into(), signature.clone(), false);
        causes.add(key(), Some(&function), Vec::new());
        causes.add(key(), Some(&function), [&a, &b].map(BranchKeys::key).into());
        causes.add(key(), Some(&c), [&a, &c].map(BranchKeys::key).into());
        let explain = |taken: &[&Place]| {
            let taken: Vec<_> = taken.iter().map(|it| BranchKeys::key(it)).collect();
            causes.explain("any", &signature, false, &taken)
        };
        assert_eq!(explain(&[&function, &a]), Explanation::None);
        assert_eq!(explain(&[&function, &a, &b]), Explanation::Likely);
        assert_eq!(explain(&[&function, &c]), Explanation::Certain);
    }
}
