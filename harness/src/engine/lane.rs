//! One job's search of one target, and its traffic with the corpus on disk.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use stdfuzz_targets::{Case, Target};

use super::bench::{Bench, Shared};
use super::driver::Order;
use super::fuzzer::Search;
use super::seeds::Seed;
use super::share::Share;
use super::{Aids, MOST_WEIGHT};
use crate::clock::Routine;
use crate::error::shown;
use crate::out::{Area, Saved, entries, make_private_folder, short_hash};

/// A young corpus grows so fast that sweeping each entry at once, and with every option, would take
/// two fifths of the work. So the options take turns, and the sweeps catch up later.
const OPTIONS_PER_SWEEP: usize = 3;
const SEARCH_PER_SWEEP: i64 = 5;
/// The newest entries of an earlier run, which may have ended before their sweep.
const SWEPT_AGAIN: usize = 500;

pub struct Lane {
    pub target: &'static Target,
    pub bench: Rc<RefCell<Bench>>,
    pub share: Share,
    search: Search,
    shared: Arc<Shared>,
    swept: HashSet<String>,
    /// New entries, each waiting to be put through every entry point.
    unswept: VecDeque<Case>,
    /// The work that sweeps may take before they wait for more search.
    sweep_credit: i64,
    receiving: Routine,
}

impl Lane {
    pub fn new(
        target: &'static Target,
        seed: u64,
        aids: Aids,
        bench: &Rc<RefCell<Bench>>,
        shared: &Arc<Shared>,
    ) -> Result<Self> {
        let folder = shared.out.folder(Area::Corpus, target);
        make_private_folder(&folder).with_context(|| format!("making {}", shown(&folder)))?;
        Ok(Self {
            target,
            bench: Rc::clone(bench),
            share: Share::default(),
            search: Search::new(target, seed, aids, bench, folder)?,
            shared: Arc::clone(shared),
            swept: HashSet::new(),
            unswept: VecDeque::new(),
            sweep_credit: 0,
            receiving: Routine::every(Duration::from_secs(5)),
        })
    }

    pub fn load(&mut self) -> Result<()> {
        let (target, out) = (self.target, self.shared.out.clone());
        let mut newest = BTreeMap::new();
        for (file, case) in out.cases(Area::Corpus, target) {
            if self.search.files.first_sight(&file) && case.input.weight() <= MOST_WEIGHT {
                let written = file.metadata().and_then(|it| it.modified()).ok();
                newest.insert((written, file), case.clone());
                if newest.len() > SWEPT_AGAIN {
                    newest.pop_first();
                }
                self.search.obey(Order::Offer(case))?;
            }
        }
        self.unswept.extend(newest.into_values());
        self.search.take_new()?;
        self.receive()?;
        for bytes in target.seeds() {
            self.sow(&Seed { case: Case::lift(target, bytes), is_recognised: true })?;
        }
        if self.search.is_empty() {
            self.search.obey(Order::Keep(Case::lift(target, target.format.plainest())))?;
        }
        let new = self.save_new()?;
        self.unswept.extend(new);
        Ok(())
    }

    /// Runs what other hosts have sent, and deletes it: the corpus keeps what does something new.
    fn receive(&mut self) -> Result<()> {
        for file in entries(&self.shared.out.received_corpus(self.target)) {
            if let Some(case) = self.search.files.read_new(&file) {
                self.search.obey(Order::Offer(case))?;
            }
            // Another job may have been first.
            let _ = std::fs::remove_file(file);
        }
        Ok(())
    }

    pub fn sow(&mut self, Seed { case, is_recognised }: &Seed) -> Result<()> {
        if case.input.weight() > MOST_WEIGHT {
            // Too heavy to mutate, but still worth one look through every entry point.
            let mut bench = self.bench.borrow_mut();
            bench.begin_sweep(case);
            let result = (case.format().main_calls().into_iter())
                .try_for_each(|call| bench.execute(&case.with_call(call)).map(drop));
            bench.swept = None;
            return result;
        }
        self.search.obey(Order::Offer(case.clone()))?;
        if *is_recognised { self.sweep(case, usize::MAX) } else { Ok(()) }
    }

    pub fn take_turn(&mut self) -> Result<()> {
        let before = self.bench.borrow().session.work;
        if self.receiving.is_due() {
            self.receive()?;
        }
        self.search.mutate()?;
        self.sweep_credit += (self.bench.borrow().session.work - before) as i64 / SEARCH_PER_SWEEP;
        let finds = self.sweep_new()?;
        let work = self.bench.borrow().session.work - before;
        self.share.charge(work, finds);
        let ledger = &mut *self.shared.ledger();
        ledger.target(self.target.name).work += work;
        ledger.queue.note_search(work);
        Ok(())
    }

    /// Writes the new entries to the corpus folder, and returns those that were not there yet.
    pub fn save_new(&mut self) -> Result<Vec<Case>> {
        let mut new = Vec::new();
        for case in self.search.take_new()? {
            let saved = self.shared.out.save_case(Area::Corpus, &case, None)?;
            let ledger = &mut *self.shared.ledger();
            match saved {
                Saved::AlreadyThere => continue,
                Saved::NoRoom => ledger.note_lack_of_room(),
                Saved::New(file) => {
                    self.search.files.first_sight(&file);
                    ledger.tally.corpus += 1;
                    ledger.target(self.target.name).corpus += 1;
                }
            }
            let now = self.bench.borrow().session.lab.clock.seconds();
            ledger.target(self.target.name).last_new_s = Some(now);
            new.push(case);
        }
        Ok(new)
    }

    /// Returns the number of new entries.
    fn sweep_new(&mut self) -> Result<usize> {
        let new = self.save_new()?;
        let finds = new.len();
        self.unswept.extend(new);
        if self.bench.borrow().session.lab.clock.is_closing() {
            // One more in each turn, so that triage goes first.
            self.sweep_credit = self.sweep_credit.max(1);
        }
        while self.sweep_credit > 0
            && let Some(case) = self.unswept.pop_front()
        {
            let before = self.bench.borrow().session.work;
            self.sweep(&case, OPTIONS_PER_SWEEP)?;
            self.sweep_credit -= (self.bench.borrow().session.work - before) as i64;
        }
        Ok(finds + self.save_new()?.len())
    }

    /// Puts an input through every entry point once, and through the next few `options`.
    fn sweep(&mut self, case: &Case, options: usize) -> Result<()> {
        if !self.swept.insert(short_hash(&case.input.write())) {
            return Ok(());
        }
        self.bench.borrow_mut().begin_sweep(case);
        let (plain, varied): (Vec<_>, Vec<_>) =
            case.format().main_calls().into_iter().partition(|call| call.options.is_empty());
        let first = self.swept.len() * OPTIONS_PER_SWEEP % varied.len().max(1);
        let varied = varied.iter().cycle().skip(first).take(options.min(varied.len()));
        let mut calls = plain.into_iter().chain(varied.cloned());
        let result =
            calls.try_for_each(|call| self.search.obey(Order::Offer(case.with_call(call))));
        self.bench.borrow_mut().swept = None;
        result
    }
}
