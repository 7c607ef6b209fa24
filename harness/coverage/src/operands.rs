//! Logs the first few operands at each comparison, so that a hot loop cannot fill the log.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use stdfuzz_case::protocol::Recorded;

use crate::{STDFUZZ_RECORDER, sites};

pub const LONGEST: usize = 32;
const MOST_WITH_A_CONSTANT: u8 = 4;
/// More, since one site may go through a table of keywords.
const MOST_WITH_A_VARIABLE: u8 = 32;

#[derive(Clone, Copy)]
pub enum Pair {
    Nothing,
    Constant { value: i64, constant: i64 },
    Numbers(i64, i64),
    Bytes([([u8; LONGEST], u8); 2]),
}

struct Entry(Cell<Pair>);

// SAFETY: a jailed process has one thread, and a signal's handler gets an entry of its own.
unsafe impl Sync for Entry {}

static LOG: [Entry; 8192] = [const { Entry(Cell::new(Pair::Nothing)) }; 8192];
static LOGGED: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn are_wanted() -> bool {
    STDFUZZ_RECORDER.is_comparing.load(Relaxed)
}

#[inline]
pub fn log(address: usize, pair: impl FnOnce() -> Pair) {
    if !are_wanted() {
        return;
    }
    let Some(site) = sites::enter(address) else { return };
    let (pair, count) = (pair(), site.count.load(Relaxed));
    let mix = |hash: u64, it: u64| (hash ^ it).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(16);
    let (most, hash) = match pair {
        Pair::Nothing => (0, 0),
        Pair::Constant { value, .. } => (MOST_WITH_A_CONSTANT, mix(0, value as u64)),
        Pair::Numbers(left, right) => {
            (MOST_WITH_A_VARIABLE, mix(mix(0, left as u64), right as u64))
        }
        Pair::Bytes(both) => {
            (MOST_WITH_A_VARIABLE, both.iter().flat_map(|it| it.0).map(u64::from).fold(0, mix))
        }
    };
    if count == 0 || (count < most && site.latest.load(Relaxed) != hash as u16) {
        site.count.store(count + 1, Relaxed);
        site.latest.store(hash as u16, Relaxed);
        LOG.get(LOGGED.fetch_add(1, Relaxed)).inspect(|it| it.0.set(pair));
    }
}

pub fn take(visit: &mut dyn FnMut(Recorded)) {
    for entry in LOG.iter().take(LOGGED.swap(0, Relaxed)) {
        match entry.0.get() {
            Pair::Nothing => {}
            Pair::Constant { value, constant } => visit(Recorded::Numbers(value, constant)),
            Pair::Numbers(left, right) => {
                visit(Recorded::Numbers(left, right));
                visit(Recorded::Numbers(right, left));
            }
            Pair::Bytes(both) => {
                let [left, right] = both.each_ref().map(|it| &it.0[..it.1.into()]);
                visit(Recorded::Bytes(left, right));
                visit(Recorded::Bytes(right, left));
            }
        }
    }
}
