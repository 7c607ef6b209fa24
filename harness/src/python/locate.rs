//! What an interpreter is, learned by asking it.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use stdfuzz_case::printable;
use wait_timeout::ChildExt;

use super::native::Build;
use super::{installed, packages};
use crate::error::{shown, usage};

/// As major × 100 + minor.
const TESTED: RangeInclusive<u32> = 310..=315;
const FIRST_FREE_THREADED: u32 = 314;

#[derive(Clone, Debug)]
pub struct Interpreter {
    /// The real program, behind any shim.
    pub executable: PathBuf,
    pub version: String,
    pub is_debug: bool,
    pub is_free_threaded: bool,
    /// Without its extension modules.
    pub build: Build,
    /// The shared libpython that the executable itself runs on, if it can be embedded.
    pub library: Option<PathBuf>,
    /// The folders that its imports may need.
    pub readable: Vec<PathBuf>,
    /// The folders of the packages that are installed for it.
    pub packages: Vec<PathBuf>,
    /// The top-level names of its standard library.
    pub modules: Vec<String>,
    pub library_path: Option<OsString>,
    pub notice: Option<String>,
}

impl Interpreter {
    pub fn locate(name: &Path) -> Result<Self> {
        let refuse = |why: &str| usage!("--python {} {why}", shown(name));
        let version = name.to_str().filter(|name| installed::is_version(name));
        let missing = |version| {
            usage!("CPython {version} is not installed; `stdfuzz python install {version}` gets it")
        };
        let release =
            version.map(|it| installed::find(it).ok_or_else(|| missing(it))).transpose()?;
        let program =
            which::which(release.as_ref().map_or(name, |it| &it.executable)).map_err(|_| {
                refuse(if name.exists() { "is not an executable file" } else { "was not found" })
            })?;
        // A link on the way to it would dangle in the jail. Its own name may be that of a shim.
        let folder = program.with_file_name("").canonicalize();
        let program =
            folder.ok().zip(program.file_name()).map_or(program.clone(), |it| it.0.join(it.1));
        let library_path = library_path(&program);
        let answer = ask(&program, library_path.as_deref())
            .map_err(|error| refuse(&format!("cannot be run: {error}")))?;
        let fields: Vec<&OsStr> = answer.split(|&byte| byte == 0).map(OsStr::from_bytes).collect();
        let text = |index: usize| printable(fields[index].as_bytes());
        if fields.len() < 11 || !fields[0].as_bytes().ends_with(b"stdfuzz") {
            let said =
                String::from_utf8_lossy(&answer).lines().next().map(printable).unwrap_or_default();
            let said = if said.is_empty() { said } else { format!("; it said: {said}") };
            return Err(refuse(&format!("is not CPython 3.10 or later{said}")));
        }
        let (version, release) = (text(2), text(3).parse().unwrap_or(0));
        if text(1) != "cpython" {
            return Err(refuse(&format!("is {}, not CPython", text(1))));
        }
        if release < *TESTED.start() {
            return Err(refuse(&format!("is CPython {version}; stdfuzz needs 3.10 or later")));
        }
        let is_free_threaded = text(4).contains('t');
        if is_free_threaded && release < FIRST_FREE_THREADED {
            return Err(refuse(&format!(
                "is a free-threaded build of CPython {version}, which lacks functions that \
                 stdfuzz's worker calls; use its default build, or a free-threaded 3.14 or later"
            )));
        }
        let files =
            [fields[5], fields[6]].map(|it| Path::new(it).canonicalize().unwrap_or_default());
        let build = Build::of_interpreter(&files, text(4).contains('s'));
        let folders = fields[9..].iter().map(Path::new);
        Ok(Self {
            executable: fields[5].into(),
            is_debug: text(4).contains('d'),
            is_free_threaded,
            library: (!fields[6].is_empty() && !build.needs.is_sanitized).then(|| fields[6].into()),
            build,
            readable: folders
                .filter(|path| path.is_absolute() && path.is_dir())
                .map(Path::to_owned)
                .collect(),
            packages: packages::folders(
                Path::new(fields[5]),
                &format!(
                    "{}.{}{}",
                    release / 100,
                    release % 100,
                    "t".repeat(is_free_threaded.into())
                ),
                std::env::split_paths(fields[8]).collect(),
            ),
            library_path,
            modules: fields[7].to_string_lossy().split(' ').map(Into::into).collect(),
            notice: (release > *TESTED.end()).then(|| {
                format!("CPython {version} is newer than 3.15, the last that stdfuzz was tested on")
            }),
            version,
        })
    }

    pub fn describe(&self) -> String {
        let build = if self.is_debug { ", debug build" } else { "" };
        let threads = if self.is_free_threaded { ", free-threaded" } else { "" };
        let route = match &self.library {
            Some(library) => format!("embedded from {}", shown(library)),
            None => "worker loaded into the executable".into(),
        };
        format!("CPython {}{build}{threads}, {} ({route})", self.version, shown(&self.executable))
    }
}

/// An uninstalled `--enable-shared` build keeps its libpython beside the executable.
fn library_path(program: &Path) -> Option<OsString> {
    let tree = program.parent().filter(|folder| folder.join("pybuilddir.txt").exists());
    let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let inherited =
        std::env::split_paths(&inherited).filter_map(|path| std::path::absolute(path).ok());
    let joined =
        std::env::join_paths(tree.map(Path::to_owned).into_iter().chain(inherited)).ok()?;
    (!joined.is_empty()).then_some(joined)
}

/// Its standard output, or its standard error if it failed.
fn ask(program: &Path, library_path: Option<&OsStr>) -> std::io::Result<Vec<u8>> {
    let (stdout, stderr) = (crate::child::memory_file()?, crate::child::memory_file()?);
    let mut child = Command::new(program)
        .args(["-E", "-s", "-S", "-B", "-c", include_str!("identify.py")])
        .envs(library_path.map(|path| ("LD_LIBRARY_PATH", path)))
        .env("ASAN_OPTIONS", "detect_leaks=0")
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let status = child.wait_timeout(Duration::from_secs(5))?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    let mut file = if status.is_some_and(|status| status.success()) { stdout } else { stderr };
    let mut answer = Vec::new();
    file.rewind()?;
    file.take(1 << 16).read_to_end(&mut answer)?;
    Ok(answer)
}
