//! From Python's objects to an observation's types, and from a call to arguments.

use std::borrow::Cow;

use anyhow::{Result, bail};
use pyo3::exceptions::PyBaseException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use stdfuzz_case::protocol::{Limits, Request};
use stdfuzz_case::{Argument, Comparison, Ending, Exception, Frame, Key, Shape, Value};

type Object<'py> = Bound<'py, PyAny>;
type Pairs<T> = Vec<(T, T)>;

pub fn options<'py>(py: Python<'py>, request: &Request) -> PyResult<Bound<'py, PyDict>> {
    let options = PyDict::new(py);
    for (name, value) in &request.arguments {
        match value {
            Argument::Flag(flag) => options.set_item(name, flag)?,
            Argument::Number(number) => options.set_item(name, number)?,
            Argument::Text(text) => options.set_item(name, text)?,
        }
    }
    if let Some(script) = &request.script {
        options.set_item("script", script)?;
    }
    Ok(options)
}

pub fn ending(tag: &str, detail: &Object) -> Result<Ending> {
    Ok(match tag {
        "returned" => Ending::Returned,
        "raised" => exception(detail)?.map_or_else(Ending::Unavailable, Ending::Raised),
        "out-of-memory" => Ending::OutOfMemory { chain: chain(detail)? },
        "unavailable" => Ending::Unavailable(detail.extract()?),
        _ => bail!("unknown ending {tag}"),
    })
}

/// From `describe_exception`: the exception, or why something was not examined.
fn exception(described: &Object) -> PyResult<Result<Exception, String>> {
    if described.is_instance_of::<PyString>() {
        return described.extract().map(Err);
    }
    let (kind, module, message, documented, frames): (_, _, _, _, Object) = described.extract()?;
    Ok(Ok(Exception { kind, module, message, documented, chain: chain(&frames)? }))
}

pub fn chain(frames: &Object) -> PyResult<Vec<Frame>> {
    let frames: Vec<(String, String, u32)> = frames.extract()?;
    Ok(frames
        .into_iter()
        .map(|(module, function, line)| Frame { module, function, line })
        .collect())
}

/// An input can declare a number of any size.
pub fn amount(number: &Object) -> u64 {
    let vast = || if number.lt(0).unwrap_or(false) { 0 } else { i64::MAX };
    number.extract::<i64>().unwrap_or_else(|_| vast()).clamp(0, 1 << 62) as u64
}

pub fn value(runner: &Bound<'_, PyModule>, root: Object, limits: &Limits) -> Value {
    let (most_nodes, mut objects_left) = (limits.nodes, limits.objects);
    // Each node is held to the end, so that no later one gets its address.
    let mut held = Vec::new();
    let identity = |it: &Object| {
        let is_small = it.is_none()
            || it.is_exact_instance_of::<PyInt>()
            || ((it.is_exact_instance_of::<PyString>() || it.is_exact_instance_of::<PyBytes>())
                && it.len().is_ok_and(|it| it < 256));
        (!is_small).then(|| it.as_ptr().addr())
    };
    Value::build(root, most_nodes, identity, |node| {
        // Properties can make new objects without end.
        if held.len() as u64 > 64 * most_nodes {
            return Shape::Whole(Value::Unexamined("a value that has no end".into()));
        }
        held.push(node.clone().unbind());
        let unexamined = |_| {
            let kind = node.get_type().name().map(|it| it.to_string()).unwrap_or_default();
            Shape::Whole(Value::Unexamined(format!(
                "a value of type {kind}, which cannot be looked into"
            )))
        };
        let shape = shape(runner, node, &mut objects_left);
        match limits.objects {
            Some(_) => shape.unwrap_or(Shape::Whole(Value::None)),
            None => shape.unwrap_or_else(unexamined),
        }
    })
}

fn shape<'py>(
    runner: &Bound<'_, PyModule>,
    node: &Object<'py>,
    objects_left: &mut Option<u32>,
) -> PyResult<Shape<Object<'py>>> {
    let py = node.py();
    Ok(Shape::Whole(if let Ok(text) = node.cast_exact::<PyString>() {
        Value::text(bytes_of(text)?)
    } else if node.is_exact_instance_of::<PyInt>() {
        integer(node)?
    } else if let Ok(bytes) = node.cast_exact::<PyBytes>() {
        Value::bytes(bytes.as_bytes())
    } else if node.is_none() {
        Value::None
    } else if let Ok(flag) = node.cast_exact::<PyBool>() {
        Value::Flag(flag.is_true())
    } else if let Ok(number) = node.cast_exact::<PyFloat>() {
        Value::real(number.value())
    } else if let Ok(list) = node.cast_exact::<PyList>() {
        return Ok(Shape::List(list.iter().collect()));
    } else if let Ok(tuple) = node.cast_exact::<PyTuple>() {
        return Ok(Shape::List(tuple.iter().collect()));
    } else if let Some(pairs) = node.cast_exact::<PyDict>().ok().and_then(pairs) {
        return Ok(Shape::Map(pairs));
    } else if node.is_instance_of::<PyBaseException>() {
        let described =
            exception(&runner.call_method1("describe_exception", (node.clone().unbind(),))?)?;
        described.map_or_else(Value::Unexamined, |it| Value::Refused(it.into()))
    } else if *objects_left == Some(0) {
        Value::None
    } else {
        *objects_left = objects_left.map(|it| it - 1);
        let plain = py.import(intern!(py, "stdfuzz_values"))?.call_method1("plain", (node,))?;
        return shape(runner, &plain, objects_left);
    }))
}

fn bytes_of<'a>(text: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, [u8]>> {
    let with_surrogates =
        |_| text.call_method1("encode", ("utf-8", "surrogatepass"))?.extract().map(Cow::Owned);
    text.to_str().map(|it| it.as_bytes().into()).or_else(with_surrogates)
}

/// `None` unless every key is text with no surrogate.
fn pairs<'py>(dict: &Bound<'py, PyDict>) -> Option<Vec<(Key, Object<'py>)>> {
    let pair = |(key, value): (Object<'py>, _)| {
        Some((key.cast_into::<PyString>().ok()?.to_str().ok()?.into(), value))
    };
    dict.iter().map(pair).collect()
}

fn integer(number: &Object) -> PyResult<Value> {
    let small = number.extract::<i64>().map(i128::from).or_else(|_| number.extract::<i128>());
    small.map(Value::Integer).or_else(|_| {
        let digits: String = number.call_method1("__format__", ("x",))?.extract()?;
        let hash = crc32fast::hash(digits.as_bytes()).into();
        Ok(Value::Hashed { kind: "an integer".into(), size: digits.len() as u64, hash })
    })
}

pub fn comparisons(logged: &Object) -> PyResult<Vec<Comparison>> {
    let (numbers, texts): (Pairs<i64>, Pairs<PyBackedBytes>) = logged.extract()?;
    let numbers = numbers.into_iter().map(|(left, right)| Comparison::Numbers(left, right));
    let texts =
        texts.iter().map(|(left, right)| Comparison::Bytes(left[..].into(), right[..].into()));
    Ok(numbers.chain(texts).collect())
}
