//! Finds the hunks that a result needs, by taking out ever smaller groups of them.

use std::collections::VecDeque;

use anyhow::Result;

/// Each needs a worker.
const MOST_TRIES: usize = 24;
/// To try a group no larger than this as a whole would save nothing.
const SMALL_GROUP: usize = 3;

/// What becomes of the result without some hunks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Without {
    StillThere,
    Gone,
    /// Other hunks rely on them, so the run tells nothing.
    Broken,
}

impl Without {
    /// `shows` is `None` if the run could not tell.
    pub fn of(shows: Option<bool>) -> Self {
        shows.map_or(Self::Broken, |it| if it { Self::StillThere } else { Self::Gone })
    }
}

pub struct Bisection {
    /// Each has its hunks in order.
    waiting: VecDeque<Vec<usize>>,
    tries_left: usize,
    /// Those that could not be taken out alone.
    relied_on: Vec<usize>,
}

impl Bisection {
    /// Each of `likely` is tried alone, before the `others`.
    pub fn new(likely: &[usize], others: &[usize]) -> Self {
        let mut others: Vec<_> = others.iter().copied().filter(|it| !likely.contains(it)).collect();
        others.sort_unstable();
        let waiting = likely.iter().map(|&it| vec![it]).chain(parts(&others)).collect();
        Self { waiting, tries_left: likely.len() + MOST_TRIES, relied_on: Vec::new() }
    }

    /// Another hunk without which it is gone.
    pub fn next(
        &mut self,
        mut take_out: impl FnMut(&[usize]) -> Result<Without>,
    ) -> Result<Option<usize>> {
        while let Some(group) = self.waiting.pop_front().filter(|_| self.tries_left > 0) {
            self.tries_left -= 1;
            match (take_out(&group)?, &group[..]) {
                (Without::Gone, &[hunk]) => return Ok(Some(hunk)),
                (Without::StillThere, _) => {}
                (Without::Broken, &[hunk]) => self.relied_on.push(hunk),
                (Without::Gone, _) => {
                    parts(&group).rev().for_each(|it| self.waiting.push_front(it));
                }
                (Without::Broken, _) => self.waiting.extend(parts(&group)),
            }
        }
        Ok(None)
    }

    /// A few hunks that rely on each other are one edit. Gives the last, if it is gone without them all.
    pub fn together(
        mut self,
        take_out: impl FnOnce(&[usize]) -> Result<Without>,
    ) -> Result<Option<usize>> {
        self.relied_on.sort_unstable();
        let is_one_edit = (2..=SMALL_GROUP).contains(&self.relied_on.len());
        let is_gone = is_one_edit && take_out(&self.relied_on)? == Without::Gone;
        Ok(self.relied_on.pop().filter(|_| is_gone))
    }
}

/// Neighbours stay together, since they are the likeliest to rely on each other.
fn parts(group: &[usize]) -> impl DoubleEndedIterator<Item = Vec<usize>> {
    let size = if group.len() <= SMALL_GROUP { 1 } else { group.len().div_ceil(2) };
    group.chunks(size).map(Vec::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needed(count: usize, take_out: impl Fn(&[usize]) -> Without) -> Vec<usize> {
        let mut bisection = Bisection::new(&[], &(0..count).collect::<Vec<_>>());
        std::iter::from_fn(|| bisection.next(|it| Ok(take_out(it))).unwrap()).collect()
    }

    #[test]
    fn each_of_many_hunks_is_found_though_the_last_relies_on_the_first() {
        for culprit in 1..200 {
            let take_out = |group: &[usize]| match group {
                [0, ..] if !group.contains(&199) => Without::Broken,
                _ if group.contains(&culprit) => Without::Gone,
                _ => Without::StillThere,
            };
            assert_eq!(needed(200, take_out), [culprit]);
        }
    }

    #[test]
    fn two_that_are_needed_are_both_found_and_two_that_each_suffice_are_not() {
        let gone_if = |is_gone: bool| Without::of(Some(!is_gone));
        assert_eq!(needed(40, |it| gone_if(it.contains(&3) || it.contains(&31))), [3, 31]);
        assert_eq!(needed(40, |it| gone_if(it.contains(&3) && it.contains(&4))), [0; 0]);
    }
}
