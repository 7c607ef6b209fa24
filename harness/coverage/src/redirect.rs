//! clang links idle callbacks into an executable, and no preloaded library can stand before those.
//! So each is overwritten, in this process alone, with a jump to ours.

use libc::{PROT_EXEC, PROT_READ, PROT_WRITE, RTLD_DEFAULT, RTLD_LAZY, RTLD_NOLOAD};

use crate::{callbacks, strings};

/// A sanitizer's functions start at multiples of this, so even an empty one has room for the jump.
const ALIGNMENT: usize = 16;
const PAGE: usize = 4096;

pub fn executable() {
    // SAFETY: zero is a valid `Dl_info`, and this function lies in a library that is loaded.
    let library = unsafe {
        let mut file: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(executable as *const _, &raw mut file);
        libc::dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
    };
    for name in callbacks::NAMES.iter().chain(&strings::HOOKS) {
        // SAFETY: the name ends in a zero.
        let find = |within| unsafe { libc::dlsym(within, name.as_ptr().cast()) };
        let (theirs, ours) = (find(RTLD_DEFAULT), find(library));
        if theirs == ours || theirs.addr() % ALIGNMENT != 0 {
            continue;
        }
        // movabs rax, ours; jmp rax
        let mut jump = [0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0];
        jump[2..10].copy_from_slice(&ours.addr().to_le_bytes());
        let page = theirs.map_addr(|it| it / PAGE * PAGE);
        // SAFETY: the jump fits, both functions have one contract, and no thread has started.
        unsafe {
            if libc::mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0 {
                theirs.cast::<[u8; 12]>().write(jump);
                libc::mprotect(page, PAGE, PROT_READ | PROT_EXEC);
            }
        }
    }
}
