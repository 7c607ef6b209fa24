//! Choices drawn from a fuzzer's bytes, so that any engine can drive the mutations.

use arbitrary::{Arbitrary, Unstructured};
use bstr::BString;

/// Never fails: once the bytes run out, every choice is the plainest one.
pub struct Dice<'a> {
    source: Unstructured<'a>,
    words: &'a [Vec<u8>],
    loops: &'a [[BString; 2]],
}

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { source: Unstructured::new(bytes), words: &[], loops: &[] }
    }

    pub fn with_words(self, words: &'a [Vec<u8>]) -> Self {
        Self { words, ..self }
    }

    pub fn with_loops(self, loops: &'a [[BString; 2]]) -> Self {
        Self { loops, ..self }
    }

    /// One of the target's dictionary, if it has one.
    pub fn word(&mut self) -> Option<&'a [u8]> {
        let words = self.words;
        words.get(self.below(words.len())).map(Vec::as_slice)
    }

    /// What leads into a loop of one of the target's patterns, and what that repeats.
    pub fn pattern_loop(&mut self) -> Option<&'a [BString; 2]> {
        let loops = self.loops;
        loops.get(self.below(loops.len()))
    }

    /// 0 if `bound` is.
    pub fn below(&mut self, bound: usize) -> usize {
        self.source.int_in_range(0..=bound.saturating_sub(1)).unwrap_or(0)
    }

    pub fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.below(most - least + 1)
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == chances - 1
    }

    pub fn any<T: Arbitrary<'a> + Default>(&mut self) -> T {
        self.source.arbitrary().unwrap_or_default()
    }

    pub fn pick<'t, T>(&mut self, choices: &'t [T]) -> &'t T {
        &choices[self.below(choices.len())]
    }

    pub fn pick_from<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<T> = choices.into_iter().collect();
        (!choices.is_empty()).then(|| choices.swap_remove(self.below(choices.len())))
    }

    pub fn weighted<'t, T>(&mut self, choices: &'t [T], weight: impl Fn(&T) -> usize) -> &'t T {
        let mut roll = self.below(choices.iter().map(&weight).sum());
        let chosen = choices.iter().find(|choice| {
            let is_chosen = roll < weight(choice);
            roll = roll.saturating_sub(weight(choice));
            is_chosen
        });
        chosen.expect("the roll is below the sum of the weights")
    }

    /// A short run of indices into a list of `length`, empty only if the list is.
    pub fn run(&mut self, length: usize) -> std::ops::Range<usize> {
        let start = self.below(length);
        start..length.min(start + self.between(1, 3))
    }

    /// How far away another record is: mostly just ahead.
    pub fn offset(&mut self) -> i16 {
        *self.pick(&[1, 2, 2, 3, 3, 4, 5, 6, 0, -1, -1, -2, -2, -3, -4, -5])
    }
}
