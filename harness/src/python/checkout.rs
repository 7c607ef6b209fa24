//! A git checkout of CPython: where it is, what builds it, and what it held in another commit.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use stdfuzz_case::printable;
use tempfile::TempDir;

use super::{installed, overlay};
use crate::error::{shown, usage};

fn git(place: &Path, arguments: &[&str]) -> Result<Command> {
    let folder =
        if place.is_dir() { place } else { place.parent().context("a file has a folder")? };
    let mut command = Command::new("git");
    command.current_dir(folder).args(arguments);
    Ok(command)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| usage!("git:REV needs git: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned());
    }
    let folder = command.get_current_dir().map(shown).unwrap_or_default();
    Err(usage!("git, in {folder}: {}", printable(output.stderr.trim_ascii())))
}

fn commit(place: &Path, revision: &str) -> Result<String> {
    let name = format!("{revision}^{{commit}}");
    output(&mut git(place, &["rev-parse", "--verify", "--end-of-options", &name])?)
        .with_context(|| format!("--baseline-stdlib git:{}", printable(revision)))
}

/// The top of the one in which `place` lies.
pub fn around(place: &Path) -> Option<PathBuf> {
    let place = place.canonicalize().ok()?;
    place.ancestors().find(|it| it.join(".git").exists() && it.join("Lib").is_dir()).map(Into::into)
}

/// Whether `overlay` is a checkout's library, or else has changes that git knows of.
pub fn has_a_head(overlay: &Path) -> bool {
    let Ok(path) = overlay.canonicalize() else { return false };
    let is_modified = || {
        let mut status = git(&path, &["diff", "--name-only", "HEAD", "--"])?;
        output(status.arg(&path))
    };
    around(&path).is_some_and(|top| path == top || path.starts_with(top.join("Lib")))
        || is_modified().is_ok_and(|it| !it.is_empty())
}

/// Its own build, or else an installed release of its branch.
pub fn interpreter(top: &Path) -> Option<PathBuf> {
    let built = Some(top.join("python")).filter(|it| it.is_file());
    built.or_else(|| Some(installed::find(&overlay::release_of(&top.join("Lib"))?)?.executable))
}

/// The files that differ from `revision`, in the checkout around `place`, by their paths from its top.
pub fn changed_files(place: &Path, revision: &str) -> Result<Vec<String>> {
    let arguments = ["diff", "--name-only", "--no-relative", "-z", &commit(place, revision)?, "--"];
    Ok(output(&mut git(place, &arguments)?)?.split_terminator('\0').map(Into::into).collect())
}

/// Copies `overlay` out of `revision`, and writes nothing in the checkout.
pub fn export(overlay: &Path, revision: &str) -> Result<(TempDir, PathBuf)> {
    let commit = commit(overlay, revision)?;
    let top = output(&mut git(overlay, &["rev-parse", "--show-toplevel"])?)?;
    let (top, copy) = (Path::new(&top).canonicalize()?, tempfile::tempdir()?);
    let (index, tree) = (copy.path().join("index"), copy.path().join("tree"));
    std::fs::create_dir(&tree)?;
    let inside = overlay.strip_prefix(&top)?;
    let mut restore = git(&top, &["restore", "--source", &commit, "--"])?;
    restore.arg(Path::new(".").join(inside)).arg(":(exclude)Lib/test");
    output(restore.env("GIT_INDEX_FILE", index).env("GIT_WORK_TREE", &tree))?;
    let path = tree.join(inside);
    Ok((copy, path))
}
