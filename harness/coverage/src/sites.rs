//! The edges and the comparisons that the code has come to, each known by an address.

use std::ffi::CStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicUsize};

const BITS: u32 = 19;
const SITES: usize = 1 << BITS;
/// A site that finds no slot in so many tries is not recorded.
const TRIES: usize = 32;

pub struct Site {
    address: AtomicUsize,
    /// Of an edge. Zero until it is first reported.
    cell: AtomicU16,
    /// Of a comparison: a hash of its latest operands.
    pub latest: AtomicU16,
    /// Since the last [`take`].
    pub count: AtomicU8,
    pub is_edge: AtomicBool,
    is_muted: AtomicBool,
}

// SAFETY: zero is a valid value of each field.
static TABLE: [Site; SITES] = unsafe { std::mem::zeroed() };
/// The first `PASSED` of these are the slots whose counts are not zero.
static ORDER: [AtomicU32; SITES] = [const { AtomicU32::new(0) }; SITES];
static PASSED: AtomicUsize = AtomicUsize::new(0);

/// Unless it is muted. The caller must leave its count above zero.
#[inline]
pub fn enter(address: usize) -> Option<&'static Site> {
    let first = address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - BITS);
    let is_fit = |&slot: &usize| {
        let holder = TABLE[slot].address.load(Relaxed);
        holder == address || holder == 0
    };
    let slot = (first..first + TRIES).map(|it| it % SITES).find(is_fit)?;
    let site = Some(&TABLE[slot]).filter(|it| !it.is_muted.load(Relaxed))?;
    if site.count.load(Relaxed) == 0 {
        site.address.store(address, Relaxed);
        ORDER[PASSED.fetch_add(1, Relaxed) % SITES].store(slot as u32, Relaxed);
    }
    Some(site)
}

/// Clears the counts, and gives those of the edges.
pub fn take(mutes: bool, mut edge: impl FnMut(u16, u8)) {
    // From the end, since a signal's handler may add to them meanwhile.
    while let Some(last) = PASSED.load(Relaxed).checked_sub(1) {
        let site = &TABLE[ORDER[last % SITES].load(Relaxed) as usize];
        PASSED.store(last, Relaxed);
        if site.is_edge.load(Relaxed) {
            edge(if mutes { 0 } else { site.cell() }, site.count.load(Relaxed));
        }
        site.count.store(0, Relaxed);
        site.is_muted.store(mutes, Relaxed);
    }
}

impl Site {
    /// By its place in its file, so that it is the same in every process.
    fn cell(&self) -> u16 {
        if self.cell.load(Relaxed) == 0 {
            let (address, mut hasher) = (self.address.load(Relaxed), DefaultHasher::new());
            // SAFETY: zero is a valid `Dl_info`, and a call that succeeds puts a C string in it.
            unsafe {
                let mut file: libc::Dl_info = std::mem::zeroed();
                if libc::dladdr(address as *const _, &raw mut file) != 0 {
                    let path = CStr::from_ptr(file.dli_fname).to_bytes();
                    let name = path.rsplit(|&it| it == b'/').next();
                    (name, address - file.dli_fbase.addr()).hash(&mut hasher);
                }
            }
            self.cell.store((hasher.finish() as u16).max(1), Relaxed);
        }
        self.cell.load(Relaxed)
    }
}
