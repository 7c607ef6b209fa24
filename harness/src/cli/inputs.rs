//! The files that a user names. They are data: nothing in them, or beside them, is ever run.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use stdfuzz_case::printable;
use stdfuzz_oracles::Symptom;
use stdfuzz_targets::{Case, TARGETS, Target, targets_for};
use walkdir::WalkDir;

use crate::error::{shown, usage};
use crate::out::is_unfinished;
use crate::run::LARGEST_INPUT;
use crate::triage::{Bug, Record, Ruling};

pub struct Input {
    /// As the user would name it: the file, or the finding's folder.
    pub path: PathBuf,
    file: PathBuf,
    /// What a finding's folder says that it shows.
    pub symptom: Option<Symptom>,
    /// A person's verdict on the finding with this id.
    pub verdict: Option<(String, Ruling)>,
    /// Set for a folder of the catalogue. The copy in the binary is what runs.
    pub bug: Option<&'static Bug>,
}

/// Checks every path before anything runs, so that a mistake is refused at once.
pub fn collect(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for path in paths {
        let before = inputs.len();
        let mut walk = WalkDir::new(path).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| {
                let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
                usage!("{}: {cause}", shown(error.path().unwrap_or(path)))
            })?;
            let (path, is_named) = (entry.path(), entry.depth() == 0);
            let is_folder = if is_named { path.is_dir() } else { entry.file_type().is_dir() };
            let is_finding = is_folder && path.join("finding.json").symlink_metadata().is_ok();
            let is_ignored = !is_named
                && ([".git", ".gitignore"].iter().any(|name| entry.file_name() == *name)
                    || is_unfinished(path));
            let bug = path.file_name().and_then(|name| Bug::named(name.to_str()?));
            let bug = bug.filter(|_| is_folder && path.join("bug.json").exists());
            if let Some(bug) = bug {
                let (path, file) = (path.to_owned(), path.join("input"));
                inputs.push(Input {
                    path,
                    file,
                    symptom: Some(bug.symptom),
                    bug: Some(bug),
                    verdict: None,
                });
            } else if is_finding {
                inputs.push(Input::finding(path)?);
            } else if !is_folder && !is_ignored && (is_named || path.is_file()) {
                inputs.push(Input::file(path, path)?);
            }
            if is_folder && (is_finding || is_ignored || bug.is_some()) {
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
    match inputs.len() {
        1 => Ok(inputs.remove(0)),
        count => Err(usage!("{} holds {count} inputs; name one of them", shown(path))),
    }
}

impl Input {
    fn file(path: &Path, file: &Path) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| usage!("{}: {cause}", shown(file));
        let metadata = file.metadata().map_err(|error| refuse(&error))?;
        if !metadata.is_file() {
            return Err(refuse(&"not a regular file; save it to one first"));
        }
        if metadata.len() > LARGEST_INPUT {
            return Err(refuse(&format!(
                "{} bytes is over the size limit of {} MiB",
                metadata.len(),
                LARGEST_INPUT >> 20
            )));
        }
        let mut start = Vec::new();
        fs::File::open(file)
            .and_then(|it| it.take(32).read_to_end(&mut start))
            .map_err(|error| refuse(&error))?;
        if Case::is_encoded(&start) {
            Case::decode(&fs::read(file)?).map_err(|error| refuse(&error))?;
        }
        Ok(Self {
            path: path.to_owned(),
            file: file.to_owned(),
            symptom: None,
            bug: None,
            verdict: None,
        })
    }

    fn finding(folder: &Path) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            usage!("the finding {} is damaged: {cause}", shown(folder))
        };
        let file = folder.join("case");
        if !file.symlink_metadata().is_ok_and(|it| it.is_file()) {
            return Err(refuse(&"it has no regular file named case"));
        }
        let record = Record::read(folder).map_err(|error| refuse(&printable(error.to_string())))?;
        let input = Self::file(folder, &file)?;
        if input.cases(None)?.iter().all(|case| case.target.name != record.target) {
            return Err(refuse(&"its case is for another target"));
        }
        let symptom = Some(record.symptom);
        Ok(Self { symptom, verdict: record.verdict.map(|ruling| (record.id, ruling)), ..input })
    }

    /// Whether its formats were only guessed, because none knows the content.
    pub fn is_unrecognised(&self) -> Result<bool> {
        if self.symptom.is_some() {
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
