//! A jail in which the machine's own programs can run.
//!
//! The gate cannot follow a process through `exec`, so nothing is recorded here. The programs may
//! read the system's folders, and write only in the jail's root.

use anyhow::Result;
use rustix::process::{Resource, Rlimit, setrlimit};
use stdfuzz_case::arena;
use stdfuzz_case::protocol::{JailKind, JailSpec};

use crate::{confine, gate};

const SYSTEM: [&str; 4] = ["/bin", "/lib", "/lib64", "/usr"];
/// Some of them spin on a damaged input, and triage waits for each.
const CPU_SECONDS: u64 = 1;

/// Jails this process and its children for good. The current folder becomes the jail's root.
pub fn enter_for_programs(spec: &JailSpec) -> Result<()> {
    // A `chroot` has no way to show the system's libraries.
    let kind = if spec.kind == JailKind::Chroot { JailKind::Landlock } else { spec.kind };
    let libraries = spec.libraries.iter().cloned().chain(SYSTEM.map(Into::into)).collect();
    let spec = JailSpec { kind, libraries, root: spec.root.clone(), suffix: String::new() };
    confine::confine(&spec)?;
    if kind == JailKind::Namespace {
        for top in std::fs::read_dir(arena::LIBRARIES)? {
            let top = top?;
            std::os::unix::fs::symlink(top.path(), top.file_name())?;
        }
    }
    setrlimit(Resource::Cpu, Rlimit { current: Some(CPU_SECONDS), maximum: Some(CPU_SECONDS) })?;
    gate::filter::allow_only_opening()
}
