//! One job's search of one target, which gives most of its work to the cases that reach the change.

use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::Call;
use stdfuzz_oracles::Oracle;
use stdfuzz_targets::{Case, Target};

use super::aim::Reach;
use super::investigate::{Outcome, investigate};
use super::results::Results;
use super::sides::Sides;
use super::sighting::{Queue, Seen};
use super::variants::Fix;
use crate::engine::{BATCH, Corpus, LargeInputBudget, MOST_WEIGHT, Mutator, Parts, Size, Spent};
use crate::out::{Area, entries, read_case};
use crate::run::{Effort, RUN_OVERHEAD};

const REACHES: [Reach; 3] = [Reach::Elsewhere, Reach::ChangedFunction, Reach::ChangedLine];
/// Logging takes several executions' time.
const MOST_LOGGED_COST: u64 = 16_000;
/// Closer looks may take as much work as the search, and this much more.
const HEAD_START: u64 = 1_000_000;
/// The search around a fix gets one part in this many.
const PART_FOR_FIXES: u64 = 3;

pub struct Search {
    pub sides: Sides,
    pub queue: Queue,
    pub execs: u64,
    target: Arc<Target>,
    mutator: Mutator,
    /// For each of [`REACHES`]: the cases that came at least so close, and did something new there.
    corpora: [Corpus; 3],
    large_inputs: LargeInputBudget,
    /// The seeds with each call, and what a campaign has stored. The last goes first.
    starts: Vec<Case>,
    fixes: Vec<Fix>,
    triage_work: u64,
    calls: Vec<Call>,
}

impl Search {
    pub fn new(sides: Sides, seed: u64, results: &Results) -> Result<Self> {
        let target = Arc::clone(&sides.session.target);
        let mut calls = target.main_calls();
        calls.retain(|it| !target.entry(it).is_starved);
        let seeds = target.seeds().into_iter().map(|it| target.lift(it));
        let seeds = seeds.flat_map(|seed| calls.iter().map(move |it| seed.with_call(it.clone())));
        let findings = entries(&results.out.folder(Area::Crashes, target.name()));
        let findings =
            findings.iter().filter_map(|it| target.adopt(read_case(&it.join("case")).ok()?));
        let stored = findings.chain(results.out.cases(Area::Corpus, &target).map(|it| it.1));
        let mut starts: Vec<_> =
            seeds.chain(stored.filter(|it| it.input.weight() <= MOST_WEIGHT)).collect();
        starts.reverse();
        Ok(Self {
            mutator: Mutator::new(&target, seed, Parts::default())?,
            corpora: REACHES.map(|_| Corpus::new(Parts::default())),
            queue: Queue::default(),
            large_inputs: LargeInputBudget::default(),
            fixes: Vec::new(),
            execs: 0,
            triage_work: 0,
            sides,
            target,
            starts,
            calls,
        })
    }

    pub fn take_turn(&mut self, results: &Results) -> Result<()> {
        let is_closing = self.sides.session.runtime.clock.is_closing();
        let is_paid = 2 * self.triage_work < self.sides.work() + HEAD_START;
        if (is_paid || is_closing) && self.look_closer(results)? {
            return Ok(());
        }
        let on_fixes: u64 = self.fixes.iter().map(|it| it.work).sum();
        let fix = self.fixes.iter_mut().filter(|it| !it.is_done()).min_by_key(|it| it.work);
        if let Some(fix) = fix.filter(|_| on_fixes * PART_FOR_FIXES < self.sides.session.work) {
            return fix.take_turn(&mut self.sides.session, &mut self.mutator, results);
        }
        // A large corpus must not keep the search from what is known to reach the change.
        let is_aimed = !self.corpora[2].entries.is_empty() && self.execs > 1000;
        if self.starts.is_empty() || (is_aimed && self.mutator.rolls()[0] < 0.5) {
            return self.mutate_an_entry(results);
        }
        let cases = self.starts.split_off(self.starts.len().saturating_sub(BATCH));
        self.run(&cases.into_iter().rev().collect::<Vec<_>>(), None, results)
    }

    /// At the next sighting. Returns whether one was waiting.
    pub fn look_closer(&mut self, results: &Results) -> Result<bool> {
        let Some(sighting) = self.queue.take() else { return Ok(false) };
        let start = self.sides.work();
        let outcome = match investigate(&mut self.sides, &sighting, results) {
            Ok(outcome) => outcome,
            Err(error) => {
                self.queue.put_back(sighting);
                return Err(error);
            }
        };
        self.triage_work += self.sides.work() - start;
        self.queue.settle(&sighting.seen, matches!(outcome, Outcome::New(_)));
        if let Outcome::New(fix) = outcome {
            self.fixes.extend(fix);
        }
        Ok(true)
    }

    /// Until every changed line is reached, the cases that come near get their share too.
    fn pick_corpus(&mut self) -> usize {
        let far = self.sides.aim.unreached().sqrt();
        let shares = [1.0 + far, 2.0 * far, 4.0];
        let shares =
            [0, 1, 2].map(|it| if self.corpora[it].entries.is_empty() { 0.0 } else { shares[it] });
        let roll = self.mutator.rolls()[0] * shares.iter().sum::<f64>();
        usize::from(roll >= shares[0]) + usize::from(roll >= shares[0] + shares[1])
    }

    fn mutate_an_entry(&mut self, results: &Results) -> Result<()> {
        let level = self.pick_corpus();
        let corpus = &mut self.corpora[level];
        let parent = Arc::clone(&corpus.entries[corpus.schedule.begin_turn(self.mutator.rolls())]);
        let (children, mut operands) = (corpus.schedule.turn().1, Vec::new());
        if corpus.schedule.parent_cost() <= MOST_LOGGED_COST {
            // The old side knows where a bound was.
            let is_old = level == 2 && self.mutator.rolls()[0] < 0.3;
            operands = if is_old { self.sides.old() } else { &mut self.sides.session }
                .comparisons(&parent)?;
        }
        self.mutator.learn(operands);
        for first in (0..children).step_by(BATCH) {
            let mut batch = Vec::new();
            for _ in first..children.min(first + BATCH) {
                batch.extend(self.child(&parent, level)?);
            }
            self.run(&batch, Some(parent.input.weight()), results)?;
        }
        self.corpora[level].schedule.end_turn();
        Ok(())
    }

    fn child(&mut self, parent: &Case, level: usize) -> Result<Option<Case>> {
        let pump_odds = |call: &Call| self.large_inputs.pump_odds(call);
        let child = self.mutator.child(parent, &self.corpora[0].entries, &pump_odds)?;
        let is_allowed = |it: &Case| {
            self.large_inputs.allows(Size::of(it.input.weight(), parent.input.weight()))
        };
        let Some(mut child) = child.filter(is_allowed) else { return Ok(None) };
        // The weights of the calls follow where bugs were found, and not where the change is.
        let [roll, which] = self.mutator.rolls();
        if self.target.entry(&child.call).is_starved || (child.call != parent.call && roll < 0.7) {
            let any = &self.calls[(which * self.calls.len() as f64) as usize];
            child.call = if level > 0 && roll < 0.55 { &parent.call } else { any }.clone();
        }
        Ok(Some(child))
    }

    fn run(&mut self, cases: &[Case], parent_weight: Option<u64>, results: &Results) -> Result<()> {
        let (mut aimed, seen_s) = (0, self.sides.session.runtime.clock.seconds());
        for (case, examination) in cases.iter().zip(self.sides.examine_all(cases, Effort::Search)?)
        {
            let (reach, hunks) =
                (self.sides.aim.reach(&examination), self.sides.aim.hunks_passed(&examination));
            self.sides.aim.book(&examination);
            let (seen, mut is_queued) = (Seen::all_in(&examination), false);
            let is_costly = examination.hits().any(|it| it.symptom.oracle() == Oracle::Resource);
            let is_old = is_costly || !seen.is_empty();
            for it in seen {
                is_queued |= self.queue.offer(case, it, &hunks, seen_s);
            }
            let steps = examination.python.steps + examination.python.usage.peak / 1024;
            let cost = RUN_OVERHEAD + steps + case.input.weight() / 32;
            let (spent, shared) =
                (Spent { cost, is_duplicate: is_old && !is_queued }, Arc::new(case.clone()));
            let mut is_find = false;
            for (level, corpus) in self.corpora.iter_mut().enumerate() {
                if reach < REACHES[level] {
                    corpus.schedule.book(&[], cost, false);
                } else if corpus.book(case, &examination, spent)
                    || (corpus.entries.is_empty() && level == 0)
                {
                    corpus.admit(Arc::clone(&shared));
                    is_find = true;
                }
            }
            if let Some(weight) = parent_weight {
                self.large_inputs.charge(
                    Size::of(case.input.weight(), weight),
                    &case.call.entry,
                    cost,
                    is_find,
                );
            }
            aimed += u64::from(reach == Reach::ChangedLine);
        }
        self.execs += cases.len() as u64;
        let stats = &mut results.found().stats;
        (stats.execs, stats.aimed) = (stats.execs + cases.len() as u64, stats.aimed + aimed);
        Ok(())
    }
}
