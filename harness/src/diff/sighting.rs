//! A difference between the sides that the search has seen, and which of those are worth a closer look.

use std::collections::{BTreeSet, HashMap, HashSet};

use stdfuzz_case::Observation;
use stdfuzz_oracles::change::{self, Deviation, Kind};
use stdfuzz_oracles::{Hit, Oracle, Symptom, validation, work};
use stdfuzz_targets::Case;

use super::guess;
use crate::run::Examination;

#[derive(Clone)]
pub enum Seen {
    Deviation(Deviation),
    /// An invariant that only one side breaks.
    Flip(Kind, Hit),
    /// The search's short budget ended both sides, so nothing was compared.
    CutShort(Symptom),
}

#[derive(Clone)]
pub struct Sighting {
    pub case: Case,
    pub seen: Seen,
    pub seen_s: f64,
}

impl Sighting {
    fn needs_a_series(&self) -> bool {
        self.seen.is_a_suspicion() && self.case.input.weight() >= work::SCALABLE
    }
}

pub fn deviations(examination: &Examination) -> Vec<Deviation> {
    let old = examination.baseline.as_ref().map(|it| &it.python);
    let all = old.map(|it| change::deviations(it, &examination.python, examination.trial().input));
    let mut all = all.unwrap_or_default();
    guess::keep_to_the_result(examination, &mut all);
    all
}

/// That is a regression, even where it takes the place of an older fault.
pub fn breaks_another_route(new: &Examination) -> bool {
    new.baseline
        .as_ref()
        .is_some_and(|old| validation::is_on_a_new_route(&old.trial(), &new.trial()))
}

/// Code that now crashes has mended nothing that lies beyond the crash.
pub fn fails_anew(new: &Examination) -> bool {
    let fails = |it: &Examination| it.hits().any(|it| it.symptom.oracle() == Oracle::Crash);
    fails(new) && !new.baseline.as_deref().is_some_and(fails)
}

/// Whether its steps, or the bytes that it copies, differ so much that their order of growth may.
fn is_steeper(one: &Observation, other: &Observation) -> bool {
    one.steps > 4 * other.steps + 4000 || one.usage.churn > 4 * other.usage.churn + (4 << 20)
}

impl Seen {
    pub fn all_in(examination: &Examination) -> Vec<Self> {
        let Some(old) = &examination.baseline else { return Vec::new() };
        let could_tell =
            |it: &Examination| it.python.ending.is_answer() || it.hits().next().is_some();
        if !could_tell(old) || !could_tell(examination) {
            return Vec::new();
        }
        let [mut before, after] = [&**old, examination].map(|it| it.hits().collect::<Vec<_>>());
        if breaks_another_route(examination) {
            before.retain(|it| it.symptom.oracle() != Oracle::Validation);
        }
        // A survey misuses the library on purpose, so only its result counts.
        let is_judged = |it: &(Kind, &Hit)| {
            examination.entry().weight > 0
                || !examination.python.ending.is_answer() && it.0 == Kind::InvariantBroken
        };
        let flips = change::flips(&before, &after).into_iter().filter(is_judged);
        let mut all: Vec<_> = flips.map(|(kind, it)| Self::Flip(kind, it.clone())).collect();
        // Those follow from a flip.
        if all.is_empty() {
            all.extend(deviations(examination).into_iter().map(Self::Deviation));
        }
        if all.is_empty() && before.iter().any(|it| it.is_a_suspicion()) {
            let shared = after.iter().find(|it| it.is_a_suspicion());
            all.extend(shared.map(|it| Self::CutShort(it.symptom)));
        }
        let (old, new) = (&old.python, &examination.python);
        if all.is_empty() {
            all.extend(is_steeper(new, old).then(|| Self::growth(false)));
            all.extend(is_steeper(old, new).then(|| Self::growth(true)));
        }
        all
    }

    /// A suspicion that work outgrows the input on one side only.
    pub fn growth(is_old: bool) -> Self {
        let kind = if is_old { Kind::InvariantRestored } else { Kind::InvariantBroken };
        Self::Flip(kind, Hit::new(Symptom::Superlinear, String::new()))
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Deviation(it) => it.kind,
            Self::Flip(kind, _) => *kind,
            Self::CutShort(_) => Kind::InvariantBroken,
        }
    }

    pub fn is_a_suspicion(&self) -> bool {
        matches!(self, Self::CutShort(_))
            || matches!(self, Self::Flip(_, hit) if hit.symptom.is_slowness())
    }

    fn key(&self) -> String {
        match self {
            Self::Deviation(it) if it.kind == Kind::Different => {
                format!("{} {}", it.part, it.pattern)
            }
            Self::Deviation(it) => format!("{} {}", it.kind, it.exception()),
            Self::Flip(kind, hit) => format!("{kind} {} {}", hit.symptom, hit.kind),
            Self::CutShort(symptom) => symptom.to_string(),
        }
    }
}

#[derive(Default)]
struct Bucket {
    /// The sets of hunks that its queued sightings passed through.
    routes: HashSet<BTreeSet<usize>>,
    /// Since the last one that was queued.
    passed_over: u64,
    /// Closer looks in a row that gave nothing new.
    fruitless: u32,
    is_waiting: bool,
}

#[derive(Default)]
pub struct Queue {
    buckets: HashMap<String, Bucket>,
    waiting: Vec<Sighting>,
    /// By kind: closer looks in a row that gave nothing new.
    fruitless: HashMap<Kind, u32>,
}

impl Queue {
    /// Returns whether it was queued. One by new hunks soon is, and others ever more rarely.
    pub fn offer(&mut self, case: &Case, seen: Seen, hunks: &BTreeSet<usize>, seen_s: f64) -> bool {
        let bucket = self.buckets.entry(seen.key()).or_default();
        bucket.passed_over += 1;
        let rarity =
            bucket.fruitless + if bucket.routes.contains(hunks) { 3 + bucket.fruitless } else { 0 };
        if bucket.is_waiting || bucket.passed_over < 1 << rarity.min(20) {
            return false;
        }
        bucket.routes.insert(hunks.clone());
        (bucket.passed_over, bucket.is_waiting) = (0, true);
        self.waiting.push(Sighting { case: case.clone(), seen, seen_s });
        true
    }

    /// The kinds take turns, the most feared first, and a small input goes before a large one. One
    /// that needs a series of sizes waits unless `may_measure`.
    pub fn take(&mut self, may_measure: bool) -> Option<Sighting> {
        let rank = |it: &Sighting| {
            let fruitless = self.fruitless.get(&it.seen.kind()).unwrap_or(&0)
                + self.buckets[&it.seen.key()].fruitless;
            (
                fruitless + 2 * u32::from(it.seen.is_a_suspicion()),
                it.seen.kind(),
                it.case.input.weight(),
            )
        };
        let ready =
            self.waiting.iter().enumerate().filter(|it| may_measure || !it.1.needs_a_series());
        let best = ready.min_by_key(|it| rank(it.1))?.0;
        Some(self.waiting.swap_remove(best))
    }

    pub fn settle(&mut self, seen: &Seen, is_new: bool) {
        let bucket = self.buckets.entry(seen.key()).or_default();
        bucket.is_waiting = false;
        for count in [&mut bucket.fruitless, self.fruitless.entry(seen.kind()).or_default()] {
            *count = if is_new { 0 } else { *count + 1 };
        }
    }

    pub fn put_back(&mut self, sighting: Sighting) {
        self.waiting.push(sighting);
    }

    /// Whether one waits that is unlike any that was looked at.
    pub fn has_unjudged(&self) -> bool {
        self.waiting.iter().any(|it| self.buckets[&it.seen.key()].fruitless == 0)
    }
}
