//! The jail's content: the same before every run, and examined after it.

use std::ffi::CString;
use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use rustix::process::{Resource, Rlimit, setrlimit};
use stdfuzz_case::protocol::Limits;
use stdfuzz_case::{Action, Change, ChangeKind, Effect, NodeKind, Operation, Tree, arena};

use crate::fixtures::{CANARY_TEXT, Fixtures};
use crate::gate::journal::{self, Interruption};
use crate::sweep::sweep;
use crate::{OUTPUT_LIMIT, sys};

pub struct Arena {
    root: OwnedFd,
    suffix: String,
    /// The read-only mount of the interpreter's libraries, in the kind of jail that has one.
    mounts: Vec<CString>,
    fixtures: Rc<Fixtures>,
    /// The limit that is in force.
    file_size: u64,
    /// Set before a run, it leaves the arena as that run does, for the next.
    pub is_kept: bool,
    is_used: bool,
}

pub struct Aftermath {
    pub tree: Tree,
    pub changes: Vec<Change>,
    pub trace: Vec<Action>,
    pub interruption: Option<Interruption>,
}

impl Arena {
    pub(crate) fn build(root: OwnedFd, suffix: String) -> io::Result<Self> {
        let mounts = sys::list(&root)?;
        let fixtures = Rc::new(Fixtures::create(&root, &suffix)?);
        Ok(Self { root, suffix, mounts, fixtures, file_size: 0, is_kept: false, is_used: false })
    }

    pub fn input_path(&self) -> String {
        [arena::INPUT, &self.suffix].concat()
    }

    /// Puts `input` at [`Arena::input_path`], runs `reader`, and restores the arena.
    pub fn run<T>(
        &mut self,
        input: &[u8],
        limits: Limits,
        checksums: bool,
        reader: impl FnOnce() -> T,
    ) -> io::Result<(T, Aftermath)> {
        // Rounded, so that it seldom changes. The journal keeps the exact account.
        let file_size = limits.written.max(input.len() as u64).next_multiple_of(1 << 18);
        if std::mem::replace(&mut self.file_size, file_size) != file_size {
            let current = Some(file_size.min(OUTPUT_LIMIT));
            setrlimit(Resource::Fsize, Rlimit { current, maximum: Some(OUTPUT_LIMIT) })?;
        }
        Rc::get_mut(&mut self.fixtures).expect("no run is under way").set_input(input)?;

        let was_used = std::mem::replace(&mut self.is_used, self.is_kept);
        journal::begin(Rc::clone(&self.fixtures), limits, was_used);
        let result = reader();
        let (trace, interruption) = journal::end();

        let changes_things = |effect: &Effect| effect.operation != Operation::Read;
        let is_clean = !was_used && !trace.iter().filter_map(Action::effect).any(changes_things);
        if is_clean || self.is_kept {
            let (tree, changes) = Default::default();
            return Ok((result, Aftermath { tree, changes, trace, interruption }));
        }
        let touched = trace
            .iter()
            .any(|action| matches!(action, Action::Effect(effect) if !effect.disturbed.is_empty()));
        let disturbed = touched || self.fixtures.disturbed().next().is_some();
        let mut changes = if disturbed { self.fixtures.changes(&self.mounts)? } else { Vec::new() };
        let tree = self.empty_destination(checksums)?;
        changes.extend(copies_of_canaries(&tree));
        if disturbed {
            self.rebuild()?;
        }
        Ok((result, Aftermath { tree, changes, trace, interruption }))
    }

    fn empty_destination(&self, checksums: bool) -> io::Result<Tree> {
        let dest = &self.fixtures.dest;
        sys::set_mode(dest, 0o755)?;
        // A destination that was removed can no longer be listed.
        let names = sys::list(dest).unwrap_or_default();
        sweep(dest, names, |file| {
            let could_be_a_copy = file.st_size == CANARY_TEXT.len() as i64;
            (checksums || could_be_a_copy) && !self.fixtures.is_fixture(file)
        })
    }

    fn rebuild(&mut self) -> io::Result<()> {
        let mut names = sys::list(&self.root)?;
        names.retain(|name| !self.mounts.contains(name));
        sweep(&self.root, names, |_| false)?;
        self.fixtures = Rc::new(Fixtures::create(&self.root, &self.suffix)?);
        Ok(())
    }
}

fn copies_of_canaries(tree: &Tree) -> impl Iterator<Item = Change> {
    let copy =
        NodeKind::File { size: CANARY_TEXT.len() as u64, crc: Some(crc32fast::hash(CANARY_TEXT)) };
    (0..tree.nodes.len()).filter(move |&index| tree.nodes[index].kind == copy).map(|index| Change {
        path: [arena::DEST.as_bytes(), b"/", &tree.path(index)].concat().into(),
        kind: ChangeKind::CopiedIn,
    })
}
