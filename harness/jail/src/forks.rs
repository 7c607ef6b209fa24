//! Bounds the processes of a jail that may fork.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A child inherits what is left.
static LEFT: AtomicU32 = AtomicU32::new(0);

pub fn count() {
    // SAFETY: the handler takes no lock.
    unsafe { libc::pthread_atfork(Some(before_fork), None, None) };
}

/// Lets this process and its children make chains of so many forks, from now on.
pub fn allow(forks: u32) {
    LEFT.store(forks, Relaxed);
}

extern "C" fn before_fork() {
    if LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err() {
        let why = b"the jail does not let it start another process\n";
        // SAFETY: the text outlives the call.
        unsafe {
            libc::write(2, why.as_ptr().cast(), why.len());
            libc::_exit(2);
        }
    }
}
