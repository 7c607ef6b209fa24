//! What makes an execution new: coverage, combinations of outcomes, and maxima, in one map whose
//! every cell is better when higher.

use std::hash::Hash;
use std::mem::discriminant;

use bstr::ByteSlice;
use libafl_bolts::generic_hash_std;
use stdfuzz_case::protocol::COVERAGE_SIZE;
use stdfuzz_case::{Action, Content, Ending, Member, MemberKind, Observation};
use stdfuzz_oracles::{Verdict, work};
use stdfuzz_targets::Case;

use super::mutator::MOST_WEIGHT;
use crate::run::Examination;

const OUTCOMES: usize = 4096;
const MAXIMA: usize = 8;
pub const MAP_SIZE: usize = COVERAGE_SIZE + OUTCOMES + MAXIMA;

pub fn fill(map: &mut [u8], case: &Case, examination: &Examination) {
    map.fill(0);
    let python = &examination.python;
    // Otherwise a hang would claim coverage that a cheap input could have had, and breed more hangs.
    let weight = examination.trial().weight.max(512);
    if !python.ending.is_answer() || weight > MOST_WEIGHT || work::is_slow_in_c(python, weight) {
        return;
    }
    let (coverage, rest) = map.split_at_mut(COVERAGE_SIZE);
    for (cell, &count) in coverage.iter_mut().zip(python.coverage.iter()) {
        *cell = match count {
            0..=2 => count,
            3..=7 => 3,
            _ => 4,
        };
    }
    let (outcomes, maxima) = rest.split_at_mut(OUTCOMES);
    let mut outcomes = Outcomes(outcomes);
    verdicts(examination, &mut outcomes);
    effects(examination, &mut outcomes);
    routes(examination, &mut outcomes);
    if case.format().is_native {
        features(case, python, &mut outcomes);
    }
    // Where the two sides part is where a patch acts, and where an incomplete one shows.
    if let Some(baseline) = examination.baseline.as_ref().map(|it| &it.python) {
        let differs = (python.members != baseline.members, python.tree != baseline.tree);
        let size = python.tree.nodes.len().max(baseline.tree.nodes.len()).min(4);
        let sides = [python, baseline].map(|side| generic_hash_std(&summary(side)));
        if differs != (false, false) || sides[0] != sides[1] {
            outcomes.note((differs, size, sides, &examination.call.entry));
        }
    }

    let links = python.tree.resolve_links();
    for link in &links {
        outcomes.note((
            "link",
            link.via.len().min(4),
            link.outside,
            examination.call.text("filter"),
        ));
    }
    let log = |value: u64| value.checked_ilog2().unwrap_or(0) as usize;
    let values = [
        links.iter().map(|link| log(link.via.len() as u64 * 2)).max().unwrap_or(0),
        links.iter().map(|link| link.longest_path / 256).max().unwrap_or(0).min(20),
        (python.tree.path_lengths().into_iter().max().unwrap_or(0) / 256).min(20),
        log(python.steps * 16 / weight),
        // Smaller requests depend on the state of the allocator.
        log(python.usage.largest_request >> 21),
    ];
    for (cell, value) in maxima.iter_mut().zip(values) {
        *cell = value as u8;
    }
}

struct Outcomes<'a>(&'a mut [u8]);

impl Outcomes<'_> {
    fn note(&mut self, outcome: impl Hash) {
        self.0[generic_hash_std(&outcome) as usize % OUTCOMES] = 1;
    }
}

/// Without the message's tail, which quotes the input.
fn summary(observation: &Observation) -> impl Hash {
    let refused = observation.members.iter().find_map(|member| match &member.content {
        Content::Refused(exception) => Some(exception),
        _ => None,
    });
    let exception = match &observation.ending {
        Ending::Raised(exception) => Some(exception),
        _ => refused,
    };
    exception.map(|it| {
        let words =
            it.message.split(|c: char| !c.is_ascii_alphabetic() && c != ' ' && c != ':').next();
        let words =
            words.filter(|_| it.chain.is_empty()).map(|words| &words[..words.len().min(40)]);
        (&it.kind, it.chain.last(), words.and_then(|words| words.split(" for ").next()))
    })
}

fn verdicts(examination: &Examination, outcomes: &mut Outcomes) {
    if let Some(reference) = &examination.reference {
        let (ours, theirs) = (summary(&examination.python), summary(reference));
        let accepts = |it: &Observation| discriminant(&it.ending);
        outcomes.note(("python", ours, accepts(reference)));
        outcomes.note(("reference", theirs, accepts(&examination.python)));
    }
    for (_, verdict) in &examination.verdicts {
        match verdict {
            Verdict::Known(known) => outcomes.note(known.name),
            Verdict::Hit(hit) => outcomes.note((
                hit.symptom,
                &hit.site,
                &hit.cause,
                &examination.call.options.keys().collect::<Vec<_>>(),
            )),
            Verdict::Agree | Verdict::NotComparable(_) => {}
        }
    }
}

/// Validation is mostly done by regular expressions, so what became of the value stands in for it.
fn routes(examination: &Examination, outcomes: &mut Outcomes) {
    let members = &examination.python.members;
    let Some(value) = members.first().filter(|it| it.kind == MemberKind::Route).map(|it| &it.link)
    else {
        return;
    };
    let refusing = members.iter().filter(|it| matches!(it.content, Content::Refused(_))).count();
    let is_changed = |it: &&Member| it.kind == MemberKind::Output && !it.link.contains_str(value);
    outcomes.note((&examination.call.entry, refusing, members.iter().filter(is_changed).count()));
}

/// No probe sees inside C code, so its messages and the input's features stand in for coverage.
fn features(case: &Case, python: &Observation, outcomes: &mut Outcomes) {
    let message = match &python.ending {
        Ending::Raised(exception) => exception
            .message
            .split(['\'', '"', '('])
            .next()
            .map(|it| it.replace(char::is_numeric, "")),
        _ => None,
    };
    outcomes.note((&case.call.entry, &message));
    for feature in case.input.traits() {
        outcomes.note((feature, &case.call.entry, message.is_some()));
    }
    for pair in python.members.windows(2) {
        let call = |it: &'_ Member| {
            (it.name.split(|&byte| byte == b'(').next().map(<[u8]>::to_vec), it.size > 0)
        };
        outcomes.note((call(&pair[0]).0, call(&pair[1])));
    }
}

/// Which operation followed which on the same path: coverage cannot see what is on the disk.
fn effects(examination: &Examination, outcomes: &mut Outcomes) {
    let effects: Vec<_> =
        examination.python.trace.iter().filter_map(Action::effect).take(64).collect();
    for (at, effect) in effects.iter().enumerate() {
        let made = || {
            effects[..at]
                .iter()
                .rev()
                .filter(|earlier| earlier.succeeded && earlier.operation.creates())
        };
        let same =
            made().find(|earlier| earlier.path == effect.path).map(|earlier| earlier.operation);
        let is_above =
            |path: &[u8]| effect.path.strip_prefix(path).is_some_and(|rest| rest.starts_with(b"/"));
        let above = made().find(|earlier| is_above(&earlier.path)).map(|earlier| earlier.operation);
        outcomes.note((
            effect.operation,
            effect.succeeded,
            same,
            above,
            effect.chain.len().min(10),
        ));
    }
}
