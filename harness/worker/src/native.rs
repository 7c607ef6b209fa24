//! The edges and the comparisons of C code, where `harness/coverage` was preloaded.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use bstr::ByteSlice;
use stdfuzz_case::Comparison;
use stdfuzz_case::protocol::{Mode, Recorded, Recorder};

const MOST_COMPARISONS: usize = 256;

// SAFETY: the symbol is a `Recorder` from this same build, and its library is never unloaded.
static RECORDER: LazyLock<Option<&Recorder>> = LazyLock::new(|| unsafe {
    libc::dlsym(libc::RTLD_DEFAULT, c"STDFUZZ_RECORDER".as_ptr()).cast::<Recorder>().as_ref()
});

#[derive(Default)]
pub struct Measured {
    pub edges: Vec<(u16, u8)>,
    pub comparisons: Vec<Comparison>,
}

/// Runs Python code that has nothing to do with the target. The C code that this takes is the
/// interpreter's own business, and is not recorded again. Also says whether it had coverage.
pub fn muting<T>(mode: Mode, work: impl FnOnce() -> T) -> (T, bool) {
    let Some(recorder) = *RECORDER else { return (work(), false) };
    recorder.is_comparing.store(mode == Mode::Comparisons, Relaxed);
    let (result, mut has_edges) = (work(), false);
    recorder.is_comparing.store(false, Relaxed);
    (recorder.take)(true, &mut |it| has_edges |= matches!(it, Recorded::Edge(..)));
    (result, has_edges)
}

pub fn start(mode: Mode) {
    if let Some(recorder) = *RECORDER {
        (recorder.take)(false, &mut |_| {});
        recorder.is_comparing.store(mode == Mode::Comparisons, Relaxed);
    }
}

/// Of the comparisons, only those are kept that a change of `input` could turn.
pub fn finish(input: &[u8]) -> Measured {
    let Some(recorder) = *RECORDER else { return Measured::default() };
    recorder.is_comparing.store(false, Relaxed);
    let (mut edges, mut lengths, mut texts) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let mut replace = |from: &[u8], to: &[u8]| {
        if from != to && !from.is_empty() && input.contains_str(from) {
            // A short one may be in the input by chance, so the long ones come first.
            texts.insert((Reverse(from.len()), from.to_vec(), to.to_vec()));
        }
    };
    (recorder.take)(false, &mut |it| match it {
        Recorded::Edge(cell, count) => edges.push((cell, count)),
        Recorded::Bytes(from, to) => replace(from, to),
        Recorded::Numbers(from, to) => {
            let size = width(from).max(width(to));
            replace(&from.to_le_bytes()[..size], &to.to_le_bytes()[..size]);
            replace(&from.to_be_bytes()[8 - size..], &to.to_be_bytes()[8 - size..]);
            replace(from.to_string().as_bytes(), to.to_string().as_bytes());
            // C does not say whether it has a sign.
            for bits in [8, 16, 32, 64].into_iter().filter(|&it| it >= 8 * size && from.min(to) < 0)
            {
                let [from, to] =
                    [from, to].map(|it| (it as u64 & u64::MAX >> (64 - bits)).to_string());
                replace(from.as_bytes(), to.as_bytes());
            }
            // A smaller one is mostly an index that goes through the input.
            lengths.extend((from == input.len() as i64 && to > from).then_some((from, to)));
        }
    });
    let lengths = lengths.into_iter().map(|(from, to)| Comparison::Numbers(from, to));
    let texts = texts.into_iter().map(|(_, from, to)| Comparison::Bytes(from.into(), to.into()));
    let comparisons = lengths.take(MOST_COMPARISONS / 16).chain(texts);
    Measured { edges, comparisons: comparisons.take(MOST_COMPARISONS).collect() }
}

/// The fewest bytes that hold it. C widens a byte before it compares it.
fn width(number: i64) -> usize {
    let bits = if number < 0 { 65 - number.leading_ones() } else { 64 - number.leading_zeros() };
    bits.div_ceil(8).max(1) as usize
}
