//! The parts of the search that can be switched off, to measure what each is worth.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    /// Generating and mutating records. Without it, only the file's bytes are mutated.
    Structure,
    Coverage,
    Comparisons,
    /// The combinations of outcomes, and the sizes of costs.
    Outcomes,
    /// Without it, every entry is as likely to be picked.
    Rarity,
    /// Putting each new entry through every entry point.
    Sweeps,
    /// Repeating parts of a text, to see how the work grows.
    Growth,
    /// Cutting down a refused text that takes a new branch, until it is accepted.
    Completion,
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
