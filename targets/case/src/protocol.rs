//! Messages between the engine and a jailed reader. Both ends are the same build; none is stored.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bstr::BString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Argument, Call, Manifest, Observation, Outline, Script, Sent};

/// Starts the last words of a worker whose own imports failed.
pub const LOAD_FAILED: &str = "loading the standard library failed";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum JailKind {
    Namespace,
    Chroot,
    Landlock,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JailSpec {
    pub kind: JailKind,
    /// An empty folder that becomes the jail's root. A namespace jail needs none.
    pub root: PathBuf,
    /// What stays readable, so that the interpreter can go on importing.
    pub libraries: Vec<PathBuf>,
    /// Of the input's name.
    pub suffix: String,
}

/// The first message to a CPython worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub jail: JailSpec,
    pub overlay: Option<PathBuf>,
    /// The target's file.
    pub target: PathBuf,
    /// The modules to probe, with their submodules. `module:a,b` probes only the functions named.
    pub modules: Vec<String>,
    /// By module: the lines that get a probe of their own.
    pub changed: BTreeMap<String, Vec<u32>>,
    /// The module and line of each place that a [`Request::is_watched`] reports on.
    pub watched: Vec<(String, u32)>,
    /// Python files that the jail could not read for itself, by path.
    pub files: Vec<(PathBuf, BString)>,
    /// The folders of the installed packages that the target may import.
    pub packages: Vec<PathBuf>,
    /// The folders that hold the interpreter's own extension modules.
    pub extensions: Vec<PathBuf>,
    /// For the import.
    pub limits: Limits,
    pub mode: Mode,
    /// [`Ready::memo`] of an earlier worker of this interpreter and target.
    pub memo: Arc<BString>,
    /// The same from an earlier command, since which the sources may have changed.
    pub cached: BString,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mode {
    /// No probes: it only reads the target's manifest.
    Describe,
    Coverage,
    Comparisons,
    /// Each line and branch is marked too.
    Lines,
    /// Coverage, with the [`Outline::edits`] compiled in.
    Edits,
    /// Coverage, under the debug allocator.
    Guarded,
    /// Coverage, and each input is followed by harmless ones. No other call can spoil their results.
    Streams,
    /// No probes and no hook: it writes reproducers, and runs them.
    Stock,
    /// The same, under the debug allocator.
    StockGuarded,
}

impl Mode {
    pub fn is_stock(self) -> bool {
        matches!(self, Self::Stock | Self::StockGuarded)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ready {
    pub failure: Option<LoadFailure>,
    /// In [`Mode::Describe`].
    pub manifest: Option<Manifest>,
    pub modules: Vec<Origin>,
    /// What this interpreter cannot be examined for.
    pub gaps: Vec<String>,
    /// The sources that it read, and the code that it compiled.
    pub memo: BString,
    pub marks: Vec<Mark>,
    /// The probes that the imports passed.
    pub passed: Vec<u16>,
    pub outline: Arc<Outline>,
    /// The shared libraries that the imports opened, whether or not they could be loaded.
    #[serde(default)]
    pub shared_libraries: Vec<BString>,
    /// Whether C code has reported an edge.
    #[serde(default)]
    pub has_native_edges: bool,
}

/// What `harness/coverage` exports to the worker in its process.
pub struct Recorder {
    pub is_comparing: AtomicBool,
    /// Gives all that was recorded since the last time. With `true`, nothing is ever recorded at
    /// those places again.
    pub take: fn(bool, Visitor),
}

pub type Visitor<'a> = &'a mut dyn FnMut(Recorded);

/// Of two operands, the first may come from the input.
pub enum Recorded<'a> {
    Edge(u16, u8),
    Numbers(i64, i64),
    Bytes(&'a [u8], &'a [u8]),
}

/// Why a target could not be imported. Each of its calls is then unavailable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoadFailure {
    pub message: String,
    /// In the target's file.
    pub line: Option<u32>,
    pub is_missing_module: bool,
}

/// A statement, or one arm of a branch.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    pub path: PathBuf,
    pub line: usize,
    /// The column at which the condition ends, and the arm's number.
    pub branch: Option<(usize, usize)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub module: String,
    pub path: PathBuf,
    pub overlaid: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub input: BString,
    pub call: Call,
    /// The function of the target's file, or the name of a Rust reference.
    pub function: String,
    /// The call's options, with the defaults spelled out.
    pub arguments: Vec<(String, Argument)>,
    /// For an entry point that follows one.
    pub script: Option<Script>,
    /// For the reference: what CPython sent out.
    pub sent: Vec<Sent>,
    pub has_destination: bool,
    pub detail: Detail,
    pub limits: Limits,
    /// A planted fault to wrap the call in.
    pub fault: Option<String>,
    /// The one of [`Outline::edits`] to switch on.
    pub edit: Option<usize>,
    pub is_watched: bool,
    /// The next request finds what this one left there.
    pub keeps_destination: bool,
}

/// How much of a call is observed. Each takes in the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Detail {
    Least,
    /// Those of the extracted files.
    Checksums,
    /// [`Observation::traits`]
    Traits,
}

impl Request {
    /// With no call yet.
    pub fn new(input: &[u8], limits: Limits) -> Self {
        let (call, function, arguments, script, sent, fault) = Default::default();
        let (input, has_destination, detail) = (input.into(), false, Detail::Least);
        Self {
            input,
            call,
            function,
            arguments,
            script,
            sent,
            has_destination,
            detail,
            limits,
            fault,
            edit: None,
            is_watched: false,
            keeps_destination: false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
    pub steps: u64,
    /// The nodes of a value above which it is hashed.
    pub nodes: u64,
    /// For a value that nothing is compared with: the objects in it that are looked into.
    pub objects: Option<u32>,
    /// Bytes read from members.
    pub output: u64,
    /// The output that a target which keeps no account is taken to ask for.
    pub assumed_output: u64,
    /// Bytes written to files.
    pub written: u64,
    /// The most memory to grant, in bytes.
    pub memory: u64,
    /// Whether all the output would fit in that at once.
    pub may_hold_all: bool,
    pub files: u64,
    pub cpu_seconds: u64,
    /// The CPU time after which one call of C code is stopped, if it heeds signals as `re` does.
    pub stall_micros: u64,
    /// For `sys.setrecursionlimit`.
    pub recursion: u32,
}

/// Requests come in batches, since each switch between processes empties the CPU's caches. After
/// much time or memory the rest of a batch is left, so that a reader's limits still apply to one call.
pub fn answer_some<E>(
    requests: &[Request],
    mut answer: impl FnMut(&Request) -> Result<Observation, E>,
) -> Result<Vec<Observation>, E> {
    let (mut answers, mut micros) = (Vec::with_capacity(requests.len()), 0);
    for request in requests {
        let observation = answer(request)?;
        micros += observation.usage.cpu_micros;
        let is_enough =
            micros > 200_000 || observation.usage.peak > 1 << 26 || observation.is_worker_spent;
        answers.push(observation);
        if is_enough {
            break;
        }
    }
    Ok(answers)
}

pub fn send(channel: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    channel.write_all(&frame)
}

pub fn receive<T: DeserializeOwned>(channel: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    channel.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_le_bytes(length) as usize];
    channel.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
