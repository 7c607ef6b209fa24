//! The files that a user names. They are data: nothing in them, or beside them, is ever run.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use stdfuzz_case::printable;
use stdfuzz_oracles::Symptom;
use stdfuzz_targets::{Case, CaseError, Target, builtin};
use walkdir::WalkDir;

use crate::error::{Usage, shown, usage};
use crate::out::{is_litter, is_unfinished};
use crate::run::{LARGEST_INPUT, Runtime};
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

    fn recognising(&self, bytes: &[u8]) -> Vec<&'static builtin::Builtin> {
        builtin::recognising(bytes, &self.file.extension().unwrap_or_default().to_string_lossy())
    }

    /// Whether its targets were only guessed, because none knows the content.
    pub fn is_unrecognised(&self) -> Result<bool> {
        if self.symptom().is_some() {
            return Ok(false);
        }
        let bytes = fs::read(&self.file)?;
        Ok(self.recognising(&bytes).is_empty() && !Case::is_encoded(&bytes))
    }

    /// One case for each target that the content may be meant for.
    pub fn cases(&self, wanted: Option<&Target>, runtime: &Runtime) -> Result<Vec<Case>> {
        let refuse = |cause: &dyn std::fmt::Display| usage!("{}: {cause}", shown(&self.file));
        let bytes = match self.bug {
            Some(bug) => bug.case().encode(),
            None => fs::read(&self.file).map_err(|error| refuse(&error))?,
        };
        if !Case::is_encoded(&bytes) {
            let meant = Some(self.recognising(&bytes)).filter(|it| !it.is_empty());
            let mut meant = meant.unwrap_or_else(|| builtin::group(builtin::DEFAULT_GROUP));
            meant.retain(|it| builtin::family_of(it.name) == it.name);
            let lift =
                |it: &builtin::Builtin| Ok(runtime.target(it.name)?.map(|it| it.lift(&bytes)));
            return wanted.map_or_else(
                || meant.into_iter().filter_map(|it| lift(it).transpose()).collect(),
                |it| Ok(vec![it.lift(&bytes)]),
            );
        }
        let case = Case::decode(&bytes).map_err(|error| refuse(&error))?;
        let (own, name) = (runtime.target(&case.target)?, case.target.clone());
        let Some(target) = wanted.or(own.as_deref()) else {
            let file = self.record.as_ref().and_then(|it| it.target_file.as_ref());
            let was =
                file.map(|it| format!(" (it was {})", printable(&it.path))).unwrap_or_default();
            return Err(refuse(&format!(
                "it is for the target {name}, which is not built in; name its file with --target{was}"
            )));
        };
        // A user's file may have another name here.
        let is_renamed = !target.source.is_builtin && builtin::named(&name).is_none();
        if is_renamed && name != target.name() {
            crate::terminal::say!(
                "warning: {} was found with the target {name}, not {}",
                shown(&self.path),
                target.name()
            );
        }
        let case = if is_renamed { Case { target: target.name().into(), ..case } } else { case };
        if case.family() != target.family() {
            return Err(refuse(&format!(
                "it is a {name} case, not one for --target {}",
                target.name()
            )));
        }
        if !target.knows(&case.call) {
            return Err(refuse(&format!(
                "the case asks for the unknown call {}",
                printable(case.call.to_string())
            )));
        }
        Ok(target.adopt(case).into_iter().collect())
    }
}
