//! The small formats: each target reports a planted fault, and is silent on its seeds.

use serde_json::Value;
use stdfuzz_targets::builtin;
use stdfuzz_targets::tar::Entry;

use crate::common::{
    PYTHON, Run, Scratch, ask, case_of, found_after, release, run_with_sources, tar_of,
};

/// For `differences.rs`.
pub fn fixtures() -> Vec<(&'static str, Vec<u8>)> {
    let case = |target, entry, input: &str| case_of(target, entry, input).encode();
    vec![
        ("base64-both-alphabets", case("base64", "strict", "a+b/")),
        ("quopri-malformed", case("base64", "unquote", "=zz")),
        ("quopri-trailing-space", case("base64", "unquote", "ab \r\n")),
        ("csv-limits", case("csv", "read", &"a".repeat(131_073))),
        ("punycode-surrogate", case("codecs", "from_punycode", "ib9b")),
        ("datetime-iso-forms", case("datetime", "parse", "2020-W01-4")),
        ("datetime-temporal-forms", case("datetime", "parse", "2016-12-31T23:59:60Z")),
        ("datetime-offset-fraction", case("datetime", "parse", "2020-01-02T03:04+05:06:07.8")),
        ("path-windows-prefix", case("path", "parts", r"\\.\pipe\a")),
        ("urljoin-invalid", case("url", "join", "http:a")),
        ("urljoin-encoded-dot", case("url", "join", "%2e/a")),
    ]
}

/// A module, its text and what replaces that; then a target, an input, and the entry point that tells.
type Fault<'a> = ([&'a str; 3], [&'a str; 3]);

fn assert_reported(faults: &[Fault]) {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    for ([module, old, new], [target, input, entry]) in faults {
        scratch.patch(&python, module, (old, new));
        scratch.write(&format!("in/{target}"), case_of(target, entry, input).encode());
    }
    let replay = |more: &str| scratch.stdfuzz(&format!("replay in --json --python {python}{more}"));
    assert_eq!(replay("").findings(), Vec::<Value>::new());
    let findings = replay(" --stdlib lib").findings();
    for (_, [target, _, entry]) in faults {
        let is_it = |it: &Value| {
            it["target"] == *target && it["call"]["entry"] == *entry && it["class"] != "unconfirmed"
        };
        assert!(findings.iter().any(is_it), "{target}: {findings:#?}");
    }
}

#[test]
fn a_reader_that_is_lax_or_reads_another_value_is_reported() {
    assert_reported(&[
        (["base64", "strict_mode=validate", "strict_mode=False"], ["base64", "YW*Jj", "strict"]),
        (["ipaddress", "octet_str[0] == '0'", "False"], ["ipaddress", "192.0.2.010", "address"]),
        (
            ["_pydatetime", "[100000, 10000, 1000,", "[100000, 10000, 100,"],
            ["datetime", "03:04:05.678", "in_python"],
        ),
        (["ntpath", "comps[i-1] != pardir", "comps[i-1] != curdir"], ["path", r"..\..\a", "split"]),
    ]);
}

#[test]
fn what_does_not_read_back_or_differs_in_pieces_is_reported() {
    assert_reported(&[
        (
            ["configparser", r".replace('\n', '\n\t')", ""],
            ["configparser", "[a]\nb = c\n d = e", "rewrite"],
        ),
        (
            ["csv", "rowdict.get(key, self.restval)", "rowdict.get(key, '-')"],
            ["csv", "a,b\n", "by_name"],
        ),
        (
            ["encodings.utf_8_sig", "self.first = state[1]", "self.first = 1"],
            ["codecs", "ab-\u{feff}", "decode_in_pieces"],
        ),
        (["urllib.parse", "string.replace('+', ' ')", "string"], ["url", "a=b+c", "query"]),
    ]);
}

#[test]
fn state_that_outlasts_a_reset_and_a_limit_that_is_not_kept_are_reported() {
    let long = "a".repeat(65);
    assert_reported(&[
        (
            ["html.parser", "self.cdata_elem = None", "vars(self).setdefault('cdata_elem', None)"],
            ["html", "&amp;<script>", "after_reset"],
        ),
        (
            [
                "encodings.utf_8_sig",
                "codecs.IncrementalEncoder.reset(self)\n        self.first = 1",
                "pass",
            ],
            ["codecs", "a", "after_reset"],
        ),
        (["xmlrpc.client", "len(decoded) > max_decode", "False"], ["xml", &long, "rpc_gzip"]),
        (
            ["ftplib", "nextline[:3] == code", "nextline[:3].isdigit()"],
            ["ftp", "550 no", "transfer"],
        ),
    ]);
}

#[test]
fn text_that_a_parser_held_back_is_gone_after_a_reset() {
    let fault = ("self._pending = []", "vars(self).setdefault('_pending', [])");
    found_after("html.parser", fault, &case_of("html", "after_reset", "<a bbbbbbbb"));
}

#[test]
fn a_private_method_behind_a_dot_is_not_to_be_called() {
    let request = "<methodCall><methodName>b._private</methodName></methodCall>";
    let mut case = case_of("xml", "rpc_server", request);
    case.call.options.insert("has_dots".into(), stdfuzz_case::Argument::Flag(true));
    found_after("xmlrpc.server", ("if i.startswith('_'):", "if attr.startswith('_'):"), &case);
}

#[test]
fn a_link_that_is_not_followed_is_reported() {
    let fault = ["posixpath", "if not stat.S_ISLNK(st_mode):", "if True:"];
    assert_reported(&[(fault, ["path", "a/b c", "realpath"])]);
}

#[test]
fn a_fault_in_a_less_usual_way_to_write_an_archive_is_reported() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    let make = "import zipfile; zipfile.ZipFile('a.zip', 'w').writestr('a', '')";
    assert!(scratch.command(&python).args(["-c", make]).status().unwrap().success());
    let zip = std::fs::read(scratch.path("a.zip")).unwrap();
    let tar = tar_of([Entry::file("a", "data")]);
    scratch.write("in/tar", case_of("tar", "pack_and_read", tar).encode());
    scratch.write("in/zip", case_of("zip", "write_in_state", zip).encode());
    scratch.patch(&python, "tarfile", ("tarinfo.size = statres.st_size", "tarinfo.size = 0"));
    scratch.patch(&python, "zipfile", ("directory_name += \"/\"", "directory_name += \"-/\""));
    let run = scratch.stdfuzz(&format!("replay in --json --python {python} --stdlib lib"));
    for entry in ["pack_and_read", "write_in_state"] {
        assert!(run.findings().iter().any(|it| it["call"]["entry"] == entry), "{entry}: {run:#?}");
    }
}

#[test]
fn the_seeds_show_nothing() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    for target in builtin::group("formats").iter().map(|it| it.name) {
        let script = format!(
            "import {target}_target as it\n\
             for seed in it.SEEDS: print((seed.encode() if type(seed) is str else seed).hex())"
        );
        let seeds = Run::from(run_with_sources("", &script)).exits(0).stdout;
        for (at, seed) in seeds.lines().enumerate() {
            scratch.write(&format!("{target}/{at}"), hex::decode(seed).unwrap());
        }
        let run =
            scratch.stdfuzz(&format!("replay {target} --target {target} --json --python {python}"));
        assert_eq!(run.exits(0).findings(), Vec::<Value>::new());
    }
}

#[test]
fn a_writer_whose_archive_no_reader_takes_is_at_fault() {
    let change = (r#""%06o\0" % chksum"#, r#""%06o\0" % (chksum + (b"trigger" in buf))"#);
    let case = case_of("tar", "write_and_read", tar_of([Entry::file("trigger", "")]));
    assert_eq!(found_after("tarfile", change, &case)["blame"]["party"], "cpython");
}

#[test]
fn a_plist_that_shares_its_parts_is_not_read_many_times_over() {
    let made = "import plistlib\nit = 1\nfor _ in range(30): it = {'a': it, 'b': it}\n\
                print(plistlib.dumps(it, fmt=plistlib.FMT_BINARY).hex())";
    let scratch = Scratch::new();
    scratch.write("input", hex::decode(ask(&PYTHON, made)).unwrap());
    let run = scratch.stdfuzz("replay input --json");
    assert!(run.findings().is_empty() && run.stdout.contains("shares its parts"), "{run:#?}");
}
