//! Takes something at first sight, and then ever more rarely.

/// Each time that it is taken, the wait for the next grows `BASE` times longer.
#[derive(Default)]
pub struct Tally<const BASE: u64> {
    taken: u32,
    seen_since: u64,
}

impl<const BASE: u64> Tally<BASE> {
    /// Counts one more sighting.
    pub fn is_due(&mut self) -> bool {
        self.seen_since += 1;
        self.seen_since >= BASE.saturating_pow(self.taken)
    }

    pub fn taken(&self) -> u32 {
        self.taken
    }

    pub fn note_taken(&mut self) {
        *self = Self { taken: self.taken + 1, seen_since: 0 };
    }
}
