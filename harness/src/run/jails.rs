//! Choosing a kind of jail.

use anyhow::{Result, bail};
use stdfuzz_case::protocol::JailKind;
use strum::VariantArray;

use super::jail_folder::{Janitor, remove_abandoned};
use super::reference;
use crate::clock::Clock;
use crate::error::Stopped;

pub fn try_jail(kind: JailKind, clock: &Clock) -> Result<()> {
    reference::start(kind, clock).map(drop)
}

/// `wanted`, or else the strongest kind that this machine allows.
pub fn choose(wanted: Option<JailKind>, clock: &Clock) -> Result<(JailKind, Option<Janitor>)> {
    remove_abandoned();
    let mut refusals = String::new();
    for &kind in
        JailKind::VARIANTS.iter().filter(|&&kind| wanted.is_none_or(|wanted| wanted == kind))
    {
        let janitor = (kind != JailKind::Namespace).then(Janitor::start).transpose()?;
        match try_jail(kind, clock) {
            Ok(()) => return Ok((kind, janitor)),
            Err(error) if error.is::<Stopped>() => return Err(error),
            Err(error) => refusals += &format!("\n  {kind}: {error:#}"),
        }
    }
    if wanted.is_some() {
        bail!("that jail is not available; leave out --jail to get another:{refusals}");
    }
    bail!(
        "no jail is available, and stdfuzz runs no input without one:{refusals}\n\
         To get one, allow unprivileged user namespaces (on Ubuntu: sysctl \
         kernel.apparmor_restrict_unprivileged_userns=0), or run as root in a container, or use \
         Linux 5.19 or later with Landlock enabled."
    )
}
