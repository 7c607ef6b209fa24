//! A value, and a path within one, as Python literals.

use stdfuzz_case::{Path, Step, Value};
use stdfuzz_targets::python;

pub fn text(text: &[u8]) -> String {
    match str::from_utf8(text) {
        Ok(text) if text.is_ascii() && text.len() < 80 => python::text(text),
        _ => format!("({}).decode(errors=\"surrogatepass\")", python::bytes(text)),
    }
}

pub fn path(path: &Path) -> String {
    let step = |step: &Step| match step {
        Step::Index(index) => index.to_string(),
        Step::Field(key) | Step::Key(key) => text(key.as_bytes()),
    };
    format!("[{}]", path.0.iter().map(step).collect::<Vec<_>>().join(", "))
}

/// A container is only its type, since a difference within one has a longer path. What is too
/// large to write is an ellipsis.
pub fn value(value: Option<&Value>) -> String {
    match value {
        None => "\"<nothing>\"".into(),
        Some(Value::Real(bits)) => format!("float(\"{:?}\")", f64::from_bits(*bits)),
        Some(Value::Text(it)) => text(it),
        Some(Value::Bytes(it)) => python::bytes(it),
        Some(Value::List(_)) => "list".into(),
        Some(Value::Map(_) | Value::Record(_)) => "dict".into(),
        Some(it @ (Value::None | Value::Flag(_) | Value::Integer(_))) => it.to_string(),
        Some(_) => "...".into(),
    }
}
