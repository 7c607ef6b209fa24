//! Which hits are worth reducing, and in what order. It counts hits and never looks at a clock.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use stdfuzz_oracles::work::SCALABLE;
use stdfuzz_oracles::{Class, Signature, Symptom};
use strum::VariantArray;

use super::baseline::Status;
use super::candidate::is_large;
use super::causes::{Causes, Explanation};
use super::{Candidate, Record, Reduced, id};
use crate::run::Other;
use crate::tally::Tally;

/// Of each priority.
const MOST_WAITING_PER_BUCKET: usize = 3;
/// Each time that this many grave hits in a row were duplicates, half as many are taken.
const DUPLICATES_PER_DOUBLING: u32 = 4;
const LARGEST_DEPOSIT: u64 = 12 << 20;
/// In steps: about what a cheap reduction takes.
const SMALL_TASK: u64 = 1 << 17;
/// And what it takes to measure growth, reduce it and run its script.
pub const GROWTH_TASK: u64 = 3 << 20;

/// The most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Priority {
    /// It comes with a patch, or the baseline lacks it, and is unlike any hit that was reduced.
    Introduced,
    /// Above `hardening`, and unlike any hit that was reduced.
    Urgent,
    /// No finding explains it.
    Unexplained,
    /// It was there before the change that the campaign is about.
    Old,
    /// It may be a second cause that looks like a finding.
    Sample,
}

/// Hits that look the same before they are reduced.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    family: String,
    signature: Signature,
    class: Class,
    status: Option<Status>,
    lacked_by: Option<Other>,
    is_old: bool,
    size: Size,
    /// Growth that needs an option must not hide growth that needs none.
    has_options: bool,
}

/// Larger inputs often only look slow, and take long to reduce. That must not put off a smaller one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Size {
    /// Of a hang that is too small to be slow by its size.
    Tiny,
    Usual,
    Large,
}

#[derive(Default)]
struct Bucket {
    hits: u64,
    /// Hits that were due by their branches, since the last one that was queued.
    due: u64,
    taken: u64,
    /// On reducing those, in steps.
    work: u64,
    /// Reductions in a row that led to a cause already stored.
    duplicates: u32,
    branches: HashMap<u64, Tally<4>>,
}

impl Bucket {
    /// Samples the hits of each branch ever more rarely, so that a common cause hides no rare one.
    fn is_due(&mut self, branches: &[u64]) -> bool {
        // Each branch counts the hit, so none is skipped.
        branches.iter().filter(|&&it| self.branches.entry(it).or_default().is_due()).count() > 0
    }

    fn note_queued(&mut self, branches: &[u64]) {
        self.due = 0;
        for &branch in branches {
            self.branches.entry(branch).or_default().note_taken();
        }
    }
}

struct Waiting {
    key: Key,
    candidate: Candidate,
    file: Option<PathBuf>,
    /// The keys of those that it took.
    branches: Vec<u64>,
    explanation: Explanation,
    /// Whether a finding explained it for certain when it was queued.
    was_explained: bool,
    deposit: u64,
}

impl Waiting {
    fn likely_cost(&self) -> u64 {
        match self.candidate.hit.symptom {
            // Its series starts far below the size of this input.
            Symptom::Superlinear => GROWTH_TASK,
            // At best it turns out to be growth.
            Symptom::Hang if self.key.size == Size::Large => self.deposit.max(GROWTH_TASK),
            _ => self.deposit,
        }
    }

    /// The lower, the graver. Each step halves its part of the work.
    fn gravity(&self) -> u32 {
        let (hit, key) = (&self.candidate.hit, &self.key);
        match hit.class() {
            // Most of these are only large.
            _ if hit.symptom == Symptom::Hang && key.size == Size::Large => 3,
            Class::Security => 0,
            Class::SecurityCandidate => 1,
            // It is what the user came for.
            _ if key.is_introduced() => 2,
            _ => 4,
        }
    }
}

pub struct Task {
    pub candidate: Candidate,
    pub priority: Priority,
    pub file: Option<PathBuf>,
    /// A finding made while it waited explains it.
    pub is_needless: bool,
    /// The least that it counts as, since not all of a large input's cost shows as steps.
    pub deposit: u64,
}

#[derive(Default)]
pub struct Queue {
    buckets: HashMap<Key, Bucket>,
    causes: Causes,
    waiting: Vec<Waiting>,
}

impl Key {
    fn of(&Candidate { ref case, ref hit, status, lacked_by, is_old, .. }: &Candidate) -> Self {
        let (family, signature) = (case.family().into(), hit.signature());
        let has_options = id::options_of_growth(&case.call, hit).next().is_some();
        let size = match hit.symptom {
            _ if is_large(case) => Size::Large,
            Symptom::Hang if case.input.weight() < SCALABLE => Size::Tiny,
            _ => Size::Usual,
        };
        Self { family, signature, class: hit.class(), status, lacked_by, is_old, size, has_options }
    }

    /// No finding of the interpreter's own explains a hit that comes with `--stdlib`.
    fn is_patched(&self) -> bool {
        self.lacked_by == Some(Other::Unpatched)
    }

    fn is_introduced(&self) -> bool {
        self.is_patched() || self.status == Some(Status::New)
    }

    fn explanation(&self, causes: &Causes, branches: &[u64]) -> Explanation {
        causes.explain(&self.family, &self.signature, self.is_patched(), branches)
    }
}

impl Queue {
    pub fn knowing<'a>(records: impl Iterator<Item = &'a Record>) -> Self {
        Self { causes: Causes::of(records), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    /// Whether some hits wait, and all were there before the change that the campaign is about.
    pub fn is_all_old(&self) -> bool {
        !self.waiting.is_empty() && self.waiting.iter().all(|it| it.key.is_old)
    }

    pub fn holds(&self, file: &Path) -> bool {
        self.waiting.iter().any(|waiting| waiting.file.as_deref() == Some(file))
    }

    /// Counts a hit, and says whether to [`Queue::add`] it. One symptom can hide several causes, so
    /// even a hit that a stored cause explains is sampled, ever more rarely.
    pub fn wants(&mut self, candidate: &Candidate, branches: &[u64]) -> bool {
        let (key, hit) = (Key::of(candidate), &candidate.hit);
        let explanation = key.explanation(&self.causes, branches);
        let is_alike = |it: &&Waiting| it.explanation <= explanation && it.key == key;
        let waiting = self.waiting.iter().filter(is_alike).count();
        let bucket = self.buckets.entry(key).or_default();
        bucket.hits += 1;
        // Reducing a hang costs ten times what other hits do.
        let thrift = if hit.symptom == Symptom::Hang { 2 } else { 1 };
        let is_sampled =
            bucket.hits.is_power_of_two() && bucket.hits.ilog2().is_multiple_of(2 * thrift);
        let is_due =
            hit.needs_branch && explanation != Explanation::Certain && bucket.is_due(branches);
        bucket.due += u64::from(is_due);
        let patience = if hit.class() > Class::Hardening { DUPLICATES_PER_DOUBLING } else { 1 };
        let is_due = is_due && bucket.due >= 1 << (thrift * bucket.duplicates / patience).min(12);
        let is_wanted = (is_sampled || is_due)
            && waiting < if hit.needs_branch { MOST_WAITING_PER_BUCKET } else { 1 };
        if is_wanted {
            bucket.note_queued(branches);
        }
        is_wanted
    }

    /// `file` holds the candidate's case until it has been dealt with. One run of it takes `cost` steps.
    pub fn add(
        &mut self,
        candidate: Candidate,
        branches: Vec<u64>,
        file: Option<PathBuf>,
        cost: u64,
    ) {
        let key = Key::of(&candidate);
        let explanation = key.explanation(&self.causes, &branches);
        self.waiting.push(Waiting {
            key,
            branches,
            deposit: (12 * cost).min(LARGEST_DEPOSIT),
            candidate,
            file,
            explanation,
            was_explained: explanation == Explanation::Certain,
        });
    }

    /// The lower, the sooner. Buckets get equal work, so that a costly one holds up no cheap one.
    fn rank(&self, waiting: &Waiting) -> u32 {
        let work = self.buckets.get(&waiting.key).map_or(0, |it| it.work) + waiting.likely_cost();
        waiting.gravity() + (1 + work / SMALL_TASK).ilog2()
    }

    fn is_first(&self, waiting: &Waiting) -> bool {
        self.buckets.get(&waiting.key).is_none_or(|it| it.taken == 0)
    }

    fn is_grave_and_unlike_any(&self, waiting: &Waiting) -> bool {
        waiting.explanation == Explanation::None && self.is_first(waiting) && waiting.gravity() <= 2
    }

    fn priority(&self, waiting: &Waiting) -> Priority {
        let is_urgent = self.is_grave_and_unlike_any(waiting);
        match waiting.explanation {
            Explanation::None if waiting.key.is_old => Priority::Old,
            _ if waiting.key.is_old => Priority::Sample,
            _ if is_urgent && waiting.key.is_introduced() => Priority::Introduced,
            _ if is_urgent => Priority::Urgent,
            Explanation::None => Priority::Unexplained,
            // A finding that a later release lacks must not stand for an input that it has too.
            _ if self.is_first(waiting) && waiting.gravity() <= 1 => Priority::Unexplained,
            _ => Priority::Sample,
        }
    }

    /// The class of the gravest waiting hit that is unlike any that was reduced.
    pub fn gravest_unjudged(&self) -> Option<Class> {
        // Most suspicions of growth are cleared, but not those that only the new code raises.
        let is_likely = |it: &&Waiting| match it.candidate.hit.symptom {
            Symptom::Superlinear | Symptom::Hang if it.key.is_introduced() => {
                it.explanation == Explanation::None && self.is_first(it)
            }
            Symptom::Superlinear => false,
            _ => {
                self.is_grave_and_unlike_any(it) && it.key.status.is_none_or(|it| it == Status::New)
            }
        };
        self.waiting.iter().filter(is_likely).map(|it| it.candidate.hit.class()).max()
    }

    /// The most promising candidate of the highest priority whose `credit` pays for that candidate.
    pub fn take(&mut self, credit: impl Fn(Priority) -> u64) -> Option<Task> {
        let paid_for = |priority| {
            let all = self.waiting.iter().enumerate().filter(|it| self.priority(it.1) == priority);
            let (at, best) = all.min_by_key(|(_, it)| (self.rank(it), it.deposit))?;
            (best.likely_cost() < credit(priority)).then_some((at, priority))
        };
        let (at, priority) = Priority::VARIANTS.iter().copied().find_map(paid_for)?;
        let Waiting { key, candidate, file, explanation, was_explained, deposit, .. } =
            self.waiting.remove(at);
        let bucket = self.buckets.entry(key).or_default();
        let is_stale = explanation == Explanation::Certain && !was_explained;
        let is_needless = is_stale && candidate.hit.needs_branch && bucket.taken > 0;
        bucket.taken += u64::from(!is_needless);
        let deposit = if is_needless { 0 } else { deposit };
        Some(Task { candidate, priority, file, is_needless, deposit })
    }

    pub fn charge(&mut self, candidate: &Candidate, work: u64) {
        self.buckets.entry(Key::of(candidate)).or_default().work += work;
    }

    /// For one whose triage was cut short.
    pub fn put_back(&mut self, candidate: Candidate) {
        let bucket = self.buckets.entry(Key::of(&candidate)).or_default();
        bucket.taken = bucket.taken.saturating_sub(1);
        self.add(candidate, Vec::new(), None, 0);
    }

    /// Learns what `candidate` turned out to be.
    pub fn settle(&mut self, candidate: &Candidate, reduced: Option<&Reduced>, is_new: bool) {
        let key = Key::of(candidate);
        reduced.inspect(|it| self.causes.learn(it, key.is_patched()));
        for it in self.waiting.iter_mut().filter(|it| it.key.family == key.family) {
            it.explanation = it.key.explanation(&self.causes, &it.branches);
        }
        let bucket = self.buckets.entry(key).or_default();
        bucket.duplicates = if is_new { 0 } else { bucket.duplicates + 1 };
    }
}

#[cfg(test)]
mod tests {
    use stdfuzz_oracles::Hit;
    use stdfuzz_targets::{Case, builtin};

    use super::*;
    use crate::python::installed::Release;

    fn case() -> Case {
        Case::new("any", builtin::FORMATS[0], "any", b"")
    }

    fn add(queue: &mut Queue, symptom: Symptom, cause: &str, cost: u64) {
        let hit =
            Hit { kind: cause.into(), needs_branch: false, ..Hit::new(symptom, String::new()) };
        queue.add(Candidate::new(case(), hit), Vec::new(), None, cost);
    }

    fn take(queue: &mut Queue, credit: [u64; 5]) -> Option<String> {
        Some(queue.take(|it| credit[it as usize])?.candidate.hit.kind)
    }

    /// Whether it was queued. If so, it is taken at once.
    fn offer(queue: &mut Queue, lacked_by: Option<Other>, branches: &[u64]) -> bool {
        let hit = Hit::new(Symptom::DifferentListing, String::new());
        let candidate = Candidate { lacked_by, ..Candidate::new(case(), hit) };
        let is_wanted = queue.wants(&candidate, branches);
        if is_wanted {
            queue.add(candidate, branches.into(), None, 0);
            queue.take(|_| u64::MAX);
        }
        is_wanted
    }

    #[test]
    fn look_alikes_hide_no_rare_cause_whose_branches_one_of_them_took() {
        let mut queue = Queue::default();
        assert!(offer(&mut queue, None, &[1, 2]));
        let common = (0..300).filter(|_| offer(&mut queue, None, &[1])).count();
        assert!(common <= 8, "{common}");
        let rare: Vec<_> = (0..20).filter(|_| offer(&mut queue, None, &[1, 2])).collect();
        assert_eq!(rare, [3, 19]);
    }

    #[test]
    fn look_alikes_hide_no_hit_that_a_later_release_lacks() {
        let mut queue = Queue::default();
        (0..100).for_each(|_| _ = offer(&mut queue, None, &[1]));
        assert!(!offer(&mut queue, None, &[1]));
        assert!(offer(&mut queue, Release::parse("3.13.10").map(Other::Later), &[1]));
    }

    #[test]
    fn a_hit_waits_for_the_credit_of_its_own_priority() {
        let mut queue = Queue::default();
        add(&mut queue, Symptom::UndocumentedException, "mild", 1000);
        add(&mut queue, Symptom::OutOfMemory, "grave", 500_000);
        assert_eq!(take(&mut queue, [u64::MAX, 6_000_000, 0, 0, u64::MAX]), None);
        assert_eq!(take(&mut queue, [0, 6_000_001, 20_000, 0, 0]).unwrap(), "grave");
        assert_eq!(take(&mut queue, [0, 0, 20_000, 0, 0]).unwrap(), "mild");
        add(&mut queue, Symptom::OutOfMemory, "grave", 1000);
        assert_eq!(take(&mut queue, [u64::MAX, u64::MAX, 0, 0, u64::MAX]), None);
        assert_eq!(take(&mut queue, [0, 0, 20_000, 0, 0]).unwrap(), "grave");
    }

    #[test]
    fn what_a_patch_brings_goes_before_a_graver_hit_that_was_there_before() {
        let mut queue = Queue::default();
        add(&mut queue, Symptom::CreatedOutside, "old", 0);
        let hit = Hit { kind: "new".into(), ..Hit::new(Symptom::CpythonRefuses, String::new()) };
        let lacked_by = Some(Other::Unpatched);
        queue.add(Candidate { lacked_by, ..Candidate::new(case(), hit) }, Vec::new(), None, 0);
        assert_eq!(take(&mut queue, [u64::MAX; 5]).unwrap(), "new");
    }

    #[test]
    fn a_hit_from_before_a_patch_has_its_own_credit_and_still_counts_as_unjudged() {
        let mut queue = Queue::default();
        let hit = Hit { kind: "old".into(), ..Hit::new(Symptom::OutOfMemory, String::new()) };
        let class = hit.class();
        queue.add(Candidate { is_old: true, ..Candidate::new(case(), hit) }, Vec::new(), None, 0);
        assert_eq!(queue.gravest_unjudged(), Some(class));
        assert_eq!(take(&mut queue, [u64::MAX, u64::MAX, u64::MAX, 0, u64::MAX]), None);
        assert_eq!(take(&mut queue, [0, 0, 0, 1, 0]).unwrap(), "old");
    }

    #[test]
    fn growth_that_waits_is_a_gap_only_where_the_old_code_lacks_it() {
        for symptom in [Symptom::Superlinear, Symptom::Hang] {
            let gap = |status| {
                let (mut queue, hit) = (Queue::default(), Hit::new(symptom, String::new()));
                let case = case().with_input((builtin::FORMATS[0].lift)(&vec![1; 1 << 15]));
                queue.add(Candidate { status, ..Candidate::new(case, hit) }, Vec::new(), None, 0);
                queue.gravest_unjudged().is_some()
            };
            assert_eq!(
                [None, Some(Status::Unchanged), Some(Status::New)].map(gap),
                [false, false, true]
            );
        }
    }

    #[test]
    fn cheap_hits_go_before_a_costly_one_until_they_have_had_as_much_work() {
        let mut queue = Queue::default();
        add(&mut queue, Symptom::UndocumentedException, "costly", 100_000);
        let hit = Hit { kind: "cheap".into(), ..Hit::new(Symptom::CpythonRefuses, String::new()) };
        let turn = (0..100).position(|_| {
            queue.add(Candidate::new(case(), hit.clone()), Vec::new(), None, 1000);
            let candidate = queue.take(|_| u64::MAX).unwrap().candidate;
            queue.charge(&candidate, SMALL_TASK);
            candidate.hit.kind == "costly"
        });
        assert_eq!(turn, Some(15));
    }
}
