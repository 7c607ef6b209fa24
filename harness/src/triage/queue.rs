//! Which hits are worth reducing, and in what order. It counts hits and never looks at a clock.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use stdfuzz_case::Place;
use stdfuzz_oracles::{Class, Hit, Signature, Symptom};
use stdfuzz_targets::{Case, builtin};

use super::baseline::Status;
use super::candidate::is_large;
use super::{BranchKeys, Candidate, Record, Reduced};
use crate::run::Other;

const MOST_WAITING_PER_BUCKET: usize = 3;
/// A bucket's first hit above `hardening` needs no credit, unless its deposit is higher than this.
const SMALL_DEPOSIT: u64 = 1 << 18;
/// Each time that this many grave hits in a row were duplicates, half as many are taken.
const DUPLICATES_PER_DOUBLING: u32 = 4;
const LARGEST_DEPOSIT: u64 = 12 << 20;

/// Hits that look the same before they are reduced.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    family: String,
    signature: Signature,
    status: Option<Status>,
    lacked_by: Option<Other>,
    /// Large inputs often only look slow, and take long to reduce. That must not put off a small one.
    is_large: bool,
}

#[derive(Default)]
struct Bucket {
    hits: u64,
    /// Hits that no stored cause explains, since the last one that was taken.
    unexplained: u64,
    taken: u64,
    /// Reductions in a row that led to a cause already stored.
    duplicates: u32,
    /// Those that its queued hits took.
    branches: HashSet<u64>,
}

struct Waiting {
    key: Key,
    candidate: Candidate,
    file: Option<PathBuf>,
    /// The keys of those that it took.
    branches: Vec<u64>,
    was_unexplained: bool,
    /// What it is likely to cost. It waits for the credit, so that a long job holds up no short one.
    deposit: u64,
    /// A part of the work that went before it. It pays towards the deposit, so none starves.
    waited: u64,
}

pub struct Task {
    pub candidate: Candidate,
    pub file: Option<PathBuf>,
    /// A finding made while it waited explains it.
    pub is_needless: bool,
    /// The least that it counts as, since not all of a large input's cost shows as steps.
    pub deposit: u64,
}

#[derive(Default)]
pub struct Queue {
    buckets: HashMap<Key, Bucket>,
    /// By family, signature and whether they come with a patch: the key of each finding's branch.
    /// `None` for one that needs none.
    causes: HashMap<(String, Signature, bool), HashSet<Option<u64>>>,
    waiting: Vec<Waiting>,
}

/// A hit's status, and the other code that lacks it.
type Origin = (Option<Status>, Option<Other>);

/// No finding of the interpreter's own explains a hit that comes with `--stdlib`.
fn is_patched(lacked_by: Option<Other>) -> bool {
    lacked_by == Some(Other::Unpatched)
}

fn key(case: &Case, hit: &Hit, (status, lacked_by): Origin) -> Key {
    let (family, signature) = (case.family().into(), hit.signature());
    Key { family, signature, status, lacked_by, is_large: is_large(case) }
}

fn key_of(it: &Candidate) -> Key {
    key(&it.case, &it.hit, (it.status, it.lacked_by))
}

impl Queue {
    pub fn knowing<'a>(records: impl Iterator<Item = &'a Record>) -> Self {
        let mut queue = Self::default();
        for record in records.filter(|record| !record.is_gone) {
            let Some(it) = &record.signature else { continue };
            let signature = Signature::new(record.symptom, &it.kind, it.place.as_ref());
            let family = builtin::family_of(&record.target).into();
            queue.learn((family, signature, record.history.is_in_the_patch), it.branch.as_ref());
        }
        queue
    }

    fn learn(&mut self, cause: (String, Signature, bool), branch: Option<&Place>) {
        // Nearly every input enters a function, so that would hide each other grave cause.
        let is_vague = branch.is_some_and(|it| it.code.is_empty());
        if !is_vague || cause.1.symptom.class() <= Class::Hardening {
            self.causes.entry(cause).or_default().insert(branch.map(BranchKeys::key));
        }
    }

    /// Whether no finding explains it, and it takes a branch that no queued hit like it took.
    fn is_unexplained(&self, key: &Key, hit: &Hit, branches: &[u64]) -> bool {
        let is_new = |it: &Bucket| branches.iter().any(|branch| !it.branches.contains(branch));
        hit.needs_branch
            && !self.is_explained(key, branches)
            && self.buckets.get(key).is_none_or(is_new)
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn holds(&self, file: &Path) -> bool {
        self.waiting.iter().any(|waiting| waiting.file.as_deref() == Some(file))
    }

    /// Whether a finding has this signature, and a branch that is among these.
    fn is_explained(&self, key: &Key, branches: &[u64]) -> bool {
        let causes = self.causes.get(&(
            key.family.clone(),
            key.signature.clone(),
            is_patched(key.lacked_by),
        ));
        causes.into_iter().flatten().any(|it| it.is_none_or(|it| branches.contains(&it)))
    }

    /// Counts a hit, and says whether to [`Queue::add`] it. One symptom can hide several causes, so
    /// even a hit that a stored cause explains is sampled, ever more rarely.
    pub fn wants(&mut self, case: &Case, hit: &Hit, origin: Origin, branches: &[u64]) -> bool {
        let key = key(case, hit, origin);
        let is_unexplained = self.is_unexplained(&key, hit, branches);
        let waiting = self.waiting.iter().filter(|it| it.key == key).count();
        let bucket = self.buckets.entry(key).or_default();
        bucket.hits += 1;
        bucket.unexplained += u64::from(is_unexplained);
        // Reducing a hang costs ten times what other hits do.
        let thrift = if hit.symptom == Symptom::Hang { 2 } else { 1 };
        let is_sampled =
            bucket.hits.is_power_of_two() && bucket.hits.ilog2().is_multiple_of(2 * thrift);
        let patience = if hit.class() > Class::Hardening { DUPLICATES_PER_DOUBLING } else { 1 };
        let is_due = is_unexplained
            && bucket.unexplained >= 1 << (thrift * bucket.duplicates / patience).min(12);
        let is_wanted = (is_sampled || is_due)
            && waiting < if hit.needs_branch { MOST_WAITING_PER_BUCKET } else { 1 };
        if is_wanted && is_unexplained {
            bucket.unexplained = 0;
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
        let key = key_of(&candidate);
        let was_unexplained = self.is_unexplained(&key, &candidate.hit, &branches);
        self.buckets.entry(key.clone()).or_default().branches.extend(&branches);
        self.waiting.push(Waiting {
            key,
            branches,
            deposit: (12 * cost).min(LARGEST_DEPOSIT),
            waited: 0,
            candidate,
            file,
            was_unexplained,
        });
    }

    /// The lower, the sooner.
    fn rank(&self, waiting: &Waiting) -> u64 {
        let hit = &waiting.candidate.hit;
        let class = match hit.class() {
            // Most of these are only large.
            _ if hit.symptom == Symptom::Hang && waiting.key.is_large => 3,
            Class::Security => 0,
            Class::SecurityCandidate => 1,
            _ => 4,
        };
        let is_old = waiting.key.status.is_some_and(|it| it <= Status::Unchanged);
        self.taken(waiting)
            + class
            + 8 * u64::from(is_old)
            + 4 * u64::from(hit.needs_branch && !waiting.was_unexplained)
    }

    fn taken(&self, waiting: &Waiting) -> u64 {
        self.buckets.get(&waiting.key).map_or(0, |bucket| bucket.taken)
    }

    fn is_urgent(&self, waiting: &Waiting) -> bool {
        self.taken(waiting) == 0 && self.rank(waiting) <= 1
    }

    /// The class of the gravest waiting hit that is unlike any that was reduced.
    pub fn gravest_unjudged(&self) -> Option<Class> {
        let is_suspicion = |it: &Hit| matches!(it.symptom, Symptom::Hang | Symptom::Superlinear);
        let unjudged =
            self.waiting.iter().filter(|it| self.is_urgent(it) && !is_suspicion(&it.candidate.hit));
        unjudged
            .filter(|it| it.key.status.is_none_or(|it| it == Status::New))
            .map(|it| it.candidate.hit.class())
            .max()
    }

    /// Cheap candidates can leave triage in debt for minutes, which an urgent one must not wait out.
    pub fn note_search(&mut self, work: u64) {
        if let Some(at) = self.waiting.iter().position(|it| self.is_urgent(it)) {
            self.waiting[at].waited += work / 2;
        }
    }

    /// The place of the most promising candidate that `credit` pays for.
    fn best(&self, credit: u64, is_early: bool) -> Option<usize> {
        // Otherwise the credit would be spent each time before it was enough for an urgent one.
        let is_saving = self.waiting.iter().any(|it| self.is_urgent(it));
        let may_begin = |it: &Waiting| {
            let is_cheap = it.deposit < SMALL_DEPOSIT;
            let is_paid = |part: u64| (it.deposit / part).saturating_sub(it.waited) < credit;
            if self.is_urgent(it) {
                is_cheap || is_paid(3) || it.waited > it.deposit / 2
            } else {
                // Those that nothing explains come ever more rarely, and may hide a new cause. Mild
                // ones abound at first, and would keep the search from the grave ones.
                let may_wait = is_early
                    && it.candidate.hit.class() <= Class::Hardening
                    && !is_patched(it.key.lacked_by)
                    && it.key.status != Some(Status::New);
                // These leave triage in debt, so the first of a kind cannot wait for credit either.
                let is_first = self.taken(it) == 0 && !self.is_explained(&it.key, &it.branches);
                let is_free = (is_cheap && it.was_unexplained)
                    || (is_first && (is_cheap || it.waited >= it.deposit));
                (is_free && !may_wait) || ((is_cheap || !is_saving) && is_paid(1))
            }
        };
        let candidates = self.waiting.iter().enumerate().filter(|(_, it)| may_begin(it));
        Some(candidates.min_by_key(|(_, it)| (self.rank(it), it.deposit))?.0)
    }

    /// The most promising candidate, if `credit` pays for it.
    pub fn take(&mut self, credit: u64, is_early: bool) -> Option<Task> {
        let Waiting { key, candidate, file, branches, was_unexplained, deposit, .. } =
            self.waiting.remove(self.best(credit, is_early)?);
        self.waiting.iter_mut().for_each(|it| it.waited += deposit.max(SMALL_DEPOSIT) / 8);
        let is_stale = was_unexplained && self.is_explained(&key, &branches);
        let bucket = self.buckets.entry(key).or_default();
        let is_needless = is_stale && bucket.taken > 0;
        bucket.taken += u64::from(!is_needless);
        Some(Task { candidate, file, is_needless, deposit })
    }

    /// For one whose triage was cut short.
    pub fn put_back(&mut self, candidate: Candidate) {
        let bucket = self.buckets.entry(key_of(&candidate)).or_default();
        bucket.taken = bucket.taken.saturating_sub(1);
        self.add(candidate, Vec::new(), None, 0);
    }

    /// Learns what `candidate` turned out to be.
    pub fn settle(&mut self, candidate: &Candidate, reduced: Option<&Reduced>, is_new: bool) {
        let bucket = self.buckets.entry(key_of(candidate)).or_default();
        bucket.duplicates = if is_new { 0 } else { bucket.duplicates + 1 };
        if let Some(it @ Reduced { candidate: Candidate { case, hit, .. }, .. }) = reduced {
            let cause = (case.family().into(), hit.signature(), is_patched(candidate.lacked_by));
            self.learn(cause, it.branch().as_ref());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::python::installed::Release;

    fn add(queue: &mut Queue, symptom: Symptom, cause: &str, cost: u64) {
        let hit =
            Hit { kind: cause.into(), needs_branch: false, ..Hit::new(symptom, String::new()) };
        let case = Case::new("any", builtin::FORMATS[0], "any", b"");
        queue.add(Candidate::new(case, hit), Vec::new(), None, cost);
    }

    fn take(queue: &mut Queue, credit: u64) -> Option<String> {
        Some(queue.take(credit, false)?.candidate.hit.kind)
    }

    #[test]
    fn a_cause_that_only_names_a_function_hides_no_hit_with_a_new_branch() {
        let mut queue = Queue::default();
        let hit = Hit::new(Symptom::DifferentListing, String::new());
        let case = Case::new("any", builtin::FORMATS[0], "any", b"");
        let function = Place { function: "read".into(), ..Place::default() };
        let (origin, entry) = ((None, None), BranchKeys::key(&function));
        assert!(queue.wants(&case, &hit, origin, &[entry]));
        queue.add(Candidate::new(case.clone(), hit.clone()), vec![entry], None, 0);
        queue.learn(("any".into(), hit.signature(), false), Some(&function));
        assert!(!queue.wants(&case, &hit, origin, &[entry]));
        assert!(queue.wants(&case, &hit, origin, &[entry, 1]));
    }

    #[test]
    fn look_alikes_hide_no_hit_that_a_later_release_lacks() {
        let mut queue = Queue::default();
        let hit = Hit::new(Symptom::DifferentListing, String::new());
        let case = Case::new("any", builtin::FORMATS[0], "any", b"");
        (0..100).for_each(|_| _ = queue.wants(&case, &hit, (None, None), &[1]));
        queue.add(Candidate::new(case.clone(), hit.clone()), vec![1], None, 0);
        assert!(!queue.wants(&case, &hit, (None, None), &[1]));
        let later = Release::parse("3.13.10").map(Other::Later);
        assert!(queue.wants(&case, &hit, (None, later), &[1]));
    }

    #[test]
    fn credit_is_saved_for_a_costly_hit_that_matters() {
        let mut queue = Queue::default();
        add(&mut queue, Symptom::OutOfMemory, "matters", 500_000);
        add(&mut queue, Symptom::UndocumentedException, "can wait", 50_000);
        assert_eq!(take(&mut queue, 1_000_000), None);
        assert_eq!(take(&mut queue, 2_000_001).unwrap(), "matters");
        assert_eq!(take(&mut queue, 1_000_000).unwrap(), "can wait");
    }

    #[test]
    fn with_no_credit_only_a_hit_that_matters_goes_after_enough_search() {
        let mut queue = Queue::default();
        add(&mut queue, Symptom::UndocumentedException, "can wait", 50_000);
        queue.note_search(100_000_000);
        assert_eq!(take(&mut queue, 0), None);
        add(&mut queue, Symptom::OutOfMemory, "matters", 500_000);
        queue.note_search(6_000_000);
        assert_eq!(take(&mut queue, 0), None);
        queue.note_search(2);
        assert_eq!(take(&mut queue, 0).unwrap(), "matters");
        // That reduction was more work than this one is likely to take.
        assert_eq!(take(&mut queue, 0).unwrap(), "can wait");
    }

    #[test]
    fn the_first_mild_hit_of_a_kind_is_reduced_while_triage_is_in_debt() {
        let mut queue = Queue::default();
        add(&mut queue, Symptom::UndocumentedException, "costly", 100_000);
        add(&mut queue, Symptom::UndocumentedException, "cheap", 1000);
        assert!(queue.take(0, true).is_none());
        assert_eq!(take(&mut queue, 0).unwrap(), "cheap");
        add(&mut queue, Symptom::UndocumentedException, "cheap", 1000);
        assert_eq!(take(&mut queue, 0), None);
        let turn = (0..100).find_map(|number| {
            add(&mut queue, Symptom::OutwardLink, &number.to_string(), 1000);
            take(&mut queue, 0);
            take(&mut queue, 0)
        });
        assert_eq!(turn.unwrap(), "costly");
    }

    #[test]
    fn cheap_hits_that_use_up_the_credit_starve_no_costly_one() {
        let mut queue = Queue::default();
        add(&mut queue, Symptom::OutOfMemory, "costly", 100_000);
        let turn = (0..100).position(|number| {
            add(&mut queue, Symptom::OutwardLink, &number.to_string(), 1000);
            assert_eq!(take(&mut queue, 0), Some(number.to_string()));
            take(&mut queue, 0).is_some()
        });
        assert_eq!(turn, Some(18));
    }
}
