//! What makes an execution new: the edges that it takes, and its outcomes.

use std::cell::LazyCell;
use std::hash::Hash;
use std::mem::discriminant;
use std::ops::ControlFlow;

use bstr::ByteSlice;
use libafl_bolts::generic_hash_std;
use stdfuzz_case::{Action, Ending, Observation, Operation, Value, compare};
use stdfuzz_oracles::{Verdict, work};
use stdfuzz_targets::Case;

use super::{MOST_WEIGHT, Part};
use crate::run::Examination;

const OUTCOMES: usize = 4096;
/// Probes beyond this many share their cells.
const PROBES: usize = 1 << 14;
/// An edge counts again in an input that is accepted, since only that has a value, and once more if a
/// reference sees the value. Then come the edges of a Python reference, of the baseline and of C code.
const EDGES: usize = 5 * PROBES + (1 << u16::BITS);
pub const MAP_SIZE: usize = EDGES + OUTCOMES;
/// The highest value of a counter.
const LEVELS: usize = 4;
pub const FEATURES: usize = MAP_SIZE * LEVELS;

/// A cell below [`MAP_SIZE`], and its level above zero.
pub type Signal = (usize, u8);

pub fn of(case: &Case, examination: &Examination) -> Vec<Signal> {
    let python = &examination.python;
    // Otherwise a hang would claim coverage that a cheap input could have had, and breed more hangs.
    let weight = examination.trial().weight.max(512);
    if !python.ending.is_answer() || weight > MOST_WEIGHT || work::is_slow_in_c(python, weight) {
        return Vec::new();
    }
    let mut signals = Vec::with_capacity(3 * python.coverage.len() + 32);
    let is_accepted = python.ending == Ending::Returned;
    let is_compared = is_accepted && examination.reference().is_some();
    for &(probe, count) in &python.coverage {
        let edge = usize::from(probe) % PROBES;
        let level = level_of(count);
        signals.push((edge, level));
        signals.extend((is_accepted && case.format.is_opaque).then_some((PROBES + edge, level)));
        signals.extend(is_compared.then_some((2 * PROBES + edge, level)));
    }
    // Only other code has a branch for a check that this one lacks.
    let others = [examination.reference(), examination.baseline.as_ref().map(|it| &*it.python)];
    for (first, other) in [3 * PROBES, 4 * PROBES].into_iter().zip(others) {
        let probes = other.into_iter().flat_map(|it| &it.coverage);
        signals.extend(probes.map(|it| (first + usize::from(it.0) % PROBES, 1)));
    }
    let native = python.native_edges.iter();
    signals.extend(
        native.map(|&(edge, count)| (5 * PROBES + usize::from(edge), level_of(count.into()))),
    );
    let mut outcomes = Outcomes(Vec::new());
    // A lexer that goes by a table of patterns takes the same branches for every token.
    python.matches.iter().for_each(|it| outcomes.note(it));
    verdicts(examination, &mut outcomes);
    effects(examination, &mut outcomes);
    stale_paths(python, &mut outcomes);
    routes(examination, &mut outcomes);
    if case.format.is_opaque {
        opaque_features(case, examination, &mut outcomes);
    }
    // Where the two sides part is where a patch acts, and where an incomplete one shows.
    if let Some(baseline) = examination.baseline.as_ref().map(|it| &it.python) {
        let place =
            compare(&python.value, &baseline.value, |it| ControlFlow::Break(it.path.pattern()));
        let differs = (place, python.tree != baseline.tree);
        let size = python.tree.nodes.len().max(baseline.tree.nodes.len()).min(4);
        let sides = [python, baseline]
            .map(|side| generic_hash_std(&summary(side, examination.trial().input)));
        if differs != (None, false) || sides[0] != sides[1] {
            outcomes.note((differs, size, sides, &examination.call.entry));
        }
    }
    sizes(examination, weight, &mut outcomes);
    outcomes.0.sort_unstable();
    outcomes.0.dedup();
    signals.append(&mut outcomes.0);
    signals
}

fn level_of(count: u32) -> u8 {
    if count < 8 { count.min(3) as u8 } else { 4 }
}

/// A number below [`FEATURES`] for each cell and level.
pub fn feature(&(cell, level): &Signal) -> usize {
    cell * LEVELS + usize::from(level) - 1
}

pub fn part(&(cell, _): &Signal) -> Part {
    if cell < EDGES { Part::Coverage } else { Part::Outcomes }
}

struct Outcomes(Vec<Signal>);

impl Outcomes {
    fn note(&mut self, outcome: impl Hash) {
        self.0.push((EDGES + generic_hash_std(&outcome) as usize % OUTCOMES, 1));
    }
}

/// Each order of magnitude is an outcome, so that one extreme can lead to the next.
fn sizes(examination: &Examination, weight: u64, outcomes: &mut Outcomes) {
    let python = &examination.python;
    outcomes.note(("work", (python.steps / weight).checked_ilog2()));
    // Smaller requests depend on the state of the allocator.
    outcomes.note(("memory", (python.usage.largest_request >> 22).checked_ilog2()));
    let lengths = python.tree.path_lengths();
    let length = |bytes: usize| (bytes >> 8).checked_ilog2();
    outcomes.note(("path", lengths.iter().copied().max().map(length)));
    for (link, end) in python.tree.resolve_links_with_ends() {
        let filter = examination.call.text("filter");
        outcomes.note(("link", link.via.len().checked_ilog2(), link.outside, filter));
        outcomes.note(("link", length(lengths[link.node]), length(end)));
    }
}

/// Without the message's tail, which quotes the input.
fn summary<'a>(observation: &'a Observation, input: &[u8]) -> impl Hash + use<'a> {
    let exception = match &observation.ending {
        Ending::Raised(exception) => Some(exception),
        _ => observation.refusals().first().copied(),
    };
    exception.map(|it| {
        (
            &it.kind,
            it.chain.last().map(|it| &it.function),
            it.chain.is_empty().then(|| it.gist(input)),
        )
    })
}

fn verdicts(examination: &Examination, outcomes: &mut Outcomes) {
    if let Some(reference) = examination.reference() {
        let [ours, theirs] =
            [&examination.python, reference].map(|it| summary(it, examination.trial().input));
        let accepts = |it: &Observation| discriminant(&it.ending);
        outcomes.note(("python", ours, accepts(reference)));
        outcomes.note(("reference", theirs, accepts(&examination.python)));
    }
    for (_, verdict) in &examination.verdicts {
        match verdict {
            Verdict::Known(known) => outcomes.note(known.name),
            Verdict::Hit(hit) => outcomes
                .note((hit.signature(), &examination.call.options.keys().collect::<Vec<_>>())),
            _ => {}
        }
    }
}

/// Validation is mostly done by regular expressions, so what became of the value stands in for it.
fn routes(examination: &Examination, outcomes: &mut Outcomes) {
    let (python, value) = (&examination.python, examination.trial().input);
    if !python.notes.sent.is_empty() {
        let changed = python.notes.sent.iter().filter(|it| !it.data.contains_str(value)).count();
        outcomes.note((&examination.call.entry, python.refusals().len(), changed));
    }
}

/// No probe sees inside C code, so its messages, its values and the input's features stand in for
/// coverage.
fn opaque_features(case: &Case, examination: &Examination, outcomes: &mut Outcomes) {
    let (python, input) = (&examination.python, examination.trial().input);
    let in_lower_case = LazyCell::new(|| input.to_ascii_lowercase());
    let is_own = |word: &&str| word.len() > 3 && !in_lower_case.contains_str(word.to_lowercase());
    let message = python.refusals().last().map(|it| {
        // Python code has a line for each message, whose words may be the input's, decoded.
        let unprobed = it.chain.last().filter(|it| !examination.outline.has(&it.module));
        let is_told = unprobed.is_some() || examination.outline.ends_at_a_raise(&it.chain);
        let said = if is_told { "" } else { &it.message };
        let unquoted = said.split(['\'', '"', '(']).next().unwrap_or_default();
        let words = unquoted.split(|it: char| !it.is_ascii_alphabetic());
        (unprobed, words.filter(is_own).take(8).collect::<Vec<_>>())
    });
    outcomes.note((&case.call.entry, &message));
    for feature in case.input.traits() {
        outcomes.note((feature, &case.call.entry, message.is_some()));
    }
    python.value.walk(&mut |outer| {
        let inner = outer.items().iter().chain(outer.pairs().iter().map(|it| &it.1));
        inner.take(4).for_each(|it| outcomes.note((outer.kind(), it.kind())));
    });
    // What a script gives is keyed by its verbs.
    for pair in python.value.items().windows(2).filter(|_| examination.entry().is_scripted) {
        let verb = |it: &Value| {
            it.pairs().first().map(|(verb, it)| (verb.clone(), it.at("length").integer() > Some(0)))
        };
        outcomes.note((verb(&pair[0]).map(|it| it.0), verb(&pair[1])));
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

/// Which paths would no longer pass the check that they once did, since something was replaced.
fn stale_paths(python: &Observation, outcomes: &mut Outcomes) {
    let done = || python.trace.iter().filter_map(Action::effect).filter(|it| it.succeeded).take(32);
    let Some(last) = done().enumerate().filter(|(_, it)| it.operation == Operation::Remove).last()
    else {
        return;
    };
    for effect in done().take(last.0).filter(|it| it.operation.creates()) {
        let folder = effect.path.rsplit_once_str("/").unwrap_or_default().0;
        let paths = [&effect.path[..], &[folder, b"/", &effect.source].concat()];
        let is_outside = paths.map(|path| python.tree.seems_outside(path));
        let is_clean = python.ending == Ending::Returned && python.changes.is_empty();
        outcomes.note(("stale", effect.operation, is_outside, is_clean));
    }
}
