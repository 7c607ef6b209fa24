//! What the writer of a reproducer is told of a finding.

use std::ops::ControlFlow::{Break, Continue};

use bstr::ByteSlice;
use stdfuzz_case::repro::{self, Brief, Use};
use stdfuzz_case::{Action, Call, Ending, Exception, Path, Step, Value, compare, printable};
use stdfuzz_oracles::{Hit, Oracle, Symptom, first_difference, memory, validation};
use stdfuzz_targets::{Case, python};

use super::{Sample, literal};
use crate::run::{Examination, Session};
use crate::triage::Reduced;

/// Deeper folders would use up the path length that an input may rely on.
const MOST_LEVELS: usize = 200;
/// What the path of the script's temporary folder may take, in bytes.
const TEMPORARY_PATH: usize = 64;
const MOST_ROUTES: usize = 32;

pub fn of(session: &Session, reduced: &Reduced, trigger: &Sample, control: &Sample) -> Brief {
    let (hit, examination) = (&reduced.candidate.hit, trigger.examination);
    let (target, trial) = (&examination.target, examination.trial());
    let (larger, smaller) = match &reduced.growth {
        Some(growth) => (&growth.pair[1], Some(&growth.pair[0])),
        None => (trigger.case, None),
    };
    let mut samples =
        [(larger, trigger), (control.case, control)].map(|it| sample(it.0, it.1, hit.symptom));
    samples[0].smaller = smaller.map(|it| input(it, examination));
    let mut brief = Brief {
        title: reduced.title(session),
        invariant: hit.symptom.invariant().into(),
        symptom: hit.symptom.to_string(),
        observed: hit.observed.clone(),
        most_memory: (memory::allowance(&trial).min(hit.size) >> 21).clamp(4, 256) << 20,
        samples,
        ..setting(session, [&Sample { case: larger, examination }, control])
    };
    let mut breaches = examination.python.notes.breaches.iter();
    if let Some(breach) = breaches.find(|it| stdfuzz_case::prose(&it.detail) == hit.detail) {
        brief.observed.clone_from(&breach.cause);
        brief.breach.clone_from(&breach.detail);
    } else if hit.symptom.oracle() == Oracle::Validation {
        aim_at_routes(&mut brief, examination);
    } else {
        aim_at_refusal(&mut brief, hit, examination, control.examination);
        first_difference(&trial, hit, |it| it.path.0.iter().map(Owned::from).collect::<Vec<_>>())
            .inspect(|path| aim_at_difference(&mut brief, path, hit, [trigger, control]));
    }
    if hit.symptom == Symptom::FailedAssertion {
        brief.breach.clone_from(&hit.detail);
    }
    let sends =
        target.manifest.input == "value" || !control.examination.python.notes.sent.is_empty();
    if sends && !examination.entry().is_compared() && brief.samples[0].calls[0].place == "[]" {
        let both = || [control, trigger].map(|it| &*it.examination.python).into_iter();
        let labels = both().flat_map(validation::routes).map(|it| it.0);
        let outputs = both().flat_map(|it| &it.notes.sent).map(|it| it.route.as_str());
        for route in labels.chain(outputs).map(String::from) {
            if brief.routes.len() < MOST_ROUTES && !brief.routes.contains(&route) {
                brief.routes.push(route);
            }
        }
    }
    brief
}

/// All that does not depend on what the script looks for.
pub fn setting(session: &Session, samples @ [trigger, control]: [&Sample; 2]) -> Brief {
    let (examination, target) = (trigger.examination, &trigger.examination.target);
    Brief {
        refusals: samples.iter().flat_map(|it| refusals(it.examination)).collect(),
        reference: printable(target.reference_name(&examination.call).unwrap_or_default()),
        more_seconds: (trigger.case.input.weight() >> 19).min(120),
        climb: trigger
            .case
            .input
            .climb()
            .max(control.case.input.climb())
            .min(levels_left(examination)),
        is_deep: (examination.python.tree.path_lengths().into_iter())
            .any(|it| it + 2 * MOST_LEVELS + TEMPORARY_PATH > libc::PATH_MAX as usize),
        suffix: target.suffix().into(),
        is_builtin: target.source.is_builtin,
        is_rewritten: target.source.is_rewritten(),
        is_starved: examination.entry().is_starved,
        is_sanitized: session.runtime.is_special_build(&target.source),
        ..Brief::default()
    }
}

/// A step that outlives the comparison which found it.
enum Owned {
    Index(usize),
    Key(String),
}

impl From<&Step<'_>> for Owned {
    fn from(step: &Step) -> Self {
        match *step {
            Step::Index(index) => Self::Index(index),
            Step::Field(key) | Step::Key(key) => Self::Key(key.into()),
        }
    }
}

impl Owned {
    fn step(&self) -> Step<'_> {
        match self {
            Self::Index(index) => Step::Index(*index),
            Self::Key(key) => Step::Key(key),
        }
    }
}

fn input(case: &Case, examination: &Examination) -> String {
    let entry = examination.entry();
    match examination.target.manifest.input.as_str() {
        "text" | "value" if !entry.takes_path => {
            format!("data = {}\n", python::text(&case.input.write().to_str_lossy()))
        }
        _ => case.input.python(entry.has_destination),
    }
}

pub fn sample(case: &Case, Sample { examination, .. }: &Sample, symptom: Symptom) -> repro::Sample {
    let (target, entry) = (&examination.target, examination.entry());
    let use_of = |call: &Call, function: &str| {
        let mut options: Vec<_> =
            target.arguments(call).iter().map(|(key, it)| format!("\"{key}\": {it}")).collect();
        if target.entry(call).is_scripted {
            let steps = target.script(case.script.as_ref()).into_iter();
            let steps = steps.map(|(verb, number)| format!("({}, {number})", python::text(&verb)));
            options.push(format!("\"script\": {}", literal::list(steps)));
        }
        let options = format!("{{{}}}", options.join(", "));
        Use { entry: call.entry.clone(), function: function.into(), options, place: "[]".into() }
    };
    let other = match symptom {
        Symptom::SelfDisagreement | Symptom::SelfRefusal => {
            target.twin(&case.call).map(|call| use_of(call, &target.entry(call).function))
        }
        it if it.is_disagreement() => {
            entry.second_opinion.as_ref().map(|function| use_of(&case.call, function))
        }
        _ => None,
    };
    let failing = refused_parts(&examination.python.value).into_iter().take(64);
    repro::Sample {
        data: case.input.write().into(),
        by_literals: input(case, examination),
        by_writer: case.input.python_by_writer(entry.has_destination),
        calls: [use_of(&case.call, &entry.function)].into_iter().chain(other).collect(),
        failing: literal::list(failing.map(|(path, _)| literal::path(&path))),
        ends: examination.python.ending.is_answer(),
        is_refused: examination.python.ending != Ending::Returned,
        ..repro::Sample::default()
    }
}

fn refusals(examination: &Examination) -> Vec<String> {
    let twin = examination.twin.iter().map(|it| &it.1);
    let all = twin.chain([&examination.python]).flat_map(|it| it.refusals());
    all.filter(|it| it.documented).map(Exception::class).take(8).collect()
}

pub fn refused_parts(value: &Value) -> Vec<(Vec<Step<'_>>, &Exception)> {
    let items = value.items().iter().enumerate().map(|(at, it)| (Step::Index(at), it));
    let parts = items.chain(value.pairs().iter().map(|(key, it)| (Step::Key(key), it)));
    let below = parts.flat_map(|(step, part)| {
        refused_parts(part).into_iter().map(move |(path, it)| ([&[step], &path[..]].concat(), it))
    });
    value.refusal().map(|it| (Vec::new(), it)).into_iter().chain(below).collect()
}

fn set_place(sample: &mut repro::Sample, place: &str) {
    sample.calls.iter_mut().for_each(|it| it.place = place.into());
}

/// The route whose output does not parse back, or one that accepts and one that refuses.
fn aim_at_routes(brief: &mut Brief, examination: &Examination) {
    let place = |route: &str| literal::list([python::text(route)]);
    let routes = || validation::routes(&examination.python);
    let accepting = routes().find(|it| it.1.is_none());
    let refusing = routes().filter_map(|(route, it)| Some((route, it?)));
    let refusing = refusing.min_by_key(|it| it.1.kind == "UnicodeEncodeError");
    let is_mismatch = brief.symptom == Symptom::RouteMismatch.to_string();
    for sample in &mut brief.samples {
        if let Some((accepting, refusing)) = accepting.zip(refusing).filter(|_| is_mismatch) {
            sample.calls.push(sample.calls[0].clone());
            (sample.calls[0].place, sample.calls[1].place) =
                (place(accepting.0), place(refusing.0));
        } else if let Some(fault) = validation::culprit(&examination.trial()) {
            set_place(sample, &place(&fault.sent.route));
            sample.expected = Some(python::bytes(&fault.sent.data));
            brief.reference = format!("the reference {}", fault.reading());
        }
    }
}

/// The exception that the hit is about, and the part of the value that holds it, if one does.
fn aim_at_refusal(brief: &mut Brief, hit: &Hit, trigger: &Examination, control: &Examination) {
    let python = &trigger.python;
    let other = match hit.symptom {
        Symptom::UndocumentedException | Symptom::FailedAssertion => None,
        Symptom::SelfRefusal => trigger.twin.as_ref().map(|it| &*it.1),
        Symptom::CpythonRefuses | Symptom::ReferenceRefuses => trigger.reference(),
        _ => return,
    };
    let is_theirs = hit.symptom == Symptom::ReferenceRefuses;
    let refuser = other.filter(|_| is_theirs).unwrap_or(python);
    let mut found = Vec::new();
    if let Some(other) = other {
        compare::<()>(&python.value, &other.value, |it| {
            let side = if is_theirs { it.ours.and(it.theirs) } else { it.theirs.and(it.ours) };
            found.extend(side.and_then(Value::refusal).map(|error| (it.path.0.clone(), error)));
            if found.len() < 64 { Continue(()) } else { Break(()) }
        });
    } else {
        found = refused_parts(&python.value);
    }
    if let Ending::Raised(error) = &refuser.ending {
        found.push((Vec::new(), error));
    }
    let rank = |error: &Exception| {
        (other.is_none() && error.documented, !hit.detail.contains(&error.describe()))
    };
    let Some((path, error)) = found.into_iter().min_by_key(|it| rank(it.1)) else { return };
    brief.observed = error.class();
    if is_theirs {
        brief.reference = format!("{} refuses it: {}", brief.reference, printable(&error.message));
    }
    set_place(&mut brief.samples[0], &literal::path(&path));
    if let Some(part) = Path(path.clone()).follow(usize::MAX, &control.python.value) {
        brief.samples[1].is_refused |= part.refusal().is_some();
        set_place(&mut brief.samples[1], &literal::path(&path));
    }
}

/// Each sample is looked at as far down the path as both of its sides go, and the control no
/// further than the trigger.
fn aim_at_difference(brief: &mut Brief, path: &[Owned], hit: &Hit, samples: [&Sample; 2]) {
    let path = Path(path.iter().map(Owned::step).collect());
    let is_twin = hit.symptom == Symptom::SelfDisagreement;
    let is_tree = samples[0].examination.entry().has_destination
        && path.0.first() == Some(&Step::Key("tree"));
    let mut most = path.0.len();
    for (at, (sample, Sample { examination, .. })) in
        brief.samples.iter_mut().zip(samples).enumerate()
    {
        let twin = examination.twin.as_ref().map(|it| &*it.1);
        let other = if is_twin { twin } else { examination.reference() };
        // What the control has is right, whether or not the reference has a view of it.
        let other = other.filter(|_| at == 0).unwrap_or(&examination.python);
        let [ours, theirs] = [&*examination.python, other]
            .map(|it| if is_tree { it.tree.value(is_twin) } else { it.value.clone() });
        let is_shared =
            |&steps: &usize| [&ours, &theirs].iter().all(|it| path.follow(steps, it).is_some());
        let shared = (0..=most).take_while(is_shared).last().unwrap_or(0);
        most = shared;
        let there = path.follow(shared, &theirs).unwrap_or(&Value::None);
        set_place(sample, &literal::path(&path.0[..shared]));
        let absent = path.0.get(shared).filter(|_| literal::value(there).is_none());
        sample.absent = absent.map(literal::step);
        sample.expected = match absent {
            Some(Step::Index(_)) => Some(there.items().len().to_string()),
            Some(_) => literal::value(&Value::Flag(path.follow(shared + 1, &theirs).is_some())),
            None => literal::value(there),
        };
    }
}

/// How many more folders fit above the destination before a path that was used becomes too long.
fn levels_left(examination: &Examination) -> usize {
    let effects = examination.python.trace.iter().filter_map(Action::effect);
    let longest = effects.filter(|it| it.succeeded).map(|it| it.path.len()).max().unwrap_or(0);
    let spare = (libc::PATH_MAX as usize).saturating_sub(longest + TEMPORARY_PATH);
    (spare / "/d".len()).min(MOST_LEVELS)
}
