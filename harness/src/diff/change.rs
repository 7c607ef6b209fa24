//! One change of behaviour, and its folder.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;
use stdfuzz_case::Place;
use stdfuzz_oracles::change::Kind;

use super::code::Line;
use crate::error::shown;
use crate::out::{Area, Out, entries, make_private_folder, short_hash};

const PREFIX: &str = "change-";

/// Scripts rely on its JSON: add fields, and never rename one.
#[derive(Clone, Serialize)]
pub struct Change {
    pub id: String,
    pub title: String,
    pub target: String,
    pub kind: Kind,
    /// One line for each record of the input.
    pub input: Vec<String>,
    /// The same for an input that must be given before it, in the same process. Mostly there is none.
    pub earlier: Vec<String>,
    pub call: String,
    pub before: String,
    pub after: String,
    /// Other parts of the result that the same line changes.
    pub also: Vec<String>,
    /// Which side the reference is nearer to, in words.
    pub reference: Option<String>,
    /// The hunk that is responsible and the new functions that the input runs, or else the hunks that may be.
    #[serde(rename = "where")]
    pub suspects: Vec<Place>,
    #[serde(rename = "where_is_a_guess")]
    pub is_a_guess: bool,
    pub path: String,
    pub first_seen_s: f64,
    /// Why `repro.py` does not tell the sides apart, if it does not.
    pub unconfirmed_because: Option<String>,
    /// The id of the finding that it is, for a broken invariant.
    pub finding: Option<String>,
    /// The ids of findings near its input that the new side still has.
    pub variants: Vec<String>,
    pub is_meant: bool,
    /// Its input may show a vulnerability, in the old code or in the new.
    pub is_sensitive: bool,
}

/// From the code that changed, so that it holds when the patch is rebased.
pub fn id_of(parts: &[&str]) -> String {
    format!("{PREFIX}{}", &short_hash(parts.join("\n").as_bytes())[..10])
}

fn folder(out: &Out) -> PathBuf {
    out.area(Area::Reports).join("changes")
}

/// Those of an earlier run were changes of other code.
pub fn clear(out: &Out) -> Result<()> {
    let is_ours =
        |it: &PathBuf| it.file_name().is_some_and(|it| it.to_string_lossy().starts_with(PREFIX));
    for old in entries(&folder(out)).into_iter().filter(is_ours) {
        fs::remove_dir_all(&old).with_context(|| format!("removing {}", shown(&old)))?;
    }
    Ok(())
}

pub fn is_traced_to(changes: &[Change], line: &Line) -> bool {
    let mut places = changes.iter().filter_map(|it| it.suspects.first());
    places.any(|it| it.file == line.file && it.line == line.line)
}

/// A line that changes what is read also changes which error comes later. That goes under `also`.
/// And one input that two hunks alter together is one change.
pub fn without_echoes(changes: Vec<Change>) -> Vec<Change> {
    let mut kept: Vec<Change> = Vec::new();
    for change in changes {
        let code = change.suspects.first().map_or("", |it| &it.code);
        let has_a_sentence = code.split(['"', '\'']).skip(1).step_by(2).any(|it| it.contains(' '));
        let part = match change.kind {
            // Here the error itself may be what has changed.
            _ if has_a_sentence || code.starts_with("raise") => None,
            Kind::OtherException => Some("the type of an exception"),
            Kind::Reworded => Some("the wording of an error"),
            _ => None,
        };
        let is_cause = |it: &&mut Change| {
            it.kind < change.kind
                && !change.is_a_guess
                && it.suspects.first().is_some_and(|it| Some(it) == change.suspects.first())
        };
        let is_the_same = |it: &Change| {
            let is_one_line = it.suspects.first() == change.suspects.first();
            (&it.target, &it.input, &it.call) == (&change.target, &change.input, &change.call)
                && it.before == change.before
                && (it.after == change.after || (is_one_line && change.after.ends_with(&it.after)))
        };
        let is_repeated = kept.iter().any(is_the_same);
        let cause = part.zip(kept.iter_mut().find(is_cause));
        if cause.map(|(part, it)| it.also.push(part.into())).is_some() || is_repeated {
            // The next `diff` deletes it in any case.
            let _ = fs::remove_dir_all(&change.path);
        } else {
            kept.push(change);
        }
    }
    kept
}

impl Change {
    pub fn store(&mut self, out: &Out, files: &[(&str, Vec<u8>)]) -> Result<()> {
        let folder = folder(out).join(&self.id);
        make_private_folder(&folder).with_context(|| format!("making {}", shown(&folder)))?;
        self.path = folder.to_string_lossy().into();
        files.iter().try_for_each(|(name, it)| out.replace(Area::Reports, &folder.join(name), it))
    }
}
