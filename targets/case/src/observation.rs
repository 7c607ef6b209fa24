//! What one reader did with one input.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{Action, Change, Tree, printable};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    pub ending: Ending,
    /// The members listed before the call ended.
    pub members: Vec<Member>,
    /// What was left in the destination.
    pub tree: Tree,
    /// What differed outside the destination.
    pub changes: Vec<Change>,
    pub trace: Vec<Action>,
    /// Probes passed: a measure of work that does not depend on the machine's load.
    pub steps: u64,
    pub usage: Usage,
    /// How often each probe was passed, up to 255.
    pub coverage: BString,
    pub comparisons: Vec<Comparison>,
    /// From a worker that marks lines: the numbers of the marks that were passed.
    pub marks: Option<Vec<usize>>,
    /// The worker has grown so large that it should be replaced.
    pub is_worker_spent: bool,
}

/// What a call cost. Sizes are in bytes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub cpu_micros: u64,
    /// The most memory that it held or asked for, C libraries included.
    pub peak: u64,
    pub largest_request: u64,
    /// What it took in large pieces beyond its peak, as when it copies one buffer again and again.
    #[serde(default)]
    pub churn: u64,
    /// The most that the library asked of the input file in one `read`.
    pub largest_read: u64,
    /// The most that the caller asked of the library at once.
    pub asked: u64,
    /// What the caller received.
    pub output: u64,
    /// The library's call chain in which the peak doubled most often.
    pub memory_chain: Vec<String>,
    /// The call chain that most of the CPU time went to.
    pub busy_chain: Vec<String>,
    /// The longest that no Python code ran, if that was more than a few milliseconds.
    pub stall_micros: u64,
}

impl Observation {
    pub fn ended(ending: Ending) -> Self {
        Self { ending, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Returned,
    Raised(Exception),
    /// The step budget ran out. `chain` leads to the function that kept looping.
    OutOfSteps {
        chain: Vec<String>,
    },
    /// The process used up its CPU time, or slept without end, and was killed.
    Unresponsive,
    OutOfMemory {
        chain: Vec<String>,
    },
    /// An extracted FIFO was opened, which would have blocked for ever.
    BlockedOnFifo,
    Died {
        how: String,
        stderr: String,
    },
    /// One of stdfuzz's own limits ended the call.
    Limited(Limit),
    /// The interpreter lacks something that the call needs.
    Unavailable(String),
}

impl Ending {
    /// Whether the reader gave its own answer, by accepting or refusing the input.
    pub fn is_answer(&self) -> bool {
        matches!(self, Self::Returned | Self::Raised(_))
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Returned => "accepted".into(),
            Self::Raised(exception) => format!("refused: {}", exception.describe()),
            Self::OutOfSteps { .. } => "did not end within its step budget".into(),
            Self::Unresponsive => "did not end within its CPU time".into(),
            Self::OutOfMemory { .. } => "ran out of memory".into(),
            Self::BlockedOnFifo => "blocked on an extracted FIFO".into(),
            Self::Died { how, .. } => format!("died ({how})"),
            Self::Limited(limit) => format!("stopped at stdfuzz's {limit} limit"),
            Self::Unavailable(reason) => printable(reason),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Limit {
    Output,
    Files,
    Memory,
    Work,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exception {
    pub kind: String,
    /// May quote the input.
    pub message: String,
    /// Whether the documentation tells callers to expect it.
    pub documented: bool,
    /// `module.function` of each library frame, outermost first.
    pub chain: Vec<String>,
}

impl Exception {
    /// A Rust reader's error.
    pub fn refusal(error: impl std::fmt::Display) -> Self {
        let message = error.to_string();
        Self { kind: "error".into(), message, documented: true, chain: Vec::new() }
    }

    pub fn describe(&self) -> String {
        format!("{}: {}", printable(&self.kind), printable(&self.message))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub name: BString,
    pub kind: MemberKind,
    pub link: BString,
    /// The size that the archive declares, as this reader understands it.
    pub size: i128,
    pub content: Content,
    /// Facts about how the member is stored, which the known differences rely on.
    pub notes: Vec<String>,
    /// The name before it was decoded or tidied, where a known difference needs it.
    pub raw_name: BString,
    /// The bytes of the input that it takes up at least, where members could overlap.
    pub extent: (i64, i64),
}

impl Member {
    pub fn has_note(&self, note: &str) -> bool {
        self.notes.iter().any(|known| known == note)
    }

    pub fn describe(&self) -> String {
        let name = printable(&self.name);
        match (self.kind, &self.content) {
            (MemberKind::Route, Content::Refused(error)) => {
                format!("{name} refuses: {}", error.describe())
            }
            (MemberKind::Route, _) => format!("{name} accepts"),
            (MemberKind::Output, _) => format!("{name} gives \"{}\"", printable(&self.link)),
            (MemberKind::Value, _) => name,
            (MemberKind::Symlink | MemberKind::Hardlink, _) => {
                format!("{} \"{name}\" -> \"{}\"", self.kind, printable(&self.link))
            }
            (_, Content::Read { length, crc }) if i128::from(*length) == self.size => {
                format!("{} \"{name}\", {length} bytes, CRC {crc:08x}", self.kind)
            }
            (_, Content::Read { length, crc }) => {
                format!("{} \"{name}\", {length} of {} bytes, CRC {crc:08x}", self.kind, self.size)
            }
            (_, Content::Refused(exception)) => {
                format!("{} \"{name}\", unreadable: {}", self.kind, exception.describe())
            }
            (MemberKind::File, _) => format!("file \"{name}\", {} bytes", self.size),
            _ => format!("{} \"{name}\"", self.kind),
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[strum(serialize_all = "lowercase")]
pub enum MemberKind {
    /// Also a type that the reader does not know, which both readers extract as a file.
    #[default]
    File,
    Directory,
    Symlink,
    Hardlink,
    Fifo,
    Device,
    /// What a codec yields: data with no declared size.
    Stream,
    /// A value in a document. Its name says all of it.
    Value,
    /// A way to hand over a value, which is in `link`. Its content is the refusal, if there was one.
    Route,
    /// What a route sent out, in `link`, and for a harmless value in `raw_name`. A note names the syntax.
    Output,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// The call only lists, or the member has no data.
    #[default]
    Unread,
    Read {
        length: u64,
        crc: u32,
    },
    Refused(Exception),
    /// Not read to its end, for the reason given.
    Skipped(String),
}

/// The operands of a comparison that the library made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Comparison {
    Numbers(i64, i64),
    Bytes(BString, BString),
}

/// A compressed stream's dictionary, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Window {
    pub declared: u64,
    /// The most that the codec's own presets ask for.
    pub ordinary: u64,
}

impl Window {
    /// That of `xz -9`.
    pub const ORDINARY_LZMA: u64 = 1 << 26;
}
