//! The parts of the search that can be switched off, to measure what each is worth.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Aid {
    /// Generating and mutating records. Without it, only the file's bytes are mutated.
    Structure,
    Coverage,
    Comparisons,
    /// The combinations of outcomes, and the maxima.
    Outcomes,
}

/// All of them by default.
#[derive(Clone, Copy, Default)]
pub struct Aids {
    lacking: u8,
}

impl Aids {
    pub fn without(lacking: &[Aid]) -> Self {
        Self { lacking: lacking.iter().fold(0, |bits, &aid| bits | 1 << aid as u8) }
    }

    pub fn has(self, aid: Aid) -> bool {
        self.lacking & 1 << aid as u8 == 0
    }
}
