//! Counts edges, whether the code calls back at each or keeps counters of its own.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::sites;

/// The start and the length of each file's counters.
static COUNTERS: [(AtomicPtr<u8>, AtomicUsize); 1024] =
    [const { (AtomicPtr::new(std::ptr::null_mut()), AtomicUsize::new(0)) }; 1024];

#[inline]
pub fn pass(address: usize, times: u8) {
    if let Some(site) = sites::enter(address) {
        site.is_edge.store(true, Relaxed);
        site.count.store(site.count.load(Relaxed).saturating_add(times), Relaxed);
    }
}

pub fn add_counters(start: *mut u8, length: usize) {
    let is_fit = |held: *mut u8| held == start || held.is_null();
    if let Some(entry) = COUNTERS.iter().find(|it| is_fit(it.0.load(Relaxed))) {
        entry.0.store(start, Relaxed);
        entry.1.store(length, Relaxed);
    }
}

pub fn collect_counters() {
    let all = COUNTERS.iter().map(|it| (it.0.load(Relaxed), it.1.load(Relaxed)));
    for (start, length) in all.take_while(|it| !it.0.is_null()) {
        // SAFETY: the file gave this range, and CPython unloads no extension.
        let counters = unsafe { std::slice::from_raw_parts_mut(start, length) };
        nonzero(counters).for_each(|(at, times)| pass(start.addr() + at, times));
        counters.fill(0);
    }
}

/// The place and value of each byte that is set, in a map where few are.
fn nonzero(map: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let (words, rest) = map.as_chunks::<16>();
    let set = words.iter().enumerate().filter(|(_, it)| u128::from_ne_bytes(**it) != 0);
    let parts = set.map(|(at, word)| (16 * at, &word[..])).chain([(16 * words.len(), rest)]);
    parts.flat_map(|(at, part)| (at..).zip(part.iter().copied())).filter(|it| it.1 > 0)
}
