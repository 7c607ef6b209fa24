//! What `show` prints: an input's records, and the two readers' views side by side.

use std::fmt::{self, Display};

use serde::Serialize;
use stdfuzz_case::{Key, Observation, Value, printable, prose};
use stdfuzz_oracles::Verdict;
use stdfuzz_targets::{Case, Target};

use crate::run::Examination;

/// Every line is escaped already.
#[derive(Serialize)]
pub struct Showing {
    target: String,
    library: String,
    pub(super) reference: String,
    pub(super) records: Vec<String>,
    pub(super) calls: Vec<CallViews>,
}

#[derive(Serialize)]
pub(super) struct CallViews {
    pub(super) call: String,
    pub(super) cpython: Vec<String>,
    pub(super) reference: Vec<String>,
    verdicts: Vec<String>,
}

/// The fields that both have. A minor one is left out where they agree on it.
fn line(value: &Value, other: Option<&Value>, minor: &[String]) -> String {
    let is_record = [Some(value), other].iter().any(|it| matches!(it, Some(Value::Record(_))));
    if value.pairs().is_empty() {
        return value.to_string();
    }
    let fields = value.pairs().iter().filter_map(|(name, field)| {
        let theirs = other.and_then(|it| it.get(name));
        let text = line(field, theirs, &[]);
        let is_minor = minor.iter().any(|it| it == name)
            && theirs.is_none_or(|it| line(it, Some(field), &[]) == text);
        let is_unshared = is_record && other.is_some() && theirs.is_none();
        (!is_minor && !is_unshared).then(|| format!("{} {text}", printable(name)))
    });
    let mut fields: Vec<_> = fields.collect();
    fields.sort_by_key(|it| (!it.starts_with("name "), it.clone()));
    format!("({})", fields.join(", "))
}

/// A line for each item of a list, at the top or one level down.
fn lines(value: &Value, other: Option<&Value>, minor: &[String]) -> Vec<String> {
    match value {
        Value::None => Vec::new(),
        Value::List(items) => {
            let theirs = |at| other.and_then(|it| it.items().get(at));
            items.iter().enumerate().map(|(at, it)| line(it, theirs(at), minor)).collect()
        }
        _ if value
            .pairs()
            .iter()
            .any(|it| matches!(it.1, Value::List(_) | Value::Refused(_) | Value::None)) =>
        {
            let mut pairs: Vec<_> = value.pairs().iter().collect();
            pairs.sort_by_key(|(name, it)| (!matches!(it, Value::List(_)), name));
            let of_pair = |(name, it): &(Key, Value)| {
                let theirs = other.and_then(|it| it.get(name));
                let is_empty =
                    it.as_bytes().is_empty() && it.pairs().is_empty() && it.kind() != "None";
                match it {
                    Value::List(_) => lines(it, theirs, minor),
                    Value::Map(_) | Value::Bytes(_) if is_empty => Vec::new(),
                    _ => vec![format!("{} {}", printable(name), line(it, theirs, minor))],
                }
            };
            pairs.into_iter().flat_map(of_pair).collect()
        }
        _ => vec![line(value, other, minor)],
    }
}

fn view(observation: &Observation, other: Option<&Observation>, minor: &[String]) -> Vec<String> {
    let mut lines = lines(&observation.value, other.map(|it| &it.value), minor);
    let sent = observation.notes.sent.iter();
    lines.extend(sent.map(|it| format!("{} gives \"{}\"", prose(&it.route), printable(&it.data))));
    lines.extend((0..observation.tree.nodes.len()).map(|node| observation.tree.describe(node)));
    lines
        .extend(observation.changes.iter().map(|change| format!("OUTSIDE: {}", change.describe())));
    lines.push(format!("({})", observation.ending.describe()));
    lines
}

impl Showing {
    pub fn new(case: &Case, target: &Target) -> Self {
        let reference = target
            .reference_name(&case.call)
            .or_else(|| target.calls().find_map(|it| target.reference_name(it)));
        let reference = printable(reference.unwrap_or("no reference"));
        let library = printable(&target.manifest.library);
        Self {
            target: case.target.clone(),
            library,
            reference,
            records: case.describe(),
            calls: Vec::new(),
        }
    }

    pub fn add(&mut self, examination: &Examination, reference: Option<&Observation>) {
        let verdicts = examination.verdicts.iter().map(|(oracle, verdict)| match verdict {
            Verdict::Agree => format!("{oracle}: agree"),
            Verdict::NotComparable(reason) => format!("{oracle}: not comparable: {reason}"),
            Verdict::NotExamined(reason) => {
                format!("{oracle}: not examined: {}", prose(reason))
            }
            Verdict::Known(known) => format!("{oracle}: known difference {}", known.name),
            Verdict::Hit(hit) => format!("{oracle}: HIT, {}: {}", hit.symptom, hit.detail),
        });
        let (python, minor) = (&*examination.python, &examination.target.manifest.minor);
        self.calls.push(CallViews {
            call: prose(examination.call.to_string()),
            cpython: view(python, reference, minor),
            reference: reference.map(|it| view(it, Some(python), minor)).unwrap_or_default(),
            verdicts: verdicts.collect(),
        });
    }
}

impl Display for Showing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const WIDTH: usize = 56;
        writeln!(f, "As {}:\n{:>8}  record", self.target, "offset")?;
        self.records.iter().try_for_each(|record| writeln!(f, "{record}"))?;
        for call in &self.calls {
            writeln!(f, "\n{}\n  {:WIDTH$} | {}", call.call, self.library, self.reference)?;
            for row in 0..call.cpython.len().max(call.reference.len()) {
                let [left, right] = [&call.cpython, &call.reference]
                    .map(|lines| lines.get(row).map_or("", String::as_str));
                let mark = if left == right || call.reference.is_empty() { '|' } else { '*' };
                // The lines are ASCII, so any offset is a character's start.
                for start in (0..left.len().max(right.len())).step_by(WIDTH) {
                    let [left, right] = [left, right]
                        .map(|line| &line[start.min(line.len())..line.len().min(start + WIDTH)]);
                    writeln!(f, "  {}", format!("{left:WIDTH$} {mark} {right}").trim_end())?;
                }
            }
            call.verdicts.iter().try_for_each(|verdict| writeln!(f, "  {verdict}"))?;
        }
        Ok(())
    }
}
