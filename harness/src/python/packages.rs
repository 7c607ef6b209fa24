//! The folders from which a user's target imports installed packages. Nothing in them runs here.

use std::fs;
use std::path::{Path, PathBuf};

use crate::out::entries;

/// As `site` would find them. `own` are the interpreter's, outside any virtual environment.
/// `branch` is such as `3.13` or `3.14t`.
pub fn folders(executable: &Path, branch: &str, own: Vec<PathBuf>) -> Vec<PathBuf> {
    let settings =
        |top: &Path| Some((top.to_owned(), fs::read_to_string(top.join("pyvenv.cfg")).ok()?));
    let mut sites = own;
    if let Some((top, settings)) = executable.ancestors().skip(1).take(2).find_map(settings) {
        let settings = settings.to_lowercase().replace(' ', "");
        sites.retain(|_| settings.contains("include-system-site-packages=true"));
        sites.insert(0, top.join(format!("lib/python{branch}/site-packages")));
    }
    let mut all = Vec::new();
    for folder in sites.iter().flat_map(|it| [it.clone()].into_iter().chain(added_by(it))) {
        all.extend(folder.canonicalize().ok().filter(|it| it.is_dir() && !all.contains(it)));
    }
    all
}

/// What its `.pth` files name, and the source of each editable package. An import hook that stands
/// for one is no use in the jail, where the paths differ.
fn added_by(site: &Path) -> Vec<PathBuf> {
    let (mut named, mut editable) = (Vec::new(), Vec::new());
    for entry in entries(site) {
        if entry.extension().is_some_and(|it| it == "pth") {
            let text = fs::read_to_string(&entry).unwrap_or_default();
            let lines = text.lines().filter(|it| !it.is_empty() && !it.starts_with('#'));
            named.extend(lines.map(|it| site.join(it.trim_end())));
        } else if let Some(source) = editable_source(&entry) {
            editable.extend([source.join("src"), source]);
        }
    }
    [named, editable].concat()
}

fn editable_source(metadata: &Path) -> Option<PathBuf> {
    let origin: serde_json::Value =
        serde_json::from_slice(&fs::read(metadata.join("direct_url.json")).ok()?).ok()?;
    origin["dir_info"]["editable"].as_bool().filter(|&it| it)?;
    let path = origin["url"].as_str()?.strip_prefix("file://")?;
    Some(percent_encoding::percent_decode_str(path).decode_utf8().ok()?.into_owned().into())
}
