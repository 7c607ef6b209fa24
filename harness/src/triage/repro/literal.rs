//! A value, and a path within one, as Python expressions.

use stdfuzz_case::{Step, Value};
use stdfuzz_targets::python;

pub fn step(step: &Step) -> String {
    match step {
        Step::Index(index) => index.to_string(),
        Step::Field(key) | Step::Key(key) => python::text(key),
    }
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

pub fn path(steps: &[Step]) -> String {
    list(steps.iter().map(step))
}

/// `None` for a container, and for what was too large to keep.
pub fn value(value: &Value) -> Option<String> {
    Some(match value {
        Value::Real(bits) => match f64::from_bits(*bits) {
            number if number.is_finite() => format!("{number:?}"),
            number => format!("float(\"{number}\")"),
        },
        Value::Text(it) => str::from_utf8(it).map_or_else(
            |_| format!("({}).decode(errors=\"surrogatepass\")", python::bytes(it)),
            python::text,
        ),
        Value::Bytes(it) => python::bytes(it),
        Value::None | Value::Flag(_) | Value::Integer(_) => value.to_string(),
        _ => return None,
    })
}
