//! Moves on a script of calls, and the edits that make one simpler.

use stdfuzz_case::Script;

use crate::Dice;
use crate::model::removals;

const MOST_STEPS: usize = 24;
/// Around the sizes of buffers.
const NUMBERS: [i64; 17] =
    [0, 1, 1, 2, 3, 7, 10, 18, 100, 512, 4095, 4096, 4097, 8191, 8192, 8193, 1 << 16];

/// A stored script may hold anything.
pub(crate) fn bounded(script: &Script, verbs: &[String]) -> Script {
    let steps = script.iter().filter(|(verb, _)| verbs.contains(verb)).take(MOST_STEPS);
    steps.map(|(verb, number)| (verb.clone(), *number.clamp(&(-1 << 20), &(1 << 20)))).collect()
}

fn step(verbs: &[String], dice: &mut Dice) -> (String, i64) {
    let number = *dice.pick(&NUMBERS);
    (dice.pick(verbs).clone(), if dice.one_in(3) { -number } else { number })
}

/// `verbs` is not empty.
pub fn generate(verbs: &[String], most: usize, dice: &mut Dice) -> Script {
    (0..dice.between(1, most)).map(|_| step(verbs, dice)).collect()
}

pub fn mutate(script: &mut Script, verbs: &[String], dice: &mut Dice) {
    let (at, new) = (dice.below(script.len()), step(verbs, dice));
    match dice.below(6) {
        0 => *script = generate(verbs, 2 * verbs.len(), dice),
        1 if !script.is_empty() => _ = script.remove(at),
        2 if !script.is_empty() => script[at].1 = new.1,
        _ => script.insert(dice.below(script.len() + 1), new),
    }
    script.truncate(MOST_STEPS);
}

/// The boldest first.
pub fn simpler(script: &Script) -> Vec<Script> {
    let removed = std::iter::once(0..script.len()).chain(removals(script.len()));
    let shorter = removed
        .filter(|it| !it.is_empty())
        .map(|it| [&script[..it.start], &script[it.end..]].concat());
    let plainer = (0..script.len()).filter(|&at| !(0..=1).contains(&script[at].1)).map(|at| {
        let mut script = script.clone();
        script[at].1 = 1;
        script
    });
    shorter.chain(plainer).collect()
}
