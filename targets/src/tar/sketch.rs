//! A rough model of the tree that some members leave behind, for choosing paths that mean
//! something in it. It judges nothing, so an error here only makes a duller input.

use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::model::{Entry, kind};

/// An index into [`Sketch::nodes`].
pub type Place = usize;

/// Stands for every folder above the destination.
const OUTSIDE: Place = 0;
pub const DEST: Place = 1;
/// Ends a loop of links, and bounds the work on a huge archive.
const MOST_STEPS: usize = 120;

#[derive(Clone, PartialEq, Eq)]
pub enum Thing {
    /// Some path names it, and no member has made it yet.
    Missing,
    Folder,
    File,
    Link(Rc<[u8]>),
}

#[derive(Clone)]
pub struct Node {
    pub name: BString,
    pub thing: Thing,
    pub parent: Place,
    pub children: Vec<Place>,
    /// Whether some path goes on beyond it, and so would change its meaning if this did.
    pub is_passed: bool,
}

impl Node {
    fn missing(name: &[u8], parent: Place) -> Self {
        let (thing, children) = (Thing::Missing, Vec::new());
        Self { name: name.into(), thing, parent, children, is_passed: false }
    }
}

struct Trip {
    place: Place,
    /// It passed a link whose target is not there.
    is_dangling: bool,
    is_endless: bool,
    steps: usize,
}

/// The folder, and the last component.
fn split(name: &[u8]) -> (&[u8], &[u8]) {
    let name = name.trim_end_with(|c| c == '/');
    name.rsplit_once_str("/").unwrap_or((b"", name))
}

#[derive(Clone)]
pub struct Sketch {
    pub nodes: Vec<Node>,
    /// The names of the members so far.
    pub names: Vec<BString>,
    /// Where each of them was made.
    places: Vec<Place>,
}

impl Sketch {
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let folder = || Node { thing: Thing::Folder, ..Node::missing(b"", OUTSIDE) };
        let mut sketch =
            Self { nodes: vec![folder(), folder()], names: Vec::new(), places: Vec::new() };
        entries.into_iter().for_each(|entry| sketch.extract(entry));
        sketch
    }

    pub fn extract(&mut self, entry: &Entry) {
        if kind::is_extension(entry.kind) {
            return;
        }
        self.names.push(entry.name.clone());
        self.follow(DEST, &entry.name);
        let place = self.locate(&entry.name);
        self.places.push(place);
        let parent = self.nodes[place].parent;
        let thing = match entry.kind {
            kind::DIRECTORY => Thing::Folder,
            kind::SYMLINK => {
                self.follow(parent, &entry.link);
                Thing::Link(entry.link[..].into())
            }
            kind::HARDLINK => {
                let original = self.locate(&entry.link);
                self.nodes[original].thing.clone()
            }
            _ => Thing::File,
        };
        let old = &mut self.nodes[place].thing;
        if *old == Thing::Missing || (*old != Thing::Folder && entry.kind == kind::SYMLINK) {
            *old = thing;
        }
        let mut above = parent;
        while self.nodes[above].thing == Thing::Missing {
            self.nodes[above].thing = Thing::Folder;
            above = self.nodes[above].parent;
        }
    }

    /// The latest names that no longer lead to where their members were made.
    pub fn stale_names(&mut self) -> Vec<BString> {
        let made = self.names.iter().cloned().zip(self.places.clone()).rev().take(8);
        let made: Vec<_> = made.collect();
        made.into_iter()
            .filter(|(name, place)| self.locate(name) != *place)
            .map(|it| it.0)
            .collect()
    }

    /// Whether extraction would be likely to make this member, and go on.
    pub fn admits(&self, entry: &Entry) -> bool {
        let mut sketch = self.clone();
        let way = sketch.travel(DEST, split(&entry.name).0);
        let (place, end) = (sketch.locate(&entry.name), sketch.travel(DEST, &entry.name));
        let old = sketch.nodes[place].thing.clone();
        let is_free = match entry.kind {
            kind::SYMLINK => old != Thing::Folder,
            kind::DIRECTORY => old != Thing::File && !end.is_dangling,
            kind::HARDLINK => old == Thing::Missing && self.names.contains(&entry.link),
            _ => sketch.nodes[end.place].thing != Thing::Folder,
        };
        sketch.extract(entry);
        let made = sketch.travel(DEST, &entry.name);
        let is_reached = !way.is_dangling && sketch.nodes[way.place].thing == Thing::Folder;
        // A hard link's own target is checked, and not where its copy of a link would lead.
        let leads_inside = made.place >= DEST || entry.kind == kind::HARDLINK;
        is_free && is_reached && end.place >= DEST && leads_inside && !made.is_endless
    }

    /// What a member's name refers to. A link there is not followed.
    pub fn locate(&mut self, name: &[u8]) -> Place {
        self.locate_from(DEST, name)
    }

    pub fn locate_from(&mut self, start: Place, path: &[u8]) -> Place {
        let (folder, last) = split(path);
        let folder = self.follow(start, folder);
        self.enter(folder, last)
    }

    /// Where `path` leads, with every link followed.
    pub fn follow(&mut self, place: Place, path: &[u8]) -> Place {
        self.travel(place, path).place
    }

    fn travel(&mut self, place: Place, path: &[u8]) -> Trip {
        let mut trip = Trip { place, is_dangling: false, is_endless: false, steps: 0 };
        self.go_on(&mut trip, path, false);
        trip
    }

    fn go_on(&mut self, trip: &mut Trip, path: &[u8], is_target: bool) {
        let mut parts = path.split_str("/").peekable();
        while let Some(part) = parts.next() {
            trip.steps += 1;
            if trip.steps > MOST_STEPS {
                trip.is_endless = true;
                return;
            }
            let next = self.enter(trip.place, part);
            self.nodes[next].is_passed |= parts.peek().is_some();
            if let Thing::Link(target) = &self.nodes[next].thing {
                self.go_on(trip, &Rc::clone(target), true);
            } else {
                trip.place = next;
                trip.is_dangling |= is_target && self.nodes[next].thing == Thing::Missing;
            }
        }
    }

    fn enter(&mut self, folder: Place, name: &[u8]) -> Place {
        match name {
            b"" | b"." => return folder,
            b".." => return self.nodes[folder].parent,
            _ if folder == OUTSIDE => {
                return if name == stdfuzz_case::arena::DEST_NAME.as_bytes() {
                    DEST
                } else {
                    folder
                };
            }
            _ => {}
        }
        let mut children = self.nodes[folder].children.iter().copied();
        children.find(|&child| self.nodes[child].name == name).unwrap_or_else(|| {
            let place = self.nodes.len();
            self.nodes.push(Node::missing(name, folder));
            self.nodes[folder].children.push(place);
            place
        })
    }

    /// The steps up from `place` to the destination.
    pub fn depth(&self, place: Place) -> usize {
        let lineage = std::iter::successors(Some(place), |&it| Some(self.nodes[it].parent));
        lineage.take_while(|&it| it > DEST).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_goes_where_the_kernel_would_take_it() {
        let link = |name, target| Entry::link(name, kind::SYMLINK, target);
        let mut sketch = Sketch::of(&[Entry::file("a/b/c", ""), link("e", "a/b"), link("f", "f")]);
        for (path, depth) in [("e", 2), ("e/..", 1), ("e/../../e/c", 3), ("x/y/..", 1), ("f", 0)] {
            let place = sketch.follow(DEST, path.as_bytes());
            assert_eq!(sketch.depth(place), depth, "{path}");
        }
        assert_eq!(sketch.follow(DEST, b"e/../../.."), OUTSIDE);
    }
}
