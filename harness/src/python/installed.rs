//! The CPython releases on this machine, and getting another.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::error::usage;
use crate::out::entries;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    pub minor: u32,
    pub micro: u32,
}

impl Release {
    /// Only a final release, such as `3.13.3`.
    pub fn parse(text: &str) -> Option<Self> {
        let (minor, micro) = text.strip_prefix("3.")?.split_once('.')?;
        Some(Self { minor: minor.parse().ok()?, micro: micro.parse().ok()? })
    }

    /// Whether `version`, which may be a pre-release or end in `+`, is this release or a later one.
    pub fn is_in(self, version: &str) -> bool {
        Self::of(version).is_some_and(|(release, is_final)| (release, is_final) >= (self, true))
    }

    /// The release whose number `version` has, and whether it is that and no pre-release.
    pub fn of(version: &str) -> Option<(Self, bool)> {
        let number = version.split(|it: char| !it.is_ascii_digit() && it != '.').next()?;
        Some((Self::parse(number)?, version.trim_end_matches('+') == number))
    }
}

impl Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "3.{}.{}", self.minor, self.micro)
    }
}

impl Serialize for Release {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Serialize)]
pub struct Installed {
    pub version: Release,
    pub executable: PathBuf,
}

fn folder_from(variable: &str, under_home: &str) -> PathBuf {
    env::var_os(variable)
        .filter(|it| !it.is_empty())
        .map_or_else(|| env::home_dir().unwrap_or_default().join(under_home), PathBuf::from)
}

fn data_home() -> PathBuf {
    folder_from("XDG_DATA_HOME", ".local/share")
}

fn own_folder() -> PathBuf {
    data_home().join("stdfuzz/python")
}

/// From its header, so that nothing is run. A free-threaded build's folder ends in `t`, and is passed over.
fn in_prefix(prefix: &Path) -> Option<Installed> {
    entries(&prefix.join("include")).into_iter().find_map(|folder| {
        let header = fs::read_to_string(folder.join("patchlevel.h")).ok()?;
        let version =
            Release::parse(header.split("#define PY_VERSION ").nth(1)?.split('"').nth(1)?)?;
        let name = format!("python3.{}", version.minor);
        let executable = prefix.join("bin").join(&name);
        (folder.ends_with(name) && executable.exists() && version.minor >= 10)
            .then_some(Installed { version, executable })
    })
}

/// One of each release that stdfuzz, pyenv, uv or conda has installed, oldest first.
pub fn list() -> Vec<Installed> {
    let homes = [
        own_folder(),
        folder_from("PYENV_ROOT", ".pyenv").join("versions"),
        data_home().join("uv/python"),
        folder_from("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
        folder_from("MAMBA_ROOT_PREFIX", "micromamba").join("envs"),
    ];
    let conda =
        fs::read_to_string(env::home_dir().unwrap_or_default().join(".conda/environments.txt"))
            .unwrap_or_default();
    let prefixes =
        homes.iter().flat_map(|home| entries(home)).chain(conda.lines().map(PathBuf::from));
    let mut found: Vec<_> = prefixes.filter_map(|prefix| in_prefix(&prefix)).collect();
    found.sort_by_key(|it| it.version);
    found.dedup_by_key(|it| it.version);
    found
}

/// Whether `text` is a release or a branch, such as `3.13.3` or `3.13`, and not a program's name.
pub fn is_version(text: &str) -> bool {
    Release::parse(text).or_else(|| Release::parse(&format!("{text}.0"))).is_some()
}

/// That release, or the newest of that branch.
pub fn find(version: &str) -> Option<Installed> {
    list().into_iter().rfind(|it| format!("{}.", it.version).starts_with(&format!("{version}.")))
}

/// Downloads through micromamba, from conda-forge, or else through uv.
pub fn install(version: &str) -> Result<Installed> {
    if !is_version(version) {
        return Err(usage!("name a release such as 3.13.3, or a branch such as 3.13"));
    }
    if let Some(installed) = find(version) {
        return Ok(installed);
    }
    let mut command = if let Ok(micromamba) = which::which("micromamba") {
        let mut command = Command::new(micromamba);
        command.args([
            "create",
            "--quiet",
            "--yes",
            "--override-channels",
            "--channel",
            "conda-forge",
        ]);
        command.arg(format!("python={version}")).arg("--prefix").arg(own_folder().join(version));
        command
    } else {
        let mut command =
            Command::new(which::which("uv").context("installing needs micromamba or uv on PATH")?);
        command.args(["python", "install", "--no-bin", version, "--install-dir"]).arg(own_folder());
        command
    };
    ensure!(
        command.stdout(std::io::stderr()).status()?.success(),
        "CPython {version} could not be installed"
    );
    find(version)
        .with_context(|| format!("what was installed is not a final release of CPython {version}"))
}
