//! What one route refuses, every route refuses; and what goes out parses back to what was set.
//!
//! What was set is known from the same route's output for a harmless value.

use bstr::ByteSlice;
use stdfuzz_case::{Ending, Exception, Observation, Place, Sent, Value, printable, prose};

use crate::{Hit, Symptom, Trial, Verdict, known};

/// As in `routes.py`.
const PLAIN: &str = "plain";
/// Of a long output, only so many are shown before the first wrong one.
const FIELDS_BEFORE: usize = 4;

/// An output that does not parse back, and what the reference makes of it.
pub struct Fault<'a> {
    pub sent: &'a Sent,
    read_as: &'a Value,
    /// How many of its fields come before the first that was not set.
    as_set: usize,
    symptom: Symptom,
    adds_a_line: bool,
    is_documented: bool,
}

impl Fault<'_> {
    pub fn reading(&self) -> String {
        let skipped = self.as_set.saturating_sub(FIELDS_BEFORE);
        let shown = self.read_as.items().iter().skip(skipped).map(Value::as_bytes);
        let fields =
            || bstr::join(", ", (skipped > 0).then_some(&b"..."[..]).into_iter().chain(shown));
        let refusal =
            self.read_as.refusal().map(|it| format!("refuses it: {}", prose(&it.message)));
        refusal.unwrap_or_else(|| format!("reads: {}", printable(fields())))
    }
}

fn fault<'a>(sent: &'a Sent, value: &[u8], read_back: &'a Value) -> Option<Fault<'a>> {
    let [read_as, usual, Value::Flag(adds_a_line)] = read_back.items() else { return None };
    let (adds_a_line, text) = (*adds_a_line, value.to_str_lossy());
    let mut expected: Vec<_> =
        usual.items().iter().map(|it| it.as_bytes().replace(PLAIN, &*text)).collect();
    let mut is_expected = |field: &Value| {
        let place = expected.iter().position(|it| it.eq_ignore_ascii_case(field.as_bytes()));
        place.map(|place| expected.swap_remove(place)).is_some()
    };
    let as_set = read_as.items().iter().take_while(|it| is_expected(it)).count();
    let symptom = match read_as {
        Value::Refused(_) if adds_a_line => Symptom::Injection,
        Value::Refused(_) => Symptom::MalformedOutput,
        _ if as_set == read_as.items().len() => return None,
        _ if read_as.items().len() > usual.items().len() => Symptom::Injection,
        _ => Symptom::MalformedOutput,
    };
    let is_documented = sent.is_raw && !value.iter().any(u8::is_ascii_control);
    Some(Fault { sent, read_as, as_set, symptom, adds_a_line, is_documented })
}

fn faults<'a>(trial: &Trial<'a>) -> impl Iterator<Item = Fault<'a>> {
    let read_back = trial.read_back.into_iter().flat_map(|it| it.value.items());
    let input = trial.input;
    trial
        .python
        .notes
        .sent
        .iter()
        .zip(read_back)
        .filter_map(move |(sent, it)| fault(sent, input, it))
}

/// The gravest fault that is not documented behaviour.
pub fn culprit<'a>(trial: &Trial<'a>) -> Option<Fault<'a>> {
    faults(trial).filter(|it| !it.is_documented).min_by_key(|it| it.symptom)
}

/// Whether the gravest fault of `new` is on a route that has none in `old`.
pub fn is_on_a_new_route(old: &Trial, new: &Trial) -> bool {
    culprit(new).is_some_and(|it| faults(old).all(|old| old.sent.route != it.sent.route))
}

/// Each route, and its refusal of the value.
pub fn routes(python: &Observation) -> impl Iterator<Item = (&str, Option<&Exception>)> {
    python.value.pairs().iter().map(|(route, outcome)| (route.as_str(), outcome.refusal()))
}

fn refuses((route, exception): (&str, &Exception)) -> String {
    format!("{} refuses: {}", prose(route), exception.describe())
}

pub(crate) fn judge(trial: &Trial) -> Vec<Verdict> {
    let Some(read_back) = trial.read_back else { return Vec::new() };
    if let Some(it) = [trial.python, read_back].iter().find(|it| it.ending != Ending::Returned) {
        return vec![Verdict::NotComparable(it.ending.describe())];
    }
    let (mut verdicts, mut objecting) = (Vec::new(), None);
    if faults(trial).any(|it| it.is_documented) {
        verdicts.push(Verdict::Known(&known::RAW_VALUE));
    }
    for (route, refusal) in routes(trial.python).filter_map(|(route, it)| Some((route, it?))) {
        match known::refusal(trial.family, known::Side::Route, refusal, trial) {
            Some(known) => Verdict::Known(known).join(&mut verdicts),
            // A route that writes bytes cannot take every character, which is no verdict on the value.
            None if refusal.kind == "UnicodeEncodeError" => {}
            None => objecting = objecting.or(Some((route, refusal))),
        }
    }
    let accepting = routes(trial.python).find(|(_, refusal)| refusal.is_none());
    let hit = match (culprit(trial), objecting.zip(accepting)) {
        (Some(fault), _) if fault.symptom == Symptom::Injection => {
            Some(bad_output(&fault, objecting, trial))
        }
        (_, Some((refusing, (accepting, _)))) => {
            let detail = format!("{}; yet {} accepts", refuses(refusing), prose(accepting));
            Some(past_a_check(Symptom::RouteMismatch, detail, accepting, refusing.1, trial))
        }
        (fault, None) => fault.map(|fault| bad_output(&fault, None, trial)),
    };
    verdicts.extend(hit.map(Verdict::from));
    Verdict::or_agree(verdicts)
}

/// Its place is the check that the other route has.
fn past_a_check(
    symptom: Symptom,
    detail: String,
    route: &str,
    check: &Exception,
    trial: &Trial,
) -> Hit {
    let place = trial.outline.place_of(&check.chain).map(Place::without_code);
    Hit { needs_branch: false, ..Hit::new(symptom, detail).of(printable(route)).at(place) }
}

/// What sets the value, and what then gives the output, if that has a name.
fn steps(route: &str) -> (&str, Option<&str>) {
    route.split_once(", then ").map_or((route, None), |it| (it.0, Some(it.1)))
}

fn bad_output(fault: &Fault, refusing: Option<(&str, &Exception)>, trial: &Trial) -> Hit {
    let Sent { route, data, .. } = fault.sent;
    let (shown, reading) = (printable(data), fault.reading());
    // An output is named after its method, or else after what it is or who gets it.
    let (setter, output) = steps(route);
    let gives = match output {
        Some(output) if !output.ends_with(')') => format!("{setter} gives {output}"),
        _ => format!("{route} gives"),
    };
    let seen = format!("{} \"{shown}\"; the reference {reading}", prose(gives));
    if let Some(other) = refusing {
        let detail = format!("{}; yet {seen}", refuses(other));
        return past_a_check(Symptom::RouteGap, detail, setter, other.1, trial);
    }
    // If all its outputs are bad, the setter is at fault, and which of them comes first is chance.
    let is_a_sibling = |it: &&Sent| steps(&it.route).0 == setter;
    let outputs = trial.python.notes.sent.iter().filter(is_a_sibling).count();
    let bad = faults(trial).map(|it| it.sent).filter(is_a_sibling).count();
    let route = if bad == outputs { setter } else { route };
    let what = match fault.symptom {
        Symptom::Injection if fault.adds_a_line => "a line from the ",
        Symptom::Injection => "a field from the ",
        _ => "the ",
    };
    let kind = format!("{what}{}, by {}", trial.call.entry.replace('_', " "), printable(route));
    Hit { needs_branch: false, ..Hit::new(fault.symptom, seen).of(kind) }
}
