//! The fewest corpus entries that give every edge and signal that the whole corpus gives.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use anyhow::Result;
use stdfuzz_targets::Case;

use super::signals::{self, MAP_SIZE};
use crate::run::{Examination, Prepared, Session};

/// What one entry does: cells, each better when higher.
pub struct Reach {
    cells: Vec<(usize, u8)>,
    cost: u64,
    /// This interpreter gave no answer, so nothing shows that the entry is of no use.
    is_unmeasured: bool,
}

fn edges(examination: &Examination) -> impl Iterator<Item = usize> {
    examination.python.coverage.iter().map(|it| it.0.into())
}

impl Reach {
    pub fn measure(session: &mut Session, case: &Case) -> Result<Self> {
        let examination = session.examine_both(&mut Prepared::quick(case), &case.call)?;
        let mut cells = signals::of(case, &examination);
        let is_unmeasured = cells.is_empty();
        // The edges on their own too, since the signals of a slow run leave them out.
        cells.extend(edges(&examination).map(|edge| (MAP_SIZE + edge, 1)));
        let theirs = examination.baseline.iter().flat_map(|it| edges(it));
        cells.extend(theirs.map(|edge| (2 * MAP_SIZE + edge, 1)));
        Ok(Self { cells, cost: examination.python.steps + case.input.weight() / 16, is_unmeasured })
    }

    pub fn edges(&self) -> impl Iterator<Item = usize> {
        self.cells.iter().map(|it| it.0).filter(|cell| cell / MAP_SIZE == 1)
    }
}

/// Whether to keep each. It takes the entry that adds most, the cheapest of equals, until none adds.
pub fn choose(entries: &[Reach]) -> Vec<bool> {
    let mut wanted: HashMap<usize, u8> = HashMap::new();
    for &(cell, value) in entries.iter().flat_map(|it| &it.cells) {
        wanted.entry(cell).and_modify(|most| *most = value.max(*most)).or_insert(value);
    }
    let mut is_kept: Vec<_> = entries.iter().map(|it| it.is_unmeasured).collect();
    let mut candidates: BinaryHeap<_> =
        (0..entries.len()).map(|at| (usize::MAX, Reverse(entries[at].cost), at)).collect();
    // What an entry adds only falls, so it is counted again only when it comes to the top.
    while let Some((believed, cost, at)) = candidates.pop() {
        let gives = |(cell, value): &&(usize, u8)| wanted.get(cell) == Some(value);
        let adds: Vec<_> = entries[at].cells.iter().filter(gives).collect();
        if adds.len() == believed {
            is_kept[at] = true;
            for (cell, _) in adds {
                wanted.remove(cell);
            }
        } else if !adds.is_empty() {
            candidates.push((adds.len(), cost, at));
        }
    }
    is_kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_highest_level_is_kept_once_and_so_is_what_was_not_measured() {
        let reach = |cells: &[_], cost| Reach {
            cells: cells.into(),
            cost,
            is_unmeasured: cells.is_empty(),
        };
        let entries = [
            reach(&[(1, 1)], 1),
            reach(&[(1, 1), (2, 1), (3, 1)], 9),
            reach(&[(1, 1), (2, 1), (3, 1)], 5),
            reach(&[(3, 2)], 9),
            reach(&[], 1),
        ];
        assert_eq!(choose(&entries), [false, false, true, true, true]);
    }
}
