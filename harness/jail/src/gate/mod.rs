//! A seccomp trap on every file operation.
//!
//! The kernel turns each trapped call into `SIGSYS`. The handler works out where the path leads
//! in the arena, makes the call itself and notes it in the journal. The signal is synchronous and
//! the process has one thread, so the handler may allocate.

mod allowed;
mod decode;
pub mod filter;
pub mod journal;
mod paths;

use std::ffi::{c_int, c_long, c_void};
use std::io;
use std::os::fd::IntoRawFd;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use stdfuzz_case::Operation;

use crate::confine::View;
use crate::sys;
use decode::FileCall;
use journal::Hooks;

static VIEW: OnceLock<View> = OnceLock::new();

pub fn install(view: View, hooks: Hooks, may_fork: bool) -> Result<()> {
    let redirects_lookups = view.host_path.is_some() || !view.libraries.is_empty();
    VIEW.set(view).map_err(|_| anyhow!("the process is jailed already"))?;
    journal::set_hooks(hooks);
    handle(libc::SIGSYS, on_trap)?;
    handle(libc::SIGXFSZ, on_file_too_large)?;
    filter::apply(redirects_lookups)
        .and_then(|()| allowed::apply(may_fork))
        .context("installing the seccomp filter")
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

fn handle(signal: c_int, handler: Handler) -> io::Result<()> {
    // SAFETY: zero is a valid `sigaction`, and the handler has the `SA_SIGINFO` signature.
    let result = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER;
        libc::sigaction(signal, &raw const action, std::ptr::null_mut())
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

extern "C" fn on_file_too_large(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    journal::interrupt(journal::Interruption::Limit(stdfuzz_case::Limit::Output));
}

extern "C" fn on_trap(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: with `SA_SIGINFO` the kernel passes the interrupted thread's context.
    let machine = unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext };
    #[cfg(target_arch = "x86_64")]
    let (registers, number, arguments, result) = {
        use libc::{REG_R8, REG_R10, REG_RAX, REG_RDI, REG_RDX, REG_RSI};
        let arguments = [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8].map(|index| index as usize);
        (&mut machine.gregs, REG_RAX as usize, arguments, REG_RAX as usize)
    };
    #[cfg(target_arch = "aarch64")]
    let (registers, number, arguments, result) = (&mut machine.regs, 8, [0, 1, 2, 3, 4], 0);

    let args = arguments.map(|index| registers[index] as usize);
    // SAFETY: these are the arguments of a call that libc was making.
    let outcome = match unsafe { FileCall::decode(registers[number] as c_long, args) } {
        Some(call) => journal::observe(&call, view(), || perform(&call, view())),
        None => Err(io::Error::from_raw_os_error(libc::ENOSYS)),
    };
    let failure = |error: io::Error| -(error.raw_os_error().unwrap_or(libc::EIO) as isize);
    registers[result] = outcome.map_or_else(failure, |value| value as isize) as _;
}

fn view() -> &'static View {
    VIEW.get().expect("the view is set before the filter")
}

fn perform(call: &FileCall, view: &View) -> io::Result<usize> {
    if call.operation == Some(Operation::Mknod) {
        // Some kernels let anyone make device 0:0.
        return Err(io::Error::from_raw_os_error(libc::EPERM));
    }
    let changes = call.operation.is_some_and(|operation| operation != Operation::Read);
    if call.number == libc::SYS_openat
        && let Some(opened) = view.open(&call.target, call.args[2] as i32, call.args[3] as u32)
    {
        return opened.map(|file| file.into_raw_fd() as usize);
    }
    let mut args = call.args;
    let mut places = Vec::with_capacity(2);
    for operand in call.source.iter().chain([&call.target]) {
        let place = view.locate(operand, changes)?;
        args[operand.position] = place.dir as usize;
        if operand.path.is_some() {
            args[operand.position + 1] = place.path.as_ptr() as usize;
        }
        places.push(place);
    }
    // SAFETY: the arguments are the caller's own, or point into `places`.
    unsafe { sys::checked(call.number, args) }
}
