//! The kernel's part of the jail.

mod namespace;

use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr,
};
use rustix::fs::Mode;
use rustix::process::{self, Gid, Resource, Rlimit, Signal, Uid};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use stdfuzz_case::arena;
use stdfuzz_case::protocol::{JailKind, JailSpec};

use crate::{MEMORY_LIMIT, OUTPUT_LIMIT};

const NOBODY: u32 = 65534;

/// What the gate must add, so that this kind of jail looks like the others.
pub struct View {
    pub root: OwnedFd,
    /// Set where the kernel still resolves `/` to the host's root: the arena's path there.
    pub host_path: Option<PathBuf>,
    /// The library folders that are not mounted in the arena, each with the path that it has there.
    pub libraries: Vec<(PathBuf, OwnedFd)>,
}

pub fn confine(spec: &JailSpec) -> Result<View> {
    let [address_space, data] = memory_in_use()?.map(|it| it + MEMORY_LIMIT);
    let view = match spec.kind {
        JailKind::Namespace => namespace::enter(spec)?,
        JailKind::Chroot => enter_chroot(spec)?,
        JailKind::Landlock => enter_landlock(spec)?,
    };
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    thread::set_capabilities(None, sets).context("dropping capabilities")?;
    thread::set_no_new_privs(true)?;
    ensure!(!process::geteuid().is_root(), "the process is still root");
    process::umask(Mode::from_raw_mode(0o022));
    for (resource, wanted) in [
        (Resource::Core, 0),
        (Resource::As, address_space),
        // A sanitizer's heap grows inside the address space that it took at its start.
        (Resource::Data, data.min(process::getrlimit(Resource::Data).maximum.unwrap_or(data))),
        (Resource::Fsize, OUTPUT_LIMIT),
    ] {
        let limit = Rlimit { current: Some(wanted), maximum: Some(wanted) };
        process::setrlimit(resource, limit)
            .with_context(|| format!("setting the {resource:?} limit to {wanted}; see ulimit"))?;
    }
    // A core_pattern that pipes to a crash reporter ignores the size limit.
    process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable)?;
    // A change of user clears this.
    die_with_parent();
    // So does `fork`, which a reproducer calls.
    // SAFETY: the handler makes one system call.
    unsafe { libc::pthread_atfork(None, None, Some(die_with_parent)) };
    Ok(view)
}

extern "C" fn die_with_parent() {
    // It fails only for a signal that does not exist.
    let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
}

/// The address space, and the part of it that can be written.
fn memory_in_use() -> Result<[u64; 2]> {
    let statm = std::fs::read_to_string("/proc/self/statm").context("reading /proc")?;
    let pages = |field| statm.split(' ').nth(field).unwrap_or_default().parse::<u64>();
    Ok([pages(0)?, pages(5)?].map(|it| it * rustix::param::page_size() as u64))
}

fn enter_chroot(spec: &JailSpec) -> Result<View> {
    let view = View { root: open(&spec.root)?, host_path: None, libraries: open_libraries(spec) };
    process::chroot(&spec.root).context("chroot")?;
    process::chdir("/")?;
    leave_root(&view.root)?;
    Ok(view)
}

fn enter_landlock(spec: &JailSpec) -> Result<View> {
    let host_path = Some(spec.root.canonicalize()?);
    let view = View { root: open(&spec.root)?, host_path, libraries: open_libraries(spec) };
    process::chdir(&spec.root)?;
    leave_root(&view.root)?;
    // Before ABI 2, a hard link between two folders always fails, which would change verdicts.
    let mut rules = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V2))
        .context("Landlock ABI 2 (Linux 5.19) is not available")?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(ABI::V5))?
        .create()?
        .add_rule(PathBeneath::new(&view.root, AccessFs::from_all(ABI::V5)))?;
    for (_, library) in &view.libraries {
        rules = rules.add_rule(PathBeneath::new(library, AccessFs::from_read(ABI::V2)))?;
    }
    rules.restrict_self().context("applying the Landlock rules")?;
    Ok(view)
}

fn open(folder: &Path) -> Result<OwnedFd> {
    Ok(File::open(folder).with_context(|| format!("opening {}", folder.display()))?.into())
}

fn open_libraries(spec: &JailSpec) -> Vec<(PathBuf, OwnedFd)> {
    let inside = |path: &Path| Some(Path::new(arena::LIBRARIES).join(path.strip_prefix("/").ok()?));
    spec.libraries.iter().filter_map(|path| Some((inside(path)?, open(path).ok()?))).collect()
}

/// Root becomes `nobody`; anyone else stays who they are.
fn leave_root(arena: &OwnedFd) -> Result<()> {
    if !process::geteuid().is_root() {
        return Ok(());
    }
    let (user, group) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
    rustix::fs::fchown(arena, Some(user), Some(group))
        .and_then(|()| thread::set_thread_groups(&[]))
        .and_then(|()| thread::set_thread_res_gid(group, group, group))
        .and_then(|()| thread::set_thread_res_uid(user, user, user))
        .context("changing from root to nobody")
}
