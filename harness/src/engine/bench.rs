//! One job's work on one format: it runs what the search asks for, and triages the hits.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use stdfuzz_targets::Case;

use super::Tally;
use super::budget::Budget;
use crate::error::Stopped;
use crate::out::{Area, Out, Saved, seen_on};
use crate::report::{self, Context, TargetProgress};
use crate::run::{Effort, Examination, RUN_OVERHEAD, Session, Subject};
use crate::terminal::say;
use crate::triage::{self, Errand, Lead, Queue, Store, baseline};

/// What the jobs of a campaign have in common.
pub struct Shared {
    pub out: Out,
    pub ledger: Mutex<Ledger>,
}

pub struct Ledger {
    pub tally: Tally,
    pub queue: Queue,
    pub budget: Budget,
    pub store: Store,
    pub context: Context,
    pub targets: BTreeMap<&'static str, TargetProgress>,
    /// What the workers of each job hold, in bytes.
    pub resident: Vec<u64>,
    /// The files in `pending/` that wait for other code.
    pub waiting_elsewhere: usize,
}

impl Ledger {
    pub fn new(queue: Queue, store: Store, context: Context, jobs: usize) -> Self {
        let (tally, targets) = Default::default();
        let (budget, resident) = (Budget::new(jobs), vec![0; jobs]);
        Self { tally, queue, budget, store, context, targets, resident, waiting_elsewhere: 0 }
    }

    pub fn note_lack_of_room(&mut self) {
        self.context
            .notice("--max-disk is nearly used up: new inputs are kept in memory only".into());
    }

    pub fn target(&mut self, name: &'static str) -> &mut TargetProgress {
        self.targets.entry(name).or_default()
    }
}

impl Shared {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the search is charged for one execution.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    /// In steps.
    pub cost: u64,
    /// It had hits, of which none was worth reducing.
    pub has_known_hit: bool,
}

pub struct Bench {
    pub session: Session,
    shared: Arc<Shared>,
    /// Nothing more is run once all the jobs together have made this many executions.
    pub runs: Option<u64>,
    /// Set while one input goes through all the entry points, whose results are compared.
    pub swept: Option<Subject>,
    /// The subjects of the next executions, each with its part of the time that their batch took.
    ahead: VecDeque<(Subject, Duration)>,
    pub latest: Spent,
    /// The part of `session.work` that went into triage.
    pub triage_work: u64,
    pub failure: Option<anyhow::Error>,
}

impl Bench {
    pub fn new(session: Session, shared: &Arc<Shared>, runs: Option<u64>) -> Self {
        Self {
            session,
            shared: Arc::clone(shared),
            runs,
            swept: None,
            ahead: VecDeque::new(),
            latest: Spent::default(),
            triage_work: 0,
            failure: None,
        }
    }

    /// Of both sides, for the names of waiting hits.
    fn fingerprint(&self) -> String {
        let baseline = self.session.baseline.as_ref().map_or("", |it| it.fingerprint());
        [self.session.fingerprint(), baseline].concat()
    }

    pub fn begin_sweep(&mut self, case: &Case) {
        self.swept = Some(Subject::thorough(&*case.input, Effort::Search));
    }

    /// Promises that these are the next to be executed, in this order.
    pub fn announce(&mut self, cases: &[Case]) -> Result<()> {
        let start = Instant::now();
        let subjects = self.session.run_ahead(cases)?;
        let micros = subjects.iter().map(Subject::micros_ahead).sum::<u64>().max(1) as f64;
        let each = start.elapsed().div_f64(micros);
        let part = |subject: Subject| {
            let time = each.mul_f64(subject.micros_ahead() as f64);
            (subject, time)
        };
        self.ahead = subjects.into_iter().map(part).collect();
        Ok(())
    }

    /// Takes back what is left of that promise.
    pub fn cancel(&mut self) {
        self.ahead.clear();
    }

    pub fn execute(&mut self, case: &Case) -> Result<Examination> {
        if self.runs.is_some_and(|runs| self.shared.ledger().tally.execs >= runs) {
            return Err(Stopped.into());
        }
        let (mut announced, time_ahead) = self.ahead.pop_front().unzip();
        let start = Instant::now();
        let work_before = self.session.work;
        let subject = match announced.as_mut().or(self.swept.as_mut()) {
            Some(subject) => subject,
            None => &mut Subject::quick(&*case.input),
        };
        let examination = self.session.examine_both(subject, &case.call)?;
        // A sweep writes its input once, but each mutant and each reduction writes it anew.
        let cost = (self.session.work - work_before)
            .max(RUN_OVERHEAD + examination.python.steps + subject.writing_steps);
        let ledger = &mut *self.shared.ledger();
        let (edges, waiting) = (ledger.tally.edges, ledger.queue.len());
        ledger.tally.first_exec_s.get_or_insert_with(|| self.session.lab.clock.seconds());
        ledger.tally.count(&examination);
        let progress = ledger.target(case.target.name);
        progress.execs += 1;
        progress.compared += u64::from(examination.is_compared());
        if ledger.tally.edges > edges {
            ledger.tally.timeline.push((self.session.lab.clock.seconds(), ledger.tally.edges));
        }
        for (hit, status) in baseline::hits(&examination) {
            let is_settled = Lead::id_by_cause(case, hit)
                .is_some_and(|id| ledger.store.is_settled(&id, status, &case.call));
            if !is_settled && ledger.queue.wants(case, hit, status) {
                let lead = Lead {
                    case: case.clone(),
                    hit: hit.clone(),
                    status,
                    seen_s: self.session.lab.clock.seconds(),
                };
                let saved =
                    self.shared.out.save_case(Area::Pending, case, Some(&self.fingerprint()))?;
                if matches!(saved, Saved::NoRoom) {
                    ledger.note_lack_of_room();
                }
                ledger.queue.add(
                    lead,
                    if let Saved::New(file) = saved { Some(file) } else { None },
                    cost,
                );
            }
        }
        let has_known_hit = examination.hits().next().is_some() && ledger.queue.len() == waiting;
        self.latest = Spent { cost, has_known_hit };
        if has_known_hit {
            ledger.tally.known_hits_s +=
                (start.elapsed() + time_ahead.unwrap_or_default()).as_secs_f64();
        }
        Ok(examination)
    }

    /// Queues the hits of a case that an earlier run stored and had no time for. One that was seen
    /// on other code stays for that code, where it may show something else.
    pub fn resume(&mut self, case: &Case, file: std::path::PathBuf) -> Result<()> {
        let examination = self
            .session
            .examine_both(&mut Subject::thorough(&*case.input, Effort::Search), &case.call)?;
        let hits = baseline::hits(&examination);
        let is_ours = seen_on(&file).map_or(!hits.is_empty(), |it| it == self.fingerprint());
        let ledger = &mut *self.shared.ledger();
        for &(hit, status) in &hits {
            let seen_s = self.session.lab.clock.seconds();
            let lead = Lead { case: case.clone(), hit: hit.clone(), status, seen_s };
            ledger.queue.add(lead, is_ours.then(|| file.clone()), 0);
        }
        if !is_ours {
            ledger.waiting_elsewhere += 1;
            ledger
                .context
                .notice("pending/ keeps hits for the code on which they were seen".into());
        } else if hits.is_empty() && examination.python.ending.is_answer() {
            // Another job may have been first.
            let _ = std::fs::remove_file(file);
        }
        Ok(())
    }

    pub fn triage_one(&mut self, errand: Errand) -> Result<()> {
        let Errand { lead, file, is_needless, deposit } = errand;
        let (work_before, start) = (self.session.work, Instant::now());
        if !is_needless {
            let result = self.triage(&lead);
            self.shared.ledger().tally.triage_s += start.elapsed().as_secs_f64();
            result?;
            self.session.work = self.session.work.max(work_before + deposit);
        }
        self.triage_work += self.session.work - work_before;
        if let Some(file) = file.filter(|file| !self.shared.ledger().queue.holds(file)) {
            // Another job may have been first.
            let _ = std::fs::remove_file(file);
        }
        Ok(())
    }

    fn triage(&mut self, lead: &Lead) -> Result<()> {
        let is_settled =
            |id: &str| self.shared.ledger().store.is_settled(id, lead.status, &lead.case.call);
        let reduced = lead.clone().reduce(&mut self.session, &is_settled)?;
        let is_new = reduced.as_ref().is_some_and(|it| !is_settled(&it.id));
        let is_first =
            reduced.as_ref().is_some_and(|it| self.shared.ledger().store.get(&it.id).is_none());
        self.shared.ledger().queue.settle(lead, reduced.as_ref(), is_first);
        if let Some(reduced) = reduced.filter(|_| is_new) {
            let mut finding = triage::confirm(&mut self.session, reduced)?;
            if let Some(folder) = self.shared.ledger().store.save(&mut finding)? {
                say!("found: {}", report::finding_lines(&finding.record, &folder));
            }
        }
        Ok(())
    }
}
