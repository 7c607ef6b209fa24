//! Ranks the branches of a trigger by how well they tell it from the inputs that keep the invariant.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use libafl_bolts::generic_hash_std;
use stdfuzz_case::{Ending, Place, TARGET_MODULE};
use stdfuzz_oracles::{Class, Hit, Oracle, Symptom};
use stdfuzz_targets::{Case, Target};

use super::{blame, variants};
use crate::run::hunks::Hunk;
use crate::run::{Effort, Examination, Prepared, Session};

const MOST_NEIGHBOURS: usize = 400;
const MOST_SEEDS: usize = 64;
/// In steps, for the neighbours and for the seeds.
const WORK: u64 = 400_000;

#[derive(Default)]
pub struct Spectrum {
    /// Each branch that the trigger takes before the harm is done, the most telling first.
    pub branches: Vec<Place>,
    /// How many of those no control takes.
    pub own: usize,
    /// The first that the reference takes on the trigger and on no control. It tells of a check or an
    /// entry of a table that the tested code lacks.
    in_the_reference: Option<Place>,
    /// A package that lets a name out mostly has no check at all, so that any of its branches may come first.
    is_a_packages_escape: bool,
    /// Those that few of the seeds take.
    pub unusual: Vec<Place>,
    /// The inputs one edit away that do not show the hit, the nearest first.
    pub controls: Vec<Case>,
}

struct Control {
    case: Case,
    probes: HashSet<u16>,
    reference_probes: HashSet<u16>,
    is_accepted: bool,
}

pub(super) fn is_a_packages_escape(target: &Target, hit: &Hit) -> bool {
    hit.symptom.oracle() == Oracle::Boundary && !target.manifest.packages.is_empty()
}

impl Spectrum {
    pub fn measure(session: &mut Session, case: &Case, hit: &Hit) -> Result<Self> {
        let trigger = session.examine(&mut prepared(case, hit), &case.call)?;
        let most = ((1 << 26) / case.input.weight().max(1) as usize).clamp(4, MOST_NEIGHBOURS);
        let edits = case.simplifications();
        let mut near = controls(session, edits.iter().rev().take(most).map(|it| it()), hit)?;
        let target = Arc::clone(&session.target);
        let seeds = target.seeds().into_iter().take(MOST_SEEDS);
        let far = controls(session, seeds.map(|it| case.with_input((case.format.lift)(it))), hit)?;

        let mut taken = HashSet::new();
        let mut probes: Vec<_> = trigger.probes().filter(|&it| taken.insert(it)).collect();
        let again = trigger.hits().find(|it| it.signature() == hit.signature());
        probes.truncate(again.and_then(|it| it.branches_before).unwrap_or(usize::MAX));
        // A package that hands its archive on is at fault for each way out that it does not close.
        let is_a_packages_escape = is_a_packages_escape(&target, hit);
        let module = |probe| trigger.outline.module_of(probe).unwrap_or_default();
        probes.retain(|&it| !is_a_packages_escape || !blame::is_standard(session, module(it)));
        // To make the exception is part of the harm.
        let constructor = format!("{}.__init__", hit.kind);
        probes.retain(|&it| trigger.outline.branch(it).is_none_or(|it| it.function != constructor));
        let count =
            |all: &[Control], probe| all.iter().filter(|it| it.probes.contains(&probe)).count();
        let is_usual = |probe| count(&near, probe) + count(&far, probe) > 0;
        // An input model has one plainest form for each of its parts, which reduction finds.
        let may_vary = case.format.is_flat() && !probes.iter().all(|&it| is_usual(it));
        let incidental = if (hit.needs_branch || hit.place.is_none()) && may_vary {
            variants::incidental(session, (case, hit), &trigger, is_usual)?
        } else {
            HashSet::new()
        };
        let is_own = |probe| !is_usual(probe) && !incidental.contains(&probe);
        // The sort keeps the order of the run, in which a cause comes before what follows from it.
        probes.sort_by_cached_key(|&probe| {
            let accepted = near.iter().filter(|it| it.is_accepted && it.probes.contains(&probe));
            // A user's target only passes the input on, and its package comes before what that calls.
            let is_below = !target.manifest.is_in_a_package(module(probe));
            let distance = (module(probe) == TARGET_MODULE, is_below);
            let controls = accepted.count() + count(&far, probe);
            (incidental.contains(&probe), (!is_own(probe)).then_some(distance), controls)
        });
        let own = probes.iter().filter(|&&it| is_own(it)).count();
        let needed = probes.iter().filter(|it| !incidental.contains(it));
        let unusual = needed.filter(|&&it| 4 * count(&far, it) <= far.len());
        let unusual = unusual.filter_map(|&it| trigger.outline.branch(it)).collect();
        let in_the_reference = (trigger.reference_probes())
            .find(|it| {
                near.iter().chain(&far).all(|control| !control.reference_probes.contains(it))
            })
            .and_then(|it| trigger.outline.branch(it));
        let size = |it: &Case| it.input.weight().abs_diff(case.input.weight());
        near.sort_by_cached_key(|it| {
            (it.probes.symmetric_difference(&taken).count(), size(&it.case))
        });
        Ok(Self {
            branches: probes.into_iter().filter_map(|it| trigger.outline.branch(it)).collect(),
            own,
            in_the_reference,
            is_a_packages_escape,
            unusual,
            controls: near.into_iter().map(|it| it.case).collect(),
        })
    }

    /// The branch that goes into the id of `hit`. One that a control takes too is only a guess. So then
    /// the reference's own counts, or just its function, and neither where a mild hit's words or an
    /// escape's effects say more.
    pub fn branch(&self, hit: &Hit) -> Option<Place> {
        let first = self.branches.first().filter(|_| hit.needs_branch).cloned();
        if self.own > 0 {
            return first;
        }
        let is_vague = hit.class() > Class::Hardening && !hit.is_explained_by_effects();
        let guess = if self.is_a_packages_escape {
            // Each function that writes needs a check of its own.
            hit.place.clone().map(Place::without_code)
        } else {
            self.in_the_reference.clone().or(first.map(Place::without_code))
        };
        guess.filter(|_| hit.needs_branch && is_vague)
    }

    pub fn takes(&self, branches: impl IntoIterator<Item = Place>) -> bool {
        let taken: HashSet<_> =
            self.branches.iter().chain(&self.in_the_reference).map(Place::key).collect();
        branches.into_iter().all(|it| taken.contains(&it.key()))
    }

    /// Where to look, the likeliest first. Other code lacks the fault, and differs by `changes`.
    pub fn suspects(&self, hit: &Hit, changes: &[Hunk]) -> Vec<Place> {
        // The function that makes a file is not the one that should have refused to.
        let before = if hit.symptom.oracle() == Oracle::Boundary { self.own } else { 0 };
        let (first, rest) = self.branches.split_at(before.min(self.branches.len()));
        let mut places: Vec<_> = first
            .iter()
            .chain(&hit.place)
            .chain(hit.caller.as_deref())
            .chain(rest)
            .cloned()
            .collect();
        // A kind may name a function. But the one that an assertion calls is only the way in.
        if hit.symptom != Symptom::FailedAssertion {
            let is_called = |name: &str| {
                hit.kind
                    .split([' ', '.', '['])
                    .any(|it| it.split_once('(').is_some_and(|it| it.0 == name))
            };
            places.sort_by_key(|it| !it.function.rsplit('.').next().is_some_and(is_called));
        }
        let change_near = |place: &Place| {
            let within =
                changes.iter().map(|it| &it.place).filter(|it| it.function == place.function);
            within.min_by_key(|it| it.line.abs_diff(place.line)).cloned()
        };
        places.iter().find_map(change_near).into_iter().chain(places).collect()
    }
}

fn prepared(case: &Case, hit: &Hit) -> Prepared {
    Prepared::for_symptom(case, Effort::Search, hit.symptom)
}

/// Those of `cases` that get an answer and do not show `hit`, each input once.
fn controls(
    session: &mut Session,
    cases: impl Iterator<Item = Case>,
    hit: &Hit,
) -> Result<Vec<Control>> {
    let (mut found, mut seen, limit) = (Vec::new(), HashSet::new(), session.work + WORK);
    for case in cases {
        if session.work > limit {
            break;
        }
        let mut prepared = prepared(&case, hit);
        if !seen.insert(generic_hash_std(&(&prepared.bytes, &case.script))) {
            continue;
        }
        let it = session.examine(&mut prepared, &case.call)?;
        if it.python.ending.is_answer() && it.hits().all(|other| other.symptom != hit.symptom) {
            let is_accepted = it.python.ending == Ending::Returned;
            let (probes, reference_probes) =
                (it.probes().collect(), it.reference_probes().collect());
            found.push(Control { case, probes, reference_probes, is_accepted });
        }
    }
    Ok(found)
}

/// The branches of a run, in a form that stored findings have too.
#[derive(Default)]
pub struct BranchKeys {
    /// By the outline's address and the probe. An outline lasts as long as its runtime.
    known: HashMap<usize, Vec<u64>>,
}

impl BranchKeys {
    pub fn key(branch: &Place) -> u64 {
        generic_hash_std(&branch.key())
    }

    /// An escape's id can hold its call, so each option counts as a branch that it takes.
    pub fn of_options(case: &Case, hit: &Hit) -> impl Iterator<Item = u64> {
        let options = case.call.options.iter().filter(|_| hit.symptom.oracle() == Oracle::Boundary);
        options.map(|it| generic_hash_std(&it))
    }

    pub fn of(&mut self, examination: &Examination) -> Vec<u64> {
        let outline = &examination.outline;
        let keys = self.known.entry(Arc::as_ptr(outline).addr()).or_insert_with(|| {
            (0..=u16::MAX).map_while(|it| outline.branch(it)).map(|it| Self::key(&it)).collect()
        });
        let probes = examination.probes().chain(examination.reference_probes());
        probes.filter_map(|it| keys.get(usize::from(it)).copied()).collect()
    }
}
