//! The log of a CI job in a public repository, which must not tell of findings.

use std::env;
use std::os::fd::AsFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{FileType, fstat};

static IS_GUARDED: AtomicBool = AtomicBool::new(false);

fn is_public_job() -> bool {
    let is = |variable, value: &str| env::var(variable).is_ok_and(|it| it == value);
    let is_private_on_github = || {
        let event = std::fs::read(env::var_os("GITHUB_EVENT_PATH")?).ok()?;
        serde_json::from_slice::<serde_json::Value>(&event).ok()?["repository"]["private"].as_bool()
    };
    is("CI_PROJECT_VISIBILITY", "public")
        || (is("GITHUB_ACTIONS", "true") && is_private_on_github() != Some(true))
}

/// From now on, [`reaches`] holds in a public job for whatever is not sent to a file.
pub fn guard() {
    IS_GUARDED.store(is_public_job(), Relaxed);
}

pub fn reaches(stream: impl AsFd) -> bool {
    IS_GUARDED.load(Relaxed)
        && !fstat(stream).is_ok_and(|it| FileType::from_raw_mode(it.st_mode).is_file())
}
