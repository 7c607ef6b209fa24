//! What a run costs, in steps. The probes see only the library's Python code, so the rest is
//! estimated from what is the same on every run.

use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Ending, Limit, Observation};
use stdfuzz_oracles::work;
use stdfuzz_targets::{Codec, Model};

/// What any run costs.
pub const RUN_OVERHEAD: u64 = 300;
/// The bytes that the engine compresses in the time of one step.
const COMPRESSED_PER_STEP: u64 = 32;
const QUICKLY_COMPRESSED_PER_STEP: u64 = 128;
const COPIED_PER_STEP: u64 = 8 << 10;
const FILLED_PER_STEP: u64 = 2 << 10;
/// For each file operation or audit event.
const PER_ACTION: u64 = 30;
/// The nodes of a value that are passed on in the time of one step.
const NODES_PER_STEP: u64 = 2;
const PER_SECOND: u64 = 1_000_000;

/// `bytes` are what `input` wrote.
pub fn of_writing(input: &dyn Model, bytes: &[u8]) -> u64 {
    let is_quick = Codec::of(bytes).is_some_and(Codec::is_quick);
    input.compressed_on_writing()
        / if is_quick { QUICKLY_COMPRESSED_PER_STEP } else { COMPRESSED_PER_STEP }
}

pub fn of_python(observation: &Observation, request: &Request, weight: u64, is_flat: bool) -> u64 {
    let unprobed = match observation.ending {
        Ending::Unresponsive => request.limits.cpu_seconds * PER_SECOND,
        Ending::Died { .. } => PER_SECOND / 10,
        _ if work::is_slow_in_c(observation, weight) => observation.usage.cpu_micros,
        _ => {
            // A text declares no dictionary, so what is granted for it is likely to be filled.
            let is_all_filled = is_flat && observation.usage.peak <= request.limits.memory;
            weight.min(1 << 24) / 128
                + of_data(observation, is_all_filled)
                + observation.usual.micros
        }
    };
    let files = PER_ACTION * observation.trace.len() as u64;
    observation.steps + RUN_OVERHEAD + files + request.input.len() as u64 / 32 + unprobed
}

pub fn of_reference(observation: &Observation) -> u64 {
    match observation.ending {
        Ending::Unresponsive | Ending::Limited(Limit::Memory) => PER_SECOND,
        _ if observation.usage.cpu_micros > work::NO_ACCIDENT => observation.usage.cpu_micros,
        _ => of_data(observation, false),
    }
}

fn of_data(observation: &Observation, is_all_filled: bool) -> u64 {
    let usage = &observation.usage;
    // One large request may never be touched. Less than 4 MiB depends on the allocator's state.
    let untouched = if is_all_filled { 0 } else { usage.largest_request };
    let [filled, copied] =
        [usage.peak.saturating_sub(untouched), usage.churn].map(|it| it >> 22 << 22);
    // What is sent out is passed on twice, and read back.
    let mut nodes: u64 =
        observation.notes.sent.iter().map(|it| 16 + it.data.len() as u64 / 32).sum();
    observation.value.walk(&mut |_| nodes += 1);
    nodes / NODES_PER_STEP + filled / FILLED_PER_STEP + copied / COPIED_PER_STEP
}

#[cfg(test)]
mod tests {
    use stdfuzz_case::{Usage, Usual};
    use stdfuzz_targets::tar::{Archive, Entry, TAR, Wrapper};

    use super::*;
    use crate::run::Effort;

    #[test]
    fn memory_costs_work_when_it_is_filled_or_copied_and_not_when_it_is_only_asked_for() {
        let cost = |peak, largest_request, churn| {
            let usage = Usage { peak, largest_request, churn, ..Usage::default() };
            of_reference(&Observation { usage, ..Observation::default() })
        };
        assert_eq!(cost((1 << 32) + 5000, 1 << 32, 0), 0);
        assert_eq!(cost((1 << 28) + 5000, 100, 0), 1 << 17);
        assert_eq!(cost(1 << 24, 1 << 24, 1 << 33), 1 << 20);
    }

    #[test]
    fn one_large_request_for_a_text_costs_work_unless_it_is_refused() {
        let request = Request::new(b"", Effort::Search.limits(0, Usual::default()));
        let cost = |peak| {
            let usage = Usage { peak, largest_request: peak, ..Usage::default() };
            of_python(&Observation { usage, ..Observation::default() }, &request, 0, true)
        };
        assert_eq!([1 << 28, 1 << 32].map(|it| cost(it) - cost(0)), [1 << 17, 0]);
    }

    #[test]
    fn writing_costs_work_only_when_it_compresses_and_least_for_gzip() {
        let cost = |codec: Option<Codec>| {
            let mut archive = Archive::of([Entry::file("name", "x".repeat(1 << 16))]);
            archive.wrapper =
                codec.map(|it| Wrapper { codec: it, original: None, gzip_header: None });
            of_writing(&archive, &archive.write())
        };
        let [plain, gzip, bzip2] = [None, Some(Codec::Gzip), Some(Codec::Bzip2)].map(cost);
        assert!(plain == 0 && gzip > 500 && bzip2 == 4 * gzip, "{plain} {gzip} {bzip2}");
        let copied = include_bytes!("../../../seeds/tar/file.tar.bz2");
        assert_eq!(of_writing(&*(TAR.lift)(copied), copied), 0);
    }
}
