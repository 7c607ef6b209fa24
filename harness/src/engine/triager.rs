//! A job's part in triage: it takes waiting hits to findings.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use stdfuzz_targets::Case;

use super::executor::Executor;
use super::shared::Waiting;
use crate::error::shown;
use crate::out::seen_on;
use crate::report;
use crate::run::{Effort, Prepared};
use crate::triage::trigger::Trigger;
use crate::triage::{self, Candidate, Record, Repair, Task, baseline, news, repair};

/// Queues the hits of a case that an earlier run stored and had no time for. One that was seen
/// on other code stays for that code, where it may show something else.
pub fn resume(executor: &mut Executor, case: &Case, file: PathBuf) -> Result<()> {
    let examination =
        executor.session.examine_both(&mut Prepared::thorough(case, Effort::Search), &case.call)?;
    let (hits, shared) = (baseline::hits(&examination), Arc::clone(&executor.shared));
    let is_ours = seen_on(&file).map_or(!hits.is_empty(), |it| it == executor.fingerprint());
    for &(hit, status) in &hits {
        let candidate = executor.candidate(case, &examination, hit, status)?;
        shared.waiting().queue.add(candidate, Vec::new(), is_ours.then(|| file.clone()), 0);
    }
    if !is_ours {
        shared.counts().waiting_elsewhere += 1;
        shared.context().notice("pending/ keeps hits for the code on which they were seen".into());
    } else if hits.is_empty() && examination.python.ending.is_answer() {
        // Another job may have been first.
        let _ = std::fs::remove_file(file);
    }
    Ok(())
}

pub fn perform(executor: &mut Executor, task: Task) -> Result<()> {
    let Task { candidate, priority, file, is_needless, deposit } = task;
    let (work_before, start) = (executor.session.work, Instant::now());
    if !is_needless {
        let result = reduce_and_store(executor, &candidate);
        executor.shared.counts().stats.triage_s += start.elapsed().as_secs_f64();
        let Waiting { queue, budget } = &mut *executor.shared.waiting();
        if result.is_err() {
            queue.put_back(candidate);
            return result;
        }
        let work = executor.session.work - work_before;
        queue.charge(&candidate, work.max(deposit));
        budget.charge(priority, work.saturating_sub(deposit));
    }
    executor.triage_work += executor.session.work - work_before;
    if let Some(file) = file.filter(|file| !executor.shared.waiting().queue.holds(file)) {
        // Another job may have been first.
        let _ = std::fs::remove_file(file);
    }
    Ok(())
}

/// Notes the places of `scan` that this target's stored findings come to.
pub fn visit_stored(executor: &mut Executor) -> Result<()> {
    let (findings, target) = (executor.shared.findings(), Arc::clone(&executor.session.target));
    let is_asked = !executor.session.runtime.watched.is_empty();
    for (record, folder) in findings.all().filter(|it| is_asked && it.0.target == target.name()) {
        if let Some(case) = stored_case(folder)?.and_then(|it| target.adopt(it)) {
            executor.visit(&case, Some(&record.id))?;
        }
    }
    Ok(())
}

/// `None` if another job has joined that finding to one with the same cause.
fn stored_case(folder: &Path) -> Result<Option<Case>> {
    match Record::read_whole(folder) {
        Err(_) if !folder.exists() => Ok(None),
        read => Ok(Some(read.with_context(|| shown(folder))?.1)),
    }
}

/// An earlier input with the same cause may have led to no edit.
fn join_ended(executor: &mut Executor, repair: &Repair) -> Result<()> {
    let Executor { session, shared, .. } = executor;
    let findings = shared.findings();
    for (record, folder) in findings.that_may_join(&repair.id) {
        if let Some(case) = stored_case(folder)?
            && session.target.knows(&case.call)
            && repair::ends(session, repair, &record.trigger(&case))?
        {
            shared.edit_store(|store| store.join(&record.id, &repair.id))?;
        }
    }
    Ok(())
}

fn reduce_and_store(executor: &mut Executor, candidate: &Candidate) -> Result<()> {
    let Executor { session, shared, .. } = executor;
    let Candidate { case, hit, status, .. } = candidate;
    // A finding that a release has fixed must not stand for an input that it has not.
    let outlasts_fixes = news::is_on_the_newest(session, &Trigger::of(case, hit))?;
    let is_settled = |id: &str| {
        let findings = shared.findings();
        findings.covers(id, *status, &case.call, hit) && !(findings.is_fixed(id) && outlasts_fixes)
    };
    let reduced = candidate.clone().reduce(session, &is_settled)?;
    let is_first = reduced.as_ref().is_some_and(|it| shared.findings().get(&it.id).is_none());
    shared.waiting().queue.settle(candidate, reduced.as_ref(), is_first);
    if let Some(reduced) = reduced.filter(|it| !is_settled(&it.id)) {
        let repair = reduced.repair_in_its_id().cloned();
        let mut finding = triage::confirm(session, reduced)?;
        let saved = shared.edit_store(|store| {
            let folder = store.save(&mut finding)?;
            store.join_siblings(&finding.record.id).map(|()| folder)
        });
        if let Some(folder) = saved?.filter(|it| it.exists()) {
            report::announce(&finding.record, &folder);
            repair.map(|it| join_ended(executor, &it)).transpose()?;
            executor.visit(&finding.case, Some(&finding.record.id))?;
        }
    }
    Ok(())
}
