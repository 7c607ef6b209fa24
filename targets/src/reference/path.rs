//! The `typed-path` crate's view.

use bstr::ByteSlice;
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};
use typed_path::{
    Utf8Component, Utf8Encoding, Utf8Path, Utf8UnixPath, Utf8WindowsPath, Utf8WindowsPrefix,
};

use super::answer::Outcome;

/// The crate takes quadratic time for it.
const LONGEST_NORMALISED: usize = 4096;

fn fields<T: Utf8Encoding>(path: &Utf8Path<T>, drive: &str) -> Value {
    let names = |path: &Utf8Path<T>| {
        let parts = path.components().filter(|it| it.is_normal() || it.is_parent());
        Value::text(parts.map(|it| it.as_str()).collect::<Vec<_>>().join("/"))
    };
    let is_shared = drive.len() > 2;
    let mut fields = vec![
        ("drive", Value::text(drive.replace('/', "\\"))),
        (
            "has_root",
            Value::Flag(
                is_shared
                    || path.components().any(|it| it.is_root() && !it.as_str().ends_with(':')),
            ),
        ),
        ("is_absolute", Value::Flag(is_shared || path.is_absolute())),
        ("names", names(path)),
    ];
    // The crate drops a `..` that leads out of a relative path, and starts anew at a name like a drive.
    let has_a_drive_within = !drive.is_empty() && path.as_str()[drive.len()..].contains(':');
    if path.is_absolute() && !has_a_drive_within && path.as_str().len() <= LONGEST_NORMALISED {
        fields.push(("normal", names(&path.normalize())));
    }
    Value::record(fields)
}

pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let text = request.input.to_str_lossy();
    if request.call.text("module") != Some("ntpath") {
        answer.value = fields(Utf8UnixPath::new(&text), "");
        return Ok(());
    }
    let path = Utf8WindowsPath::new(&text);
    let components = path.components();
    let (prefix, start) = (components.prefix(), text.replace('/', "\\"));
    let drive = prefix.as_ref().map_or("", |it| it.as_str());
    let is_plain = match prefix.map(|it| it.kind()) {
        Some(Utf8WindowsPrefix::Disk(_)) => true,
        Some(Utf8WindowsPrefix::UNC(host, share)) => !share.is_empty() && !"?.".contains(host),
        Some(_) => false,
        None => !start.starts_with(r"\\") && start.chars().nth(1) != Some(':'),
    };
    if !is_plain {
        return Err("its prefix is neither a drive letter nor a share".into());
    }
    answer.value = fields(path, drive);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_path_is_normalised() {
        let has_normal = |names: usize| {
            let text = format!("C:{}", r"\a".repeat(names));
            fields(Utf8WindowsPath::new(&text), "C:").get("normal").is_some()
        };
        assert!(has_normal(2000) && !has_normal(20_000));
    }
}
