//! Moves on numeric fields.

use crate::Dice;

/// Where a field, a buffer, an integer type or a kind of character ends.
const BOUNDARIES: [i128; 17] = [
    0,
    100,
    155,
    255,
    512,
    1024,
    4096,
    1 << 16,
    1 << 21,
    128,
    0xd800,
    0x11_0000,
    1 << 31,
    1 << 32,
    1 << 33,
    1 << 63,
    1 << 64,
];

pub fn mutate(current: i128, dice: &mut Dice) -> i128 {
    let nudge = |dice: &mut Dice| *dice.pick(&[0, 0, -1, 1]);
    match dice.below(8) {
        0 | 1 => dice.pick(&BOUNDARIES) + nudge(dice),
        2 => -dice.pick(&BOUNDARIES[..8]) + nudge(dice),
        3 => -dice.pick(&BOUNDARIES) + nudge(dice),
        4 => current.saturating_add(dice.below(33) as i128 - 16),
        5 => current ^ (1 << dice.below(16)),
        6 => dice.below(8) as i128,
        _ => dice.any::<i32>().into(),
    }
}

/// The round numbers that rank below `value`. A vast one ranks before a large one, so that an
/// endless loop is not reduced to a long one.
pub fn simpler(value: i128) -> Vec<i128> {
    const ROUND: [i128; 11] =
        [0, 1, 512, 1024, -512, -1024, -1, 1 << 62, 1 << 16, 1 << 32, 1 << 64];
    match ROUND.iter().position(|&round| round == value) {
        Some(rank) => ROUND[..rank].to_vec(),
        None => ROUND.to_vec(),
    }
}
