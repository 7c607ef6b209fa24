//! One file of accepted findings. It holds ids and verdicts, and nothing of an input or a title.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use stdfuzz_case::printable;
use stdfuzz_oracles::Class;

use crate::error::{shown, usage};
use crate::triage::id::check_id;

const HEADER: &str =
    "# Accepted stdfuzz findings: ID VERDICT [RETURNS]. `stdfuzz accept` writes them.";

#[derive(Default)]
pub struct List {
    entries: BTreeMap<String, Entry>,
    /// As the user wrote them, so that comments survive a change.
    lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub verdict: Acceptance,
    /// How often the finding had come back when it was accepted.
    pub returns: u32,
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

fn is_about(line: &str, id: &str) -> bool {
    matches!(parse(line), Ok(Some((other, _))) if other == id)
}

impl List {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(|it| usage!("--known {}: {it}", shown(path)))?;
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| {
            usage!("--known {} is in UTF-16 or another encoding; save it as UTF-8", shown(path))
        })?;
        let text = text.replace('\u{feff}', "").replace("\r\n", "\n");
        let mut list = Self::default();
        for (number, line) in (1..).zip(text.split_terminator(['\n', '\r'])) {
            let refuse = |why| usage!("--known {}, line {number}: {why}", shown(path));
            if let Some((id, entry)) = parse(line).map_err(refuse)?
                && list.entries.insert(id, entry).is_some_and(|earlier| earlier != entry)
            {
                return Err(refuse("an earlier line gives this id another verdict".into()));
            }
            list.lines.push(line.into());
        }
        Ok(list)
    }

    pub fn read_if_there(path: &Path) -> Result<Self> {
        if matches!(path.try_exists(), Ok(false)) { Ok(Self::default()) } else { Self::read(path) }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.entries.keys()
    }

    pub fn get(&self, id: &str) -> Option<Entry> {
        self.entries.get(id).copied()
    }

    /// Returns whether anything changed.
    pub fn set(&mut self, id: &str, entry: Entry) -> bool {
        let earlier = self.entries.insert(id.into(), entry);
        if earlier == Some(entry) {
            return false;
        }
        let count = if entry.returns > 0 { format!(" {}", entry.returns) } else { String::new() };
        let new = format!("{id} {}{count}", entry.verdict);
        for line in self.lines.iter_mut().filter(|line| is_about(line, id)) {
            let comment = line.find('#').map(|at| format!("  {}", &line[at..]));
            *line = new.clone() + &comment.unwrap_or_default();
        }
        self.lines.extend(earlier.is_none().then_some(new));
        true
    }

    /// With its comment. A line that `other` has for the id stands. False if there is none to move.
    pub fn move_to(&mut self, other: &mut Self, id: &str) -> bool {
        let Some(entry) = self.entries.remove(id) else { return false };
        let standing = other.entries.insert(id.into(), entry).unwrap_or(entry);
        other.lines.extend(self.lines.extract_if(.., |line| is_about(line, id)));
        other.set(id, standing);
        true
    }

    /// `mode` is for a file that is not there yet, which also gets a header.
    pub fn write(&self, path: &Path, mode: u32) -> std::io::Result<()> {
        let earlier = path.metadata().ok().map(|it| it.permissions());
        let header = earlier.is_none().then_some(HEADER);
        let mut file = tempfile::Builder::new()
            .permissions(earlier.unwrap_or(PermissionsExt::from_mode(mode)))
            .tempfile_in(path.with_file_name(""))?;
        let mut lines = header.into_iter().chain(self.lines.iter().map(String::as_str));
        lines.try_for_each(|line| writeln!(file, "{line}"))?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    }
}
