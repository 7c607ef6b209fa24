//! A cache or other state can make a difference that shows only after some earlier call.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use stdfuzz_targets::Case;

/// By the weight of the inputs.
const MOST_KEPT: u64 = 32 << 20;
const PER_CASE: u64 = 512;

/// The cases that came near the change since the interpreters started, the oldest first.
#[derive(Clone, Default)]
pub struct History {
    cases: VecDeque<Arc<Case>>,
    size: u64,
}

pub enum Needs {
    /// It shows alone, or not even after all of them.
    Nothing,
    One(Box<Case>),
    Several,
}

fn size_of(case: &Case) -> u64 {
    PER_CASE + case.input.weight()
}

impl History {
    pub fn add(&mut self, case: &Case) {
        self.size += size_of(case);
        self.cases.push_back(Arc::new(case.clone()));
        while self.size > MOST_KEPT
            && let Some(oldest) = self.cases.pop_front()
        {
            self.size -= size_of(&oldest);
        }
    }

    /// Of the calls before the last run of `case`. `shows_after` tries some in fresh interpreters.
    pub fn needed_by(
        &self,
        case: &Case,
        mut shows_after: impl FnMut(&[Case]) -> Result<bool>,
    ) -> Result<Needs> {
        let encoded = case.encode();
        let end = self.cases.iter().rposition(|it| it.encode() == encoded);
        let all = self.cases.range(..end.unwrap_or(self.cases.len()));
        let all: Vec<_> = all.map(|it| Case::clone(it)).collect();
        if all.is_empty() || shows_after(&[])? || !shows_after(&all)? {
            return Ok(Needs::Nothing);
        }
        let mut suspects = &all[..];
        while suspects.len() > 1 {
            let (earlier, later) = suspects.split_at(suspects.len() / 2);
            suspects = if shows_after(later)? { later } else { earlier };
        }
        for one in [suspects[0].with_call(case.call.clone()), suspects[0].clone()] {
            if shows_after(std::slice::from_ref(&one))? {
                return Ok(Needs::One(one.into()));
            }
        }
        Ok(Needs::Several)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needed(shows: fn(&str) -> bool) -> String {
        let case = |it: u8| Case::new("any", stdfuzz_targets::builtin::FORMATS[0], "any", &[it]);
        let mut history = History::default();
        b"abcdefg".iter().for_each(|&it| history.add(&case(it)));
        let text = |all: &[Case]| all.iter().map(|it| char::from(it.input.write()[0])).collect();
        let shows_after = |all: &[Case]| Ok(shows(&String::into_boxed_str(text(all))));
        match history.needed_by(&case(b'f'), shows_after).unwrap() {
            Needs::Nothing => "nothing".into(),
            Needs::One(it) => text(&[*it]),
            Needs::Several => "several".into(),
        }
    }

    #[test]
    fn the_call_that_left_the_state_is_found() {
        assert_eq!(needed(|it| it.contains('b')), "b");
        assert_eq!(needed(|it| it.ends_with('e')), "e");
        assert_eq!(needed(|it| it.contains('a') && it.contains('d')), "several");
        assert_eq!([needed(|_| true), needed(|it| it.contains('g'))], ["nothing"; 2]);
    }
}
