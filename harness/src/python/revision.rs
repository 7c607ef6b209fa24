//! `--baseline-stdlib git:REV`: the `--stdlib` path as it was in another commit.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use stdfuzz_case::printable;
use tempfile::TempDir;

use crate::error::{shown, usage};

/// Copies `overlay` out of `revision`, and writes nothing in the checkout.
pub fn export(overlay: &Path, revision: &str) -> Result<(TempDir, PathBuf)> {
    let folder =
        if overlay.is_dir() { overlay } else { overlay.parent().context("a file has a folder")? };
    let git = |command: &mut Command| {
        let output = command.output().map_err(|error| usage!("git:REV needs git: {error}"))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned());
        }
        Err(usage!(
            "--baseline-stdlib git:{} in {}: {}",
            printable(revision),
            shown(folder),
            printable(output.stderr.trim_ascii())
        ))
    };
    let at = |folder: &Path, arguments: &[&str]| {
        let mut command = Command::new("git");
        command.current_dir(folder).args(arguments);
        command
    };
    let top =
        PathBuf::from(git(&mut at(folder, &["rev-parse", "--show-toplevel"]))?).canonicalize()?;
    let copy = tempfile::tempdir()?;
    let (index, tree) = (copy.path().join("index"), copy.path().join("tree"));
    std::fs::create_dir(&tree)?;
    let inside = overlay.strip_prefix(&top)?;
    let commit = git(&mut at(
        &top,
        &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")],
    ))?;
    let mut restore = at(&top, &["restore", "--source", &commit, "--"]);
    git(restore
        .arg(Path::new(".").join(inside))
        .env("GIT_INDEX_FILE", index)
        .env("GIT_WORK_TREE", &tree))?;
    let path = tree.join(inside);
    Ok((copy, path))
}
