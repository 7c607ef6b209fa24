//! `stdfuzz replay` and `stdfuzz minimize`: the same analysis, of which the second stores the findings.

use std::collections::BTreeSet;

use anyhow::Result;
use stdfuzz_case::Ending;
use stdfuzz_oracles::{Symptom, Verdict};
use stdfuzz_targets::{Case, Target};

use super::args::{Common, FailOn, Minimize, Replay};
use super::inputs::{self, Input};
use super::{Sessions, Status};
use crate::clock::Clock;
use crate::engine::Tally;
use crate::error::{Stopped, shown};
use crate::out::{Area, Out};
use crate::report::{InputResult, Listed, Outcome, Summary};
use crate::run::{Effort, Session, Subject};
use crate::triage::{self, Finding, Lead, Store, baseline};

/// A heavier input gets each option once, instead of every combination.
const MOST_WEIGHT_FOR_ALL_CALLS: u64 = 1 << 20;

impl FailOn {
    pub(super) fn status(self, summary: &Summary) -> Status {
        let failing = |status| {
            let is_grave = |it: &&Listed| self.0.is_some_and(|least| it.class >= least);
            summary.findings.iter().filter(is_grave).any(|it| it.status == status)
        };
        if failing(summary.context.baseline.as_ref().map(|_| baseline::Status::New)) {
            Status::Finding
        } else if failing(Some(baseline::Status::AnalysisError)) {
            Status::NotAnalysed
        } else {
            Status::Done
        }
    }
}

pub fn replay(args: &Replay, common: &Common, clock: &Clock) -> Result<Status> {
    let inputs = inputs::collect(&args.paths)?;
    let mut sessions = Sessions::open(common, clock)?;
    let (mut tally, mut listed, mut results) = (Tally::default(), Vec::new(), Vec::new());
    let mut has_run = true;
    for (number, input) in inputs.iter().enumerate() {
        eprintln!("[{}/{}] {}", number + 1, inputs.len(), shown(&input.path));
        let analysis = match analyse(input, args.target, &mut sessions, &mut tally) {
            Err(error) if error.is::<Stopped>() => {
                Analysis { gaps: ["the replay was stopped".into()].into(), ..Analysis::default() }
            }
            analysis => analysis?,
        };
        listed.extend(
            analysis.findings.iter().map(|finding| Listed::new(&finding.record, &input.path)),
        );
        has_run &= analysis.has_run;
        results.push(analysis.result(input));
    }
    tally.seconds = clock.seconds();
    let summary = Summary { inputs: results, ..Summary::new(listed, tally, sessions.context) };
    common.print(&summary)?;
    Ok(match args.fail_on.status(&summary) {
        Status::Done if !has_run => Status::NotAnalysed,
        status => status,
    })
}

pub fn minimize(args: &Minimize, common: &Common, clock: &Clock) -> Result<Status> {
    let input = inputs::single(&args.file)?;
    let mut sessions = Sessions::open(common, clock)?;
    let mut store = Store::open(&Out::create(&args.out, &[Area::Crashes])?);
    let (mut tally, mut listed) = (Tally::default(), Vec::new());
    let mut analysis = analyse(&input, args.target, &mut sessions, &mut tally)?;
    for finding in &mut analysis.findings {
        store.save(finding)?;
        listed.extend(
            store.get(&finding.record.id).map(|(record, folder)| Listed::new(record, folder)),
        );
    }
    tally.seconds = clock.seconds();
    common.print(&Summary {
        inputs: vec![analysis.result(&input)],
        ..Summary::new(listed, tally, sessions.context)
    })?;
    Ok(if analysis.has_run { Status::Done } else { Status::NotAnalysed })
}

#[derive(Default)]
struct Analysis {
    findings: Vec<Finding>,
    symptoms: BTreeSet<Symptom>,
    known: BTreeSet<&'static str>,
    gaps: BTreeSet<String>,
    /// Whether what the input is about could be run: a finding's own call, or else any call.
    has_run: bool,
}

fn analyse(
    input: &Input,
    target: Option<&'static Target>,
    sessions: &mut Sessions,
    tally: &mut Tally,
) -> Result<Analysis> {
    sessions.lab.clock.check()?;
    let mut analysis = Analysis::default();
    for case in input.cases(target)? {
        let session = sessions.get(case.format())?;
        for lead in analysis.sweep(&case, input.symptom.is_some(), session, tally)? {
            let is_found =
                |id: &str| analysis.findings.iter().any(|finding| finding.record.id == id);
            let Some(reduced) = lead.reduce(session, &is_found)? else { continue };
            if reduced.lead.status != Some(baseline::Status::Fixed) {
                analysis.symptoms.insert(reduced.lead.hit.symptom);
            }
            if analysis.findings.iter().all(|finding| finding.record.id != reduced.id) {
                let mut finding = triage::confirm(session, reduced)?;
                if let Some((_, ruling)) =
                    input.verdict.clone().filter(|(id, _)| *id == finding.record.id)
                {
                    (finding.record.class, finding.record.verdict) = (ruling.class, Some(ruling));
                }
                analysis.findings.push(finding);
            }
        }
        if let Some(failure) =
            session.overlay_failure.as_ref().filter(|_| analysis.findings.is_empty())
        {
            analysis.gaps.insert(failure.clone());
            analysis.has_run = false;
        }
    }
    Ok(analysis)
}

impl Analysis {
    /// Makes every call, the case's own first, and returns one lead for each distinct hit.
    fn sweep(
        &mut self,
        case: &Case,
        is_finding: bool,
        session: &mut Session,
        tally: &mut Tally,
    ) -> Result<Vec<Lead>> {
        let format = case.format();
        let mut calls = if case.input.weight() > MOST_WEIGHT_FOR_ALL_CALLS {
            format.main_calls()
        } else {
            format.all_calls()
        };
        calls.retain(|call| *call != case.call);
        calls.sort_by_key(|call| call.options.len());
        calls.insert(0, case.call.clone());
        let mut subject = Subject::thorough(&*case.input, Effort::Full);
        let mut leads: Vec<Lead> = Vec::new();
        for call in calls {
            let examination = session.examine_both(&mut subject, &call)?;
            tally.count(&examination);
            let gap = examination.gap();
            let ran =
                !matches!(examination.python.ending, Ending::Unavailable(_) | Ending::Limited(_));
            self.has_run |= ran && (!is_finding || call == case.call);
            self.gaps.extend(gap);
            for (_, verdict) in &examination.verdicts {
                if let Verdict::Known(known) = verdict {
                    self.known.insert(known.name);
                }
            }
            for (hit, status) in baseline::hits(&examination) {
                if !leads.iter().any(|lead| lead.status == status && lead.covers(&call, hit)) {
                    let (case, seen_s) =
                        (case.with_call(call.clone()), session.lab.clock.seconds());
                    leads.push(Lead { case, hit: hit.clone(), seen_s, status });
                }
            }
            if examination.python.ending == Ending::Unresponsive {
                self.gaps
                    .insert(format!("the calls after {call}, each of which might take as long"));
                break;
            }
            if baseline::hits(&examination).iter().any(|(hit, _)| hit.symptom == Symptom::Hang) {
                // The other calls are likely to hang in the same loop. A short budget shows whether
                // they do, and each suspicion gets the long one again before it is believed.
                subject.hurry();
            }
        }
        // Of the leads with one cause only the first is kept, so it must be the most pressing.
        leads.sort_by_key(|lead| std::cmp::Reverse(lead.status));
        Ok(leads)
    }

    fn result(&self, input: &Input) -> InputResult {
        let is_labelled = |id: &String| {
            self.findings.iter().any(|it| {
                it.record.published.as_ref() == Some(id)
                    && it.record.status != Some(baseline::Status::Fixed)
            })
        };
        let result = match input.symptom {
            // A release that has this bug's fix may have a later one with the same symptom.
            _ if let Some(bug) = input.bug
                && self.has_run =>
            {
                if is_labelled(&bug.id) {
                    Outcome::Reproduced
                } else {
                    Outcome::NotReproduced
                }
            }
            Some(symptom) if self.symptoms.contains(&symptom) => Outcome::Reproduced,
            Some(_) if self.has_run => Outcome::NotReproduced,
            None if !self.symptoms.is_empty() => Outcome::Reproduced,
            None if self.gaps.is_empty() => Outcome::NotReproduced,
            _ => Outcome::CouldNotTell,
        };
        InputResult {
            path: input.path.to_string_lossy().into(),
            result,
            published: input.bug.map(|bug| bug.id.clone()),
            findings: self.findings.iter().map(|finding| finding.record.id.clone()).collect(),
            known_differences: self.known.iter().copied().collect(),
            not_examined: self.gaps.iter().cloned().collect(),
        }
    }
}
