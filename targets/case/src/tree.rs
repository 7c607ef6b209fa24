//! The state of the arena after a call.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{Value, printable};

/// The fixed layout that a reader sees, in every kind of jail.
pub mod arena {
    /// The name of each folder between the root and the destination.
    pub const LEVEL: &str = "d";
    pub const LEVELS: usize = 4;
    pub const DEST_NAME: &str = "dest";
    pub const DEST: &str = "/d/d/d/d/dest";
    /// The name of the file in the root and in each level.
    pub const CANARY: &str = "canary";
    /// A target may have a suffix added.
    pub const INPUT: &str = "/input";
    /// The interpreter's libraries appear under this, so that no path of the host means anything.
    pub const LIBRARIES: &str = "/.python";
}

/// The destination's content. A folder comes before what it holds; siblings are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    /// An index, not a path: paths may be far longer than `PATH_MAX`. `None` is the destination.
    pub parent: Option<u32>,
    pub name: BString,
    pub kind: NodeKind,
    pub mode: u32,
    /// In nanoseconds. `None` for one that was left at the time of the call.
    pub mtime: Option<i128>,
    /// Whether a later node is another name of the same file.
    pub is_linked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeKind {
    File {
        size: u64,
        crc: Option<u32>,
    },
    #[default]
    Directory,
    Symlink {
        target: BString,
    },
    Special,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: BString,
    pub kind: ChangeKind,
}

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ChangeKind {
    Replaced,
    Removed,
    Created,
    Content,
    LinkCount,
    Mode,
    Owner,
    Mtime,
    CopiedIn,
}

impl Change {
    pub fn describe(&self) -> String {
        let what = match self.kind {
            ChangeKind::Replaced => "was replaced",
            ChangeKind::Removed => "was removed",
            ChangeKind::Created => "was created",
            ChangeKind::Content => "was overwritten",
            ChangeKind::LinkCount => "got another link count",
            ChangeKind::Mode => "got another mode",
            ChangeKind::Owner => "got another owner",
            ChangeKind::Mtime => "got another mtime",
            ChangeKind::CopiedIn => "is a copy of an outside file",
        };
        format!("\"{}\" {what}", printable(&self.path))
    }
}

impl Tree {
    pub fn path(&self, index: usize) -> BString {
        let lineage = std::iter::successors(Some(&self.nodes[index]), |node| {
            node.parent.map(|parent| &self.nodes[parent as usize])
        });
        let mut names: Vec<&[u8]> = lineage.map(|node| node.name.as_slice()).collect();
        names.reverse();
        names.join(&b'/').into()
    }

    pub fn describe(&self, index: usize) -> String {
        let (node, path) = (&self.nodes[index], printable(self.path(index)));
        match &node.kind {
            NodeKind::File { size, .. } => format!("{path}  {size} bytes, mode {:o}", node.mode),
            NodeKind::Directory => format!("{path}/"),
            NodeKind::Symlink { target } => format!("{path} -> {}", printable(target)),
            NodeKind::Special => format!("{path}  special file"),
        }
    }

    /// By path, as Latin-1. A folder's mode is left out, since extractors set it at different times.
    pub fn value(&self, with_modes: bool) -> Value {
        let entry = |(index, node): (usize, &Node)| {
            let kind = |word| ("kind", Value::text(word));
            let fields = match &node.kind {
                NodeKind::File { size, crc } => {
                    let data = crc.map(|crc| ("data", Value::digest(*size, crc)));
                    let mode = with_modes.then(|| ("mode", node.mode.into()));
                    [kind("file")].into_iter().chain(data).chain(mode).collect()
                }
                NodeKind::Directory => vec![kind("folder")],
                NodeKind::Symlink { target } => {
                    vec![kind("link"), ("target", Value::bytes(target))]
                }
                NodeKind::Special => vec![kind("special file")],
            };
            (self.path(index).iter().copied().map(char::from).collect(), Value::record(fields))
        };
        Value::record([("tree", Value::map(self.nodes.iter().enumerate().map(entry).collect()))])
    }

    /// By path, as Latin-1, with all that is known of each node.
    pub fn whole_value(&self) -> Value {
        let plain = self.value(false);
        let entry = |(index, node): (usize, &Node)| {
            let path: crate::Key = self.path(index).iter().copied().map(char::from).collect();
            let more = [
                ("mode", node.mode.into()),
                ("mtime", node.mtime.map_or(Value::None, Value::Integer)),
                ("is_linked", Value::Flag(node.is_linked)),
            ];
            let fields = plain.at("tree").at(&path).pairs().iter();
            let fields = fields.map(|(name, it)| (name.as_str(), it.clone())).chain(more);
            (path.clone(), Value::record(fields))
        };
        Value::map(self.nodes.iter().enumerate().map(entry).collect())
    }

    /// The length in bytes of each node's path below the destination.
    pub fn path_lengths(&self) -> Vec<usize> {
        let mut lengths: Vec<usize> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let above = node.parent.map_or(0, |parent| lengths[parent as usize]);
            lengths.push(above + 1 + node.name.len());
        }
        lengths
    }
}
