//! The input models and the targets that the binary carries. A target is a file in `python/`.

use include_dir::{Dir, include_dir};

use crate::codec::Codec::{self, Bzip2, Gzip, Lzma, Xz, Zlib, Zstd};
use crate::layout::{self, IMPORT};
use crate::plist::{self, PLIST};
use crate::reference::mail;
use crate::stream::{self, BZ2, GZIP, LZMA, ZLIB, ZSTD};
use crate::tar::{self, PAX, TAR};
use crate::text::{BYTES, TEXT, VALUE, markup};
use crate::zip::{self, ZIP};
use crate::{Format, Source};

static PYTHON: Dir = include_dir!("$CARGO_MANIFEST_DIR/python");
/// Where the files seem to lie. Call chains leave out the frames of such files.
const FOLDER: &str = "/<stdfuzz>";

pub static FORMATS: [&Format; 13] =
    [&BYTES, &TEXT, &VALUE, &TAR, &PAX, &ZIP, &GZIP, &ZLIB, &BZ2, &LZMA, &ZSTD, &PLIST, &IMPORT];

/// What must be known of a target before any Python runs.
pub struct Builtin {
    pub name: &'static str,
    pub groups: &'static [&'static str],
    /// The one that its file names, in which its cases are stored.
    pub format: &'static Format,
    /// Whether a file is meant for it, by content.
    pub recognises: fn(&[u8]) -> bool,
}

const fn builtin(
    name: &'static str,
    groups: &'static [&'static str],
    format: &'static Format,
    recognises: fn(&[u8]) -> bool,
) -> Builtin {
    Builtin { name, groups, format, recognises }
}

pub static BUILTINS: [Builtin; 36] = [
    builtin("tar", &["archive", "resource", "audit"], &TAR, tar::recognises),
    builtin("pax", &["archive", "resource"], &PAX, tar::recognises),
    builtin("zip", &["archive", "resource", "audit"], &ZIP, zip::recognises),
    builtin("gzip", &["resource"], &GZIP, |it| is_stream(&[Gzip], it)),
    builtin("zlib", &["resource"], &ZLIB, |it| is_stream(&[Zlib], it)),
    builtin("bz2", &["resource"], &BZ2, |it| is_stream(&[Bzip2], it)),
    builtin("lzma", &["resource"], &LZMA, |it| is_stream(&[Xz, Lzma], it)),
    builtin("zstd", &["resource"], &ZSTD, |it| is_stream(&[Zstd], it)),
    builtin("plist", &["resource"], &PLIST, plist::recognises),
    builtin("import", &["audit"], &IMPORT, layout::recognises),
    builtin("cookies", &["protocol"], &VALUE, |_| false),
    builtin("wsgi", &["protocol"], &VALUE, |_| false),
    builtin("http-client", &["protocol", "http"], &VALUE, |it| it.starts_with(b"HTTP/1.")),
    builtin("url", &["protocol"], &VALUE, |it| {
        it.starts_with(b"http://") || it.starts_with(b"https://")
    }),
    builtin("webbrowser", &["protocol", "commands"], &VALUE, |_| false),
    builtin("http-server", &["http"], &BYTES, |_| false),
    builtin("cookiejar", &["http"], &TEXT, |_| false),
    builtin("urllib-request", &["http"], &TEXT, |_| false),
    builtin("shell", &["commands"], &VALUE, |_| false),
    builtin("venv", &["commands"], &VALUE, |_| false),
    builtin("json", &["document"], &BYTES, |_| false),
    builtin("toml", &["document"], &TEXT, |_| false),
    builtin("html", &["markup"], &TEXT, markup::is_html),
    builtin("xml", &["markup"], &BYTES, |it| markup::is_xml(it) && !plist::recognises(it)),
    builtin("base64", &["formats"], &BYTES, |_| false),
    builtin("csv", &["formats"], &TEXT, |_| false),
    builtin("configparser", &["formats"], &TEXT, |_| false),
    builtin("ipaddress", &["formats"], &TEXT, |_| false),
    builtin("codecs", &["formats"], &BYTES, |_| false),
    builtin("datetime", &["formats"], &TEXT, |_| false),
    builtin("path", &["formats"], &TEXT, |_| false),
    builtin("email", &["mail"], &BYTES, mail::recognises),
    builtin("imap", &["line"], &TEXT, |_| false),
    builtin("pop", &["line"], &TEXT, |_| false),
    builtin("smtp", &["line"], &TEXT, |_| false),
    builtin("ftp", &["line"], &TEXT, |_| false),
];

/// The group that reads a file which no target recognises.
pub const DEFAULT_GROUP: &str = "archive";

/// A compressed tar file is the `tar` target's.
fn is_stream(codecs: &[Codec], bytes: &[u8]) -> bool {
    stream::container_of(codecs, bytes).is_some() && !tar::recognises(bytes)
}

pub fn format_named(name: &str) -> Option<&'static Format> {
    FORMATS.into_iter().find(|it| it.name == name)
}

pub fn named(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|it| it.name == name)
}

/// The target of that name, or those in the group of that name.
pub fn group(name: &str) -> Vec<&'static Builtin> {
    let is_named = |it: &&Builtin| name == "all" || it.name == name || it.groups.contains(&name);
    BUILTINS.iter().filter(is_named).collect()
}

/// Targets of one family make the same calls on the same code, so they share their findings.
pub fn family_of(target: &str) -> &str {
    if target == "pax" { "tar" } else { target }
}

/// One of each family that should read a file, judged by its content, or else by its suffix.
pub fn recognising(bytes: &[u8], suffix: &str) -> Vec<&'static Builtin> {
    let heads = || BUILTINS.iter().filter(|it| family_of(it.name) == it.name);
    let by_content: Vec<_> = heads().filter(|it| (it.recognises)(bytes)).collect();
    let by_suffix = heads().filter(|it| match it.name {
        "json" | "toml" | "html" | "xml" | "csv" => suffix == it.name,
        name => (name, suffix) == ("email", "eml"),
    });
    if by_content.is_empty() { by_suffix.collect() } else { by_content }
}

impl Builtin {
    pub fn source(&self) -> Source {
        let mut names = vec![format!("{}_target", self.name.replace('-', "_"))];
        let mut files = Vec::new();
        while let Some(name) = names.get(files.len()) {
            let file = format!("{name}.py");
            let text =
                PYTHON.get_file(&file).and_then(|it| it.contents_utf8()).expect("it is there");
            files.push((format!("{FOLDER}/{file}").into(), text.into()));
            for module in text.lines().filter_map(|it| it.strip_prefix("from ")?.split(' ').next())
            {
                if PYTHON.contains(format!("{module}.py")) && !names.iter().any(|it| it == module) {
                    names.push(module.into());
                }
            }
        }
        Source { name: self.name.into(), files, is_builtin: true, seeds_imports: Vec::new() }
    }
}
