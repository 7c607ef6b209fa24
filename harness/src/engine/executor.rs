//! Runs a case for the search: counts it, and queues the hits that are worth reducing.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use libafl_bolts::generic_hash_std;
use stdfuzz_oracles::Hit;
use stdfuzz_oracles::work::NO_ACCIDENT;
use stdfuzz_targets::Case;

use super::shared::Shared;
use crate::error::Stopped;
use crate::out::{Area, Saved};
use crate::run::{Examination, Other, Prepared, RUN_OVERHEAD, Session};
use crate::triage::baseline::{self, Status};
use crate::triage::{BranchKeys, Candidate, id, news, patch, repair};

/// What the search is charged for one execution.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    /// In steps.
    pub cost: u64,
    /// It had hits, of which none was worth reducing.
    pub is_duplicate: bool,
}

pub struct Executor {
    pub session: Session,
    pub shared: Arc<Shared>,
    /// Nothing more is run once all the jobs together have made this many executions.
    pub runs: Option<u64>,
    /// The part of `session.work` that went into triage.
    pub triage_work: u64,
    pub branches: BranchKeys,
}

impl Executor {
    /// Of both sides, for the names of waiting hits.
    pub fn fingerprint(&self) -> String {
        let baseline = self.session.baseline.as_ref().map_or("", |it| it.fingerprint());
        [self.session.fingerprint(), baseline].concat()
    }

    /// `prepared` is the case's input, which may have been run ahead in `time_ahead`.
    pub fn execute(
        &mut self,
        case: &Case,
        prepared: &mut Prepared,
        time_ahead: Duration,
    ) -> Result<(Examination, Spent)> {
        if self.runs.is_some_and(|runs| self.shared.counts().stats.execs >= runs) {
            return Err(Stopped.into());
        }
        let (start, work_before) = (Instant::now(), self.session.work);
        let examination = self.session.examine_both(prepared, &case.call)?;
        // A sweep writes its input once, but each mutant and each reduction writes it anew.
        let cost = (self.session.work - work_before)
            .max(RUN_OVERHEAD + examination.python.steps + prepared.writing_steps);
        let is_queued = self.queue_hits(case, &examination, cost)?;
        let is_duplicate = examination.hits().next().is_some() && !is_queued;

        let (counts, clock) = (&mut *self.shared.counts(), &self.session.runtime.clock);
        let progress = counts.target(&case.target);
        progress.execs += 1;
        progress.compared += u64::from(examination.is_compared());
        let (edges, stats) = (counts.stats.all_edges(), &mut counts.stats);
        stats.first_exec_s.get_or_insert_with(|| clock.seconds());
        stats.count(&examination);
        if stats.all_edges() > edges {
            stats.timeline.push((clock.seconds(), stats.all_edges()));
        }
        if is_duplicate {
            stats.duplicates_s += (start.elapsed() + time_ahead).as_secs_f64();
        }
        Ok((examination, Spent { cost, is_duplicate }))
    }

    /// Notes the places of `scan` that it comes to, as those of `finding` if it is one's input.
    /// Returns whether it came near one that nothing had reached.
    pub fn visit(&mut self, case: &Case, finding: Option<&str>) -> Result<bool> {
        let is_asked = !self.session.runtime.watched.is_empty()
            && !self.session.target.entry(&case.call).is_starved;
        let Some(visit) = is_asked.then(|| self.session.visit(case)).transpose()?.flatten() else {
            return Ok(false);
        };
        let mut reached = self.shared.reached();
        reached.by_finding.extend(finding.map(|id| (id.into(), visit.passed.clone())));
        Ok(reached.book(&case.target, &visit))
    }

    /// Returns whether any was queued.
    pub fn queue_hits(
        &mut self,
        case: &Case,
        examination: &Examination,
        cost: u64,
    ) -> Result<bool> {
        let mut is_queued = false;
        // A long run may have few steps, and its reduction would then hold up the job for seconds.
        let micros = examination.python.usage.cpu_micros;
        let cost = if micros >= NO_ACCIDENT { cost.max(micros) } else { cost };
        for (hit, status) in baseline::hits(examination) {
            if let Some((candidate, branches)) =
                self.worth_reducing(case, examination, hit, status)?
            {
                let file = self.save_pending(case)?;
                self.shared.waiting().queue.add(candidate, branches, file, cost);
                is_queued = true;
            }
        }
        Ok(is_queued)
    }

    /// The hit as a candidate, with the keys of its branches, if the queue wants it.
    fn worth_reducing(
        &mut self,
        case: &Case,
        examination: &Examination,
        hit: &Hit,
        status: Option<Status>,
    ) -> Result<Option<(Candidate, Vec<u64>)>> {
        let shared = Arc::clone(&self.shared);
        let is_settled = |id: &str| {
            let findings = shared.findings();
            // Another input may show that the fix was only for that one.
            findings.covers(id, status, &case.call, hit) && !findings.is_fixed(id)
        };
        let is_fixed = status == Some(Status::Fixed);
        let mended = patch::mended(&mut self.session, hit.symptom.oracle(), &is_settled)?;
        if let Some(mended) = mended.filter(|_| !is_fixed)
            && patch::is_mended(&mut self.session, mended, (case, hit), examination)?
        {
            return Ok(None);
        }
        let candidate = self.candidate(case, examination, hit, status)?;
        if candidate.lacked_by.is_none() && id::of_hit(case, hit).iter().any(|it| is_settled(it)) {
            return Ok(None);
        }
        if !candidate.is_one_sided()
            && repair::is_known(&mut self.session, (case, hit), &is_settled)?
        {
            return Ok(None);
        }
        let side = examination.baseline.as_deref().filter(|_| is_fixed);
        let mut branches = self.branches.of(side.unwrap_or(examination));
        branches.extend(BranchKeys::of_options(case, hit));
        // So that the samples which earlier findings have had do not count against it.
        branches.extend(mended.map(|it| generic_hash_std(&it)));
        let is_wanted = self.shared.waiting().queue.wants(&candidate, &branches);
        Ok(is_wanted.then_some((candidate, branches)))
    }

    /// With what one run on other code tells of where it comes from.
    pub fn candidate(
        &mut self,
        case: &Case,
        examination: &Examination,
        hit: &Hit,
        status: Option<Status>,
    ) -> Result<Candidate> {
        let lacked_by = news::lacked_by(&mut self.session, (case, hit), examination)?;
        let is_old = match status {
            Some(status) => status <= Status::Unchanged,
            None => lacked_by != Some(Other::Unpatched) && self.session.is_about_a_patch()?,
        };
        let seen_s = self.session.runtime.clock.seconds();
        Ok(Candidate {
            seen_s,
            status,
            lacked_by,
            is_old,
            ..Candidate::new(case.clone(), hit.clone())
        })
    }

    fn save_pending(&self, case: &Case) -> Result<Option<PathBuf>> {
        Ok(match self.shared.out.save_case(Area::Pending, case, Some(&self.fingerprint()))? {
            Saved::New(file) => Some(file),
            Saved::AlreadyThere => None,
            Saved::OverQuota => {
                self.shared.note_full_disk();
                None
            }
        })
    }
}
