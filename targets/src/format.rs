//! An input model as a target names it: how its inputs are made, read and stored.

use include_dir::{Dir, include_dir};
use stdfuzz_case::Window;

use crate::{Dice, Model};

static SEEDS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../seeds");

#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    /// Under `seeds/`.
    pub seed_folders: &'static [&'static str],
    pub generate: fn(&mut Dice) -> Box<dyn Model>,
    pub lift: fn(&[u8]) -> Box<dyn Model>,
    pub decode: fn(&ciborium::Value) -> Result<Box<dyn Model>, ciborium::value::Error>,
    pub window: fn(&[u8]) -> Window,
    /// Whether its readers may be written in C, where no probe reaches.
    pub is_opaque: bool,
    /// The moves, of 32, that are the model's own. The others work on bytes.
    pub structure_share: usize,
}

impl Format {
    /// Whether an input is one string, with no records.
    pub fn is_flat(&self) -> bool {
        self.seed_folders.is_empty()
    }

    /// The harmless inputs built into the binary, in a fixed order. A `file.*` is the plainest.
    pub fn seeds(&self) -> Vec<&'static [u8]> {
        let folders = self.seed_folders.iter().filter_map(|folder| SEEDS.get_dir(folder));
        let mut files: Vec<_> = folders.flat_map(Dir::files).collect();
        let plainest = format!("{0}/file.{0}", self.name);
        files.sort_by_key(|it| (it.path() != &*plainest, it.contents().len(), it.path()));
        let files = files.into_iter().map(include_dir::File::contents);
        files.chain(self.is_flat().then_some(&b"value"[..])).collect()
    }

    /// The usual end of such a file's name.
    pub fn suffix(&self) -> &'static str {
        match self.name {
            "tar" | "pax" => ".tar",
            "zip" => ".zip",
            "plist" => ".plist",
            "gzip" => ".gz",
            "bz2" => ".bz2",
            "lzma" => ".xz",
            "zstd" => ".zst",
            _ => "",
        }
    }

    /// In the AFL and libFuzzer format.
    pub fn dictionary(&self) -> &'static str {
        let file = SEEDS.get_file(format!("{}.dict", self.name));
        file.and_then(include_dir::File::contents_utf8).unwrap_or_default()
    }
}

impl std::fmt::Debug for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}
