//! The `--known` file: the findings that someone has accepted. It holds ids and verdicts, and
//! nothing of an input, a title or a reason.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use stdfuzz_case::printable;
use stdfuzz_oracles::Class;

use super::Record;
use super::folder::is_id;
use crate::error::{shown, usage};

const HEADER: &str =
    "# Accepted stdfuzz findings: ID VERDICT [RETURNS]. `stdfuzz accept` writes them.";

#[derive(Default)]
pub struct Known {
    entries: BTreeMap<String, Entry>,
    /// As the user wrote them, so that comments survive a change.
    lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry {
    verdict: Acceptance,
    /// How often the finding had come back when it was accepted.
    returns: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Acceptance {
    Accepted,
    /// It must not reproduce.
    Fixed,
    #[strum(transparent)]
    As(Class),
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

/// `None` for a line with no entry.
fn parse(line: &str) -> Result<Option<(String, Entry)>, String> {
    let line = line.split('#').next().unwrap_or_default().to_lowercase();
    let mut words = line.split_whitespace();
    let Some(id) = words.next() else { return Ok(None) };
    check_id(id)?;
    let verdict = match words.next() {
        None | Some("accepted") => Acceptance::Accepted,
        Some("fixed") => Acceptance::Fixed,
        Some(other) => Acceptance::As(other.parse().map_err(|_| {
            format!("\"{}\" is no verdict; use accepted, fixed or a class", printable(other))
        })?),
    };
    match (words.next().map_or(Ok(0), str::parse), words.next()) {
        (Ok(returns), None) => Ok(Some((id.into(), Entry { verdict, returns }))),
        _ => Err("only a count may follow the verdict; start a comment with #".into()),
    }
}

pub fn check_id(id: &str) -> Result<(), String> {
    let is_hash = |hash: &str| hash.len() == 10 && hex::decode(hash).is_ok();
    if is_id(id) && id.rsplit_once('-').is_some_and(|(_, hash)| is_hash(hash)) {
        Ok(())
    } else {
        Err(format!("\"{}\" is not a finding's id, such as audit-0123456789", printable(id)))
    }
}

impl Known {
    pub fn read(path: &Path) -> Result<Self> {
        let text =
            fs::read_to_string(path).map_err(|it| usage!("--known {}: {it}", shown(path)))?;
        let mut known = Self::default();
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let refuse = |why| usage!("--known {}, line {number}: {why}", shown(path));
            if let Some((id, entry)) = parse(line).map_err(refuse)?
                && known.entries.insert(id, entry).is_some_and(|earlier| earlier != entry)
            {
                return Err(refuse("an earlier line gives this id another verdict".into()));
            }
            known.lines.push(line.into());
        }
        Ok(known)
    }

    /// Of a finding that reproduces, unless its record says that it is gone.
    pub fn standing(&self, record: &Record) -> Standing {
        match self.entry(&record.id, record.alias.as_deref()) {
            None => Standing::NotAccepted,
            Some(entry) if entry.verdict == Acceptance::Fixed && !record.is_gone => {
                Standing::Returned
            }
            Some(entry) if entry.returns < record.returns => Standing::Returned,
            Some(_) => Standing::Accepted,
        }
    }

    /// Whether the cause is expected to show.
    pub fn tolerates(&self, id: &str, alias: Option<&str>) -> bool {
        self.entry(id, alias).is_some_and(|entry| entry.verdict != Acceptance::Fixed)
    }

    /// A finding's own line goes before that of its alias.
    fn entry(&self, id: &str, alias: Option<&str>) -> Option<&Entry> {
        self.entries.get(id).or_else(|| self.entries.get(alias?))
    }

    pub fn class(&self, id: &str) -> Option<Class> {
        match self.entries.get(id)?.verdict {
            Acceptance::As(class) => Some(class),
            _ => None,
        }
    }

    /// Returns whether anything changed.
    pub fn accept(&mut self, id: &str, verdict: Acceptance, returns: Option<u32>) -> bool {
        let returns = returns.or(self.entries.get(id).map(|it| it.returns)).unwrap_or(0);
        let entry = Entry { verdict, returns };
        if self.entries.insert(id.into(), entry) == Some(entry) {
            return false;
        }
        if self.lines.is_empty() {
            self.lines.push(HEADER.into());
        }
        let count = if returns > 0 { format!(" {returns}") } else { String::new() };
        let (new, mut is_placed) = (format!("{id} {verdict}{count}"), false);
        for line in &mut self.lines {
            if matches!(parse(line), Ok(Some((other, _))) if other == id) {
                let comment = line.find('#').map(|at| format!("  {}", &line[at..]));
                (*line, is_placed) = (new.clone() + &comment.unwrap_or_default(), true);
            }
        }
        self.lines.extend((!is_placed).then_some(new));
        true
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let mode =
                path.metadata().map_or(PermissionsExt::from_mode(0o644), |it| it.permissions());
            let mut file =
                tempfile::Builder::new().permissions(mode).tempfile_in(path.with_file_name(""))?;
            self.lines.iter().try_for_each(|line| writeln!(file, "{line}"))?;
            file.persist(path)?;
            Ok(())
        };
        write().with_context(|| format!("writing {}", shown(path)))
    }
}
