//! How much a run may use. Budgets follow the input, and never the time of day or the machine's load.

use stdfuzz_case::protocol::Limits;
use stdfuzz_jail::{FILE_LIMIT, OUTPUT_LIMIT};

const STOCK_RECURSION_LIMIT: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Tight, so that a known hang costs little. Running out of steps or of stack is only a
    /// suspicion.
    Search,
    /// Enough steps to tell a slow input from an endless one.
    Patient,
    /// Patient, and with room for a large real archive.
    Full,
}

impl Effort {
    /// `weight` is the input's size after decompression.
    pub fn limits(self, weight: u64) -> Limits {
        let search = Limits {
            steps: 15_000 + (4 * weight).min(50_000) + weight / 8,
            output: ((1 << 22) + 4 * weight).min(OUTPUT_LIMIT),
            files: (1000 + weight / 64).min(FILE_LIMIT),
            cpu_seconds: (2 + (weight >> 21)).min(200),
            recursion: 150,
        };
        let patient = Limits {
            steps: 400_000 + 60 * weight,
            cpu_seconds: search.cpu_seconds * 3,
            recursion: STOCK_RECURSION_LIMIT,
            ..search
        };
        match self {
            Self::Search => search,
            Self::Patient => patient,
            Self::Full => Limits {
                output: OUTPUT_LIMIT,
                files: FILE_LIMIT,
                cpu_seconds: patient.cpu_seconds + 6,
                ..patient
            },
        }
    }
}
