//! Confines the calling process to an arena, and records what it does there.
//!
//! Two layers. The kernel's confinement (namespaces, `chroot` or Landlock) keeps the host safe.
//! The gate, a seccomp trap inside the process, shows each kind of jail as the same root folder
//! and sees every file operation whether or not the reader announces it.

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("stdfuzz needs Linux on x86-64 or AArch64; the Dockerfile serves other systems");

mod arena;
mod confine;
mod fixtures;
mod forks;
mod gate;
mod meter;
mod programs;
mod sweep;
mod sys;

pub use arena::{Aftermath, Arena};
pub use forks::allow as allow_forks;
pub use gate::journal::{Hooks, Interruption, record, take_shared_libraries};
pub use meter::{lower_memory_limit, measure, meter};
pub use programs::enter_for_programs;
pub use sweep::remove_hostile_tree;

use stdfuzz_case::protocol::JailSpec;

/// Address space that a reader may add to what it had on entering the jail.
pub const MEMORY_LIMIT: u64 = 1 << 30;
/// The most that any request may write.
pub const OUTPUT_LIMIT: u64 = 1 << 30;
/// The most files that any request may create.
pub const FILE_LIMIT: u64 = 200_000;

/// Jails this process for good. It must have one thread. After an error it may be partly
/// confined, and should exit.
pub fn enter(spec: &JailSpec, hooks: Hooks) -> anyhow::Result<Arena> {
    enter_with(spec, hooks, false)
}

/// The same, but it can fork as often as [`allow_forks`] says.
pub fn enter_forking(spec: &JailSpec) -> anyhow::Result<Arena> {
    forks::count();
    enter_with(spec, Hooks::NONE, true)
}

fn enter_with(spec: &JailSpec, hooks: Hooks, may_fork: bool) -> anyhow::Result<Arena> {
    let view = confine::confine(spec)?;
    let arena = Arena::build(view.root.try_clone()?, spec.suffix.clone())?;
    gate::install(view, hooks, may_fork)?;
    Ok(arena)
}
