//! Messages to the stock interpreter, which writes a finding's reproducer and runs it.
//! `stdfuzz_brief.py` has the same fields.

use bstr::BString;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    /// Answered with the [`Draft`] of this number, the shortest first, or `None` after the last.
    Write(Box<Brief>, usize),
    /// Answered with a [`ScriptResult`].
    Run { script: String, without_defences: bool },
}

/// What a reproducer has to show.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "the writer reads each by its name")]
pub struct Brief {
    pub title: String,
    pub invariant: String,
    pub symptom: String,
    /// The name of the exception or the operation, or the cause that the target gave for a breach.
    pub observed: String,
    /// What a breach says was seen.
    pub breach: String,
    /// For a change between two versions: the part of the observation that differs.
    pub change: Option<String>,
    /// The documented exceptions that the samples raised.
    pub refusals: Vec<String>,
    /// What the call is compared with, or what the reference makes of a route's output.
    pub reference: String,
    /// Where the symptom does not tell which route is at fault: those to try.
    pub routes: Vec<String>,
    /// In bytes.
    pub most_memory: u64,
    /// What a large input adds to the script's time limits.
    pub more_seconds: u64,
    /// The folders for an extraction to go up through.
    pub climb: usize,
    /// Some extracted path is too long to be opened by name.
    pub is_deep: bool,
    /// Of the input's name.
    pub suffix: String,
    pub is_builtin: bool,
    /// The jail runs other code than the target's file holds.
    pub is_rewritten: bool,
    pub is_starved: bool,
    pub is_sanitized: bool,
    /// The second sample is no control, but a call that has to go first.
    pub has_earlier_call: bool,
    /// The trigger, and the control.
    pub samples: [Sample; 2],
}

/// One input. Its strings are Python.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    pub data: BString,
    /// Statements that leave it in `data`. Those by the library's writer may be wrong.
    pub by_literals: String,
    pub by_writer: Option<String>,
    /// For work that grows: the same with a quarter of the suspect part.
    pub smaller: Option<String>,
    /// The call, and any that it is compared with.
    pub calls: Vec<Use>,
    /// The step below the place that one side lacks.
    pub absent: Option<String>,
    /// What belongs at the place, or what a route must not send.
    pub expected: Option<String>,
    /// The places of the parts that were refused.
    pub failing: String,
    /// The input as a whole, or the part at the place.
    pub is_refused: bool,
    /// It returned or raised, so the writer may make the call too.
    pub ends: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Use {
    pub entry: String,
    pub function: String,
    /// A `dict`, with any script.
    pub options: String,
    /// A `list` of the keys and indices that lead to what matters in the value, or a route's name.
    pub place: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub repro: String,
    /// The same script with the control's input.
    pub control: String,
    pub unittest: String,
    /// For Scapy's test runner. A built-in target has none.
    pub uts: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScriptResult {
    /// A signal's number is negative.
    pub exit_code: i32,
    /// Whether it left everything outside its temporary folder alone.
    pub harmless: bool,
}
