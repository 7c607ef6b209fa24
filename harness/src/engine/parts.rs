//! The parts of the search that can be switched off, to measure what each is worth.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    /// Generating and mutating records. Without it, only the file's bytes are mutated.
    Structure,
    Coverage,
    Comparisons,
    /// The combinations of outcomes, and the maxima.
    Outcomes,
}

/// All of them by default.
#[derive(Clone, Copy, Default)]
pub struct Parts {
    lacking: u8,
}

impl Parts {
    pub fn without(lacking: &[Part]) -> Self {
        Self { lacking: lacking.iter().fold(0, |bits, &part| bits | 1 << part as u8) }
    }

    pub fn has(self, part: Part) -> bool {
        self.lacking & 1 << part as u8 == 0
    }
}
