//! Where the symbolic links in a tree lead.

use std::collections::HashMap;

use bstr::ByteSlice;

use crate::{Node, NodeKind, Tree, arena};

/// Where the kernel would end up when following a link.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    /// This deep in folders that do not exist, below one inside.
    Missing(Option<u32>, usize),
}

impl Tree {
    /// Follows every symbolic link in the tree.
    pub fn resolve_links(&self) -> Vec<Resolution> {
        self.resolve_links_with_ends().into_iter().map(|(link, _)| link).collect()
    }

    /// The same, each with the length of the real path at which it ends or breaks off.
    pub fn resolve_links_with_ends(&self) -> Vec<(Resolution, usize)> {
        let is_link = |node: &Node| matches!(node.kind, NodeKind::Symlink { .. });
        if !self.nodes.iter().any(is_link) {
            return Vec::new();
        }
        let walker = Walker::of(self);
        (0..self.nodes.len())
            .filter(|&index| is_link(&self.nodes[index]))
            .map(|index| walker.follow(index, &self.nodes[index].name))
            .collect()
    }

    /// Whether an absolute path ends outside, if what is missing is taken for folders, as by a filter.
    pub fn seems_outside(&self, path: &[u8]) -> bool {
        Walker::of(self).seems_outside(path)
    }
}

/// A folder, or `None` for the destination, and a name in it.
pub(crate) type Place<'a> = (Option<u32>, &'a [u8]);

#[derive(Clone, Copy)]
pub(crate) enum Shape<'a> {
    Folder,
    Link(&'a [u8]),
    Other,
}

/// What a walk needs to know of a node.
pub(crate) struct Spot<'a> {
    pub parent: Option<u32>,
    pub shape: Shape<'a>,
    /// Of its real path.
    pub length: usize,
}

#[derive(Default)]
pub(crate) struct Walker<'a> {
    pub spots: Vec<Spot<'a>>,
    pub children: HashMap<Place<'a>, u32>,
}

impl<'a> Walker<'a> {
    const KERNEL_LINK_LIMIT: usize = 40;
    const ROOT: usize = arena::LEVELS + 1;

    fn of(tree: &'a Tree) -> Self {
        let children = (tree.nodes.iter().zip(0..))
            .map(|(node, index)| ((node.parent, node.name.as_slice()), index))
            .collect();
        let spot = |(node, length): (&'a Node, usize)| {
            let shape = match &node.kind {
                NodeKind::Directory => Shape::Folder,
                NodeKind::Symlink { target } => Shape::Link(target),
                _ => Shape::Other,
            };
            Spot { parent: node.parent, shape, length }
        };
        Self { spots: tree.nodes.iter().zip(tree.path_lengths()).map(spot).collect(), children }
    }

    /// A path that breaks off inside the destination leads nowhere, so it is not outside.
    fn follow(&self, node: usize, name: &[u8]) -> (Resolution, usize) {
        let mut found = Resolution { node, ..Resolution::default() };
        let end = self.walk(Position::Inside(self.spots[node].parent), name, &mut found, false);
        found.outside = matches!(end, Ok(Position::Above(_) | Position::Astray(..)));
        match end {
            Ok(Position::Inside(Some(at))) | Err(Some(at)) => {
                (found, self.spots[at as usize].length)
            }
            _ => (found, 0),
        }
    }

    pub fn seems_outside(&self, path: &[u8]) -> bool {
        self.seems_outside_from(Position::Above(Self::ROOT), path)
    }

    pub fn seems_to_lead_outside(&self, (folder, name): Place) -> bool {
        self.seems_outside_from(Position::Inside(folder), name)
    }

    fn seems_outside_from(&self, start: Position, path: &[u8]) -> bool {
        let end = self.walk(start, path, &mut Resolution::default(), true);
        matches!(end, Ok(Position::Above(_) | Position::Astray(..)))
    }

    /// Where an absolute path would make something, if that is inside.
    pub fn place(&self, mut path: &'a [u8], follows_last: bool) -> Option<Place<'a>> {
        let (mut from, found) = (Position::Above(Self::ROOT), &mut Resolution::default());
        for _ in 0..=Self::KERNEL_LINK_LIMIT {
            let trimmed = path.trim_end_with(|it| it == '/');
            let (folder, name) = trimmed.rsplit_once_str("/").unwrap_or((b"", trimmed));
            let start = if path.starts_with(b"/") { Position::Above(Self::ROOT) } else { from };
            from = self.walk(start, folder, found, false).ok()?;
            let Position::Inside(parent) = from else { return None };
            match self.children.get(&(parent, name)).map(|&it| self.spots[it as usize].shape) {
                Some(Shape::Link(target)) if follows_last => path = target,
                _ => return Some((parent, name)),
            }
        }
        None
    }

    /// Where `path` ends, or else the folder in which it breaks off.
    fn walk(
        &self,
        mut position: Position,
        path: &[u8],
        found: &mut Resolution,
        is_lenient: bool,
    ) -> Result<Position, Option<u32>> {
        let mut pending: Vec<_> = path.rsplit_str("/").collect();
        while let Some(name) = pending.pop() {
            position = match (position, name) {
                (_, b"" | b".") => position,
                (Position::Above(up), b"..") => Position::Above((up + 1).min(Self::ROOT)),
                (Position::Inside(None), b"..") => Position::Above(1),
                (Position::Inside(Some(at)), b"..") => {
                    Position::Inside(self.spots[at as usize].parent)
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
                (Position::Missing(at, 1), b"..") => Position::Inside(at),
                (Position::Missing(at, depth), b"..") => Position::Missing(at, depth - 1),
                (Position::Missing(at, depth), _) => Position::Missing(at, depth + 1),
                (Position::Inside(at), _)
                    if is_lenient && !self.children.contains_key(&(at, name)) =>
                {
                    Position::Missing(at, 1)
                }
                (Position::Inside(at), _) => {
                    let &child = self.children.get(&(at, name)).ok_or(at)?;
                    let spot = &self.spots[child as usize];
                    found.longest_path = found.longest_path.max(spot.length);
                    match spot.shape {
                        Shape::Folder => Position::Inside(Some(child)),
                        Shape::Other if is_lenient => Position::Missing(at, 1),
                        Shape::Link(target) if found.via.len() < Self::KERNEL_LINK_LIMIT => {
                            found.via.push(child as usize);
                            pending.extend(target.rsplit_str("/"));
                            if target.starts_with(b"/") {
                                Position::Above(Self::ROOT)
                            } else {
                                position
                            }
                        }
                        _ => return Err(at),
                    }
                }
            };
        }
        Ok(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last link leads outside, in a tree that also holds the folder `sub`.
    fn leads_outside(links: &[(&str, &str)]) -> bool {
        let node =
            |name: &str, kind| Node { parent: None, name: name.into(), kind, ..Node::default() };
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
    fn a_filter_takes_files_and_what_is_missing_for_folders() {
        let kind = NodeKind::File { size: 0, crc: None };
        let tree = Tree {
            nodes: vec![Node { parent: None, name: "file".into(), kind, ..Node::default() }],
        };
        let seems_outside = |path| tree.seems_outside(format!("{}/{path}", arena::DEST).as_bytes());
        assert!(seems_outside("missing/../..") && !seems_outside("missing/x/../.."));
        assert!(seems_outside("file/../..") && !seems_outside("file/.."));
    }

    #[test]
    fn dot_dot_applies_after_a_link_is_followed() {
        assert!(leads_outside(&[("here", "."), ("a", "here/..")]));
        assert!(!leads_outside(&[("here", "sub"), ("a", "here/..")]));
    }
}
