//! Which hits are worth reducing, and in what order. It counts hits and never looks at a clock.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use stdfuzz_oracles::{Class, Hit, Oracle, Symptom};
use stdfuzz_targets::{Case, kinds_of, target_named};

use super::baseline::Status;
use super::lead::is_large;
use super::{Lead, Record, Reduced};

const MOST_WAITING_PER_BUCKET: usize = 3;
/// A bucket's first hit above `hardening` needs no credit, unless its deposit is higher than this.
const SMALL_DEPOSIT: u64 = 1 << 18;
const LARGEST_DEPOSIT: u64 = 12 << 20;

/// Hits that look the same before they are reduced.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    format: &'static str,
    symptom: Symptom,
    place: String,
    status: Option<Status>,
    /// Large inputs often only look slow, and take long to reduce. That must not put off a small one.
    is_large: bool,
}

/// The options and traits that a known cause needs.
#[derive(PartialEq)]
struct Signature {
    options: BTreeSet<String>,
    traits: BTreeSet<String>,
}

#[derive(Default)]
struct Bucket {
    hits: u64,
    /// Hits that no known cause explains, since the last one that was taken.
    unexplained: u64,
    taken: u64,
    /// Reductions in a row that led to a cause already known.
    duplicates: u32,
}

struct Waiting {
    key: Key,
    lead: Lead,
    file: Option<PathBuf>,
    was_unexplained: bool,
    /// What it is likely to cost. It waits for the credit, so that a long job holds up no short one.
    deposit: u64,
    /// A part of the work that went before it. It pays towards the deposit, so none starves.
    waited: u64,
}

pub struct Errand {
    pub lead: Lead,
    pub file: Option<PathBuf>,
    /// A finding made while it waited explains it.
    pub is_needless: bool,
    /// The least that it counts as, since not all of a large input's cost shows as steps.
    pub deposit: u64,
}

#[derive(Default)]
pub struct Queue {
    buckets: HashMap<Key, Bucket>,
    causes: HashMap<(&'static str, Symptom), Vec<Signature>>,
    /// The named ambiguities that have a finding.
    named: HashSet<(&'static str, String)>,
    waiting: Vec<Waiting>,
}

/// Whether the input's traits hint at the cause before it is reduced.
fn is_named_by_shape(symptom: Symptom) -> bool {
    symptom.is_two_views() || symptom.oracle() == Oracle::Validation
}

fn key(case: &Case, hit: &Hit, status: Option<Status>) -> Key {
    let likely =
        || Lead::cause(case, hit, &case.input.traits()).filter(|_| is_named_by_shape(hit.symptom));
    let place = hit.cause.clone().or_else(likely).unwrap_or_else(|| hit.site.clone());
    Key {
        format: case.format().name,
        symptom: hit.symptom,
        place,
        status,
        is_large: is_large(case),
    }
}

impl Queue {
    pub fn knowing<'a>(records: impl Iterator<Item = &'a Record>) -> Self {
        let mut queue = Self::default();
        for record in records.filter(|record| record.cause.is_none() && !record.is_gone) {
            if let Some(target) = target_named(&record.target) {
                let ambiguities = kinds_of(target.format.ambiguities, &record.traits);
                let named = ambiguities.first().filter(|_| record.symptom.is_two_views());
                queue.named.extend(named.map(|&it| (target.format.name, it.into())));
                let signature =
                    Signature { options: record.call.needs.clone(), traits: record.traits.clone() };
                queue
                    .causes
                    .entry((target.format.name, record.symptom))
                    .or_default()
                    .push(signature);
            }
        }
        queue
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn holds(&self, file: &Path) -> bool {
        self.waiting.iter().any(|waiting| waiting.file.as_deref() == Some(file))
    }

    /// Such a hit often reduces to a commoner ambiguity in the same input, and is worth more tries.
    fn may_be_a_new_ambiguity(&self, case: &Case, hit: &Hit) -> bool {
        is_named_by_shape(hit.symptom)
            && Lead::cause(case, hit, &case.input.traits())
                .is_some_and(|it| !self.named.contains(&(case.format().name, it)))
    }

    /// Whether the case has everything that some known cause of this symptom needs.
    fn is_explained(&self, case: &Case, hit: &Hit) -> bool {
        if self.may_be_a_new_ambiguity(case, hit) {
            return false;
        }
        let Some(known) = self.causes.get(&(case.format().name, hit.symptom)) else { return false };
        let traits = case.input.traits();
        known.iter().any(|it| {
            it.traits.is_subset(&traits)
                && it.options.iter().all(|key| case.call.options.contains_key(key))
        })
    }

    /// Counts a hit, and says whether to [`Queue::add`] it. One symptom can hide several causes, so
    /// even a hit that a known cause explains is sampled, ever more rarely.
    pub fn wants(&mut self, case: &Case, hit: &Hit, status: Option<Status>) -> bool {
        let key = key(case, hit, status);
        let is_unexplained = hit.cause.is_none() && !self.is_explained(case, hit);
        let waiting = self.waiting.iter().filter(|it| it.key == key).count();
        let longest_wait = if self.may_be_a_new_ambiguity(case, hit) { 4 } else { 12 };
        let bucket = self.buckets.entry(key).or_default();
        bucket.hits += 1;
        bucket.unexplained += u64::from(is_unexplained);
        // Reducing a hang costs ten times what other hits do.
        let thrift = if hit.symptom == Symptom::Hang { 2 } else { 1 };
        let is_sampled =
            bucket.hits.is_power_of_two() && bucket.hits.ilog2().is_multiple_of(2 * thrift);
        let is_due = is_unexplained
            && bucket.unexplained >= 1 << (thrift * bucket.duplicates).min(longest_wait);
        let is_wanted = (is_sampled || is_due)
            && waiting < if hit.cause.is_some() { 1 } else { MOST_WAITING_PER_BUCKET };
        if is_wanted && is_unexplained {
            bucket.unexplained = 0;
        }
        is_wanted
    }

    /// `file` holds the lead's case until it has been dealt with. One run of it takes `cost` steps.
    pub fn add(&mut self, lead: Lead, file: Option<PathBuf>, cost: u64) {
        let was_unexplained = lead.hit.cause.is_none() && !self.is_explained(&lead.case, &lead.hit);
        self.waiting.push(Waiting {
            key: key(&lead.case, &lead.hit, lead.status),
            deposit: (12 * cost).min(LARGEST_DEPOSIT),
            waited: 0,
            lead,
            file,
            was_unexplained,
        });
    }

    /// The lower, the sooner.
    fn rank(&self, waiting: &Waiting) -> u64 {
        let hit = &waiting.lead.hit;
        let class = match hit.class() {
            // Most of these are only large.
            _ if hit.symptom == Symptom::Hang && waiting.key.is_large => 3,
            Class::Security => 0,
            Class::SecurityCandidate => 1,
            _ => 4,
        };
        self.taken(waiting) + class + 4 * u64::from(hit.cause.is_none() && !waiting.was_unexplained)
    }

    fn taken(&self, waiting: &Waiting) -> u64 {
        self.buckets.get(&waiting.key).map_or(0, |bucket| bucket.taken)
    }

    fn is_urgent(&self, waiting: &Waiting) -> bool {
        self.taken(waiting) == 0 && self.rank(waiting) <= 1
    }

    /// Cheap leads can leave triage in debt for minutes, which an urgent one must not wait out.
    pub fn note_search(&mut self, work: u64) {
        if let Some(at) = self.waiting.iter().position(|it| self.is_urgent(it)) {
            self.waiting[at].waited += work / 2;
        }
    }

    /// The place of the most promising lead that `credit` pays for.
    fn best(&self, credit: u64) -> Option<usize> {
        // Otherwise the credit would be spent each time before it was enough for an urgent one.
        let is_saving = self.waiting.iter().any(|it| self.is_urgent(it));
        let may_begin = |it: &Waiting| {
            let is_cheap = it.deposit < SMALL_DEPOSIT;
            let is_paid = |part: u64| (it.deposit / part).saturating_sub(it.waited) < credit;
            if self.is_urgent(it) {
                is_cheap || is_paid(3) || it.waited > it.deposit / 2
            } else {
                // Those that nothing explains come ever more rarely, and may hide a new cause.
                (is_cheap && it.was_unexplained) || ((is_cheap || !is_saving) && is_paid(1))
            }
        };
        let leads = self.waiting.iter().enumerate().filter(|(_, it)| may_begin(it));
        Some(leads.min_by_key(|(_, it)| (self.rank(it), it.deposit))?.0)
    }

    /// The most promising lead, if `credit` pays for it.
    pub fn take(&mut self, credit: u64) -> Option<Errand> {
        let Waiting { key, lead, file, was_unexplained, deposit, .. } =
            self.waiting.remove(self.best(credit)?);
        self.waiting.iter_mut().for_each(|it| it.waited += deposit.max(SMALL_DEPOSIT) / 8);
        let is_stale = was_unexplained && self.is_explained(&lead.case, &lead.hit);
        let bucket = self.buckets.entry(key).or_default();
        let is_needless = is_stale && bucket.taken > 0;
        bucket.taken += u64::from(!is_needless);
        Some(Errand { lead, file, is_needless, deposit })
    }

    /// Learns what `lead` turned out to be.
    pub fn settle(&mut self, lead: &Lead, reduced: Option<&Reduced>, is_new: bool) {
        let bucket = self.buckets.entry(key(&lead.case, &lead.hit, lead.status)).or_default();
        bucket.duplicates = if is_new { 0 } else { bucket.duplicates + 1 };
        if let Some(Reduced { lead: Lead { case, hit, .. }, traits, .. }) = reduced {
            let signature = Signature {
                options: case.call.options.keys().cloned().collect(),
                traits: traits.clone(),
            };
            self.named.extend(Lead::cause(case, hit, traits).map(|it| (case.format().name, it)));
            let known = self.causes.entry((case.format().name, hit.symptom)).or_default();
            if hit.named_cause().is_none() && !known.contains(&signature) {
                known.push(signature);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(queue: &mut Queue, symptom: Symptom, cause: &str, cost: u64) {
        let (site, detail, subject) = Default::default();
        let cause = Some(cause.into());
        let hit = Hit { symptom, site, cause, detail, subject, size: 0, ceiling: None };
        let case = Case::lift(target_named("tar").unwrap(), b"");
        queue.add(Lead { case, hit, seen_s: 0.0, status: None }, None, cost);
    }

    fn take(queue: &mut Queue, credit: u64) -> Option<String> {
        queue.take(credit)?.lead.hit.cause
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
        add(&mut queue, Symptom::OutOfMemory, "matters", 500_000);
        queue.note_search(6_000_000);
        assert_eq!(take(&mut queue, 0), None);
        queue.note_search(2);
        assert_eq!(take(&mut queue, 0).unwrap(), "matters");
        queue.note_search(100_000_000);
        assert_eq!(take(&mut queue, 0), None);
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
