//! One input through every call, with each hit reduced and confirmed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use stdfuzz_case::Ending;
use stdfuzz_oracles::blame::Party;
use stdfuzz_oracles::{Symptom, Verdict, work};
use stdfuzz_targets::{Case, Target};

use super::inputs::Input;
use super::sessions::Sessions;
use crate::clock::Routine;
use crate::error::shown;
use crate::report::{InputResult, Outcome};
use crate::run::{Effort, Prepared, Session, Stats, on_one_core};
use crate::terminal::say;
use crate::triage::{self, Candidate, Finding, Record, baseline, growth};

pub const PROGRESS: Duration = Duration::from_secs(3);
/// A heavier input gets each option once, instead of every combination.
const MOST_WEIGHT_FOR_ALL_CALLS: u64 = 1 << 20;

#[derive(Default)]
pub struct Analysis {
    pub findings: Vec<Finding>,
    /// For each of those, what was seen before the input was reduced.
    pub effects: Vec<String>,
    symptoms: BTreeSet<Symptom>,
    /// A finding's folder that the sweep did not show, and a campaign's check of it does.
    is_present: bool,
    /// Those that the case's own call raised, before a closer look.
    own_symptoms: BTreeSet<Symptom>,
    known: BTreeMap<&'static str, Option<Party>>,
    gaps: BTreeSet<String>,
    /// Whether what the input is about could be run: a finding's own call, or else any call.
    pub has_run: bool,
}

/// Says what a slow analysis is doing. A quick one says nothing.
struct Progress {
    name: String,
    routine: Routine,
}

impl Progress {
    fn start(input: &Input) -> Self {
        let mut routine = Routine::every(PROGRESS);
        routine.is_due();
        Self { name: shown(&input.path), routine }
    }

    fn say(&mut self, what: impl Fn() -> String) {
        if self.routine.is_due() {
            say!("{}: {}", self.name, what());
        }
    }
}

pub fn analyse(
    input: &Input,
    target: Option<&Target>,
    sessions: &mut Sessions,
    stats: &mut Stats,
) -> Result<Analysis> {
    on_one_core(|| analyse_here(input, target, sessions, stats))
}

fn analyse_here(
    input: &Input,
    target: Option<&Target>,
    sessions: &mut Sessions,
    stats: &mut Stats,
) -> Result<Analysis> {
    sessions.runtime.clock.check()?;
    if let Some(damage) = &input.damage {
        return Ok(Analysis::not_run(damage));
    }
    let mut analysis = Analysis::default();
    if target.is_none() && input.is_unrecognised()? {
        let gap =
            "any format but the archives: none recognises the content, so name one with --target";
        analysis.gaps.insert(gap.into());
    }
    for case in input.cases(target, &sessions.runtime)? {
        let session = sessions.get(&case.target)?;
        let mut progress = Progress::start(input);
        for candidate in
            analysis.sweep(&case, input.symptom().is_some(), session, stats, &mut progress)?
        {
            progress.say(|| {
                format!(
                    "reducing and confirming a hit of the {} oracle",
                    candidate.hit.symptom.oracle()
                )
            });
            analysis.add(candidate, (input, &case), session)?;
        }
        if let Some(record) = input.record.as_ref().filter(|it| !analysis.shows(it.symptom)) {
            match record.trigger(&case).hit(session)? {
                Some(Some(hit)) => {
                    analysis.is_present = true;
                    analysis.add(Candidate::new(case.clone(), hit), (input, &case), session)?;
                }
                None if std::mem::take(&mut analysis.has_run) => {
                    analysis.gaps.insert("what the finding shows, which this build cannot".into());
                }
                _ => {}
            }
        }
        if let Some(failure) = &session.overlay_failure {
            analysis.gaps.insert(failure.clone());
            analysis.has_run = false;
        }
    }
    Ok(analysis)
}

impl Analysis {
    pub fn not_run(why: &str) -> Self {
        Self { gaps: [why.into()].into(), ..Self::default() }
    }

    /// Reduces and confirms a hit on `case`, unless it has its finding.
    fn add(
        &mut self,
        candidate: Candidate,
        (input, case): (&Input, &Case),
        session: &mut Session,
    ) -> Result<()> {
        let is_own =
            |it: &&Record| candidate.case.call == case.call && it.trigger(case).is(&candidate.hit);
        let call = candidate.case.call.clone();
        let (stored, seen) = (input.record.as_ref().filter(is_own), candidate.hit.clone());
        let is_found = |id: &str| self.findings.iter().any(|it| it.record.ids().any(|it| it == id));
        let Some(reduced) = candidate.reduce(session, &is_found)? else { return Ok(()) };
        let is_new = !is_found(&reduced.id);
        if reduced.candidate.status != Some(baseline::Status::Fixed) {
            self.symptoms.insert(reduced.candidate.hit.symptom);
        }
        if is_new {
            // One run only suspects that work grows, or does not end.
            let is_seen = seen.is_like(&reduced.candidate.hit) && reduced.growth.is_none();
            let mut finding = triage::confirm(session, reduced)?;
            let record = &mut finding.record;
            let is_taken =
                |it: &&Record| self.findings.iter().any(|found| found.record.id == it.id);
            if let Some(stored) = stored.filter(|it| !is_taken(it) && it.symptom == record.symptom)
            {
                (record.id, record.verdict) = (stored.id.clone(), stored.verdict.clone());
                record.class = stored.verdict.as_ref().map_or(record.class, |it| it.class);
            }
            let is_same_call = call.options == finding.case.call.options;
            let with = if is_same_call { String::new() } else { format!("with {call}: ") };
            self.effects.push(if is_seen { with + &seen.detail } else { record.effect.clone() });
            self.findings.push(finding);
        }
        Ok(())
    }

    /// Makes every call, the case's own first, and returns one candidate for each distinct hit.
    fn sweep(
        &mut self,
        case: &Case,
        is_finding: bool,
        session: &mut Session,
        stats: &mut Stats,
        progress: &mut Progress,
    ) -> Result<Vec<Candidate>> {
        let target = std::sync::Arc::clone(&session.target);
        let is_heavy = case.input.weight() > MOST_WEIGHT_FOR_ALL_CALLS;
        let mut calls =
            if is_heavy { target.main_calls() } else { target.calls().cloned().collect() };
        // What a failed allocation shows is no property of the file, so only a case asks for one.
        calls.retain(|it| {
            *it != case.call && !target.entry(it).is_starved && target.entry(it).weight > 0
        });
        calls.sort_by_key(|call| call.options.len());
        calls.insert(0, case.call.clone());
        let mut prepared = Prepared::thorough(case, Effort::Full);
        let mut candidates: Vec<Candidate> = Vec::new();
        let mut has_died = false;
        let count = calls.len();
        for (number, call) in (1..).zip(calls) {
            progress.say(|| format!("call {number} of {count}"));
            // Each death costs a new interpreter.
            if has_died && !call.options.is_empty() {
                self.gaps.insert("the options of an input that kills the interpreter".into());
                break;
            }
            let examination = session.examine_both(&mut prepared, &call)?;
            stats.count(&examination);
            let gap = examination.gap();
            let ran =
                !matches!(examination.python.ending, Ending::Unavailable(_) | Ending::Limited(_));
            self.has_run |= ran && (!is_finding || call == case.call);
            self.gaps.extend(gap);
            self.own_symptoms
                .extend(examination.hits().map(|hit| hit.symptom).filter(|_| call == case.call));
            for (_, verdict) in &examination.verdicts {
                if let Verdict::Known(known) = verdict {
                    self.known.insert(known.name, known.blame);
                }
            }
            for (hit, status) in baseline::hits(&examination) {
                if !candidates
                    .iter()
                    .any(|candidate| candidate.status == status && candidate.covers(&call, hit))
                {
                    let (case, seen_s) =
                        (case.with_call(call.clone()), session.runtime.clock.seconds());
                    candidates.push(Candidate {
                        seen_s,
                        status,
                        ..Candidate::new(case, hit.clone())
                    });
                }
            }
            let python = &examination.python;
            has_died |= call.options.is_empty() && matches!(python.ending, Ending::Died { .. });
            let (micros, case) = (python.usage.cpu_micros, case.with_call(call.clone()));
            let is_slow = micros > 200_000 && work::is_slow_in_c(python, case.input.weight());
            if is_slow && growth::measure(session, &case)?.is_some()
                || python.ending == Ending::Unresponsive
            {
                self.gaps
                    .insert(format!("the calls after {call}, each of which might take as long"));
                break;
            }
            if is_slow && micros > 1_000_000 && !growth::is_only_long(session, &case, micros)? {
                self.gaps.insert(format!("why {call} takes over a second: it cannot be scaled"));
            }
            if baseline::hits(&examination).iter().any(|(hit, _)| hit.symptom == Symptom::Hang) {
                // The other calls are likely to hang in the same loop. A short budget shows whether
                // they do, and each suspicion gets the long one again before it is believed.
                prepared.hurry();
            }
        }
        // Of the candidates with one cause only the first is kept, so it must be the most pressing.
        candidates.sort_by_key(|it| std::cmp::Reverse((it.status, it.hit.class())));
        Ok(candidates)
    }

    fn shows(&self, symptom: Symptom) -> bool {
        self.symptoms.contains(&symptom) && self.own_symptoms.contains(&symptom)
    }

    pub fn result(&self, input: &Input) -> InputResult {
        let is_labelled = |id: &String| {
            self.findings.iter().any(|it| {
                it.record.published.as_ref() == Some(id)
                    && it.record.status != Some(baseline::Status::Fixed)
            })
        };
        let result = match input.symptom() {
            // A release that has this bug's fix may have a later one with the same symptom.
            _ if input.bug.is_some_and(|bug| is_labelled(&bug.id)) => Outcome::Reproduced,
            // Where no route has the check yet, the route that a fix missed has none either.
            Some(Symptom::RouteGap) if self.own_symptoms.contains(&Symptom::Injection) => {
                Outcome::Reproduced
            }
            _ if self.is_present => Outcome::Reproduced,
            Some(symptom) if input.bug.is_none() && self.shows(symptom) => Outcome::Reproduced,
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
            known_differences: self.known.keys().copied().collect(),
            known_blame: self
                .known
                .iter()
                .filter_map(|(&name, &party)| Some((name, party?)))
                .collect(),
            not_examined: self.gaps.iter().cloned().collect(),
        }
    }
}
