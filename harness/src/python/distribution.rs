//! The installed distribution that a file belongs to, by the metadata beside it.

use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::out::entries;

/// The labels of `Project-URL` that lead to the maintainers, the best first.
const LABELS: [&str; 4] = ["source", "repository", "github", "home"];

/// Stored by users: add fields with `#[serde(default)]`, and never rename one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Distribution {
    pub name: String,
    pub version: String,
    pub url: Option<String>,
}

impl Distribution {
    /// `sites` are the folders of the installed packages.
    pub fn holding(file: &Path, sites: &[PathBuf]) -> Option<Self> {
        sites.iter().find_map(|site| {
            let file = file.strip_prefix(site).ok()?.to_str()?;
            let folder = entries(site).into_iter().find(|it| lists(it, file))?;
            Self::parse(&read(&folder, "METADATA").or_else(|| read(&folder, "PKG-INFO"))?)
        })
    }

    fn parse(metadata: &str) -> Option<Self> {
        let headers = metadata.lines().take_while(|it| !it.is_empty());
        let headers: Vec<_> = headers.filter_map(|it| it.split_once(':')).collect();
        let values = |name: &'static str| {
            headers.iter().filter(move |it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1.trim())
        };
        let links = values("Project-URL").filter_map(|it| it.split_once(','));
        let links = values("Home-page").map(|it| ("home", it)).chain(links);
        let rank = |label: &str| {
            LABELS.iter().take_while(|&&it| !label.to_lowercase().starts_with(it)).count()
        };
        let best = links.filter(|it| it.1.trim().starts_with("http")).min_by_key(|it| rank(it.0));
        Some(Self {
            name: values("Name").next()?.into(),
            version: values("Version").next()?.into(),
            url: best.map(|it| it.1.trim().into()),
        })
    }
}

impl Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

fn read(folder: &Path, name: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(folder.join(name)).ok()?).into_owned())
}

/// A system's packages often have no `RECORD`, and name only their top modules.
fn lists(folder: &Path, file: &str) -> bool {
    if let Some(record) = read(folder, "RECORD") {
        return record.lines().any(|it| it.split(',').next() == Some(file));
    }
    let top = file.split(['/', '.']).next();
    read(folder, "top_level.txt").is_some_and(|tops| tops.lines().any(|it| Some(it) == top))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_belongs_to_the_distribution_that_lists_it() {
        let site = tempfile::tempdir().unwrap();
        let links =
            "Project-URL: Funding, https://f.test\nProject-URL: Source Code, https://s.test";
        for (name, text) in [
            ("a.dist-info/RECORD", "shared/a.py,,\n".into()),
            ("a.dist-info/top_level.txt", "shared\n".into()),
            ("a.dist-info/METADATA", "Name: a\nVersion: 1\n\nHome-page: https://b.test".into()),
            ("b.dist-info/RECORD", "shared/b.py,,\n".into()),
            ("b.dist-info/METADATA", format!("Name: b\nVersion: 2\n{links}")),
            ("c.egg-info/top_level.txt", "c\n".into()),
            ("c.egg-info/PKG-INFO", "Name: c\r\nVersion: 3\r\nHome-page: UNKNOWN\r\n".into()),
        ] {
            let path = site.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write::<_, String>(path, text).unwrap();
        }
        let holder = |file: &str| {
            let found = Distribution::holding(&site.path().join(file), &[site.path().into()]);
            found.map(|it| (it.to_string(), it.url))
        };
        assert_eq!(holder("shared/a.py"), Some(("a 1".into(), None)));
        assert_eq!(holder("shared/b.py"), Some(("b 2".into(), Some("https://s.test".into()))));
        assert_eq!(holder("c.abi3.so"), Some(("c 3".into(), None)));
        assert_eq!(holder("shared/d.py"), None);
    }
}
