//! The state of the arena after a call.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use crate::printable;

/// The fixed layout that a reader sees, in every kind of jail.
pub mod arena {
    /// The name of each folder between the root and the destination.
    pub const LEVEL: &str = "d";
    pub const LEVELS: usize = 4;
    pub const DEST_NAME: &str = "dest";
    pub const DEST: &str = "/d/d/d/d/dest";
    /// The name of the file in the root and in each level.
    pub const CANARY: &str = "canary";
    pub const INPUT: &str = "/input";
    /// The interpreter's libraries appear under this, so that no path of the host means anything.
    pub const LIBRARIES: &str = "/.python";
}

/// The destination's content. A folder comes before what it holds; siblings are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    /// An index, not a path: paths may be far longer than `PATH_MAX`. `None` is the destination.
    pub parent: Option<u32>,
    pub name: BString,
    pub kind: NodeKind,
    pub mode: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeKind {
    File { size: u64, crc: Option<u32> },
    Directory,
    Symlink { target: BString },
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

/// Where the kernel would end up when following a link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolution {
    pub node: usize,
    pub outside: bool,
    /// The links passed, starting with this one.
    pub via: Vec<usize>,
    /// The longest real path passed on the way, in bytes.
    pub longest_path: usize,
}

#[derive(Clone, Copy)]
enum Position {
    /// This many folders above the destination.
    Above(usize),
    Inside(Option<u32>),
    /// This deep in folders that do not exist, below one above the destination.
    Astray(usize, usize),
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

    /// The length in bytes of each node's path below the destination.
    pub fn path_lengths(&self) -> Vec<usize> {
        let mut lengths: Vec<usize> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let above = node.parent.map_or(0, |parent| lengths[parent as usize]);
            lengths.push(above + 1 + node.name.len());
        }
        lengths
    }

    /// Follows every symbolic link in the tree.
    pub fn resolve_links(&self) -> Vec<Resolution> {
        let is_link = |node: &Node| matches!(node.kind, NodeKind::Symlink { .. });
        if !self.nodes.iter().any(is_link) {
            return Vec::new();
        }
        let children = (self.nodes.iter().zip(0..))
            .map(|(node, index)| ((node.parent, node.name.as_slice()), index))
            .collect();
        let walker = Walker { tree: self, children, lengths: self.path_lengths() };
        (0..self.nodes.len())
            .filter(|&index| is_link(&self.nodes[index]))
            .map(|index| walker.follow(index))
            .collect()
    }
}

struct Walker<'a> {
    tree: &'a Tree,
    children: HashMap<(Option<u32>, &'a [u8]), u32>,
    lengths: Vec<usize>,
}

impl Walker<'_> {
    const KERNEL_LINK_LIMIT: usize = 40;
    const ROOT: usize = arena::LEVELS + 1;

    /// A path that breaks off inside the destination leads nowhere, so it is not outside.
    fn follow(&self, node: usize) -> Resolution {
        let start = &self.tree.nodes[node];
        let mut found = Resolution { node, outside: false, via: Vec::new(), longest_path: 0 };
        let mut position = Position::Inside(start.parent);
        let mut pending = vec![start.name.as_slice()];
        while let Some(name) = pending.pop() {
            position = match (position, name) {
                (_, b"" | b".") => position,
                (Position::Above(up), b"..") => Position::Above((up + 1).min(Self::ROOT)),
                (Position::Inside(None), b"..") => Position::Above(1),
                (Position::Inside(Some(at)), b"..") => {
                    Position::Inside(self.tree.nodes[at as usize].parent)
                }
                (Position::Above(1), _) if name == arena::DEST_NAME.as_bytes() => {
                    Position::Inside(None)
                }
                (Position::Above(up @ 2..), _) if name == arena::LEVEL.as_bytes() => {
                    Position::Above(up - 1)
                }
                (Position::Above(up), _) => Position::Astray(up, 1),
                (Position::Astray(up, 1), b"..") => Position::Above(up),
                (Position::Astray(up, depth), b"..") => Position::Astray(up, depth - 1),
                (Position::Astray(up, depth), _) => Position::Astray(up, depth + 1),
                (Position::Inside(at), _) => {
                    let Some(&child) = self.children.get(&(at, name)) else { return found };
                    found.longest_path = found.longest_path.max(self.lengths[child as usize]);
                    match &self.tree.nodes[child as usize].kind {
                        NodeKind::Directory => Position::Inside(Some(child)),
                        NodeKind::Symlink { target }
                            if found.via.len() < Self::KERNEL_LINK_LIMIT =>
                        {
                            found.via.push(child as usize);
                            pending.extend(target.rsplit_str("/"));
                            if target.starts_with(b"/") {
                                Position::Above(Self::ROOT)
                            } else {
                                position
                            }
                        }
                        _ => return found,
                    }
                }
            };
        }
        Resolution { outside: !matches!(position, Position::Inside(_)), ..found }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last link leads outside, in a tree that also holds the folder `sub`.
    fn leads_outside(links: &[(&str, &str)]) -> bool {
        let node = |name: &str, kind| Node { parent: None, name: name.into(), kind, mode: 0 };
        let mut nodes = vec![node("sub", NodeKind::Directory)];
        nodes.extend(
            links.iter().map(|&(name, to)| node(name, NodeKind::Symlink { target: to.into() })),
        );
        Tree { nodes }.resolve_links().last().unwrap().outside
    }

    #[test]
    fn links_are_judged_by_where_they_end() {
        for target in ["..", "../canary", "/etc/passwd", "sub/../..", "../missing/x", "/"] {
            assert!(leads_outside(&[("a", target)]), "{target}");
        }
        for target in [
            ".",
            "sub/..",
            "../dest/sub",
            "../x/../dest",
            arena::DEST,
            "missing/../..",
            "a",
            "missing",
        ] {
            assert!(!leads_outside(&[("a", target)]), "{target}");
        }
    }

    #[test]
    fn dot_dot_applies_after_a_link_is_followed() {
        assert!(leads_outside(&[("here", "."), ("a", "here/..")]));
        assert!(!leads_outside(&[("here", "sub"), ("a", "here/..")]));
    }
}
