//! Checks a reduced hit on the stock interpreter, against a negative control.

use anyhow::Result;
use stdfuzz_case::{Ending, prose};
use stdfuzz_oracles::{Class, Hit, Oracle, Symptom, memory, validation};
use stdfuzz_targets::Case;

use super::baseline::Status;
use super::candidate::Reduced;
use super::diagnosis::Diagnosis;
use super::finding::{Finding, Record};
use super::repro::{self, Sample};
use super::{Blame, Consequence, Cost};
use crate::run::{Effort, Examination, Prepared, Session};
use crate::terminal::inert;

const CONTROLS_TRIED: usize = 60;
/// After this much work on controls near the trigger, the plainest input serves.
const CONTROL_WORK: u64 = 400_000;
/// After this much, no further entry point is tried.
const ENTRY_POINT_WORK: u64 = 500_000;

pub fn confirm(session: &mut Session, mut reduced: Reduced) -> Result<Finding> {
    let is_fixed = reduced.candidate.status == Some(Status::Fixed);
    session.on_side(is_fixed, |session| {
        let finding = confirm_here(session, &reduced)?;
        let is_confirmed = |it: &Finding| it.record.unconfirmed_because.is_none();
        // Reduction leaves exponential work just past the budget, which is less than a script waits for.
        let Some(whole) = reduced.unreduced.take().filter(|_| !is_confirmed(&finding)) else {
            return Ok(finding);
        };
        reduced.candidate.case = whole;
        Ok(Some(confirm_here(session, &reduced)?).filter(is_confirmed).unwrap_or(finding))
    })
}

fn confirm_here(session: &mut Session, reduced: &Reduced) -> Result<Finding> {
    let case = &reduced.candidate.case;
    // A hang has had its patient run, and the script needs nothing more from another.
    let is_hang = reduced.candidate.hit.symptom == Symptom::Hang;
    let effort = if is_hang { Effort::Search } else { reduced.effort };
    let trigger = session.examine_case(case, effort)?;
    let (control, has_control) = control(session, reduced, effort)?;
    let made = repro::make(
        session,
        reduced,
        &Sample { case, examination: &trigger },
        (&Sample { case: &control.0, examination: &control.1 }, has_control),
    )?;
    let doubt = if reduced.repeats || made.is_withheld {
        made.doubt
    } else {
        Some("repeat: the hit did not show a second time".to_owned())
    };
    let diagnosis = Diagnosis::of(session, reduced)?;
    let class = match diagnosis.bug {
        _ if doubt.is_some() => Class::Unconfirmed,
        Some(bug)
            if reduced.candidate.status != Some(Status::Fixed) && bug.is_owed_by(session)? =>
        {
            Class::CorpusRegression
        }
        _ => reduced.candidate.hit.class(),
    };
    let entry_points = match trigger.python.ending {
        // Each further one would take seconds.
        Ending::Unresponsive => vec![trigger.entry().api.clone()],
        _ => entry_points(session, reduced, effort, trigger.python.steps)?,
    };
    let blame = Some(Blame::assign(session, case, reduced.candidate.hit.symptom, &trigger)?);
    let is_resource = reduced.candidate.hit.symptom.oracle() == Oracle::Resource;
    let cost = is_resource.then(|| Cost::measure(session, reduced, &trigger)).transpose()?;
    let last_words = match &trigger.python.ending {
        Ending::Died { stderr, .. } => stderr.lines().map(|line| inert(line) + "\n").collect(),
        _ => String::new(),
    };
    let routes = validation::routes(&trigger.python)
        .filter(|_| reduced.candidate.hit.symptom.oracle() == Oracle::Validation)
        .map(|(route, refusal)| (prose(route), refusal.is_none()))
        .collect();
    let consequence =
        doubt.is_none().then(|| Consequence::prove(session, reduced, &trigger, &control.0));
    let consequence = consequence.transpose()?.unwrap_or_default();
    let mut record = Record::new(reduced, class, doubt, entry_points, session);
    (record.blame, record.cost, record.routes) = (blame, cost, routes);
    record.consequence = consequence;
    diagnosis.enter(&mut record, reduced);
    record.name_the_owner(session, &reduced.candidate);
    Ok(Finding {
        control: control.0.input.write(),
        record: record.classed_by_blame(),
        case: case.clone(),
        scripts: made.scripts,
        last_words,
    })
}

/// The input nearest to the trigger on which the invariant holds, and whether there is one.
fn control(
    session: &mut Session,
    reduced: &Reduced,
    effort: Effort,
) -> Result<((Case, Examination), bool)> {
    let (case, oracle) = (&reduced.candidate.case, reduced.candidate.hit.symptom.oracle());
    let mut inputs = reduced.spectrum.controls.clone();
    if let Some(growth) = &reduced.growth {
        inputs = vec![growth.control.clone()];
    }
    inputs.truncate(CONTROLS_TRIED);
    let (near, limit) = (inputs.len(), session.work + CONTROL_WORK);
    let plain = session.target.ordinary().into_iter().chain([&b""[..]]);
    inputs.extend(plain.map(|it| case.with_input((case.format.lift)(it))));
    // A filter that does nothing breaks some promise on every member.
    let spoils = |hit: &Hit| match hit.symptom {
        Symptom::BrokenPromise => hit.is_like(&reduced.candidate.hit),
        other => other.oracle() == oracle,
    };
    let (mut refused, mut last) = (None, None);
    for (at, control) in inputs.into_iter().enumerate() {
        if at < near && session.work > limit {
            continue;
        }
        let examination = session.examine_case(&control, effort)?;
        // The script's threshold is lower than the oracle's, so that it holds on other builds.
        let is_lean = examination.python.usage.peak < memory::allowance(&examination.trial()) / 3;
        // Only these look at the value, of which a part may be beyond examining.
        let needs_all = matches!(oracle, Oracle::Differential | Oracle::Validation);
        let holds = !examination.hits().any(spoils)
            && examination.python.ending.is_answer()
            && (!needs_all || examination.gap().is_none())
            && (is_lean || reduced.candidate.hit.symptom != Symptom::OutOfMemory);
        match &examination.python.ending {
            Ending::Returned
                if holds
                    && examination.reference().iter().all(|it| it.ending == Ending::Returned) =>
            {
                return Ok(((control, examination), true));
            }
            Ending::Raised(_) if holds => refused = refused.or(Some((control, examination))),
            _ => last = Some((control, examination)),
        }
    }
    let has_control = refused.is_some();
    Ok((refused.or(last).expect("one input at least was tried"), has_control))
}

/// The public APIs through which the reduced input shows the hit that took `steps`.
fn entry_points(
    session: &mut Session,
    reduced: &Reduced,
    effort: Effort,
    steps: u64,
) -> Result<Vec<String>> {
    let case = &reduced.candidate.case;
    let mut prepared = Prepared::for_symptom(case, effort, reduced.candidate.hit.symptom);
    // One that takes far more steps than the trigger is doing something else.
    prepared.most_steps = 4 * steps;
    let (mut apis, limit) = (Vec::new(), session.work + ENTRY_POINT_WORK);
    let target = std::sync::Arc::clone(&session.target);
    for call in target.counterparts(&case.call) {
        let is_it = |hit: &Hit| hit.is_like(&reduced.candidate.hit);
        if call == case.call
            || (session.work < limit && session.examine(&mut prepared, &call)?.hits().any(is_it))
        {
            apis.push(target.entry(&call).api.clone());
        }
    }
    Ok(apis)
}
