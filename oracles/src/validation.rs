//! What one route refuses, every route refuses; and what goes out parses back to what was set.
//!
//! What was set is known from the same route's output for a harmless value.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use stdfuzz_case::{Content, Ending, Exception, Member, MemberKind, Observation, Role};

use crate::{Hit, Symptom, Trial, Verdict, known};

/// As in `routes.py`.
const PLAIN: &str = "plain";

/// What the reference must parse: each distinct output, and each for the harmless value.
pub fn outputs(python: &Observation) -> Vec<(String, BString)> {
    let outputs = python.members.iter().filter(|it| it.kind == MemberKind::Output);
    let both = outputs.flat_map(|it| [&it.link, &it.raw_name].map(|bytes| (&it.notes[0], bytes)));
    both.collect::<BTreeSet<_>>()
        .into_iter()
        .map(|(syntax, bytes)| (syntax.clone(), bytes.clone()))
        .collect()
}

/// An output that does not parse back, and what the reference makes of it.
pub struct Fault<'a> {
    pub output: &'a Member,
    pub read_as: &'a Member,
    symptom: Symptom,
    is_documented: bool,
}

fn fault<'a>(output: &'a Member, value: &[u8], reference: &'a Observation) -> Option<Fault<'a>> {
    let parsed = |bytes: &BString| reference.members.iter().find(|it| it.link == *bytes);
    let (read_as, usual) = (parsed(&output.link)?, parsed(&output.raw_name)?);
    // A line that starts with a space continues the one before.
    let lines = |bytes: &BString| {
        bytes.split_str("\n").filter(|it| !matches!(it, [b' ' | b'\t', ..])).count()
    };
    let mut expected: Vec<_> =
        usual.notes.iter().map(|it| it.replace(PLAIN, &value.to_str_lossy())).collect();
    let mut is_expected = |field: &String| {
        let place = expected.iter().position(|it| it.eq_ignore_ascii_case(field));
        place.map(|place| expected.swap_remove(place)).is_some()
    };
    let symptom = match read_as.content {
        Content::Refused(_) if lines(&output.link) > lines(&output.raw_name) => Symptom::Injection,
        Content::Refused(_) => Symptom::MalformedOutput,
        _ if read_as.notes.iter().all(&mut is_expected) => return None,
        _ => Symptom::Injection,
    };
    let is_documented = output.has_note("raw") && !value.iter().any(u8::is_ascii_control);
    Some(Fault { output, read_as, symptom, is_documented })
}

fn faults<'a>(trial: &Trial<'a>) -> Vec<Fault<'a>> {
    let members = &trial.python.members;
    let Some((first, reference)) = members.first().zip(trial.reference) else { return Vec::new() };
    let outputs = members.iter().filter(|it| it.kind == MemberKind::Output);
    outputs.filter_map(|output| fault(output, &first.link, reference)).collect()
}

/// The gravest fault that is not documented behaviour.
pub fn culprit<'a>(trial: &Trial<'a>) -> Option<Fault<'a>> {
    faults(trial).into_iter().filter(|it| !it.is_documented).min_by_key(|it| it.symptom)
}

/// Each route, and whether it accepts the value.
pub fn routes(python: &Observation) -> impl Iterator<Item = (&Member, bool)> {
    let routes = python.members.iter().filter(|it| it.kind == MemberKind::Route);
    routes.map(|route| (route, route.content == Content::Unread))
}

pub(crate) fn judge(trial: &Trial) -> Vec<Verdict> {
    if trial.role != Role::Validates {
        return Vec::new();
    }
    let endings = std::iter::once(trial.python).chain(trial.reference).map(|it| &it.ending);
    if let Some(ending) = endings.into_iter().find(|ending| **ending != Ending::Returned) {
        return vec![Verdict::NotComparable(ending.describe())];
    }
    let refusals = || {
        trial.python.members.iter().filter_map(|route| match &route.content {
            Content::Refused(exception) => Some((route, exception)),
            _ => None,
        })
    };
    let is_hop_by_hop = |exception: &Exception| exception.message.starts_with("Hop-by-hop header");
    let mut verdicts = Vec::new();
    if faults(trial).iter().any(|it| it.is_documented) {
        verdicts.push(Verdict::Known(&known::CODED_VALUE));
    }
    if refusals().any(|(_, it)| is_hop_by_hop(it)) {
        verdicts.push(Verdict::Known(&known::HOP_BY_HOP));
    }
    let field = trial.call.entry.replace('_', " ");
    // A route that writes bytes cannot take every character, which is no verdict on the value.
    let objecting =
        refusals().find(|(_, it)| it.kind != "UnicodeEncodeError" && !is_hop_by_hop(it));
    let accepting = routes(trial.python).find(|(_, accepts)| *accepts);
    let hit = match (culprit(trial), objecting.zip(accepting)) {
        (Some(fault), _) if fault.symptom == Symptom::Injection => {
            Some(bad_output(&fault, objecting.map(|(route, _)| route), field))
        }
        (_, Some(((refusing, _), (accepting, _)))) => {
            let detail = format!("{}; yet {}", refusing.describe(), accepting.describe());
            Some(
                Hit::new(Symptom::RouteMismatch, detail)
                    .caused_by(format!("the {field}"))
                    .about(field),
            )
        }
        (fault, None) => fault.map(|fault| bad_output(&fault, None, field)),
    };
    verdicts.extend(hit.map(Verdict::from));
    Verdict::or_agree(verdicts)
}

/// A lax route takes many kinds of value, and is one finding. What adds fields is told apart by the
/// kind of value, once that is reduced.
fn bad_output(fault: &Fault, refusing: Option<&Member>, field: String) -> Hit {
    let verb = if fault.read_as.content == Content::Unread { "reads" } else { "refuses it" };
    let seen =
        format!("{}; the reference {verb}: {}", fault.output.describe(), fault.read_as.describe());
    // Every field ends up in the one string of a script.
    let field =
        if fault.output.has_note("script") && refusing.is_none() { "script".into() } else { field };
    let hit = match refusing {
        Some(route) => Hit::new(Symptom::RouteGap, format!("{}; yet {seen}", route.describe())),
        None => Hit::new(fault.symptom, seen),
    };
    let cause = (hit.symptom == Symptom::MalformedOutput).then(|| format!("the {field}"));
    Hit { cause, ..hit.at(field.clone()).about(field) }
}
