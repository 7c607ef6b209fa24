//! `--known`: the findings that someone has accepted. The file is meant to be committed, so the
//! lines of findings that may be undisclosed go to a private list beside it.

mod list;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use stdfuzz_oracles::Class;

use super::{Record, id};
use crate::error::{shown, usage};
use crate::out::make_private_folder;
use crate::public_log;
pub use list::Acceptance;
use list::{Entry, List};

const PRIVATE_FOLDER: &str = ".stdfuzz-private";

pub struct AcceptedList {
    path: PathBuf,
    shared: List,
    private: List,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    #[strum(to_string = "accepted")]
    Accepted,
    #[strum(to_string = "not accepted")]
    NotAccepted,
    #[strum(to_string = "returned after a fix")]
    Returned,
}

fn resolve(path: &Path) -> std::io::Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    let in_folder = |_| {
        Ok(absolute.with_file_name("").canonicalize()?.join(path.file_name().unwrap_or_default()))
    };
    path.canonicalize().or_else(in_folder)
}

fn private_path(path: &Path) -> PathBuf {
    path.with_file_name(PRIVATE_FOLDER).join(path.file_name().unwrap_or_default())
}

impl AcceptedList {
    pub fn read(path: &Path) -> Result<Self> {
        Self::beside(List::read(path)?, resolve(path)?)
    }

    fn beside(shared: List, path: PathBuf) -> Result<Self> {
        let private = private_path(&path);
        let private = List::read_if_there(&private).map_err(|error| {
            // The cause quotes the list, or counts its lines.
            let is_public = public_log::reaches(std::io::stderr());
            if is_public {
                usage!("{} cannot be read; try it outside this job", shown(&private))
            } else {
                error
            }
        })?;
        Ok(Self { path, shared, private })
    }

    /// Reads, changes and writes both lists, while no other command can.
    pub fn edit<T>(given: &Path, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let path = resolve(given)?;
        // The folder, since the files are replaced.
        let lock = File::open(path.with_file_name("")).and_then(|it| it.lock().map(|()| it));
        let _lock = lock.with_context(|| format!("--known {}", shown(given)))?;
        let mut known = Self::beside(List::read_if_there(given)?, path)?;
        let result = change(&mut known)?;
        known.write().with_context(|| format!("writing {}", shown(given)))?;
        Ok(result)
    }

    /// The private list first, so that no line is lost on its way there.
    fn write(&self) -> std::io::Result<()> {
        let private = self.private_path();
        if !self.private.is_empty() {
            make_private_folder(&private.with_file_name(""))?;
            fs::write(private.with_file_name(".gitignore"), "*\n")?;
            self.private.write(&private, 0o600)?;
        }
        self.shared.write(&self.path, 0o644)
    }

    pub fn private_path(&self) -> PathBuf {
        private_path(&self.path)
    }

    pub fn is_in_a_checkout(&self) -> bool {
        self.path.ancestors().any(|folder| folder.join(".git").exists())
    }

    fn entry(&self, id: &str) -> Option<Entry> {
        self.private.get(id).or(self.shared.get(id))
    }

    /// The id under which the list has it, or else its own.
    pub fn line_for<'a>(&self, record: &'a Record) -> &'a str {
        record.ids().find(|it| self.entry(it).is_some()).unwrap_or(&record.id)
    }

    /// Gives a migrated finding a line for its signature too, so that it holds in any `--out`.
    pub fn carry_over(&mut self, record: &Record) -> Option<String> {
        let new = record.ids().nth(1).filter(|it| self.entry(it).is_none())?;
        let Entry { verdict, returns } = self.entry(&record.id)?;
        self.accept(new, verdict, Some(returns), self.is_private(&record.id)).then(|| new.into())
    }

    /// Of a finding that reproduces, unless its record says that it is gone.
    pub fn standing(&self, record: &Record) -> Standing {
        let id = self.line_for(record);
        let stands_for_it = |sibling: &str| {
            self.entry(sibling).is_some_and(|it| it.returns >= record.returns)
                && self.tolerates(sibling, record.class)
                && self.class(sibling) != Some(Class::FalsePositive)
        };
        match self.entry(id) {
            // A shorter run may show only a mild symptom of a hunk that was accepted.
            None if record.class == Class::Hardening
                && id::siblings(id).any(|it| stands_for_it(&it)) =>
            {
                Standing::Accepted
            }
            None => Standing::NotAccepted,
            Some(entry) if entry.returns < record.returns => Standing::Returned,
            Some(_) if record.is_gone || self.tolerates(id, record.class) => Standing::Accepted,
            Some(_) => Standing::Returned,
        }
    }

    /// Whether it is expected to show. To accept a bug is not to accept the loss of its fix.
    pub fn tolerates(&self, id: &str, class: Class) -> bool {
        self.entry(id).is_some_and(|entry| match class {
            Class::CorpusRegression => entry.verdict == Acceptance::As(class),
            _ => entry.verdict != Acceptance::Fixed,
        })
    }

    /// The class that a person has given it in the list.
    pub fn class(&self, id: &str) -> Option<Class> {
        match self.entry(id)?.verdict {
            Acceptance::As(class) if class != Class::CorpusRegression => Some(class),
            _ => None,
        }
    }

    pub fn false_positives(&self) -> impl Iterator<Item = String> {
        let ids = self.shared.ids().chain(self.private.ids());
        ids.filter(|it| self.class(it) == Some(Class::FalsePositive)).cloned()
    }

    /// Returns whether anything changed. A private line never becomes a shared one.
    pub fn accept(
        &mut self,
        id: &str,
        verdict: Acceptance,
        returns: Option<u32>,
        is_private: bool,
    ) -> bool {
        let returns = returns.or(self.entry(id).map(|it| it.returns)).unwrap_or(0);
        let is_moved = is_private && self.make_private(id);
        let is_private = is_private || self.is_private(id);
        let list = if is_private { &mut self.private } else { &mut self.shared };
        list.set(id, Entry { verdict, returns }) || is_moved
    }

    pub fn is_private(&self, id: &str) -> bool {
        self.private.get(id).is_some()
    }

    /// Moves its line to the private list, if the shared one has it.
    pub fn make_private(&mut self, id: &str) -> bool {
        self.shared.move_to(&mut self.private, id)
    }
}
