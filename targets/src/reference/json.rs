//! The `serde_json` crate's view.

use serde_json::Value as Json;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Shape, Value};

use super::answer::Outcome;

pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let root: Json = serde_json::from_slice(&request.input)?;
    answer.value = Value::build(&root, request.limits.nodes, |_| None, |it| shape(it));
    Ok(())
}

fn shape(node: &Json) -> Shape<&Json> {
    Shape::Whole(match node {
        Json::Array(items) => return Shape::List(items.iter().collect()),
        Json::Object(it) => return Shape::Map(it.iter().map(|(k, it)| (k.into(), it)).collect()),
        Json::Null => Value::None,
        Json::Bool(flag) => Value::Flag(*flag),
        Json::String(text) => Value::text(text),
        Json::Number(it) => {
            it.as_i128().map_or(Value::real(it.as_f64().unwrap_or(0.0)), Value::from)
        }
    })
}
