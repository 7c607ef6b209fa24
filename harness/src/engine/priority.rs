//! How a job divides its work between targets. It goes by steps, so that a run can be repeated.

/// The work after which a find counts half: about a second of CPython.
const HALF_LIFE: f64 = 1_500_000.0;
/// How much more a target that makes progress gets than one that makes none.
const MOST_FAVOUR: f64 = 8.0;
/// About the number of targets, so that one which has changed gets as much as all the others.
const UNCHANGED_PENALTY: f64 = 32.0;

#[derive(Default)]
pub struct Priority {
    /// The work that the target has had, less where it was fruitful. The lowest goes next.
    pub debt: f64,
    recent_finds: f64,
    /// The baseline has the same code, so that nothing in it can be new.
    is_unchanged: bool,
}

impl Priority {
    pub fn new(is_unchanged: bool) -> Self {
        Self { is_unchanged, ..Self::default() }
    }

    pub fn charge(&mut self, work: u64, finds: usize) {
        // Even a turn that ran nothing must end.
        let work = work.max(1000) as f64;
        self.recent_finds = self.recent_finds * 0.5f64.powf(work / HALF_LIFE) + finds as f64;
        let favour = (1.0 + self.recent_finds).min(MOST_FAVOUR);
        self.debt += work / favour * if self.is_unchanged { UNCHANGED_PENALTY } else { 1.0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turns(priorities: &mut [Priority; 2], finds: [usize; 2]) -> [u32; 2] {
        let mut turns = [0, 0];
        for _ in 0..9000 {
            let next = usize::from(priorities[1].debt < priorities[0].debt);
            priorities[next].charge(100_000, finds[next]);
            turns[next] += 1;
        }
        turns
    }

    #[test]
    fn a_target_whose_code_has_changed_goes_before_a_fruitful_one_whose_code_has_not() {
        let [changed, unchanged] = turns(&mut [false, true].map(Priority::new), [0, 1]);
        assert!(changed > 3 * unchanged && unchanged > 0, "{changed} {unchanged}");
    }

    #[test]
    fn work_follows_progress_and_no_target_starves() {
        let mut priorities = <[Priority; 2]>::default();
        let [fruitful, barren] = turns(&mut priorities, [1, 0]);
        assert!(fruitful > 7 * barren && barren >= 1000, "{fruitful} {barren}");
        let [barren, fruitful] = turns(&mut priorities, [0, 1]);
        assert!(fruitful > 5 * barren && barren >= 1000, "{fruitful} {barren}");
    }
}
