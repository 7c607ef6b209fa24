//! Every symbol that code with coverage refers to, from clang or from gcc.

use crate::operands::{self, Pair};
use crate::{edges, strings};

/// Exports functions that pass three arguments on, with their caller's address as the fourth.
macro_rules! export {
    ($($name:ident => $handler:path,)+) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!("mov rcx, [rsp]", "jmp {}", sym $handler);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!("mov x3, x30", "b {}", sym $handler);
        }
    )+};
}

macro_rules! callbacks {
    ($($name:ident => $handler:path,)+) => {
        export!($($name => $handler,)+);
        #[cfg(target_arch = "x86_64")]
        pub const NAMES: &[&str] = &[$(concat!(stringify!($name), "\0")),+];
    };
}

callbacks! {
    __sanitizer_cov_trace_pc => edge,
    __sanitizer_cov_trace_pc_guard => guard,
    __sanitizer_cov_8bit_counters_init => counters,
    __sanitizer_cov_bool_flag_init => counters,
    __sanitizer_cov_trace_cmp1 => numbers::<8>,
    __sanitizer_cov_trace_cmp2 => numbers::<16>,
    __sanitizer_cov_trace_cmp4 => numbers::<32>,
    __sanitizer_cov_trace_cmp8 => numbers::<64>,
    __sanitizer_cov_trace_const_cmp1 => constant::<8>,
    __sanitizer_cov_trace_const_cmp2 => constant::<16>,
    __sanitizer_cov_trace_const_cmp4 => constant::<32>,
    __sanitizer_cov_trace_const_cmp8 => constant::<64>,
    __sanitizer_cov_trace_switch => switch,
}

export! {
    memcmp => strings::memcmp,
    bcmp => strings::memcmp,
    strcmp => strings::strcmp,
    strncmp => strings::strncmp,
    __sanitizer_cov_trace_pc_guard_init => ignore,
    __sanitizer_cov_trace_pc_indir => ignore,
    __sanitizer_cov_pcs_init => ignore,
    __sanitizer_cov_cfs_init => ignore,
    __sanitizer_cov_trace_cmpf => ignore,
    __sanitizer_cov_trace_cmpd => ignore,
    __sanitizer_cov_trace_div4 => ignore,
    __sanitizer_cov_trace_div8 => ignore,
    __sanitizer_cov_trace_gep => ignore,
}

/// Its section makes it thread-local, as clang expects. No stack is lower, so it is never written.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".tbss")]
static mut __sancov_lowest_stack: usize = 0;

extern "C" fn ignore() {}

extern "C" fn edge(_: usize, _: usize, _: usize, caller: usize) {
    edges::pass(caller, 1);
}

extern "C" fn guard(address: usize) {
    edges::pass(address, 1);
}

extern "C" fn counters(start: *mut u8, end: usize) {
    edges::add_counters(start, end - start.addr());
}

/// The rest of a register holds anything.
fn widened(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

extern "C" fn numbers<const BITS: u32>(left: i64, right: i64, _: usize, caller: usize) {
    operands::log(caller, || Pair::Numbers(widened(left, BITS), widened(right, BITS)));
}

extern "C" fn constant<const BITS: u32>(constant: i64, value: i64, _: usize, caller: usize) {
    let (value, constant) = (widened(value, BITS), widened(constant, BITS));
    operands::log(caller, || Pair::Constant { value, constant });
}

/// The table holds the number of cases, the value's size in bits, and the cases.
unsafe extern "C" fn switch(value: i64, table: *const i64) {
    if !operands::are_wanted() {
        return;
    }
    // SAFETY: the compiler made the table.
    let (bits, cases) = unsafe {
        ((*table.add(1)).clamp(1, 64) as u32, std::slice::from_raw_parts(table.add(2), *table as _))
    };
    for case in cases {
        let (value, constant) = (widened(value, bits), widened(*case, bits));
        operands::log(std::ptr::from_ref(case).addr(), || Pair::Constant { value, constant });
    }
}
