//! The one comparison of two values, whichever readers gave them.

use std::fmt::{self, Display};
use std::ops::ControlFlow;

use crate::{Value, printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    Index(usize),
    /// Of a record.
    Field(&'a str),
    /// Of a map, so it may come from the input.
    Key(&'a str),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path<'a>(pub Vec<Step<'a>>);

/// A place where two values differ. `None` is a missing item or key.
#[derive(Clone, Debug)]
pub struct Difference<'a> {
    pub path: Path<'a>,
    pub ours: Option<&'a Value>,
    pub theirs: Option<&'a Value>,
}

/// Two values that differ, in words. Of long texts, that is the part where they first do.
pub fn contrasted(values: [Option<&Value>; 2]) -> [String; 2] {
    const SHOWN: usize = 32;
    let [one, other] = values.map(|it| it.map_or(&[][..], Value::as_bytes));
    let start =
        one.iter().zip(other).take_while(|it| it.0 == it.1).count().saturating_sub(SHOWN / 4);
    values.map(|it| match it {
        Some(it) if one.len().min(other.len()) > 2 * SHOWN => {
            let all = it.as_bytes();
            let part = printable(&all[start..all.len().min(start + SHOWN)]);
            format!("{} bytes, with \"{part}\" from offset {start}", all.len())
        }
        _ => it.map_or("nothing".into(), Value::to_string),
    })
}

/// Gives `visit` each difference, in order. Of two lists of unlike length, only the first item that
/// one lacks is a difference. Two refusals agree. What is not examined differs from anything, and
/// so does a record that shares no field.
pub fn compare<'a, T>(
    ours: &'a Value,
    theirs: &'a Value,
    mut visit: impl FnMut(&Difference<'a>) -> ControlFlow<T>,
) -> Option<T> {
    let mut at = Difference { path: Path::default(), ours: Some(ours), theirs: Some(theirs) };
    descend(&mut at, &mut visit).break_value()
}

fn descend<'a, T>(
    at: &mut Difference<'a>,
    visit: &mut impl FnMut(&Difference<'a>) -> ControlFlow<T>,
) -> ControlFlow<T> {
    let (Some(ours), Some(theirs)) = (at.ours, at.theirs) else { return visit(at) };
    let mut enter = |at: &mut Difference<'a>, step, ours, theirs| {
        at.path.0.push(step);
        (at.ours, at.theirs) = (ours, theirs);
        descend(at, visit)?;
        at.path.0.pop();
        ControlFlow::Continue(())
    };
    match (ours, theirs) {
        (Value::List(one), Value::List(other)) => {
            let count = one.len().min(other.len()) + usize::from(one.len() != other.len());
            (0..count).try_for_each(|it| enter(at, Step::Index(it), one.get(it), other.get(it)))
        }
        (Value::Map(one), Value::Map(other)) => {
            let more = other.iter().filter(|(key, _)| ours.get(key).is_none());
            (one.iter().chain(more))
                .try_for_each(|(key, _)| enter(at, Step::Key(key), ours.get(key), theirs.get(key)))
        }
        (Value::Map(_) | Value::Record(_), Value::Record(fields))
            if fields.iter().any(|(name, _)| ours.get(name).is_some()) =>
        {
            let shared = fields.iter().filter_map(|(name, it)| Some((name, ours.get(name)?, it)));
            { shared }.try_for_each(|(name, a, b)| enter(at, Step::Field(name), Some(a), Some(b)))
        }
        (Value::Refused(_), Value::Refused(_)) => ControlFlow::Continue(()),
        _ if ours == theirs && !matches!(ours, Value::Unexamined(_)) => ControlFlow::Continue(()),
        _ => visit(at),
    }
}

impl<'a> Path<'a> {
    /// Without its indices and keys, as in `members[*].linkname`.
    pub fn pattern(&self) -> String {
        let parts = self.0.iter().map(|step| match step {
            Step::Index(_) => "[*]".into(),
            Step::Field(name) => format!(".{name}"),
            Step::Key(_) => ".*".into(),
        });
        parts.collect::<String>().trim_start_matches('.').into()
    }

    /// What the first `steps` lead to.
    pub fn follow(&self, steps: usize, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().take(steps).try_fold(root, |value, step| match *step {
            Step::Index(index) => value.items().get(index),
            Step::Field(key) | Step::Key(key) => value.get(key),
        })
    }
}

impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("the top");
        }
        self.0.iter().enumerate().try_for_each(|(at, step)| match step {
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Field(name) => write!(f, "{}{name}", if at == 0 { "" } else { "." }),
            Step::Key(key) => write!(f, "[\"{}\"]", printable(key)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(ours: &Value, theirs: &Value) -> Vec<String> {
        let mut paths = Vec::new();
        compare::<()>(ours, theirs, |it| {
            paths.push(format!("{} as {}", it.path, it.path.pattern()));
            ControlFlow::Continue(())
        });
        paths
    }

    fn map<const N: usize>(pairs: [(&str, Value); N]) -> Value {
        Value::map(pairs.map(|(key, value)| (key.into(), value)).into())
    }

    #[test]
    fn a_record_may_leave_a_field_out_and_a_map_may_not() {
        let ours = map([("a", 1u8.into()), ("b", 2u8.into())]);
        let theirs = [("b", 3u8.into()), ("c", 4u8.into())];
        assert_eq!(paths(&ours, &Value::record(theirs.clone())), ["b as b"]);
        assert_eq!(paths(&ours, &map(theirs)), ["[\"a\"] as *", "[\"b\"] as *", "[\"c\"] as *"]);
    }

    #[test]
    fn a_path_names_the_item_and_a_longer_list_differs_once() {
        let ours = map([("members", Value::list([map([("link", Value::text("a"))])]))]);
        let member = Value::record([("link", Value::text("b"))]);
        let theirs = Value::record([("members", Value::list(vec![member; 3]))]);
        let expected = ["members[0].link as members[*].link", "members[1] as members[*]"];
        assert_eq!(paths(&ours, &theirs), expected);
    }

    #[test]
    fn long_texts_are_shown_where_they_differ() {
        let values = ["b", "c"].map(|it| Value::text(format!("{0}{it}{0}", "a".repeat(300))));
        let [one, other] = contrasted(values.each_ref().map(Some));
        assert!(one.contains("aba") && other.contains("aca"), "{one}");
    }

    #[test]
    fn types_count_and_what_was_not_examined_never_agrees() {
        let unread = || Value::Unexamined("why".into());
        for (ours, theirs) in [
            (1u8.into(), Value::Flag(true)),
            (1u8.into(), Value::real(1.0)),
            (Value::real(0.0), Value::real(-0.0)),
            (Value::text("a"), Value::bytes("a")),
            (unread(), unread()),
        ] {
            assert_eq!(paths(&ours, &theirs).len(), 1, "{ours}");
        }
        assert!(paths(&Value::refused("a"), &Value::refused("b")).is_empty());
        assert!(paths(&Value::real(f64::NAN), &Value::real(-f64::NAN)).is_empty());
    }
}
