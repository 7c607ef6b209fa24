//! Readers that both accept an input see the same values. So does CPython, asked in two ways.

use std::ops::ControlFlow::{Break, Continue};

use bstr::ByteSlice;
use stdfuzz_case::{
    Call, Difference, Ending, Entry, Exception, Observation, Step, Value, compare, contrasted,
};

use crate::known::{self, Place, Side};
use crate::{Hit, Symptom, Trial, Verdict};

pub fn judge(trial: &Trial) -> Vec<Verdict> {
    let mut verdicts = trial.twin.map(|it| against_twin(trial, it)).unwrap_or_default();
    let has_two_results =
        |it: &Verdict| it.hit().is_some_and(|it| it.symptom != Symptom::SelfRefusal);
    // When CPython disagrees with itself, one of its two views is bound to differ from the reference's.
    if let Some(reference) = trial.reference.filter(|_| !verdicts.iter().any(has_two_results)) {
        let more = against_reference(trial, reference);
        // And a refusal that the reference accounts for needs no second finding.
        if more.iter().any(|it| matches!(it, Verdict::Hit(_) | Verdict::Known(_))) {
            verdicts.retain(|it| it.hit().is_none());
        }
        verdicts.extend(more);
    }
    verdicts
}

/// Gives `with` the difference that `hit` tells of.
pub fn first_difference<T>(trial: &Trial, hit: &Hit, with: impl Fn(&Difference) -> T) -> Option<T> {
    let is_twin = hit.symptom == Symptom::SelfDisagreement;
    let other = if is_twin { trial.twin?.1 } else { trial.reference? };
    let find = |ours: &Value, theirs: &Value| {
        compare(ours, theirs, |it| {
            if it.path.to_string() == hit.observed { Break(with(it)) } else { Continue(()) }
        })
    };
    find(&trial.python.value, &other.value)
        .or_else(|| find(&trial.python.tree.value(is_twin), &other.tree.value(is_twin)))
}

/// The name of the known differences that apply beside the reference.
fn rules<'a>(trial: &Trial<'a>) -> &'a str {
    trial.entry.reference.as_deref().and_then(|it| it.split(':').next()).unwrap_or_default()
}

/// Whether a reference's answer can change the verdict on a call that ended so.
pub fn needs_reference(entry: &Entry, ending: &Ending) -> bool {
    match ending {
        Ending::Returned => true,
        // The reference then reads what the call sent out.
        _ if !entry.is_compared() => true,
        Ending::Raised(it) => it.documented && !entry.has_destination,
        _ => false,
    }
}

fn against_reference(trial: &Trial, reference: &Observation) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    match (&trial.python.ending, &reference.ending) {
        (Ending::Returned, Ending::Returned) => {}
        (Ending::Raised(ours), Ending::Raised(it)) if ours.documented && !it.documented => {
            let kind = stdfuzz_case::printable(&it.kind);
            return vec![Verdict::NotExamined(format!(
                "an input on which the reference raises {kind}"
            ))];
        }
        (Ending::Raised(_), Ending::Raised(_)) => return vec![Verdict::Agree],
        // The reference has no filter, and its own reasons to stop an extraction.
        (Ending::Raised(_), _) | (_, Ending::Raised(_)) if trial.entry.has_destination => {
            return vec![Verdict::NotComparable("only one reader extracts it".into())];
        }
        // A reader that stopped at a limit has not accepted the rest.
        (Ending::Raised(_), Ending::Returned) | (Ending::Returned, Ending::Raised(_))
            if let [Value::Unexamined(why), _] | [_, Value::Unexamined(why)] =
                [&trial.python.value, &reference.value] =>
        {
            return vec![Verdict::NotExamined(why.clone())];
        }
        (Ending::Raised(it), Ending::Returned) => return vec![refusal(trial, Side::Cpython, it)],
        // What it read before it gave up for a known reason is still compared.
        (Ending::Returned, Ending::Raised(it)) => match refusal(trial, Side::Reference, it) {
            known @ Verdict::Known(_) => verdicts.push(known),
            other => return vec![other],
        },
        (Ending::Returned | Ending::Raised(_), ending) => {
            return vec![Verdict::NotComparable(format!("the reference {}", ending.describe()))];
        }
        (ending, _) => return vec![Verdict::NotComparable(ending.describe())],
    }
    verdicts.extend(known::by_fact(rules(trial), [trial.python, reference]).map(Verdict::Known));
    let (ours, theirs) = (&trial.python.value, &reference.value);
    let is_listed = !trial.entry.has_destination || *ours != Value::None;
    let is_whole = reference.ending == Ending::Returned;
    if is_listed && (is_whole || *theirs != Value::None) {
        judge_values(trial, reference, [ours, theirs], Symptom::DifferentListing, &mut verdicts);
    }
    let is_same_listing = verdicts.iter().all(|it| match it {
        Verdict::Hit(hit) => hit.symptom == Symptom::DifferentAttribute,
        Verdict::Known(known) => known.is_cosmetic,
        _ => false,
    });
    if is_same_listing && trial.python.tree != reference.tree {
        let [ours, theirs] = [trial.python, reference].map(|it| it.tree.value(false));
        judge_values(trial, reference, [&ours, &theirs], Symptom::DifferentTree, &mut verdicts);
    }
    Verdict::or_agree(verdicts)
}

/// It ends at the first difference that matters, since those after it mostly follow from it.
fn judge_values(
    trial: &Trial,
    reference: &Observation,
    [ours, theirs]: [&Value; 2],
    symptom: Symptom,
    verdicts: &mut Vec<Verdict>,
) {
    let library = stdfuzz_case::printable(&trial.manifest.library);
    let (mut minor, names) = (None, [&*library, "the reference"]);
    let major = compare(ours, theirs, |it| {
        let place = Place { difference: it, trial, reference };
        let verdict = match (it.ours, it.theirs) {
            _ if let Some(known) = known::excusing(rules(trial), &place) => Verdict::Known(known),
            _ if let Some(why) = not_examined(it) => Verdict::NotExamined(why),
            (_, None) if reference.ending != Ending::Returned => {
                Verdict::NotExamined("what comes after the reference gave up".into())
            }
            (Some(Value::Refused(it)), Some(_)) => refusal(trial, Side::Cpython, it),
            (Some(_), Some(Value::Refused(it))) => refusal(trial, Side::Reference, it),
            _ if let Some(field) = minor_field(trial, it) => {
                let hit = || {
                    differing(Symptom::DifferentAttribute, trial, it, [ours, theirs], names)
                        .of(field)
                };
                minor.get_or_insert_with(hit);
                return Continue(());
            }
            _ => return Break(differing(symptom, trial, it, [ours, theirs], names)),
        };
        verdict.join(verdicts);
        Continue(())
    });
    match major {
        Some(hit) => {
            verdicts.retain(|it| it.hit().is_none());
            verdicts.push(hit.into());
        }
        None => verdicts.extend(minor.map(Verdict::from)),
    }
}

fn not_examined(difference: &Difference) -> Option<String> {
    match [difference.ours?, difference.theirs?] {
        [Value::Unexamined(why), _] | [_, Value::Unexamined(why)] => Some(why.clone()),
        [Value::Map(_), Value::Record(_)] => {
            Some("a value that shares no field with the reference's".into())
        }
        [Value::Hashed { .. }, Value::Record(_) | Value::List(_)]
            if difference.path.0.iter().any(|it| matches!(it, Step::Field(_))) =>
        {
            Some("a value that is too large to compare".into())
        }
        _ => None,
    }
}

/// The path up to the first field that the target calls minor.
fn minor_field(trial: &Trial, difference: &Difference) -> Option<String> {
    let is_minor = |step: &Step| match step {
        Step::Field(name) | Step::Key(name) => trial.manifest.minor.iter().any(|it| it == name),
        Step::Index(_) => false,
    };
    let mut path = difference.path.clone();
    path.0.truncate(1 + path.0.iter().position(is_minor)?);
    if let Some(last) = path.0.last_mut()
        && let Step::Key(name) = *last
    {
        *last = Step::Field(name);
    }
    Some(path.pattern())
}

/// Its kind says what differs, and nothing of the input.
fn differing<'a>(
    symptom: Symptom,
    trial: &Trial,
    difference: &Difference<'a>,
    wholes: [&'a Value; 2],
    names: [&str; 2],
) -> Hit {
    let Difference { path, ours, theirs } = difference;
    let [one, other] = contrasted([*ours, *theirs]);
    let detail = format!("at {path}, {} has {one}, and {} has {other}", names[0], names[1]);
    // A key that both have, and the case has not, is one of the program's own.
    let in_lower_case = std::cell::LazyCell::new(|| trial.input.to_ascii_lowercase());
    let is_own = |key: &str| {
        let is_word = key.len() > 1 && key.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_');
        let is_given =
            trial.manifest.verbs.iter().any(|it| it == key) || trial.input.contains_str(key);
        // A reader may give a key in lower case.
        let is_given = is_given || in_lower_case.contains_str(key);
        is_word && !is_given
    };
    let mut fields = path.clone();
    let shared = path.0.len().saturating_sub(usize::from(ours.and(*theirs).is_none()));
    for step in &mut fields.0[..shared] {
        if let Step::Key(key) = *step
            && symptom != Symptom::DifferentTree
            && is_own(key)
        {
            *step = Step::Field(key);
        }
    }
    // Which part of data differs first, its length or its checksum, is chance.
    let is_named = |it: &Step| matches!(it, Step::Field(name) if !["length", "crc"].contains(name));
    fields.0.truncate(fields.0.iter().rposition(is_named).map_or(0, |at| at + 1));
    // So is what holds the first named part.
    fields.0.drain(..fields.0.iter().position(is_named).unwrap_or(0));
    // And how deeply that is nested in its like.
    let is_repeated =
        |&at: &usize| is_named(&fields.0[at]) && fields.0[..at].contains(&fields.0[at]);
    if let Some(at) = (0..fields.0.len()).rfind(is_repeated) {
        let first = fields.0.iter().position(|it| *it == fields.0[at]).unwrap_or(at);
        fields.0.drain(first..at);
    }
    let [our_keys, their_keys] =
        wholes.map(|it| path.follow(path.0.len().saturating_sub(1), it).map(|it| it.pairs().len()));
    let is_a_key = matches!(path.0.last(), Some(Step::Key(_))) && symptom != Symptom::DifferentTree;
    let is_kind = symptom == Symptom::DifferentTree && path.0.last() == Some(&Step::Field("kind"));
    let name = |it: &'a Value| {
        if is_kind { str::from_utf8(it.as_bytes()).unwrap_or_default() } else { it.kind() }
    };
    let kinds = match [ours, theirs].map(|it| it.map(name)) {
        [None, _] | [_, None] if is_a_key && our_keys == their_keys => {
            format!("a different {}", if fields.0.is_empty() { "value" } else { "key" })
        }
        [None, _] => "an item is missing".into(),
        [_, None] => "an item too many".into(),
        // Where no field is named, the types are the input's choice.
        _ if fields.0.is_empty() && !trial.is_all_in_c() => "a different value".into(),
        [Some(one), Some(other)] if one != other => format!("{one} for {other}"),
        [Some(one), _] => match one.split_once(' ') {
            Some((_, noun)) => format!("a different {noun}"),
            None => format!("different {one}"),
        },
    };
    let kind = if fields.0.is_empty() { kinds } else { format!("{kinds} at {}", fields.pattern()) };
    Hit::new(symptom, detail).of(kind).about(path.to_string())
}

fn refusal(trial: &Trial, side: Side, exception: &Exception) -> Verdict {
    if side == Side::Cpython && !exception.documented {
        let why = "an undocumented exception, which the crash oracle reports";
        return Verdict::NotComparable(why.into());
    }
    if side == Side::Reference && exception.kind == "RecursionError" {
        return Verdict::NotExamined("the reference ran out of stack".into());
    }
    if let Some(known) = known::refusal(rules(trial), side, exception, trial) {
        return Verdict::Known(known);
    }
    if side == Side::Cpython {
        return refused(Symptom::CpythonRefuses, exception.describe(), exception, trial);
    }
    let library = stdfuzz_case::printable(&trial.manifest.library);
    let given = Some(&trial.python.value).filter(|it| **it != Value::None);
    let given = given.map(|it| format!("; {library} gives {it}")).unwrap_or_default();
    refused(Symptom::ReferenceRefuses, exception.describe() + &given, exception, trial)
}

/// Many faults lead to one `raise`. But a Rust reader's words name a check that the tested code lacks,
/// and so has no branch for. It may quote the sign at which it stopped.
fn refused(symptom: Symptom, detail: String, exception: &Exception, trial: &Trial) -> Verdict {
    let is_sign = |it: &&str| it.len() == 1 && it.as_bytes()[0].is_ascii_punctuation();
    let sign = exception.message.split('`').nth(1).filter(is_sign).unwrap_or_default();
    let hit = Hit::new(symptom, detail).raising(exception, trial).about(sign);
    let is_in_rust = symptom == Symptom::ReferenceRefuses && exception.chain.is_empty();
    Hit { needs_branch: !is_in_rust || hit.kind.is_empty(), ..hit }.into()
}

/// The twin is the plainer call, and may read more. So it may refuse what the other accepts.
fn against_twin(trial: &Trial, (call, twin): (&Call, &Observation)) -> Vec<Verdict> {
    let (python, names) = (trial.python, [trial.call, call].map(Call::to_string));
    let self_refusal =
        |exception: &Exception| match known::refusal(trial.family, Side::Twin, exception, trial) {
            Some(known) => Verdict::Known(known),
            None if !exception.documented => {
                Verdict::NotComparable("an undocumented exception".into())
            }
            None => {
                let detail = format!(
                    "{} accepts it, and {} raises {}",
                    names[1],
                    names[0],
                    exception.describe()
                );
                refused(Symptom::SelfRefusal, detail, exception, trial)
            }
        };
    match (&python.ending, &twin.ending) {
        (Ending::Returned, Ending::Returned) => {}
        (Ending::Raised(it), Ending::Returned) if twin.refusals().is_empty() => {
            return vec![self_refusal(it)];
        }
        _ => {
            return vec![Verdict::NotComparable(
                "the plainer call did not accept the input".into(),
            )];
        }
    }
    let mut verdicts = Vec::new();
    let mut judge = |ours: &Value, theirs: &Value| {
        compare(ours, theirs, |it| {
            match (it.ours, it.theirs) {
                _ if let Some(why) = not_examined(it) => {
                    Verdict::NotExamined(why).join(&mut verdicts);
                }
                (Some(_), Some(Value::Refused(_))) => {}
                // The crash oracle reports it, and what differs after it mostly follows from it.
                (Some(Value::Refused(it)), Some(_)) if !it.documented => {
                    return Break(self_refusal(it));
                }
                (Some(Value::Refused(it)), Some(_)) => self_refusal(it).join(&mut verdicts),
                _ => {
                    let (symptom, names) = (Symptom::SelfDisagreement, [&*names[0], &names[1]]);
                    return Break(differing(symptom, trial, it, [ours, theirs], names).into());
                }
            }
            Continue(())
        })
    };
    let last = judge(&python.value, &twin.value).or_else(|| {
        (python.tree != twin.tree)
            .then(|| judge(&python.tree.value(true), &twin.tree.value(true)))?
    });
    match last {
        Some(hit @ Verdict::Hit(_)) => vec![hit],
        other => Verdict::or_agree(verdicts.into_iter().chain(other).collect()),
    }
}
