//! How much a run may use. Budgets follow the input, and never the time of day or the machine's load.

use stdfuzz_case::Usual;
use stdfuzz_case::protocol::Limits;
use stdfuzz_jail::FILE_LIMIT;

pub const LARGEST_INPUT: u64 = 256 << 20;
const STOCK_RECURSION_LIMIT: u32 = 1000;
const MOST_READ: u64 = 5 << 28;
/// The jail's disk is memory too.
const MOST_WRITTEN: u64 = 1 << 28;
pub const MOST_MEMORY: u64 = 320 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Tight, so that a known hang costs little. Running out of steps or of stack is only a
    /// suspicion.
    Search,
    /// Enough steps to tell a slow input from an endless one.
    Patient,
    /// Patient, but not with one call of C code. That it stalls tells enough.
    Series,
    /// Patient, and enough for a large real archive.
    Full,
    /// For fitting how work grows: enough for several doublings past what is suspect.
    Measure,
    /// For the first of those sizes, and for one after a quick one. Only exponential work stalls there.
    QuickMeasure,
}

impl Effort {
    /// `weight` is the input's size after decompression.
    pub fn limits(self, weight: u64, usual: Usual) -> Limits {
        let output = ((1 << 22) + 4 * weight).min(MOST_READ);
        let search = Limits {
            steps: (Usual::MARGIN * usual.steps).max(15_000)
                + (4 * weight).min(50_000)
                + weight / 8,
            nodes: 4096 + (2 * weight).min(1 << 24),
            objects: None,
            output,
            assumed_output: output,
            written: ((1 << 22) + 4 * weight).min(MOST_WRITTEN),
            memory: MOST_MEMORY,
            may_hold_all: weight < MOST_MEMORY / 5,
            files: (1000 + weight / 64).min(FILE_LIMIT),
            cpu_seconds: (2 + (weight >> 21)).min(200),
            stall_micros: (Usual::MARGIN * usual.micros).max(50_000) + 2 * weight,
            recursion: 70,
        };
        let patient = Limits {
            steps: (4 * Usual::MARGIN * usual.steps).max(400_000) + 60 * weight,
            cpu_seconds: search.cpu_seconds * 3,
            stall_micros: (4 * Usual::MARGIN * usual.micros).max(1_000_000) + 20 * weight,
            recursion: STOCK_RECURSION_LIMIT,
            ..search
        };
        match self {
            Self::Search => search,
            Self::Patient => patient,
            Self::Series => Limits { stall_micros: search.stall_micros, ..patient },
            Self::Measure => {
                Limits { steps: 6_000_000, output: MOST_READ, files: FILE_LIMIT, ..patient }
            }
            Self::QuickMeasure => {
                Limits { stall_micros: search.stall_micros, ..Self::Measure.limits(weight, usual) }
            }
            Self::Full => Limits {
                output: MOST_READ,
                written: MOST_WRITTEN,
                files: FILE_LIMIT,
                cpu_seconds: patient.cpu_seconds + 6,
                ..patient
            },
        }
    }
}
