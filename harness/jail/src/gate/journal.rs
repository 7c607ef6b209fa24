//! The record of one run, and the limits that hold during it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ffi::CStr;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd, RawFd};
use std::rc::Rc;

use bstr::{BString, ByteSlice};
use stdfuzz_case::protocol::Limits;
use stdfuzz_case::{Action, Effect, Ending, Limit, Operation, arena};

use super::decode::{FileCall, Last};
use crate::confine::View;
use crate::fixtures::Fixtures;
use crate::sys;

/// How the gate reaches into the reader.
#[derive(Clone, Copy)]
pub struct Hooks {
    /// The reader's current call chain.
    pub chain: fn() -> Vec<stdfuzz_case::Frame>,
    /// How many different branches it has taken.
    pub branches: fn() -> usize,
    /// Makes the reader give up soon. It might otherwise ignore the failed call and go on.
    pub stop: fn(),
}

impl Hooks {
    pub const NONE: Self = Self { chain: Vec::new, branches: || 0, stop: || () };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    Limit(Limit),
    Fifo,
}

impl From<Interruption> for Ending {
    fn from(interruption: Interruption) -> Self {
        match interruption {
            Interruption::Limit(limit) => Self::Limited(limit),
            Interruption::Fifo => Self::BlockedOnFifo,
        }
    }
}

struct Journal {
    fixtures: Rc<Fixtures>,
    /// What is left of the run's limits.
    left: Limits,
    trace: Vec<Action>,
    /// Until a link exists, a plain path under the destination cannot lead anywhere else.
    has_links: bool,
    has_fifos: bool,
    disturbed: Vec<BString>,
    last_written: Option<OwnedFd>,
}

thread_local! {
    static HOOKS: Cell<Hooks> = const { Cell::new(Hooks::NONE) };
    static INTERRUPTION: Cell<Option<Interruption>> = const { Cell::new(None) };
    static JOURNAL: RefCell<Option<Journal>> = const { RefCell::new(None) };
    static SHARED_LIBRARIES: RefCell<BTreeSet<BString>> = const { RefCell::new(BTreeSet::new()) };
}

pub(super) fn set_hooks(hooks: Hooks) {
    HOOKS.set(hooks);
}

/// `is_used` if the destination holds what an earlier run left.
pub(crate) fn begin(fixtures: Rc<Fixtures>, limits: Limits, is_used: bool) {
    INTERRUPTION.set(None);
    JOURNAL.set(Some(Journal {
        fixtures,
        left: limits,
        trace: Vec::new(),
        has_links: is_used,
        has_fifos: is_used,
        disturbed: Vec::new(),
        last_written: None,
    }));
}

pub(crate) fn end() -> (Vec<Action>, Option<Interruption>) {
    (JOURNAL.take().map(|journal| journal.trace).unwrap_or_default(), INTERRUPTION.take())
}

/// Adds to the trace of the run that is under way, if there is one.
pub fn record(action: Action) {
    JOURNAL.with_borrow_mut(|journal| {
        if let Some(journal) = journal {
            journal.trace.push(action);
        }
    });
}

/// Those under [`arena::LIBRARIES`] that were opened, by their paths on the host.
pub fn take_shared_libraries() -> Vec<BString> {
    SHARED_LIBRARIES.take().into_iter().collect()
}

fn note_import(path: &[u8]) {
    let is_shared = |it: &&[u8]| it.ends_with(b".so") || it.contains_str(".so.");
    if let Some(path) = path.strip_prefix(arena::LIBRARIES.as_bytes()).filter(is_shared) {
        SHARED_LIBRARIES.with_borrow_mut(|all| all.insert(path.into()));
    }
}

pub(super) fn interrupt(interruption: Interruption) {
    INTERRUPTION.set(INTERRUPTION.get().or(Some(interruption)));
    (HOOKS.get().stop)();
}

pub(super) fn observe(
    call: &FileCall,
    view: &View,
    perform: impl FnOnce() -> io::Result<usize>,
) -> io::Result<usize> {
    let Some(operation) = call.operation else { return perform() };
    // Taken out for the duration: reading the call chain raises audit events of its own.
    let Some(mut journal) = JOURNAL.take() else { return perform() };
    let result = match journal.obstacle(operation, call, view) {
        Some(interruption) => {
            interrupt(interruption);
            Err(io::Error::from_raw_os_error(libc::ENOSPC))
        }
        None => perform(),
    };
    journal.note(operation, call, view, &result);
    JOURNAL.set(Some(journal));
    result
}

impl Journal {
    fn obstacle(
        &mut self,
        operation: Operation,
        call: &FileCall,
        view: &View,
    ) -> Option<Interruption> {
        if self.has_fifos
            && matches!(operation, Operation::Read | Operation::Write)
            && view.stat(&call.target).is_ok_and(|stat| sys::file_type(&stat) == libc::S_IFIFO)
            && call.args[2] as i32 & (libc::O_PATH | libc::O_DIRECTORY | libc::O_NONBLOCK) == 0
        {
            return Some(Interruption::Fifo);
        }
        if !operation.creates() {
            return None;
        }
        if let Some(stat) = self.last_written.take().and_then(|file| sys::fstat(&file).ok()) {
            self.left.written = self.left.written.saturating_sub(stat.st_size as u64);
        }
        self.left.files = self.left.files.saturating_sub(1);
        match self.left {
            Limits { written: 0, .. } => Some(Interruption::Limit(Limit::Output)),
            Limits { files: 0, .. } => Some(Interruption::Limit(Limit::Files)),
            _ => None,
        }
    }

    fn note(
        &mut self,
        operation: Operation,
        call: &FileCall,
        view: &View,
        result: &io::Result<usize>,
    ) {
        let text = |path: Option<&CStr>| BString::from(path.map_or(&[][..], CStr::to_bytes));
        let path = text(call.target.path);
        let source = text(call.symlink_text.or_else(|| call.source.as_ref()?.path));
        let mut disturbed = Vec::new();
        if let Ok(value) = *result {
            // SAFETY: used only after an `open`, whose result is a descriptor still open.
            let opened = || unsafe { BorrowedFd::borrow_raw(value as RawFd) };
            match operation {
                Operation::Read if self.is_import(call, view, opened()) => {
                    return note_import(&path);
                }
                Operation::Write => self.last_written = opened().try_clone_to_owned().ok(),
                Operation::Symlink | Operation::Link | Operation::Rename => self.has_links = true,
                Operation::Mkfifo => self.has_fifos = true,
                _ => {}
            }
            if operation != Operation::Read && (self.has_links || !is_plainly_inside(&path)) {
                let is_new = |path: &&BString| !self.disturbed.contains(path);
                disturbed.extend(self.fixtures.disturbed().filter(is_new).cloned());
                self.disturbed.extend_from_slice(&disturbed);
            }
        }
        let stopped = match result.as_ref().map_err(io::Error::raw_os_error) {
            _ if operation == Operation::Read => false,
            Err(Some(libc::EROFS | libc::EXDEV)) => true,
            Err(Some(libc::EPERM)) if operation == Operation::Mknod => true,
            Err(Some(libc::EACCES | libc::EPERM)) => {
                view.stat(&call.target).is_ok_and(|stat| stat.st_dev != self.fixtures.device())
            }
            _ => false,
        };
        let is_notable = stopped
            || !disturbed.is_empty()
            || (!path.is_empty() && matches!(self.trace.last(), Some(Action::Effect(_))))
            || matches!(operation, Operation::Symlink | Operation::Link | Operation::Mkfifo);
        let chain = if is_notable { (HOOKS.get().chain)() } else { Vec::new() };
        self.trace.push(Action::Effect(Effect {
            operation,
            path,
            source,
            follows_source: call.source.as_ref().is_some_and(|it| it.last == Last::Followed),
            succeeded: result.is_ok(),
            stopped,
            disturbed,
            chain,
            branches: (HOOKS.get().branches)(),
        }));
    }

    fn is_import(&self, call: &FileCall, view: &View, opened: BorrowedFd) -> bool {
        match call.target.path {
            Some(path) if path.to_bytes().starts_with(arena::INPUT.as_bytes()) => false,
            Some(path) if view.is_library(path) => true,
            _ => sys::fstat(&opened).is_ok_and(|stat| stat.st_dev != self.fixtures.device()),
        }
    }
}

fn is_plainly_inside(path: &[u8]) -> bool {
    path.strip_prefix(arena::DEST.as_bytes())
        .is_some_and(|rest| rest.len() > 1 && rest[0] == b'/' && !rest.contains_str(".."))
}
