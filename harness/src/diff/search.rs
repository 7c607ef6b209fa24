//! One job's search of one target, which gives most of its work to the cases that reach the change.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_case::Call;
use stdfuzz_oracles::Oracle;
use stdfuzz_targets::{Case, Target};

use super::aim::Reach;
use super::goals::Goals;
use super::investigate::investigate;
use super::outcome::Outcome;
use super::results::Results;
use super::sides::Sides;
use super::sighting::{Queue, Seen};
use super::variants::Fix;
use crate::engine::{
    BATCH, Corpus, GrowthSearch, LARGE_ODDS, LargeInputBudget, MOST_WEIGHT, Mutator,
    OLD_COMPARISONS, Parts, Size, Spent,
};
use crate::out::{Area, entries, read_case};
use crate::run::{Effort, Session};
use crate::triage::GROWTH_TASK;
use crate::triage::baseline::{self, Status};

const REACHES: [Reach; 2] = [Reach::Elsewhere, Reach::ChangedLine];
/// The share of the turns that go to one hunk, and of the rest, that which goes to any.
const FOR_A_GOAL: f64 = 0.5;
const FOR_ANY_CHANGE: f64 = 0.6;
/// In steps.
const TURN: u64 = 48_000;
/// In steps, for one call.
const USUAL_COST: f64 = 2000.0;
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
    corpora: [Corpus; 2],
    pub goals: Goals,
    large_inputs: LargeInputBudget,
    /// On the new side, and on the old.
    growth: [GrowthSearch; 2],
    /// The seeds with each call. The last goes first.
    starts: Vec<Case>,
    /// What a campaign has stored, which comes after those.
    stored: Vec<Case>,
    fixes: Vec<Fix>,
    triage_work: u64,
    /// What `costs` holds for each is its recent mean.
    calls: Vec<Call>,
    costs: Vec<u64>,
    /// Those of the calls that every seed has been given.
    swept: HashSet<usize>,
}

impl Search {
    pub fn new(mut sides: Sides, seed: u64, results: &Results) -> Result<Self> {
        let target = Arc::clone(&sides.session.target);
        let mut calls = target.main_calls();
        calls.retain(|it| !target.entry(it).is_starved);
        calls.extend(target.surveys());
        let seeds: Vec<_> = target.seeds().into_iter().map(|it| target.lift(it)).collect();
        let plain = seeds
            .iter()
            .flat_map(|seed| target.leading_calls().into_iter().map(|it| seed.with_call(it)));
        // The others get a call once it is known to come near the change.
        let plainest = target.ordinary().into_iter().map(|it| target.lift(it));
        let seeds = plainest
            .flat_map(|seed| calls.iter().map(move |it| seed.with_call(it.clone())))
            .chain(plain);
        let findings = entries(&results.out.folder(Area::Crashes, target.name()));
        let findings =
            findings.iter().filter_map(|it| target.adopt(read_case(&it.join("case")).ok()?));
        let stored = findings.chain(results.out.cases(Area::Corpus, &target).map(|it| it.1));
        let mut stored: Vec<_> = stored.filter(|it| it.input.weight() <= MOST_WEIGHT).collect();
        let mut starts: Vec<_> = seeds.collect();
        stored.reverse();
        starts.reverse();
        Ok(Self {
            mutator: Mutator::new(&mut sides.session, seed, Parts::default())?,
            corpora: REACHES.map(|_| Corpus::new(Parts::default())),
            goals: Goals::new(&sides.aim),
            queue: Queue::default(),
            large_inputs: LargeInputBudget::default(),
            growth: Default::default(),
            fixes: Vec::new(),
            costs: vec![0; calls.len()],
            swept: HashSet::new(),
            execs: 0,
            triage_work: 0,
            sides,
            target,
            starts,
            stored,
            calls,
        })
    }

    pub fn take_turn(&mut self, results: &Results) -> Result<()> {
        let is_closing = self.sides.session.runtime.clock.is_closing();
        let is_paid =
            |cost| is_closing || 2 * (self.triage_work + cost) < self.sides.work() + HEAD_START;
        if is_paid(0) && self.look_closer(is_paid(GROWTH_TASK), results)? {
            return Ok(());
        }
        let on_fixes: u64 = self.fixes.iter().map(|it| it.work).sum();
        let fix = self.fixes.iter_mut().filter(|it| !it.is_done()).min_by_key(|it| it.work);
        let on_search = self.sides.work() - self.triage_work;
        if let Some(fix) = fix.filter(|_| on_fixes * PART_FOR_FIXES < on_search) {
            let start = self.sides.work();
            fix.take_turn(&mut self.sides.session, &mut self.mutator, results)?;
            fix.work += 1 + self.sides.work() - start;
            return Ok(());
        }
        // A large corpus must not keep the search from what is known to reach the change.
        let is_aimed = !self.corpora[1].entries.is_empty() && self.execs > 300;
        // A call that is yet to be made goes first, and a costly one holds up no cheap one.
        let cost_of = |case: &Case| {
            self.calls.iter().position(|it| *it == case.call).map(|at| self.costs[at])
        };
        self.starts.sort_by_cached_key(|it| std::cmp::Reverse(cost_of(it)));
        let starts = if self.starts.is_empty() { &mut self.stored } else { &mut self.starts };
        if starts.is_empty() || (is_aimed && self.mutator.roll() < 0.5) {
            return self.mutate_an_entry(results);
        }
        let cases = starts.split_off(starts.len().saturating_sub(BATCH));
        self.run(&cases.into_iter().rev().collect::<Vec<_>>(), None, results)
    }

    /// At the next sighting. Returns whether one was waiting.
    pub fn look_closer(&mut self, may_measure: bool, results: &Results) -> Result<bool> {
        let Some(sighting) = self.queue.take(may_measure) else { return Ok(false) };
        let start = self.sides.work();
        let outcome = match investigate(&mut self.sides, &sighting, results) {
            Ok(outcome) => outcome,
            Err(error) => {
                self.queue.put_back(sighting);
                return Err(error);
            }
        };
        self.triage_work += self.sides.work() - start;
        self.queue.settle(&sighting.seen, matches!(outcome, Outcome::New(..)));
        if let Outcome::New(hunk, fix) = outcome {
            hunk.inspect(|&it| self.goals.settle(it));
            self.fixes.extend(fix.map(|it| *it));
        }
        Ok(true)
    }

    fn mutate_an_entry(&mut self, results: &Results) -> Result<()> {
        let start = self.sides.work();
        let [for_a_goal, for_any, rolls @ ..] = [(); 4].map(|()| self.mutator.roll());
        let goal = self.goals.pick(rolls).filter(|_| for_a_goal < FOR_A_GOAL);
        if let Some((hunk, parent, cost)) = goal {
            self.breed(&parent, cost, true, results)?;
            self.goals.charge(hunk, 1 + self.sides.work() - start);
            return Ok(());
        }
        let level = usize::from(for_any < FOR_ANY_CHANGE && !self.corpora[1].entries.is_empty());
        let Corpus { entries, schedule, .. } = &mut self.corpora[level];
        let turn = schedule.begin_turn(self.mutator.roll());
        let parent = Arc::clone(&entries[turn.entry]);
        self.breed(&parent, turn.cost, level > 0, results)?;
        self.corpora[level].schedule.end_turn();
        Ok(())
    }

    /// One run of `parent` takes `cost` steps. The children of one that `is_near` mostly keep its call.
    fn breed(&mut self, parent: &Case, cost: u64, is_near: bool, results: &Results) -> Result<()> {
        let is_old = is_near
            && self.mutator.roll() < OLD_COMPARISONS
            && self.sides.session.before_the_patch()?.is_some();
        let side = if is_old { self.sides.old() } else { &mut self.sides.session };
        let operands = (cost <= MOST_LOGGED_COST).then(|| side.comparisons(parent)).transpose()?;
        self.mutator.learn(parent, operands.unwrap_or_default());
        let start = self.sides.work();
        let children = (TURN / cost.max(1)).clamp(4, 2 * BATCH as u64) as usize;
        for first in (0..children).step_by(BATCH) {
            let mut batch = Vec::new();
            for _ in first..children.min(first + BATCH) {
                batch.extend(self.child(parent, is_near)?);
            }
            self.run(&batch, Some(parent.input.weight()), results)?;
        }
        if is_near {
            self.look_for_growth(parent, is_old, self.sides.work() - start)
        } else {
            Ok(())
        }
    }

    /// Queues the series in which only one side's work seems to outgrow the text.
    fn look_for_growth(&mut self, parent: &Case, is_old: bool, work: u64) -> Result<()> {
        let Self { sides, growth, mutator, .. } = self;
        let growth = &mut growth[usize::from(is_old)];
        let search = |side: &mut Session| growth.take_turn(side, mutator, parent, work / 2);
        for (case, suspect) in sides.session.on_side(is_old, search)? {
            if baseline::hits(&suspect).iter().any(|it| it.1 == Some(Status::New)) {
                let seen_s = sides.session.runtime.clock.seconds();
                self.queue.offer(&case, Seen::growth(is_old), &BTreeSet::new(), seen_s);
            }
        }
        Ok(())
    }

    fn child(&mut self, parent: &Case, is_near: bool) -> Result<Option<Case>> {
        let donors = &self.corpora[0].entries;
        let child = if is_near && self.mutator.roll() < 0.6 {
            Some(self.mutator.neighbour(parent, donors)?)
        } else {
            self.mutator.child(parent, donors, LARGE_ODDS)?
        };
        let is_allowed = |it: &Case| {
            self.large_inputs.allows(Size::of(it.input.weight(), parent.input.weight()))
        };
        let Some(mut child) = child.filter(is_allowed) else { return Ok(None) };
        // The weights of the calls follow where bugs were found, and not where the change is.
        let (roll, which) = (self.mutator.roll(), self.mutator.roll());
        if self.target.entry(&child.call).is_starved || (child.call != parent.call && roll < 0.7) {
            let at = (which * self.calls.len() as f64) as usize;
            // A survey makes dozens of calls.
            let is_costly = self.costs[at] as f64 * self.mutator.roll() > USUAL_COST;
            child.call =
                if is_costly || (is_near && roll < 0.4) { &parent.call } else { &self.calls[at] }
                    .clone();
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
            let (mut seen, mut is_queued) = (Seen::all_in(&examination), false);
            seen.retain(|it| reach > Reach::Elsewhere || !matches!(it, Seen::CutShort(_)));
            let is_costly = examination.hits().any(|it| it.symptom.oracle() == Oracle::Resource);
            let is_old = is_costly || !seen.is_empty();
            for it in seen {
                is_queued |= self.queue.offer(case, it, &hunks, seen_s);
            }
            let cost = examination.cost;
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
            for (hunk, reach) in
                if is_find { self.sides.aim.hunks_near(&examination) } else { Vec::new() }
            {
                self.goals.add(hunk, reach, &shared, cost);
            }
            if let Some(at) = self.calls.iter().position(|it| *it == case.call) {
                if (reach > Reach::Elsewhere || !self.sides.aim.is_in_functions())
                    && self.swept.insert(at)
                {
                    let seeds = self.target.seeds().into_iter().skip(1).rev();
                    self.starts
                        .extend(seeds.map(|it| self.target.lift(it).with_call(case.call.clone())));
                }
                self.costs[at] =
                    if self.costs[at] == 0 { cost } else { (7 * self.costs[at] + cost) / 8 };
            }
            if let Some(weight) = parent_weight {
                self.large_inputs.charge(Size::of(case.input.weight(), weight), cost);
            }
            aimed += u64::from(reach == Reach::ChangedLine);
        }
        self.execs += cases.len() as u64;
        let stats = &mut results.found().stats;
        (stats.execs, stats.aimed) = (stats.execs + cases.len() as u64, stats.aimed + aimed);
        Ok(())
    }
}
