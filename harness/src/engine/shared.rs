//! What the jobs of a campaign have in common. An execution takes only locks that are never held
//! while a file is written.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use stdfuzz_targets::Case;

use super::Reached;
use super::budget::Budget;
use crate::out::Out;
use crate::report::{Context, TargetProgress};
use crate::run::Stats;
use crate::triage::{Queue, Store};

pub struct Shared {
    pub out: Out,
    counts: Mutex<Counts>,
    waiting: Mutex<Waiting>,
    context: Mutex<Context>,
    reached: Mutex<Reached>,
    /// Held for as long as a finding is written.
    store: Mutex<Store>,
    /// A copy of the store as it last was.
    findings: Mutex<Arc<Store>>,
    /// By target: the new corpus entries, each with the job that found it.
    found: Mutex<HashMap<String, Vec<Found>>>,
}

type Found = (usize, Arc<Case>);

#[derive(Default)]
pub struct Counts {
    pub stats: Stats,
    pub targets: BTreeMap<String, TargetProgress>,
    /// What the workers of each job hold, in bytes.
    pub resident: Vec<u64>,
    /// The files in `pending/` that wait for other code.
    pub waiting_elsewhere: usize,
    /// The targets that the interpreter lacks.
    pub absent: Vec<String>,
}

pub struct Waiting {
    pub queue: Queue,
    pub budget: Budget,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Counts {
    pub fn target(&mut self, name: &str) -> &mut TargetProgress {
        if !self.targets.contains_key(name) {
            self.targets.insert(name.into(), TargetProgress::default());
        }
        self.targets.get_mut(name).expect("it is there")
    }
}

impl Shared {
    pub fn new(out: Out, store: Store, context: Context, jobs: usize) -> Self {
        let queue = Queue::knowing(store.all().map(|(record, _)| record));
        Self {
            out,
            counts: Counts { resident: vec![0; jobs], ..Counts::default() }.into(),
            waiting: Waiting { queue, budget: Budget::new(jobs) }.into(),
            context: context.into(),
            findings: Arc::new(store.clone()).into(),
            store: store.into(),
            found: Mutex::default(),
            reached: Mutex::default(),
        }
    }

    pub fn counts(&self) -> MutexGuard<'_, Counts> {
        locked(&self.counts)
    }

    pub fn waiting(&self) -> MutexGuard<'_, Waiting> {
        locked(&self.waiting)
    }

    pub fn context(&self) -> MutexGuard<'_, Context> {
        locked(&self.context)
    }

    pub fn reached(&self) -> MutexGuard<'_, Reached> {
        locked(&self.reached)
    }

    pub fn findings(&self) -> Arc<Store> {
        Arc::clone(&locked(&self.findings))
    }

    pub fn edit_store<T>(&self, edit: impl FnOnce(&mut Store) -> T) -> T {
        let mut store = locked(&self.store);
        let result = edit(&mut store);
        let copy = Arc::new(store.clone());
        *locked(&self.findings) = copy;
        result
    }

    pub fn note_full_disk(&self) {
        self.context()
            .notice("--max-disk is nearly used up: new inputs are kept in memory only".into());
    }

    pub fn publish(&self, job: usize, case: &Arc<Case>) {
        locked(&self.found).entry(case.target.clone()).or_default().push((job, Arc::clone(case)));
    }

    /// What all the jobs have found for `target`, after the first `seen`.
    pub fn found_since(&self, target: &str, seen: usize) -> Vec<Found> {
        locked(&self.found).get(target).map_or(Vec::new(), |it| it[seen..].into())
    }
}
