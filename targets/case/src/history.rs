//! The destination, rebuilt from a call's operations. A path means what it meant at the time: a
//! link on its way may be changed later, and things in several folders can share a name.

use bstr::ByteSlice;

use crate::links::{Place, Shape, Spot, Walker};
use crate::{Effect, Operation, Tree};

#[derive(Default)]
pub struct History<'a> {
    walker: Walker<'a>,
    /// One for each of the walker's spots.
    origins: Vec<Origin>,
}

#[derive(Clone, Copy)]
pub struct Origin {
    /// The place among the effects of the last that made the node.
    pub maker: usize,
    /// Whether the node seemed to lead outside right then.
    pub was_outward: bool,
}

impl<'a> History<'a> {
    pub fn after(effects: &[&'a Effect]) -> Self {
        let mut history = Self::default();
        for (at, effect) in effects.iter().enumerate().filter(|(_, it)| it.succeeded) {
            history.apply(at, effect);
        }
        history
    }

    /// For a node of the tree that the effects left.
    pub fn origin_of(&self, tree: &Tree, node: usize) -> Option<Origin> {
        let upwards = |&it: &usize| Some(tree.nodes[it].parent? as usize);
        let line: Vec<_> = std::iter::successors(Some(node), upwards).collect();
        let downwards = |parent, &it: &usize| {
            self.walker.children.get(&(parent, &tree.nodes[it].name[..])).copied().map(Some)
        };
        Some(self.origins[line.iter().rev().try_fold(None, downwards)?? as usize])
    }

    /// As [`Tree::seems_outside`].
    pub fn seems_outside(&self, path: &[u8]) -> bool {
        self.walker.seems_outside(path)
    }

    /// `None` where the effect lies outside.
    fn apply(&mut self, at: usize, effect: &'a Effect) -> Option<()> {
        if !effect.operation.creates()
            && !matches!(effect.operation, Operation::Remove | Operation::Rename)
        {
            return Some(());
        }
        let place = self.walker.place(&effect.path, effect.operation == Operation::Write)?;
        let source = || self.walker.place(&effect.source, effect.follows_source);
        let shape = match effect.operation {
            Operation::Remove => return self.walker.children.remove(&place).map(drop),
            Operation::Rename => return self.shift(source()?, place),
            Operation::Mkdir => Shape::Folder,
            Operation::Symlink => Shape::Link(effect.source.as_bytes()),
            Operation::Link => (source().and_then(|it| self.walker.children.get(&it)))
                .map_or(Shape::Other, |&it| self.walker.spots[it as usize].shape),
            _ => Shape::Other,
        };
        self.walker.children.insert(place, self.origins.len() as u32);
        self.walker.spots.push(Spot { parent: place.0, shape, length: 0 });
        self.origins
            .push(Origin { maker: at, was_outward: self.walker.seems_to_lead_outside(place) });
        Some(())
    }

    fn shift(&mut self, from: Place<'a>, to: Place<'a>) -> Option<()> {
        let spot = self.walker.children.remove(&from)?;
        self.walker.spots[spot as usize].parent = to.0;
        self.walker.children.insert(to, spot);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Node, arena};
    use Operation::{Link, Mkdir, Remove, Rename, Symlink, Write};

    fn inside(path: &str) -> String {
        format!("{}/{path}", arena::DEST)
    }

    /// The makers of `a/x` and `b/x`, counted from the step after those two folders were made.
    fn makers(steps: &[(Operation, &str, &str)]) -> [Option<usize>; 2] {
        origins(steps, false).map(|it| Some(it?.maker - 2))
    }

    fn origins(steps: &[(Operation, &str, &str)], follows_source: bool) -> [Option<Origin>; 2] {
        let effect = |&(operation, path, source): &(Operation, &str, &str)| Effect {
            operation,
            path: inside(path).into(),
            source: if operation == Symlink { source.into() } else { inside(source).into() },
            follows_source,
            succeeded: true,
            stopped: false,
            disturbed: Vec::new(),
            chain: Vec::new(),
            branches: 0,
        };
        let effects: Vec<_> =
            [(Mkdir, "a", ""), (Mkdir, "b/", "")].iter().chain(steps).map(effect).collect();
        let node =
            |(parent, name): (_, &str)| Node { parent, name: name.into(), ..Node::default() };
        let nodes = [(None, "a"), (Some(0), "x"), (None, "b"), (Some(2), "x")].map(node).into();
        let (tree, history) = (Tree { nodes }, History::after(&Vec::from_iter(&effects)));
        [1, 3].map(|node| history.origin_of(&tree, node))
    }

    #[test]
    fn namesakes_in_two_folders_each_have_their_own_maker() {
        assert_eq!(makers(&[(Write, "a/../b/x", ""), (Write, "a/x", "")]), [Some(1), Some(0)]);
    }

    #[test]
    fn a_path_means_what_it_meant_at_the_time() {
        let (made, turned) = ((Write, "p/x", ""), [(Remove, "p", ""), (Symlink, "p", "b")]);
        assert_eq!(makers(&[(Symlink, "p", "a"), made, turned[0], turned[1]]), [Some(1), None]);
    }

    #[test]
    fn a_write_follows_a_link_and_its_hard_copy() {
        let steps = [(Symlink, "a/p", "x"), (Link, "b/p", "a/p"), (Write, "b/p", "")];
        assert_eq!(makers(&steps), [None, Some(2)]);
    }

    #[test]
    fn a_hard_link_that_followed_its_source_is_no_symlink() {
        let steps =
            [(Write, "a/x", ""), (Symlink, "a/p", "x"), (Link, "b/p", "a/p"), (Write, "b/p", "")];
        assert_eq!([true, false].map(|it| origins(&steps, it)[1].is_some()), [false, true]);
    }

    #[test]
    fn a_link_is_remembered_as_it_was_made() {
        let steps = [(Symlink, "a/x", "../c/.."), (Symlink, "c", "."), (Symlink, "b/x", "../c/..")];
        assert_eq!(origins(&steps, false).map(|it| it.unwrap().was_outward), [false, true]);
    }

    #[test]
    fn what_is_renamed_keeps_its_maker() {
        assert_eq!(makers(&[(Write, "a/x", ""), (Rename, "b/x", "a/x")]), [None, Some(0)]);
    }
}
