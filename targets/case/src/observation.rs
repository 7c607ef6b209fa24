//! What one reader did with one input.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{Action, Change, Exception, Frame, Notes, Tree, Value, printable};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    pub ending: Ending,
    /// What the call returned, or what it had yielded before it ended.
    pub value: Value,
    /// If they were asked for: what it printed, and the forms in its value. See `stdfuzz_traits.py`.
    pub traits: Value,
    pub notes: Notes,
    /// What was left in the destination.
    pub tree: Tree,
    /// What differed outside the destination.
    pub changes: Vec<Change>,
    pub trace: Vec<Action>,
    /// Probes passed: a measure of work that does not depend on the machine's load.
    pub steps: u64,
    pub usage: Usage,
    /// The engine adds this.
    #[serde(skip)]
    pub usual: Usual,
    /// The probes in the order in which they were first passed, each with how often, up to 255.
    pub coverage: Vec<(u16, u32)>,
    /// The edges of C code that was built with coverage, in no order: a hash of each one's place,
    /// and how often it was passed, up to 255.
    pub native_edges: Vec<(u16, u8)>,
    /// A key for each of the library's regular expressions that matched, and each group that it ended with.
    pub matches: Vec<i64>,
    pub comparisons: Vec<Comparison>,
    /// From a worker that marks lines, or has edits: the numbers of those that were passed.
    pub marks: Option<Vec<usize>>,
    /// Of a watched call.
    pub visit: Option<Visit>,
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
    pub churn: u64,
    /// The most that the library asked of the input file in one `read`.
    pub largest_read: u64,
    /// The most that the caller asked of the library at once.
    pub asked: u64,
    /// What the caller received.
    pub output: u64,
    /// The files that the caller opened inside the input.
    pub opened: u64,
    /// The library's call chain in which the peak doubled most often.
    pub memory_chain: Vec<Frame>,
    /// The call chain that most of the CPU time went to.
    pub busy_chain: Vec<Frame>,
    /// Where the regular expression that took most of it is written, with its name for a function's.
    pub slow_pattern: Option<Frame>,
    /// The longest that no Python code ran, if that was more than a few milliseconds.
    pub stall_micros: u64,
}

impl Usage {
    /// CPU time beyond this is taken for that of C code.
    pub const MOST_MICROS_PER_STEP: u64 = 3;
}

/// The most that a user's target takes on its own seeds. A few times as much is no sign of a fault.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usual {
    pub steps: u64,
    /// The CPU time that the steps do not explain, if it is plain to see.
    pub micros: u64,
}

impl Usual {
    pub const MARGIN: u64 = 4;
}

/// The places of `scan` that a call came to, by their numbers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Visit {
    pub passed: Vec<usize>,
    /// Those in the functions that it entered.
    pub approached: Vec<usize>,
}

impl Observation {
    pub fn ended(ending: Ending) -> Self {
        Self { ending, ..Self::default() }
    }

    /// The exceptions with which parts of the input were refused, and then the whole.
    pub fn refusals(&self) -> Vec<&Exception> {
        let mut refusals = Vec::new();
        self.value.walk(&mut |value| refusals.extend(value.refusal()));
        if let Ending::Raised(exception) = &self.ending {
            refusals.push(exception);
        }
        refusals
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Returned,
    Raised(Exception),
    /// The steps ran out, or the time for one call of C code. `chain` leads to the function that kept looping.
    OutOfSteps {
        chain: Vec<Frame>,
    },
    /// The process used up its CPU time, or slept without end, and was killed.
    Unresponsive,
    OutOfMemory {
        chain: Vec<Frame>,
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
            Self::OutOfSteps { .. } => "did not end within its budget".into(),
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
    /// A module whose decoder finds headers where the search for them does not, and the most
    /// that its presets ask for.
    pub unlisted: Option<(&'static str, u64)>,
}
