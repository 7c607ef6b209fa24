//! What `show` prints: an input's records, and the two readers' views side by side.

use std::fmt::{self, Display};

use serde::Serialize;
use stdfuzz_case::{Member, Observation};
use stdfuzz_oracles::Verdict;
use stdfuzz_targets::Case;

use crate::run::Examination;

/// Every line is escaped already.
#[derive(Serialize)]
pub struct Showing {
    target: &'static str,
    pub(super) reference: &'static str,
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

fn view(observation: &Observation) -> Vec<String> {
    // An endless listing has thousands of members, all alike.
    let most = if observation.ending.is_answer() { usize::MAX } else { 8 };
    let members = observation.members.iter().take(most).map(Member::describe);
    let tree = (0..observation.tree.nodes.len()).map(|node| observation.tree.describe(node));
    let outside =
        observation.changes.iter().map(|change| format!("OUTSIDE: {}", change.describe()));
    members
        .chain(tree)
        .chain(outside)
        .chain([format!("({})", observation.ending.describe())])
        .collect()
}

impl Showing {
    pub fn new(case: &Case) -> Self {
        let reference = case.format().reference.name;
        Self {
            target: case.target.name,
            reference,
            records: case.input.describe(),
            calls: Vec::new(),
        }
    }

    pub fn add(&mut self, examination: &Examination, reference: Option<&Observation>) {
        let verdicts = examination.verdicts.iter().map(|(oracle, verdict)| match verdict {
            Verdict::Agree => format!("{oracle}: agree"),
            Verdict::NotComparable(reason) => format!("{oracle}: not comparable: {reason}"),
            Verdict::Known(known) => format!("{oracle}: known difference {}", known.name),
            Verdict::Hit(hit) => format!("{oracle}: HIT, {}: {}", hit.symptom, hit.detail),
        });
        self.calls.push(CallViews {
            call: examination.call.to_string(),
            cpython: view(&examination.python),
            reference: reference.map(view).unwrap_or_default(),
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
            writeln!(f, "\n{}\n  {:WIDTH$} | {}", call.call, "CPython", self.reference)?;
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
