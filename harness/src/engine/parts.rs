//! The parts of the search that can be switched off, to measure what each is worth.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    /// Generating and mutating records. Without it, only the file's bytes are mutated.
    Structure,
    Coverage,
    Comparisons,
    /// The combinations of outcomes.
    Outcomes,
    /// The highest values so far, and the picks that go to their holders.
    Maxima,
    /// Without it, every entry is as likely to be picked.
    Rarity,
    /// Putting each new entry through every entry point.
    Sweeps,
    /// Repeating parts of a text, to see how the work grows.
    Growth,
    /// Keeping mutants from entry points that are far costlier than their parent's.
    Throttle,
}

/// All of them by default.
#[derive(Clone, Copy, Default)]
pub struct Parts {
    lacking: u16,
}

impl Parts {
    pub fn without(lacking: &[Part]) -> Self {
        Self { lacking: lacking.iter().fold(0, |bits, &part| bits | 1 << part as u8) }
    }

    pub fn has(self, part: Part) -> bool {
        self.lacking & 1 << part as u8 == 0
    }
}
