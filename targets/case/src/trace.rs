//! The order of events during one call.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{Frame, printable};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    /// An audit event, with the paths among its arguments.
    Event { name: String, paths: Vec<BString>, is_refused: bool },
    /// `io.open_code` was asked for this path.
    OpenedCode { path: BString },
    /// A system call, seen by the kernel whether or not CPython announced it.
    Effect(Effect),
    /// An extraction filter's decision on a member.
    Filtered { accepted: bool },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effect {
    pub operation: Operation,
    pub path: BString,
    /// A new link's target.
    pub source: BString,
    /// A hard link is to what its source leads to, where that is a symlink.
    pub follows_source: bool,
    pub succeeded: bool,
    /// Only the jail kept it from succeeding.
    pub stopped: bool,
    /// The files and folders outside the destination that this call was the first to alter.
    pub disturbed: Vec<BString>,
    /// The library's call chain, for the effects that an oracle may ask about.
    pub chain: Vec<Frame>,
    /// How many different branches had been taken by then.
    pub branches: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Operation {
    Read,
    Write,
    Mkdir,
    Symlink,
    Link,
    Mkfifo,
    Mknod,
    Remove,
    Rename,
    Chmod,
    Chown,
    Utime,
}

impl Operation {
    pub fn creates(self) -> bool {
        matches!(
            self,
            Self::Write | Self::Mkdir | Self::Symlink | Self::Link | Self::Mkfifo | Self::Mknod
        )
    }
}

impl Action {
    pub fn effect(&self) -> Option<&Effect> {
        match self {
            Self::Effect(effect) => Some(effect),
            _ => None,
        }
    }
}

impl Effect {
    pub fn describe(&self) -> String {
        format!("{} of \"{}\"", self.operation, printable(&self.path))
    }
}
