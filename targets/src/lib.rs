//! What is particular to each format. Nothing here knows the fuzzing engine.

mod case;
mod codec;
mod data;
mod dice;
mod model;
mod names;
mod numbers;
pub mod protocol;
pub mod python;
mod reference;
pub mod scale;
mod target;
mod witness;

pub use case::{Case, CaseError};
pub use codec::Codec;
pub use data::Data;
pub use dice::Dice;
pub use model::{Model, Simplification};
pub use stdfuzz_case::Role;
pub use target::{Entry, Format, Reference, Target, kinds_of};
pub use witness::Witness;

macro_rules! registry {
    ($($folder:ident: $($target:ident),+;)+) => {
        $(pub mod $folder;)+

        /// The first target of each format stands for it when a file is recognised.
        pub static TARGETS: &[&Target] = &[$($(&$folder::$target),+),+];
    };
}

registry! {
    tar: TAR, PAX;
    zip: ZIP;
    stream: GZIP, ZLIB, BZ2, LZMA, ZSTD;
    plist: PLIST;
    import: IMPORT;
    cookies: COOKIES;
    wsgi: WSGI;
    http_client: HTTP_CLIENT;
    url: URL;
    webbrowser: WEBBROWSER;
}

pub fn target_named(name: &str) -> Option<&'static Target> {
    TARGETS.iter().copied().find(|target| target.name == name)
}

/// The target of that name, or those in the group of that name.
pub fn targets_named(name: &str) -> Vec<&'static Target> {
    let is_named =
        |target: &&Target| name == "all" || target.name == name || target.groups.contains(&name);
    TARGETS.iter().copied().filter(is_named).collect()
}

/// The targets that should read `bytes`, judged by content: the archives' if none knows it.
pub fn targets_for(bytes: &[u8]) -> Vec<&'static Target> {
    let formats = || TARGETS.iter().copied().filter(|target| target.name == target.format.name);
    let known: Vec<_> = formats().filter(|target| (target.format.recognises)(bytes)).collect();
    if known.is_empty() {
        formats().filter(|it| it.groups.contains(&"archive")).collect()
    } else {
        known
    }
}
