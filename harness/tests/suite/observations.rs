//! Bugs that show only in an attribute, in an extracted tree or in a sequence of calls.

use stdfuzz_targets::tar::{Dialect, Entry, PaxRecord, kind};
use stdfuzz_targets::{Model, zip};

use crate::common::{Run, Scratch, case_of, found_after, release, tar_of};

/// The finding whose title holds `words` must have a script that fails on the same release.
fn assert_shown(input: &[u8], target: &str, version: &str, words: &str) -> String {
    let (scratch, python) = (Scratch::new(), release(version));
    scratch.write("input", input);
    let run =
        scratch.stdfuzz(&format!("minimize input --target {target} --json --python {python}"));
    let finding = run.finding(words);
    assert_ne!(finding["class"], "unconfirmed");
    scratch.reproduce(&python, &finding, None).exits(1);
    finding["effect"].as_str().unwrap().into()
}

fn replay(input: &[u8], target: &str, version: &str) -> Run {
    let (scratch, python) = (Scratch::new(), release(version));
    scratch.write("input", input);
    scratch.stdfuzz(&format!("replay input --target {target} --json --python {python}"))
}

/// tar-rs issue 154.
#[test]
fn a_file_in_one_tree_is_a_folder_in_the_other() {
    let input = tar_of([Entry { dialect: Dialect::Gnu, ..Entry::file("d".repeat(120) + "/", "") }]);
    let effect = assert_shown(&input, "tar", "3.13.16", "leaves other files");
    assert!(effect.contains("\"file\"") && effect.contains("\"folder\""), "{effect}");
}

/// CPython issue 106980.
#[test]
fn stream_mode_extracts_what_seekable_mode_extracts() {
    let link = || Entry::link("b", kind::HARDLINK, "a");
    let input = tar_of([Entry::file("a", "x"), link(), link()]);
    let effect = assert_shown(&input, "tar", "3.13.3", "refuses in one call");
    assert!(effect.contains("stream=True"), "{effect}");
}

/// CPython issue 102956.
#[test]
fn a_relative_seek_loses_no_data() {
    let input = zip::Archive::of([("a", "0123456789".repeat(1024).as_str())]).write();
    assert_shown(&input, "zip", "3.12.0", "two results");
    assert_eq!(replay(&input, "zip", "3.12.3").exits(0).findings().len(), 0);
}

/// CPython issue 92936.
#[test]
fn cookies_are_counted_beside_the_reference() {
    let input = br#"a=1; b={"k":"v"}; c=3"#;
    let effect = assert_shown(input, "cookies", "3.13.3", "gives other values");
    assert!(effect.contains("http.cookies has nothing"), "{effect}");
}

#[test]
fn a_document_that_is_nested_too_deeply_has_a_reproducer() {
    for (target, start) in [("json", ""), ("toml", "a = ")] {
        assert_shown(
            (start.to_owned() + &"[".repeat(100_000)).as_bytes(),
            target,
            "3.13.16",
            "Recursion",
        );
    }
}

/// Each fault is a text of the stock module, and what takes its place.
#[test(slow)]
fn a_fault_in_any_part_of_a_value_is_found_at_its_path() {
    let python = release("3.13.16");
    let (tar, zip) =
        (tar_of([Entry::file("a", "data")]), zip::Archive::of([("a", "data")]).write());
    let response =
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n";
    let faults: [(_, _, &[u8], _, _); 9] = [
        ("tar", "tarfile", &tar, ("obj.gid = nti(buf[116:124])", "obj.gid = 7"), "gid"),
        ("tar", "tarfile", &tar, ("obj.mtime = nti(buf[136:148])", "obj.mtime = 7"), "mtime"),
        ("zip", "zipfile", &zip, ("new_pos = curr_pos + offset", "new_pos = offset"), "seek_by"),
        (
            "zip",
            "zipfile",
            &zip,
            (
                "_CD_COMMENT_LENGTH])\n            x.h",
                "_CD_COMMENT_LENGTH]) + b'x'\n            x.h",
            ),
            "comment",
        ),
        ("zip", "zipfile", &zip, ("(d>>9)+1980", "(d>>9)+1981"), "date_time"),
        (
            "http-client",
            "http.client",
            response,
            ("value.append(self._safe_read(chunk_left))", "value = [self._safe_read(chunk_left)]"),
            "body",
        ),
        ("cookies", "http.cookies", b"a=1; Path=/x", ("M[key] = value", "M[key] = '/'"), "path"),
        ("json", "json.decoder", br#""\t""#, ("'t': '\\t'", "'t': ' '"), "the top"),
        ("toml", "tomllib._re", b"a = 01:02:03.5", ("ljust(6", "rjust(6"), "microsecond"),
    ];
    for (target, module, input, fault, path) in faults {
        let scratch = Scratch::new();
        scratch.write("input", input);
        let replay = format!("replay input --target {target} --json --python {python}");
        let is_there = |run: Run| {
            let is_it = |it: &serde_json::Value| {
                it["oracle"] == "differential" && it["effect"].as_str().unwrap().contains(path)
            };
            run.findings().iter().any(is_it)
        };
        assert!(!is_there(scratch.stdfuzz(&replay)), "{path}");
        scratch.patch(&python, module, fault);
        assert!(is_there(scratch.stdfuzz(&format!("{replay} --stdlib lib"))), "{path}");
    }
}

#[test]
fn a_value_that_is_hashed_for_its_size_agrees_where_its_parts_do() {
    let nested = format!("a = {}2020-01-02T03:04:05Z{}", "[".repeat(60), "]".repeat(60));
    let run = replay(nested.as_bytes(), "toml", "3.13.16").exits(0);
    assert_eq!(run.json()["inputs"][0]["result"], "not-reproduced");
}

#[test]
fn a_member_that_only_cpython_lists_has_a_reproducer() {
    let mut archive = zip::Archive::of([("a", "")]);
    let none = [zip::Field::Count, zip::Field::CountOnDisk].map(|it| (it, zip::Value::Exact(0)));
    archive.records[2].fields.extend(none);
    assert_shown(&archive.write(), "zip", "3.13.16", "gives other values");
}

#[test]
fn a_global_header_excuses_only_the_fields_that_it_sets() {
    let pax = |kind, key, value| Entry::pax(kind, vec![PaxRecord::new(key, value)]);
    let headers = [pax(kind::PAX_GLOBAL, "comment", "c"), pax(kind::PAX, "path", "long")];
    let input = tar_of(headers.into_iter().chain(["a", "b"].map(|it| Entry::file(it, ""))));
    let change = ("tarfile.pax_headers.copy()", "tarfile.pax_headers or {}");
    let finding = found_after("tarfile", change, &case_of("pax", "list_members", input));
    assert!(finding["title"].as_str().unwrap().contains("members[*].name"), "{finding:#}");
}
