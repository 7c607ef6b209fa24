//! A hit on its way to a finding.

use stdfuzz_case::{Call, Place, prose, with_plain_quotes};
use stdfuzz_oracles::{Hit, Oracle, Symptom};
use stdfuzz_targets::{Case, Target};

use super::baseline::Status;
use super::spectrum::Spectrum;
use super::{blame, id};
use crate::python::files::{module_name, top_of};
use crate::run::hunks::Hunk;
use crate::run::{Effort, Growth, Other, Session};

#[derive(Clone)]
pub struct Candidate {
    pub case: Case,
    pub hit: Hit,
    pub seen_s: f64,
    pub status: Option<Status>,
    /// Other code that seems not to have it, which sets it apart from look-alikes that are there too.
    pub lacked_by: Option<Other>,
    /// The campaign is about a change, and it was there before that.
    pub is_old: bool,
    /// The code without the hunks that have their findings. Reduction must not drift to one of those.
    pub mended: Option<Other>,
}

pub struct Reduced {
    pub candidate: Candidate,
    /// The least with which the hit can be believed.
    pub effort: Effort,
    /// Whether the hit showed again when it was run a second time.
    pub repeats: bool,
    pub id: String,
    pub repair: Option<Repair>,
    pub growth: Option<Growth>,
    pub(super) spectrum: Spectrum,
    /// If one is responsible.
    pub hunk: Option<Hunk>,
    /// For a hang: the input as it was found.
    pub(super) unreduced: Option<Case>,
}

/// A small edit that ends a hit.
#[derive(Clone)]
pub struct Repair {
    pub place: Place,
    /// Says what it does.
    pub clause: String,
    /// Of each hit that an edit of this line ends.
    pub id: String,
}

/// Such an input can outlast the search's budget without any fault.
pub fn is_large(case: &Case) -> bool {
    case.input.weight() > 1 << 14
}

impl Candidate {
    pub fn new(case: Case, hit: Hit) -> Self {
        Self { case, hit, seen_s: 0.0, status: None, lacked_by: None, is_old: false, mended: None }
    }

    /// Whether only one side of the change that the campaign is about has it.
    pub fn is_one_sided(&self) -> bool {
        self.lacked_by == Some(Other::Unpatched) || self.status.is_some_and(Status::is_one_sided)
    }

    /// Whether `hit`, from another call on the same input, is this one again.
    pub fn covers(&self, call: &Call, hit: &Hit) -> bool {
        let has_these_options =
            self.case.call.options.iter().all(|(key, value)| call.options.get(key) == Some(value));
        self.hit.signature() == hit.signature() && (has_these_options || !hit.needs_branch)
    }

    /// Whether its place is in a package that is only the reference, or where the target calls that.
    pub(super) fn is_refused_by_another_package(&self, target: &Target) -> bool {
        let second = target.entry(&self.case.call).second_opinion.as_ref();
        let is_theirs = |it: &Place| {
            target.manifest.is_the_references(&module_name(&it.file))
                || (!target.source.is_builtin
                    && second == Some(&it.function)
                    && !it.code.contains("raise "))
        };
        self.hit.symptom == Symptom::ReferenceRefuses
            && self.hit.place.as_ref().is_some_and(is_theirs)
    }

    /// The module of the standard library in which it arises, and whose fault it is. An effect is made
    /// at a package's word, and a difference may only be the reference's refusal.
    pub(super) fn standard_module<'a>(&self, session: &'a Session) -> Option<&'a str> {
        let is_its_own =
            matches!(self.hit.symptom.oracle(), Oracle::Crash | Oracle::Resource | Oracle::Audit);
        let place = self.hit.place.as_ref().filter(|_| is_its_own)?;
        let module = session.ready.outline.modules.iter().find(|it| it.file == place.file)?;
        blame::is_standard(session, &module.name).then_some(&module.name)
    }

    pub(super) fn is_settled(&self, is_settled: &dyn Fn(&str) -> bool) -> bool {
        self.settled_id(is_settled).is_some()
    }

    pub(super) fn settled_id(&self, is_settled: &dyn Fn(&str) -> bool) -> Option<String> {
        id::of_hit(&self.case, &self.hit).into_iter().find(|id| is_settled(id))
    }
}

impl Reduced {
    /// Its spectrum and its id are still to come.
    pub(super) fn new(candidate: Candidate, effort: Effort, repeats: bool) -> Self {
        let (id, repair, growth, spectrum, hunk, unreduced) = Default::default();
        Self { candidate, effort, repeats, id, repair, growth, spectrum, hunk, unreduced }
    }

    /// The edit from which it has its id. That of a published bug comes from none.
    pub fn repair_in_its_id(&self) -> Option<&Repair> {
        self.repair.as_ref().filter(|it| it.id == self.id)
    }

    pub fn branch(&self) -> Option<Place> {
        self.spectrum.branch(&self.candidate.hit)
    }

    /// In our words and the library's alone: nothing in it comes from the input.
    pub fn title(&self, session: &Session) -> String {
        let target = &session.target;
        let Candidate { case, hit, .. } = &self.candidate;
        // An extraction's promises depend on its filter, so that is always said.
        let is_said =
            |(key, _): &(String, _)| key == "filter" || case.call.options.contains_key(key);
        let mut needs: Vec<_> = target.arguments(&case.call).into_iter().filter(is_said).collect();
        needs.sort_by_key(|(key, _)| (case.call.options.contains_key(key), key.clone()));
        // Only its name tells what an entry point sets against a second function.
        let is_named =
            !target.source.is_builtin || target.entry(&case.call).second_opinion.is_some();
        let is_one_of_several = is_named && target.manifest.entries.len() > 1;
        let entry =
            (is_one_of_several && hit.symptom.is_disagreement()).then(|| prose(&case.call.entry));
        let needs = needs.iter().map(|(key, value)| format!("{key}={value}"));
        let needs: Vec<_> = entry.into_iter().chain(needs).collect();
        let needs =
            if needs.is_empty() { String::new() } else { format!(" [{}]", needs.join(", ")) };
        let place = match (&hit.place, self.branch().filter(|_| self.spectrum.own > 0)) {
            (Some(pattern), _) if let Some(Place { function, .. }) = hit.caller.as_deref() => {
                let name = Some(&pattern.function).filter(|it| *it != function);
                let name = name.map(|it| format!(" of {it}")).unwrap_or_default();
                format!("in a pattern{name} that {function} runs")
            }
            (Some(place), _) if self.candidate.is_refused_by_another_package(target) => {
                let second = target.entry(&case.call).second_opinion.as_ref();
                let is_inside = second != Some(&place.function);
                if is_inside {
                    format!("in the reference's {}", place.function)
                } else {
                    String::new()
                }
            }
            (Some(place), _) => format!("in {}", place.function),
            _ if let Some(hunk) = &self.hunk => format!("by way of {}", hunk.place.name()),
            (None, Some(it)) if !it.code.is_empty() => format!("by way of {}", it.name()),
            (None, _) => String::new(),
        };
        // The kind itself keeps its escapes, since it is part of the id.
        let what = [with_plain_quotes(&hit.kind), place];
        let what: Vec<_> = what.into_iter().filter(|it| !it.is_empty()).collect();
        let colon = if what.is_empty() { "" } else { ": " };
        // A target may test several modules.
        let (library, patched) = (&target.manifest.library, self.hunk.as_ref());
        let patched = patched.map(|it| &it.module_name).filter(|it| top_of(it) != top_of(library));
        let library = prose(patched.filter(|_| target.source.is_builtin).unwrap_or(library));
        let library = match self.candidate.standard_module(session) {
            _ if hit.is_the_targets => "the target's own code",
            Some(module) if !target.manifest.packages.is_empty() => module,
            _ => &library,
        };
        format!("{library} {}{needs}{colon}{}", hit.symptom.summary(), what.join(", "))
    }
}
