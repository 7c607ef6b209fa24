//! The log of a CI job in a public repository, which must not tell of findings.

use std::env;
use std::os::fd::AsFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{FileType, Stat, fstat, stat};

static IS_GUARDED: AtomicBool = AtomicBool::new(false);

pub fn is_public_job() -> bool {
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

/// For JSON, which is also piped to programs: whether the stream is also the one for messages,
/// or the one that the job itself was given.
pub fn is_the_log(stream: impl AsFd) -> bool {
    let identity = |stat: Stat| (stat.st_dev, stat.st_ino);
    let parent_of = |pid: &u32| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
    };
    let is_in_the_job = |pid: &u32| {
        let variables = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        variables
            .split(|&it| it == 0)
            .any(|it| it == b"GITHUB_ACTIONS=true" || it == b"CI_PROJECT_VISIBILITY=public")
    };
    let shell = std::iter::successors(parent_of(&std::process::id()), parent_of)
        .take_while(is_in_the_job)
        .last();
    let logs = shell
        .map(|it| stat(format!("/proc/{it}/fd/1")))
        .into_iter()
        .chain([fstat(std::io::stderr())]);
    reaches(&stream) && logs.flatten().any(|it| fstat(&stream).map(identity) == Ok(identity(it)))
}

pub fn reaches(stream: impl AsFd) -> bool {
    IS_GUARDED.load(Relaxed)
        && !fstat(stream).is_ok_and(|it| FileType::from_raw_mode(it.st_mode).is_file())
}
