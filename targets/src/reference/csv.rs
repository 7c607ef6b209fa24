//! The `csv` crate's view. It has no row for a blank line.

use std::io::Read;

use bstr::ByteSlice;
use csv::ReaderBuilder;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Shape, Value};

use super::answer::Outcome;

pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let sign = |name, usual| request.call.text(name).map_or(usual, |it| it.as_bytes()[0]);
    let text = request.input.to_str_lossy();
    let mut reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(sign("delimiter", b','))
        .quote(sign("quotechar", b'"'))
        .quoting(request.call.text("quoting") != Some("QUOTE_NONE"))
        // A blank line keeps the crate from dropping a byte order mark, which is the codec's affair.
        .from_reader(b"\n".chain(text.as_bytes()));
    let rows = reader.byte_records().collect::<Result<Vec<_>, _>>()?;
    // Built as the worker builds it, so that a large table has the same hash.
    let shape = |&(row, field): &(Option<usize>, Option<usize>)| match (row, field) {
        (None, _) => Shape::List((0..rows.len()).map(|it| (Some(it), None)).collect()),
        (Some(at), None) => Shape::List((0..rows[at].len()).map(|it| (row, Some(it))).collect()),
        (Some(at), Some(field)) => Shape::Whole(Value::text(&rows[at][field])),
    };
    answer.value = Value::build((None, None), request.limits.nodes, |_| None, shape);
    Ok(())
}
