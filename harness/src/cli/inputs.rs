//! The files that a user names. They are data: nothing in them, or beside them, is ever run.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use stdfuzz_case::printable;
use stdfuzz_oracles::Symptom;
use stdfuzz_targets::{Case, CaseError, TARGETS, Target, targets_for};
use walkdir::WalkDir;

use crate::error::{Usage, shown, usage};
use crate::out::{is_litter, is_unfinished};
use crate::run::LARGEST_INPUT;
use crate::triage::{Bug, Record, is_finding_folder};

#[derive(Default)]
pub struct Input {
    /// As the user would name it: the file, or the finding's folder.
    pub path: PathBuf,
    file: PathBuf,
    /// Set for a finding's folder.
    pub record: Option<Record>,
    /// Set for a folder of the catalogue. The copy in the binary is what runs.
    pub bug: Option<&'static Bug>,
    /// Why it cannot be run.
    pub damage: Option<String>,
}

/// A mistake in a path that was named is refused at once. Anything else that cannot be read is an
/// input with `damage`, so that the others are still judged.
pub fn collect(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for path in paths {
        path.metadata().map_err(|error| usage!("{}: {error}", shown(path)))?;
        let before = inputs.len();
        let mut walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    inputs.push(Input::damaged(error.path().unwrap_or(path), &error));
                    continue;
                }
            };
            let (path, is_named) = (entry.path(), entry.depth() == 0);
            let is_folder = entry.file_type().is_dir();
            let bug = path.file_name().and_then(|name| Bug::named(name.to_str()?));
            let input = if !is_named && (is_litter(path) || is_unfinished(path)) {
                None
            } else if !is_folder {
                Some(Input::file(path))
            } else if bug.is_some() && path.join("bug.json").exists() {
                Some(Ok(Input { bug, ..Input::at(path, &path.join("input")) }))
            } else if is_finding_folder(path) {
                Some(Input::finding(path))
            } else {
                continue;
            };
            match input.transpose() {
                Ok(input) => inputs.extend(input),
                Err(error) if is_named && error.is::<Usage>() => {
                    return Err(usage!("{}: {error}", shown(path)));
                }
                Err(error) => inputs.push(Input::damaged(path, &format!("{error:#}"))),
            }
            if is_folder {
                walk.skip_current_dir();
            }
        }
        if inputs.len() == before {
            return Err(usage!("{} holds no files", shown(path)));
        }
    }
    Ok(inputs)
}

pub fn single(path: &Path) -> Result<Input> {
    let mut inputs = collect(&[path.to_owned()])?;
    match &inputs[..] {
        [Input { damage: Some(damage), path, .. }] => bail!("{}: {damage}", shown(path)),
        [_] => Ok(inputs.remove(0)),
        _ => Err(usage!("{} holds {} inputs; name one of them", shown(path), inputs.len())),
    }
}

impl Input {
    fn at(path: &Path, file: &Path) -> Self {
        Self { path: path.to_owned(), file: file.to_owned(), ..Self::default() }
    }

    fn damaged(path: &Path, why: &dyn std::fmt::Display) -> Self {
        let damage = Some(format!("it cannot be read: {}", printable(why.to_string())));
        Self { damage, ..Self::at(path, path) }
    }

    fn file(file: &Path) -> Result<Self> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(usage!("not a regular file; save it to one first"));
        }
        if metadata.len() > LARGEST_INPUT {
            let (size, limit) = (metadata.len(), LARGEST_INPUT >> 20);
            return Err(usage!("{size} bytes is over the size limit of {limit} MiB"));
        }
        let mut start = Vec::new();
        fs::File::open(file)?.take(32).read_to_end(&mut start)?;
        if Case::is_encoded(&start) {
            Case::decode(&fs::read(file)?).map_err(|error| match error {
                CaseError::Damaged(_) => error.into(),
                _ => usage!("{error}"),
            })?;
        }
        Ok(Self::at(file, file))
    }

    fn finding(folder: &Path) -> Result<Self> {
        let record = Some(Record::read_whole(folder)?.0);
        Ok(Self { record, ..Self::at(folder, &folder.join("case")) })
    }

    /// What a finding's folder, or one of the catalogue, says that it shows.
    pub fn symptom(&self) -> Option<Symptom> {
        self.record.as_ref().map(|it| it.symptom).or(self.bug.map(|it| it.symptom))
    }

    /// Whether its formats were only guessed, because none knows the content.
    pub fn is_unrecognised(&self) -> Result<bool> {
        if self.symptom().is_some() {
            return Ok(false);
        }
        let bytes = fs::read(&self.file)?;
        let is_known = TARGETS.iter().any(|target| (target.format.recognises)(&bytes));
        Ok(!is_known && !Case::is_encoded(&bytes))
    }

    /// One case for each format that the content may be.
    pub fn cases(&self, wanted: Option<&'static Target>) -> Result<Vec<Case>> {
        let refuse = |cause: &dyn std::fmt::Display| usage!("{}: {cause}", shown(&self.file));
        let bytes = match self.bug {
            Some(bug) => bug.case().encode(),
            None => fs::read(&self.file).map_err(|error| refuse(&error))?,
        };
        if !Case::is_encoded(&bytes) {
            let targets = wanted.map_or_else(|| targets_for(&bytes), |target| vec![target]);
            return Ok(targets.into_iter().map(|target| Case::lift(target, &bytes)).collect());
        }
        let case = Case::decode(&bytes).map_err(|error| refuse(&error))?;
        match wanted.unwrap_or(case.target) {
            target if target.format.name == case.format().name => Ok(vec![Case { target, ..case }]),
            target => Err(refuse(&format!(
                "it is a {} case, not one for --target {}",
                case.target.name, target.name
            ))),
        }
    }
}
