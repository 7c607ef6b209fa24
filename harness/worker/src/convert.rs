//! From the runner's plain tuples to an observation's types, and from a call to arguments.

use anyhow::{Result, bail};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyDict;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Comparison, Content, Ending, Exception, Member, Usage, Value};

type Pairs<T> = Vec<(T, T)>;
type PyException = (String, String, bool, Vec<String>);
type PyTagged<'py> = (PyBackedStr, Bound<'py, PyAny>);
type PyMember<'py> = (
    PyBackedBytes,
    PyBackedStr,
    PyBackedBytes,
    Bound<'py, PyAny>,
    PyTagged<'py>,
    Vec<String>,
    PyBackedBytes,
    (Bound<'py, PyAny>, Bound<'py, PyAny>),
);

pub fn options<'py>(py: Python<'py>, request: &Request) -> PyResult<Bound<'py, PyDict>> {
    let options = PyDict::new(py);
    for (name, value) in &request.arguments {
        match value {
            Value::Flag(flag) => options.set_item(name, flag)?,
            Value::Number(number) => options.set_item(name, number)?,
            Value::Text(text) => options.set_item(name, text)?,
        }
    }
    if let Some(script) = &request.script {
        options.set_item("script", script)?;
    }
    Ok(options)
}

/// Adds what only the runner knows to what the meter measured.
pub fn usage(noted: &Bound<'_, PyAny>, measured: &Usage) -> PyResult<Usage> {
    let (largest_read, asked, output, memory_chain, busy_chain, stall_micros) = noted.extract()?;
    let [largest_read, asked, output] = [largest_read, asked, output].map(|it| amount(&it) as u64);
    Ok(Usage { largest_read, asked, output, memory_chain, busy_chain, stall_micros, ..*measured })
}

pub fn outcome(outcome: &Bound<'_, PyAny>) -> Result<(Ending, Vec<Member>)> {
    let ((tag, detail), members): (PyTagged, Vec<PyMember>) = outcome.extract()?;
    let ending = match &*tag {
        "returned" => Ending::Returned,
        "raised" => Ending::Raised(exception(&detail)?),
        "out-of-memory" => Ending::OutOfMemory { chain: detail.extract()? },
        "unavailable" => Ending::Unavailable(detail.extract()?),
        _ => bail!("unknown ending {tag}"),
    };
    Ok((ending, members.into_iter().map(member).collect::<Result<_>>()?))
}

/// An input can declare a number of any size.
fn clamped(number: &Bound<'_, PyAny>) -> i128 {
    const LARGEST: i128 = 1 << 126;
    let large = || number.extract::<i128>().map(|it| it.clamp(-LARGEST, LARGEST));
    let vast = || if number.lt(0).unwrap_or(false) { -LARGEST } else { LARGEST };
    number.extract::<i64>().map(i128::from).or_else(|_| large()).unwrap_or_else(|_| vast())
}

fn amount(number: &Bound<'_, PyAny>) -> i64 {
    clamped(number).clamp(0, 1 << 62) as i64
}

fn exception(detail: &Bound<'_, PyAny>) -> PyResult<Exception> {
    let (kind, message, documented, chain): PyException = detail.extract()?;
    Ok(Exception { kind, message, documented, chain })
}

fn member(
    (name, kind, link, size, (tag, detail), notes, raw_name, (start, end)): PyMember,
) -> Result<Member> {
    let content = match &*tag {
        "unread" => Content::Unread,
        "read" => detail.extract().map(|(length, crc)| Content::Read { length, crc })?,
        "refused" => Content::Refused(exception(&detail)?),
        "skipped" => Content::Skipped(detail.extract()?),
        _ => bail!("unknown content {tag}"),
    };
    let (name, link, raw_name) = (name[..].into(), link[..].into(), raw_name[..].into());
    let (size, extent) = (clamped(&size), (amount(&start), amount(&end)));
    Ok(Member { name, kind: kind.parse()?, link, size, content, notes, raw_name, extent })
}

pub fn comparisons(logged: &Bound<'_, PyAny>) -> PyResult<Vec<Comparison>> {
    let (numbers, texts): (Pairs<i64>, Pairs<PyBackedBytes>) = logged.extract()?;
    let numbers = numbers.into_iter().map(|(left, right)| Comparison::Numbers(left, right));
    let texts =
        texts.iter().map(|(left, right)| Comparison::Bytes(left[..].into(), right[..].into()));
    Ok(numbers.chain(texts).collect())
}
