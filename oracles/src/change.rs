//! How two versions of the code differ in what they do with one case.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};

use bstr::ByteSlice;
use serde::Serialize;
use stdfuzz_case::{
    Action, Ending, Exception, Observation, Path, Step, Value, arena, compare, contrasted,
    printable, prose,
};

use crate::{Hit, Oracle};

const MOST_DEVIATIONS: usize = 8;

/// What a reviewer fears most comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    InvariantBroken,
    Different,
    NowRefused,
    NowAccepted,
    OtherException,
    Reworded,
    InvariantRestored,
}

/// Of an observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Ending,
    Value,
    Sent,
    Files,
    Events,
    /// With the warnings.
    Printed,
    /// A container's class and the order of its keys, or an exception's attributes and its cause.
    Form,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Index(usize),
    Name(String),
}

/// One place at which the two observations differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deviation {
    pub kind: Kind,
    pub part: Part,
    pub path: Vec<Key>,
    /// Its path without what comes from the input. For an ending, the exception.
    pub pattern: String,
    /// `None` is a missing item.
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Kind {
    /// What follows the module's name in a title.
    pub fn summary(self) -> &'static str {
        match self {
            Self::InvariantBroken => "breaks an invariant",
            Self::Different => "gives another result",
            Self::NowRefused => "refuses what it accepted",
            Self::NowAccepted => "accepts what it refused",
            Self::OtherException => "raises another exception",
            Self::Reworded => "words an error differently",
            Self::InvariantRestored => "keeps an invariant that it broke",
        }
    }
}

impl Part {
    pub fn is_of_the_value(self) -> bool {
        matches!(self, Self::Value | Self::Form)
    }
}

impl Deviation {
    pub fn is_like(&self, other: &Self) -> bool {
        (self.kind, self.part, &self.pattern) == (other.kind, other.part, &other.pattern)
    }

    /// Whether another run has seen the same. Where only one side raises, or they raise different types,
    /// the message may hold an address or the time.
    pub fn is_repeated_by(&self, other: &Self) -> bool {
        let goes_by_words = matches!(self.kind, Kind::Different | Kind::Reworded);
        self.is_like(other) && (!goes_by_words || self.describe() == other.describe())
    }

    /// The type and the place, without the path. One `raise` shows at another path in each call.
    pub fn exception(&self) -> &str {
        self.pattern.split_once(' ').map_or("", |it| it.1)
    }

    pub fn steps(&self) -> Path<'_> {
        let step = |it| match it {
            &Key::Index(index) => Step::Index(index),
            Key::Name(name) if self.part.is_of_the_value() && is_word(name) => Step::Field(name),
            Key::Name(name) => Step::Key(name),
        };
        Path(self.path.iter().map(step).collect())
    }

    /// What the old side did, and what the new one does.
    pub fn describe(&self) -> [String; 2] {
        let place = match self.part {
            Part::Ending | Part::Value | Part::Form if self.path.is_empty() => String::new(),
            Part::Printed => format!("{}: ", self.pattern),
            Part::Ending | Part::Value | Part::Form => format!("at {}: ", self.steps()),
            part => format!("in the {part}, at {}: ", self.steps()),
        };
        let values = [self.before.as_ref(), self.after.as_ref()];
        let words = contrasted(values);
        [0, 1].map(|side| match values[side] {
            Some(Value::None) if self.part == Part::Ending => "accepted".into(),
            Some(Value::Text(it)) if self.part == Part::Form => {
                format!("{place}{}", prose(&**it))
            }
            _ => format!("{place}{}", words[side]),
        })
    }
}

fn is_word(key: &str) -> bool {
    key.len() > 1 && key.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_')
}

/// The first of each pattern. A run that gave no answer has none: that is for [`flips`].
pub fn deviations(before: &Observation, after: &Observation, input: &[u8]) -> Vec<Deviation> {
    let is_out_of_stack =
        |it: &Observation| it.refusals().iter().any(|it| it.kind == "RecursionError");
    let sides = [before, after];
    // How far a call gets before the stack ends depends on how the code is cut into functions.
    if sides.iter().any(|it| !it.ending.is_answer()) || sides.into_iter().all(is_out_of_stack) {
        return Vec::new();
    }
    let mut found = Found { all: Vec::new(), input };
    found.add(Part::Ending, sides.map(ending).each_ref());
    // Whatever else differs follows from that.
    if found.all.iter().any(|it| it.kind != Kind::Reworded) {
        return found.all;
    }
    found.add(Part::Value, [&before.value, &after.value]);
    if found.all.iter().any(|it| matches!(it.kind, Kind::NowRefused | Kind::NowAccepted)) {
        // A refusal cuts short what would have come after it.
        found.all.retain(|it| it.before.is_some() && it.after.is_some());
    }
    if found.all.iter().all(|it| matches!(it.kind, Kind::Different | Kind::Reworded)) {
        found.add(Part::Sent, sides.map(sent).each_ref());
    }
    if (&before.tree, &before.changes) != (&after.tree, &after.changes) {
        found.add(Part::Files, sides.map(files).each_ref());
    }
    if found.all.iter().all(|it| it.kind == Kind::Reworded) {
        found.add(Part::Events, sides.map(events).each_ref());
    }
    if found.all.iter().all(|it| it.kind == Kind::Reworded)
        && let [[old_text, old_forms], [new_text, new_forms]] = sides.map(|it| it.traits.items())
    {
        // An exception's attributes mostly hold its words again.
        if found.all.is_empty() {
            found.add_form([old_forms, new_forms]);
        }
        found.add(Part::Printed, [old_text, new_text]);
    }
    found.all.sort_by_key(|it| it.kind);
    found.all
}

fn ending(observation: &Observation) -> Value {
    match &observation.ending {
        Ending::Raised(it) => Value::Refused(it.clone().into()),
        _ => Value::None,
    }
}

fn sent(observation: &Observation) -> Value {
    let all = observation.notes.sent.iter();
    Value::map(all.map(|it| (it.route.as_str().into(), Value::bytes(&it.data))).collect())
}

fn files(observation: &Observation) -> Value {
    let outside = observation.changes.iter().map(|it| (it.describe().into(), Value::Flag(true)));
    let inside = observation.tree.whole_value();
    Value::map(inside.pairs().iter().cloned().chain(outside).collect())
}

/// Without those of imports, which only a worker's first call makes. To print a traceback also parses
/// source lines, under the name `<unknown>`.
fn events(observation: &Observation) -> Value {
    let mut counts = BTreeMap::<_, u64>::new();
    for action in &observation.trace {
        let Action::Event { name, paths, .. } = action else { continue };
        if !paths.iter().any(|it| it.contains_str(arena::LIBRARIES) || it == "<unknown>") {
            let paths: Vec<_> = paths.iter().map(printable).collect();
            let count = counts.entry(format!("{name}({})", paths.join(", "))).or_default();
            // How often a file is touched or an object is made is the code's own business.
            let is_counted = name.contains('.') && !name.starts_with("os.") && !name.contains("__");
            *count = if is_counted { *count + 1 } else { 1 };
        }
    }
    let words = |count| match count {
        1 => Value::text("announced"),
        _ => Value::text(format!("announced {count} times")),
    };
    Value::map(counts.into_iter().map(|(event, count)| (event.into(), words(count))).collect())
}

struct Found<'a> {
    all: Vec<Deviation>,
    input: &'a [u8],
}

impl Found<'_> {
    fn add(&mut self, part: Part, [before, after]: [&Value; 2]) {
        if before == after {
            return;
        }
        compare(before, after, |it| {
            let kind = match (it.ours, it.theirs) {
                (Some(Value::Unexamined(_)), _) | (_, Some(Value::Unexamined(_))) => {
                    return Continue(());
                }
                (Some(old), Some(new)) if [old, new].into_iter().all(names_a_module) => {
                    return Continue(());
                }
                (Some(_), Some(Value::Refused(_))) => Kind::NowRefused,
                (Some(Value::Refused(_)), Some(_)) => Kind::NowAccepted,
                _ => Kind::Different,
            };
            self.push(kind, part, &it.path, [it.ours, it.theirs]);
            if self.all.len() < MOST_DEVIATIONS { Continue(()) } else { Break(()) }
        });
        self.add_refusals(part, &mut Path::default(), [before, after]);
    }

    /// Each node of those trees holds a form and then the children, so every other step is the value's.
    fn add_form(&mut self, [before, after]: [&Value; 2]) {
        compare(before, after, |it| {
            let sides = [it.ours, it.theirs];
            if !sides
                .iter()
                .all(|it| matches!(it, Some(it @ Value::Text(_)) if !names_a_module(it)))
            {
                return Continue(());
            }
            let path = Path(it.path.0.iter().skip(1).step_by(2).copied().collect());
            self.push(Kind::Different, Part::Form, &path, sides);
            Break(())
        });
    }

    /// To the comparison, any two refusals agree.
    fn add_refusals<'v>(
        &mut self,
        part: Part,
        path: &mut Path<'v>,
        [before, after]: [&'v Value; 2],
    ) {
        if let Some((old, new)) = before.refusal().zip(after.refusal()) {
            let kind = if old.kind == new.kind { Kind::Reworded } else { Kind::OtherException };
            if old.kind != new.kind || wording(old) != wording(new) {
                self.push(kind, part, path, [Some(before), Some(after)]);
            }
        }
        let items = before.items().iter().zip(after.items()).enumerate();
        let items = items.map(|(at, (old, new))| (Step::Index(at), [old, new]));
        let pairs = before.pairs().iter();
        let pairs = pairs.filter_map(|(key, old)| Some((Step::Key(key), [old, after.get(key)?])));
        for (step, sides) in items.chain(pairs) {
            path.0.push(step);
            self.add_refusals(part, path, sides);
            path.0.pop();
        }
    }

    fn push(&mut self, kind: Kind, part: Part, path: &Path, sides: [Option<&Value>; 2]) {
        // A key that the input does not hold is one of the program's own.
        let general = path.0.iter().map(|&step| match step {
            Step::Key(key) if part == Part::Events => {
                Step::Field(key.split('(').next().unwrap_or(key))
            }
            Step::Key(key) if matches!(part, Part::Sent | Part::Printed) => Step::Field(key),
            Step::Key(key)
                if part.is_of_the_value() && is_word(key) && !self.input.contains_str(key) =>
            {
                Step::Field(key)
            }
            other => other,
        });
        let mut pattern = Path(general.collect()).pattern();
        let refusal = sides.into_iter().rev().find_map(|it| it?.refusal());
        if let Some(it) = refusal.filter(|_| kind != Kind::Different) {
            let frame = it.chain.last().map(|it| format!(" at {}:{}", it.function, it.line));
            pattern += &format!(" {}{}", it.kind, frame.unwrap_or_default());
        }
        let key = |step: &Step| match *step {
            Step::Index(index) => Key::Index(index),
            Step::Field(name) | Step::Key(name) => Key::Name(name.into()),
        };
        let ([before, after], path) = (sides.map(Option::<&_>::cloned), path.0.iter().map(key));
        let found = Deviation { kind, part, path: path.collect(), pattern, before, after };
        if self.all.len() < MOST_DEVIATIONS && !self.all.iter().any(|it| it.is_like(&found)) {
            self.all.push(found);
        }
    }
}

/// The two sides have theirs in different folders.
fn names_a_module(value: &Value) -> bool {
    value.as_bytes().contains_str(arena::LIBRARIES)
}

/// Without the addresses of objects, and the places of modules.
fn wording(exception: &Exception) -> Vec<&str> {
    let is_plain = |it: &&str| {
        !it.starts_with("0x7") && !it.starts_with("0x5") && !it.contains(arena::LIBRARIES)
    };
    exception.message.split(' ').filter(is_plain).collect()
}

/// The invariants that only one side breaks, each with its kind. A second reader has no say in these.
pub fn flips<'a>(before: &[&'a Hit], after: &[&'a Hit]) -> Vec<(Kind, &'a Hit)> {
    let counts =
        |it: &&&Hit| !it.symptom.is_disagreement() && it.symptom != crate::Symptom::ReferenceFault;
    // What is left of an older bug, or another face of it, is not new.
    let is_old = |new: &Hit| {
        before.iter().any(|old| match new.symptom.oracle() {
            Oracle::Crash => old.is_like(new),
            oracle => old.symptom.oracle() == oracle && old.class() >= new.class(),
        })
    };
    let broken = after.iter().filter(counts).filter(|it| !is_old(it));
    let restored =
        before.iter().filter(counts).filter(|old| !after.iter().any(|it| it.is_like(old)));
    let broken: Vec<_> = broken.map(|&it| (Kind::InvariantBroken, it)).collect();
    if broken.is_empty() {
        restored.map(|&it| (Kind::InvariantRestored, it)).collect()
    } else {
        broken
    }
}

/// Whether the new side is nearer to the reference. `None` if neither is.
pub fn is_nearer(sides: [&Observation; 2], reference: &Observation) -> Option<bool> {
    let [before, after] = sides.map(|it| {
        let accepts = |it: &Observation| it.ending == Ending::Returned;
        let mut count = 0;
        if accepts(it) && accepts(reference) {
            compare::<()>(&it.value, &reference.value, |_| {
                count += 1;
                Continue(())
            });
        }
        (accepts(it) != accepts(reference), count)
    });
    (before != after && reference.ending.is_answer()).then_some(after < before)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Symptom;

    fn returning(pairs: &[(&str, Value)]) -> Observation {
        let pairs = pairs.iter().map(|(key, it)| ((*key).into(), it.clone()));
        Observation { value: Value::map(pairs.collect()), ..Observation::default() }
    }

    fn raising(kind: &str, message: &str) -> Observation {
        let exception = Exception { kind: kind.into(), ..Exception::refusal(message) };
        Observation::ended(Ending::Raised(exception))
    }

    fn kinds(before: &Observation, after: &Observation) -> Vec<Kind> {
        deviations(before, after, b"").iter().map(|it| it.kind).collect()
    }

    #[test]
    fn each_way_of_ending_differently_has_its_kind() {
        let (accepts, refuses) = (returning(&[]), raising("ValueError", "no"));
        assert_eq!(kinds(&accepts, &refuses), [Kind::NowRefused]);
        assert_eq!(kinds(&refuses, &accepts), [Kind::NowAccepted]);
        assert_eq!(kinds(&refuses, &raising("OSError", "no")), [Kind::OtherException]);
        assert_eq!(kinds(&refuses, &raising("ValueError", "nay")), [Kind::Reworded]);
        assert_eq!(kinds(&refuses, &refuses), []);
        assert_eq!(kinds(&raising("E", "<a at 0x7f01>"), &raising("E", "<a at 0x7f02>")), []);
    }

    #[test]
    fn an_event_that_comes_less_often_counts_unless_it_is_of_a_file() {
        let side = |name: &str, path: &str, count| {
            let event =
                Action::Event { name: name.into(), paths: vec![path.into()], is_refused: false };
            Observation { trace: vec![event; count], ..Observation::default() }
        };
        let differ =
            |name, path, count| kinds(&side(name, path, 2), &side(name, path, count)).len();
        assert_eq!(["a.send", "open", "os.chmod"].map(|it| differ(it, "a", 1)), [1, 0, 0]);
        assert_eq!(["a", "<unknown>"].map(|it| differ("open", it, 0)), [1, 0]);
    }

    #[test]
    fn a_field_that_always_differs_hides_no_other() {
        let side = |number: u8, words| {
            returning(&[
                ("data", Value::refused(words)),
                ("size", number.into()),
                ("time", number.into()),
            ])
        };
        let found = deviations(&side(1, "no"), &side(2, "nay"), b"");
        let patterns: Vec<_> = found.iter().map(|it| &it.pattern[..]).collect();
        assert_eq!(patterns, ["size", "time", "data error"]);
        assert_eq!(found[0].describe(), ["at size: 1", "at size: 2"]);
    }

    #[test]
    fn what_a_fix_leaves_of_a_bug_is_not_newly_broken() {
        let [old, left] =
            [Symptom::Injection, Symptom::RouteGap].map(|it| Hit::new(it, String::new()));
        assert_eq!(flips(&[&old], &[&left]), [(Kind::InvariantRestored, &old)]);
        assert_eq!(flips(&[], &[&left]), [(Kind::InvariantBroken, &left)]);
        assert_eq!(flips(&[&old], &[&old]), []);
    }
}
