//! One job's search of one target: pick an entry, mutate it, run the children, keep what is new.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use stdfuzz_case::Comparison;
use stdfuzz_targets::{Case, Target};

use super::aim::Aim;
use super::completion::{self, Completion};
use super::corpus::Corpus;
use super::executor::{Executor, Spent};
use super::growth_search::GrowthSearch;
use super::large_inputs::{LARGE_ODDS, LargeInputBudget, Size};
use super::priority::Priority;
use super::schedule::Turn;
use super::seeds::Seed;
use super::share::Share;
use super::{MOST_WEIGHT, Mutator, Part, Parts};
use crate::clock::Routine;
use crate::out::{Area, Saved, entries, read_case, short_hash};
use crate::run::{Effort, Examination, Prepared};
use crate::triage::ModuleRecord;
use crate::triage::reduce::reduce_input;

/// Children are run together, since each switch between processes empties the CPU's caches.
pub const BATCH: usize = 32;
/// The share of the turns in which the comparisons are those of the code before a patch.
pub const OLD_COMPARISONS: f64 = 0.3;
/// Logging takes several executions' time, and a costlier entry gets few in a turn.
const MOST_LOGGED_COST: u64 = 8000;
/// A young corpus grows so fast that sweeping each entry at once, and with every option, would take
/// two fifths of the work. So the options take turns, and the sweeps catch up later.
const OPTIONS_PER_SWEEP: usize = 3;
/// The newest entries of an earlier run, which may have ended before their sweep.
const SWEPT_AGAIN: usize = 500;

pub struct Fuzzer {
    pub target: Arc<Target>,
    pub executor: Executor,
    pub priority: Priority,
    job: usize,
    parts: Parts,
    corpus: Corpus,
    aims: Vec<Aim>,
    mutator: Mutator,
    large_inputs: LargeInputBudget,
    growth: GrowthSearch,
    completion: Completion,
    /// How many of the entries have been saved or came from elsewhere.
    saved: usize,
    /// How many of the entries that the jobs have published this one has seen.
    synced: usize,
    receiving: Routine,
    swept: HashSet<String>,
    /// New entries, each waiting to be put through every entry point.
    unswept: VecDeque<Arc<Case>>,
    sweeps: Share<5>,
}

impl Fuzzer {
    pub fn new(mut executor: Executor, job: usize, seed: u64, parts: Parts) -> Result<Self> {
        let target = Arc::clone(&executor.session.target);
        executor.session.stress_changed_comparisons()?;
        Ok(Self {
            mutator: Mutator::new(&mut executor.session, seed, parts)?,
            aims: Aim::all(&mut executor.session, parts)?,
            priority: Priority::new(ModuleRecord::are_as_on_the_baseline(&executor.session)),
            target,
            executor,
            job,
            parts,
            corpus: Corpus::new(parts),
            large_inputs: LargeInputBudget::default(),
            growth: GrowthSearch::default(),
            completion: Completion::default(),
            saved: 0,
            synced: 0,
            receiving: Routine::every(Duration::from_secs(5)),
            swept: HashSet::new(),
            unswept: VecDeque::new(),
            sweeps: Share::default(),
        })
    }

    /// Runs a case, and keeps it if it does anything new.
    fn run(
        &mut self,
        case: &Arc<Case>,
        prepared: &mut Prepared,
        time_ahead: Duration,
    ) -> Result<(bool, Spent)> {
        let (examination, spent) = self.executor.execute(case, prepared, time_ahead)?;
        Ok((self.book(case, &examination, spent)?, spent))
    }

    fn book(&mut self, case: &Arc<Case>, examination: &Examination, spent: Spent) -> Result<bool> {
        self.aims.iter_mut().for_each(|it| it.book(case, examination, spent));
        let is_new = self.corpus.book(case, examination, spent);
        if is_new {
            self.corpus.admit(Arc::clone(case));
            self.completion.note(case, examination);
            if self.executor.visit(case, None)? {
                self.corpus.schedule.favour_newest();
            }
        }
        Ok(is_new)
    }

    fn offer(&mut self, case: impl Into<Arc<Case>>) -> Result<bool> {
        let case = case.into();
        let mut prepared = Prepared::quick(&case);
        Ok(self.run(&case, &mut prepared, Duration::ZERO)?.0)
    }

    /// For one that is on the disk already.
    fn offer_stored(&mut self, case: Arc<Case>) -> Result<()> {
        self.save_new()?;
        let result = self.offer(case);
        self.saved = self.corpus.entries.len();
        result.map(drop)
    }

    /// Runs the stored corpus, what other hosts have sent, and the target's seeds.
    pub fn load(&mut self) -> Result<()> {
        let (target, out) = (Arc::clone(&self.target), self.executor.shared.out.clone());
        let mut newest = BTreeMap::new();
        for (file, case) in
            out.cases(Area::Corpus, &target).filter(|it| it.1.input.weight() <= MOST_WEIGHT)
        {
            let (written, case) =
                (file.metadata().and_then(|it| it.modified()).ok(), Arc::new(case));
            newest.insert((written, file), Arc::clone(&case));
            if newest.len() > SWEPT_AGAIN {
                newest.pop_first();
            }
            self.offer_stored(case)?;
        }
        self.unswept.extend(newest.into_values());
        self.receive()?;
        for bytes in target.seeds() {
            self.add_seed(&Seed { case: target.lift(bytes), is_recognised: true })?;
        }
        if self.corpus.entries.is_empty() {
            let case = Arc::new(target.lift(target.seeds()[0]));
            if !self.offer(Arc::clone(&case))? {
                self.corpus.admit(case);
            }
        }
        self.save_new().map(drop)
    }

    /// Runs what other hosts have sent, and deletes it: the corpus keeps what does something new.
    fn receive(&mut self) -> Result<()> {
        for file in entries(&self.executor.shared.out.received_corpus(self.target.name())) {
            let case = read_case(&file).ok().and_then(|it| self.target.adopt(it));
            case.filter(|it| it.input.weight() <= MOST_WEIGHT)
                .map(|it| self.offer(it))
                .transpose()?;
            // Another job may have been first.
            let _ = std::fs::remove_file(file);
        }
        Ok(())
    }

    pub fn add_seed(&mut self, Seed { case, is_recognised }: &Seed) -> Result<()> {
        if case.input.weight() > MOST_WEIGHT {
            // Too heavy to mutate, but still worth one look through every entry point.
            let mut prepared = Prepared::thorough(case, Effort::Search);
            let execute = |call| {
                self.executor
                    .execute(&case.with_call(call), &mut prepared, Duration::ZERO)
                    .map(drop)
            };
            return self.target.main_calls().into_iter().try_for_each(execute);
        }
        self.offer(case.clone())?;
        if *is_recognised { self.sweep(case, usize::MAX) } else { Ok(()) }
    }

    pub fn take_turn(&mut self) -> Result<()> {
        let (shared, before) = (Arc::clone(&self.executor.shared), self.executor.session.work);
        if self.receiving.is_due() {
            self.receive()?;
        }
        for (job, case) in shared.found_since(self.target.name(), self.synced) {
            self.synced += 1;
            if job != self.job {
                self.offer_stored(case)?;
            }
        }
        self.mutate_an_entry()?;
        let mutating = self.executor.session.work - before;
        self.sweeps.earn(mutating);
        self.completion.share.earn(mutating);
        self.complete_a_text()?;
        let finds = self.save_new()? + self.sweep_new()?;
        let work = self.executor.session.work - before;
        self.priority.charge(work, finds);
        shared.counts().target(self.target.name()).work += work;
        Ok(())
    }

    fn mutate_an_entry(&mut self) -> Result<()> {
        let aim = self.aims.iter_mut().find(|it| it.has_the_turn(self.mutator.roll()));
        let corpus = aim.map_or(&mut self.corpus, |it| &mut it.corpus);
        let Turn { entry, cost, children } = corpus.schedule.begin_turn(self.mutator.roll());
        let parent = Arc::clone(&corpus.entries[entry]);
        let is_logged = cost <= MOST_LOGGED_COST && self.parts.has(Part::Comparisons);
        let logged = is_logged.then(|| self.comparisons(&parent));
        self.mutator.learn(&parent, logged.transpose()?.unwrap_or_default());
        let before = self.executor.session.work;
        for first in (0..children).step_by(BATCH) {
            self.run_batch(&parent, BATCH.min(children - first))?;
        }
        self.corpus.schedule.end_turn();
        self.aims.iter_mut().for_each(|it| it.corpus.schedule.end_turn());
        if !self.parts.has(Part::Growth) {
            return Ok(());
        }
        let work = self.executor.session.work - before;
        let session = &mut self.executor.session;
        for (case, it) in self.growth.take_turn(session, &mut self.mutator, &parent, work)? {
            self.executor.queue_hits(&case, &it, it.cost)?;
        }
        Ok(())
    }

    fn complete_a_text(&mut self) -> Result<()> {
        let next = self.completion.take().filter(|_| self.parts.has(Part::Completion));
        let Some((case, probe)) = next else { return Ok(()) };
        let before = self.executor.session.work;
        reduce_input(&case, completion::ATTEMPTS, |case| {
            if self.completion.is_accepted(probe) {
                return Ok(None);
            }
            let (examination, spent) =
                self.executor.execute(case, &mut Prepared::quick(case), Duration::ZERO)?;
            self.book(&Arc::new(case.clone()), &examination, spent)?;
            Ok(Some(examination.probes().any(|it| it == probe)))
        })?;
        self.completion.share.spend(self.executor.session.work - before);
        Ok(())
    }

    fn comparisons(&mut self, parent: &Case) -> Result<Vec<Comparison>> {
        let session = &mut self.executor.session;
        match session.before_the_patch()? {
            Some(old) if self.mutator.roll() < OLD_COMPARISONS => old.comparisons(parent),
            _ => session.comparisons(parent),
        }
    }

    fn run_batch(&mut self, parent: &Case, count: usize) -> Result<()> {
        let parent_weight = parent.input.weight();
        let size = |child: &Case| Size::of(child.input.weight(), parent_weight);
        let mut batch = Vec::with_capacity(count);
        for _ in 0..count {
            let child = self.mutator.child(parent, &self.corpus.entries, LARGE_ODDS)?;
            batch.extend(child.filter(|child| self.large_inputs.allows(size(child))));
        }
        let start = Instant::now();
        let inputs = self.executor.session.run_ahead(&batch)?;
        let micros = inputs.iter().map(Prepared::micros_ahead).sum::<u64>().max(1);
        let per_micro = start.elapsed().div_f64(micros as f64);
        for (child, mut prepared) in batch.into_iter().map(Arc::new).zip(inputs) {
            let time_ahead = per_micro.mul_f64(prepared.micros_ahead() as f64);
            let (_, spent) = self.run(&child, &mut prepared, time_ahead)?;
            self.large_inputs.charge(size(&child), spent.cost);
        }
        Ok(())
    }

    /// Writes the new entries to the corpus folder. Returns how many were not there yet.
    pub fn save_new(&mut self) -> Result<usize> {
        let (shared, waiting) = (&self.executor.shared, self.unswept.len());
        while let Some(case) = self.corpus.entries.get(self.saved) {
            self.saved += 1;
            let saved = shared.out.save_case(Area::Corpus, case, None)?;
            match saved {
                Saved::AlreadyThere => continue,
                Saved::OverQuota => shared.note_full_disk(),
                Saved::New(_) => {}
            }
            shared.publish(self.job, case);
            self.unswept.push_back(Arc::clone(case));
            let (counts, added) =
                (&mut *shared.counts(), usize::from(matches!(saved, Saved::New(_))));
            counts.stats.corpus += added;
            let progress = counts.target(&case.target);
            progress.corpus += added;
            progress.last_new_s = Some(self.executor.session.runtime.clock.seconds());
        }
        Ok(self.unswept.len() - waiting)
    }

    /// Returns the number of new entries.
    fn sweep_new(&mut self) -> Result<usize> {
        // At the end, one more in each turn, so that triage goes first.
        let mut is_owed = self.executor.session.runtime.clock.is_closing();
        while (std::mem::take(&mut is_owed) || self.sweeps.is_left())
            && let Some(case) = self.unswept.pop_front()
        {
            let before = self.executor.session.work;
            self.sweep(&case, OPTIONS_PER_SWEEP)?;
            self.sweeps.spend(self.executor.session.work - before);
        }
        self.save_new()
    }

    /// Puts an input through every entry point once, and through the next few `options`.
    fn sweep(&mut self, case: &Case, options: usize) -> Result<()> {
        if !self.parts.has(Part::Sweeps) || !self.swept.insert(short_hash(&case.input.write())) {
            return Ok(());
        }
        let mut prepared = Prepared::thorough(case, Effort::Search);
        let (plain, varied): (Vec<_>, Vec<_>) =
            self.target.main_calls().into_iter().partition(|call| call.options.is_empty());
        let first = self.swept.len() * OPTIONS_PER_SWEEP % varied.len().max(1);
        let varied = varied.iter().cycle().skip(first).take(options.min(varied.len()));
        let run =
            |call| self.run(&case.with_call(call).into(), &mut prepared, Duration::ZERO).map(drop);
        plain.into_iter().chain(varied.cloned()).try_for_each(run)
    }
}
