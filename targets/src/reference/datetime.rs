//! The `jiff` crate's view.

use jiff::fmt::temporal::Pieces;
use stdfuzz_case::Observation;
use stdfuzz_case::protocol::Request;

use super::answer::{Outcome, moment};

pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let pieces = Pieces::parse(&request.input[..])?;
    let (date, time) = (pieces.date(), pieces.time().unwrap_or_default());
    let [hour, minute, second] = [time.hour(), time.minute(), time.second()].map(i64::from);
    let clock = [hour, minute, second, i64::from(time.subsec_nanosecond() / 1000)];
    let offset = pieces.to_numeric_offset().map(|it| it.seconds().into());
    let day = [date.year().into(), date.month().into(), date.day().into()];
    answer.value = moment(Some(day), Some((clock, offset)));
    Ok(())
}
