//! Memory, growth and failed allocations: each check reports a planted fault, and is silent without it.

use crate::common::{
    PYTHON, Scratch, ask, assert_found, case_of, release, run_with_sources, skip, tar_of,
};
use stdfuzz_targets::stream::{Field, Frame, Stream};
use stdfuzz_targets::tar::{Entry, kind};
use stdfuzz_targets::{Codec, Data, Model, zip};

const PLIST: &[u8] = b"<plist><string>trigger</string></plist>";
const CANDIDATE: &str = "security-candidate";

fn zeros(length: u32) -> Data {
    Data { unit: "\0".into(), repeats: length - 1 }
}

fn compressed(codec: Codec, data: Data) -> Vec<u8> {
    Frame::new(codec, data).bytes()
}

fn array_of(count: usize) -> Vec<u8> {
    format!("<plist><array>{}</array></plist>", "<true/>".repeat(count)).into()
}

#[test(slow)]
fn inflating_more_than_was_asked_for_is_reported_with_its_figures() {
    let input = compressed(Codec::Gzip, zeros(1 << 24));
    let finding = assert_found(
        "gzip",
        "inflates_everything",
        &input,
        ("resource", CANDIDATE, "more output than was asked for"),
    );
    let bytes = |reader: &str, figure: &str| finding["cost"][reader][figure].as_f64().unwrap();
    // Half of it still makes the waste plain.
    assert_eq!(finding["cost"]["input_bytes"], compressed(Codec::Gzip, zeros(1 << 23)).len());
    assert!(
        bytes("cpython", "peak_bytes") > f64::from(1 << 24)
            && bytes("cpython", "peak_ratio") > 1000.0
    );
    assert!((1.0..1e6).contains(&bytes("reference", "peak_bytes")), "{finding:#}");
    assert_eq!(
        [
            &finding["cost"]["cpython"]["output_bytes"],
            &finding["cost"]["reference"]["output_bytes"]
        ],
        [1 << 23; 2]
    );
}

#[test]
fn a_declared_size_that_is_passed_to_read_is_reported() {
    let mut frame = Frame::new(Codec::Gzip, Data::new("data"));
    *frame.part(Field::Size).unwrap() = (1u32 << 31).to_le_bytes().into();
    let expected = ("resource", CANDIDATE, "one read of a declared size");
    let finding = assert_found("gzip", "trusts_a_length", &frame.bytes(), expected);
    assert_eq!(finding["cost"]["cpython"]["largest_read_bytes"], 1u32 << 31);
}

#[test]
fn memory_that_a_c_library_takes_is_counted() {
    let finding =
        assert_found("plistlib", "allocates_in_c", PLIST, ("resource", CANDIDATE, "takes memory"));
    assert_eq!(finding["cost"]["cpython"]["largest_request_bytes"], 1 << 26);
}

#[test]
fn memory_that_an_operator_takes_is_blamed_on_its_own_function() {
    assert_found("plistlib", "multiplies_bytes", PLIST, ("resource", CANDIDATE, "in _hoard"));
}

#[test]
fn memory_that_a_long_call_has_freed_is_not_counted() {
    let scratch = Scratch::new();
    scratch.overlay("tarfile", "loops_with_a_buffer");
    scratch.write("input", tar_of([Entry::file("trigger", "")]));
    let findings = scratch.stdfuzz("replay input --stdlib lib --json").findings();
    let titles: Vec<_> = findings.iter().map(|it| &it["title"]).collect();
    assert_eq!(titles, ["tarfile does not finish: in _next"]);
}

#[test]
fn linear_work_of_many_steps_for_each_byte_is_no_hang_and_hides_none() {
    let scratch = Scratch::new();
    let reader = "def read(text):\n    while '!' in text:\n        pass\n    \
                  for _ in text:\n        for _ in range(1000):\n            pass\n";
    scratch.write("reader.py", reader);
    let target = "import reader\nINPUT = 'text'\ndef fuzz_read(text):\n    reader.read(text)\n";
    scratch.write("own.py", target);
    for (end, findings) in [("", 0), ("!", 1)] {
        scratch.write("input", "a".repeat(1000) + end);
        let run = scratch.stdfuzz("replay input --target own.py --json");
        assert_eq!(run.findings().len(), findings, "{}", run.stdout);
        assert!(run.findings().iter().all(|it| it["class"] == CANDIDATE), "{}", run.stdout);
    }
}

#[test]
fn growth_behind_much_linear_work_is_stored_at_a_size_that_shows_it_again() {
    let scratch = Scratch::new();
    let reader = "def read(text):\n    for at in range(len(text)):\n        \
                  for _ in range(60 + at // 25):\n            pass\n";
    scratch.write("reader.py", reader);
    let target = "import reader\nINPUT = 'text'\ndef fuzz_read(text):\n    reader.read(text)\n";
    scratch.write("own.py", target);
    scratch.write("input", "a".repeat(16_000));
    scratch.stdfuzz("minimize input --target own.py --json").finding("outgrows its input");
    let run = scratch.stdfuzz("replay crashes --target own.py --json");
    assert_eq!(run.json()["inputs"][0]["result"], "reproduced");
}

#[test]
fn growth_that_a_limit_ends_is_confirmed_below_that_limit_as_hardening() {
    let scratch = Scratch::new();
    let reader = "def read(text):\n    for at in range(len(text) * (len(text) < 2000)):\n        \
                  for _ in range(at):\n            str(at)\n";
    scratch.write("reader.py", reader);
    let target = "import reader\nINPUT = 'text'\ndef fuzz_read(text):\n    reader.read(text)\n";
    scratch.write("own.py", target);
    scratch.write("input", "a".repeat(600));
    let finding = scratch.stdfuzz("minimize input --target own.py --json").finding("outgrows");
    assert_eq!(finding["class"], "hardening", "{finding:#}");
}

#[test]
fn a_driver_does_not_multiply_the_work_of_links_that_loop() {
    let scratch = Scratch::new();
    let links = (1..16).map(|depth| Entry::link("b/".repeat(depth), kind::SYMLINK, "b/.."));
    scratch.write("input", tar_of(links));
    let findings = scratch.stdfuzz("replay input --json").findings();
    let titles: Vec<_> = findings.iter().map(|it| it["title"].as_str().unwrap()).collect();
    assert!(titles.iter().any(|it| it.contains("RecursionError")), "{titles:?}");
    assert!(findings.iter().all(|it| it["oracle"] != "resource"), "{titles:?}");
}

#[test]
fn an_ordinary_dictionary_is_no_finding_wherever_its_header_lies() {
    let scratch = Scratch::new();
    // Zeros are empty .lzma streams. The third declares 16 MiB.
    let mut input = vec![0; 1066];
    input[40] = 1;
    scratch.write("input", input);
    let run = scratch.stdfuzz("replay input --target tar --json");
    assert!(run.findings().iter().all(|it| it["oracle"] != "resource"), "{}", run.stdout);
}

#[test]
fn only_a_dictionary_past_the_largest_preset_is_reported() {
    let scratch = Scratch::new();
    for (size, data, status) in [(1u32 << 26, "data", 0), (1 << 26, "", 0), (1 << 30, "data", 1)] {
        let mut frame = Frame::new(Codec::Lzma, Data::new(data));
        *frame.part(Field::Dictionary).unwrap() = size.to_le_bytes().into();
        scratch.write("input", frame.bytes());
        let run = scratch.stdfuzz("replay input").exits(status);
        assert_eq!(run.stdout.contains("dictionary"), status == 1);
    }
}

#[test]
fn a_reference_that_stops_at_the_output_limit_has_accepted_nothing() {
    let scratch = Scratch::new();
    let mut input = compressed(Codec::Gzip, zeros(1 << 23));
    let checksum = input.len() - 8;
    input[checksum] ^= 1;
    // As raw bytes, so that its weight does not raise the limit.
    let mut stream = Stream::default();
    stream.frames.push(Frame::raw(input));
    scratch.write("input", case_of("gzip", "decompress", "").with_input(Box::new(stream)).encode());
    let run = scratch.stdfuzz("fuzz gzip --seeds input --runs 1 --jobs 1 --json");
    assert!(run.findings().iter().all(|it| it["symptom"] != "cpython-refuses"), "{}", run.stdout);
    assert!(run.stdout.contains("larger than the output limit"));
}

#[test(slow)]
fn honest_bombs_give_no_finding() {
    let python = release("3.15");
    let scratch = Scratch::new();
    for codec in [Codec::Gzip, Codec::Zlib, Codec::Bzip2, Codec::Xz, Codec::Zstd] {
        scratch.write(&format!("in/{codec}"), compressed(codec, zeros(1 << 25)));
    }
    let run =
        scratch.stdfuzz(&format!("replay in --python {python} --fail-on unconfirmed")).exits(0);
    assert!(run.stdout.contains("5 not reproduced"), "{run:?}");
}

#[test]
fn an_encoders_tables_are_no_waste() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    let tar =
        tar_of([Entry::file("a", "")]).into_iter().chain(vec![0; 1 << 22]).collect::<Vec<_>>();
    let tar = compressed(Codec::Bzip2, Data::new(tar));
    let call = serde_json::json!({"entry": "write", "options": {"mode": {"Text": "w|bz2"}}});
    let case = case_of("tar", "", tar).with_call(serde_json::from_value(call).unwrap());
    scratch.write("input", case.encode());
    let run = scratch.stdfuzz(&format!("replay input --json --python {python}"));
    assert!(run.findings().iter().all(|it| it["call"]["entry"] != "write"), "{run:?}");
}

#[test]
fn quadratic_steps_are_reported_with_their_exponent() {
    let expected = ("resource", CANDIDATE, "outgrows its input: in load");
    let finding = assert_found("plistlib", "compares_all_pairs", &array_of(400), expected);
    assert!((1.9..2.05).contains(&finding["cost"]["exponent"].as_f64().unwrap()), "{finding:#}");
}

#[test(slow)]
fn growth_is_confirmed_past_the_values_that_are_compared() {
    let expected = ("resource", CANDIDATE, "outgrows");
    assert_found("plistlib", "compares_some_pairs", &array_of(6000), expected);
}

#[test(slow)]
fn quadratic_time_in_c_is_reported() {
    let input = format!("<plist><string>{}</string></plist>", "1".repeat(20_000));
    let finding = assert_found(
        "plistlib",
        "backtracks",
        input.as_bytes(),
        ("resource", CANDIDATE, "outgrows"),
    );
    assert!(finding["effect"].as_str().unwrap().contains("ms of CPU time"));
}

#[test]
fn time_that_several_calls_share_is_blamed_on_the_longest() {
    let script = r#"
import itertools, sys
from unittest.mock import Mock
sys.modules["_stdfuzz"] = sys.modules["stdfuzz_patterns"] = Mock()  # only the worker has them
import stdfuzz_stacks as runner
for chains in "ab ab ac d e", "ab ab c d e", "a - -":
    samples = [[], *(list(it.strip("-")) for it in chains.split())]
    runner.busy_chains[:] = zip(itertools.count(), samples)
    print(runner.busiest_chain())
"#;
    let output = run_with_sources("worker/python", script);
    assert_eq!(String::from_utf8_lossy(&output.stdout), "['a']\n['a', 'b']\n[]\n", "{output:?}");
}

#[test]
fn slow_linear_work_is_no_finding() {
    let scratch = Scratch::new();
    scratch.overlay("plistlib", "is_slow_but_linear");
    for count in [400, 4000] {
        scratch.write("input", array_of(count));
        scratch.stdfuzz("replay input --stdlib lib --fail-on unconfirmed").exits(0);
    }
}

#[test]
fn members_that_overlap_are_reported() {
    let python = release("3.13.16");
    let mut archive = zip::Archive::of([("a", "data"), ("b", "data")]);
    archive.records[2].fields.insert(zip::Field::PackedSize, zip::Value::Shift(35));
    let scratch = Scratch::new();
    scratch.write("input", archive.write());
    scratch.overlay_of(&python, "zipfile", "reads_overlaps");
    for (overlay, is_found) in [("", false), (" --stdlib lib", true)] {
        let run = scratch.stdfuzz(&format!("replay input --python {python}{overlay}"));
        assert_eq!(run.stdout.contains("one member starts inside another"), is_found, "{run:?}");
    }
}

#[test]
fn a_seek_that_goes_astray_is_reported() {
    let input = compressed(Codec::Bzip2, Data::new("data"));
    assert_found("bz2", "loses_its_place", &input, ("differential", CANDIDATE, "two results"));
}

#[test]
fn two_calls_are_compared_on_a_member_that_a_later_one_hides() {
    let input = zip::Archive::of([("a", "first"), ("a", "second")]).write();
    let expected = ("differential", CANDIDATE, "two results");
    assert_found("zipfile", "misreads_after_a_seek", &input, expected);
}

#[test]
fn output_past_max_length_is_reported() {
    let input = compressed(Codec::Bzip2, Data::new("data"));
    assert_found(
        "bz2",
        "ignores_max_length",
        &input,
        ("resource", CANDIDATE, "more than the declared"),
    );
}

#[test]
fn an_overrun_after_a_failed_allocation_is_reported() {
    let python = release("3.13.16");
    let case = case_of("bz2", "starve", compressed(Codec::Bzip2, Data::new("data")));
    let input = case.encode();
    let scratch = Scratch::new();
    scratch.write("input", input);
    scratch.overlay_of(&python, "bz2", "overruns_when_starved");
    scratch.stdfuzz(&format!("replay input --python {python} --fail-on unconfirmed")).exits(0);
    let run = scratch.stdfuzz(&format!("minimize input --python {python} --stdlib lib --json"));
    let finding = run.finding("a failed allocation");
    assert!(finding["effect"].as_str().unwrap().contains("bad trailing pad byte"), "{finding:#}");
    scratch.reproduce(&python, &finding, Some("lib")).exits(1);
    scratch.reproduce(&python, &finding, None).exits(0);
}

/// The sanitizer's runtime around a stock libpython: it sees the calls of `memset`.
#[test(slow)]
fn a_sanitizers_report_is_kept_with_the_finding() {
    let scratch = Scratch::new();
    let variable = |name| {
        ask(&PYTHON, &format!("import sysconfig; print(sysconfig.get_config_var('{name}'))"))
    };
    let folder = variable("LIBDIR");
    scratch.write("main.c", "int Py_BytesMain(int, char **);\nint main(int n, char **v) { return Py_BytesMain(n, v); }\n");
    let built = (scratch.command("cc").args(["-fsanitize=address", "main.c", "-o", "python"]))
        .args([
            format!("{folder}/libpython{}.so", variable("LDVERSION")),
            format!("-Wl,-rpath,{folder}"),
        ])
        .output();
    if !built.is_ok_and(|it| it.status.success()) {
        skip("this needs cc with AddressSanitizer, and a shared libpython");
    }
    scratch.overlay("tarfile", "uses_freed_memory");
    scratch.write("input", tar_of([Entry::file("trigger", "")]));
    assert!(
        scratch
            .stdfuzz("replay input --python ./python")
            .exits(0)
            .stderr
            .contains("sanitizer build")
    );
    let finding =
        scratch.stdfuzz("minimize input --python ./python --stdlib lib --json").finding("kills");
    assert_eq!(finding["class"], CANDIDATE, "{finding:#}");
    let report =
        std::fs::read_to_string(scratch.path(finding["path"].as_str().unwrap()).join("stderr.txt"));
    assert!(report.unwrap().contains("heap-use-after-free"));
}

#[test]
fn zstd_is_examined_inside_archives_where_python_has_it() {
    let (old, new) = (release("3.13.16"), release("3.15"));
    let scratch = Scratch::new();
    let mut archive = zip::Archive::of([("a", "")]);
    archive.records[0].body = zip::Body::new(Data::new("data"), 93);
    scratch.write("in/zip", archive.write());
    scratch.write("in/tar", compressed(Codec::Zstd, Data::new(tar_of([Entry::file("a", "data")]))));
    scratch.write("in/plain", include_bytes!("../../../seeds/zstd/text.zstd"));
    let replay = |python| scratch.stdfuzz(&format!("replay in --python {python}"));
    let run = replay(&new).exits(0);
    assert!(!run.stdout.contains("not examined"), "{run:?}");
    assert!(replay(&old).exits(3).stdout.contains("3 could not tell"));
    scratch.stdfuzz(&format!("fuzz zstd --python {old}")).exits(3);
    let group =
        scratch.stdfuzz(&format!("fuzz resource --runs 1 --jobs 1 --python {old}")).exits(0);
    assert!(group.stderr.contains("the zstd target was not examined"));
}

#[test]
fn a_python_without_testcapi_is_not_shown_as_clean() {
    let scratch = Scratch::new();
    scratch.overlay("bz2", "hides_testcapi");
    let run = scratch.stdfuzz("fuzz bz2 --runs 100 --jobs 1 --stdlib lib --json").exits(0);
    assert!(run.json()["notices"].to_string().contains("no _testcapi module"), "{run:?}");
}

#[test]
fn exponential_work_is_confirmed_although_its_reduced_input_is_soon_done() {
    let scratch = Scratch::new();
    let walk = "def walk(depth):\n    return depth and [walk(depth - 1) for _ in 'ab'][0]\n";
    scratch.write("walker.py", walk);
    scratch.write("own.py", "import walker\ndef fuzz_it(data):\n    walker.walk(len({*data}))\n");
    scratch.write("input", (b'A'..=b'z').take(32).collect::<Vec<_>>());
    let finding = scratch.stdfuzz("minimize input --target own.py --json").only_finding();
    assert_eq!(finding["class"], CANDIDATE, "{finding:#}");
}

#[test]
fn a_slow_input_that_cannot_be_scaled_is_not_passed_as_clean() {
    // The time is counted out, so that it is the same on any machine.
    let target = "\
import hashlib, time
def fuzz_read(data):
    end = time.process_time() + SECONDS
    while time.process_time() < end:
        hashlib.pbkdf2_hmac('sha1', b'', b'', 20_000)
";
    for (seconds, result) in [
        ("1.2 * (len(data) == 40_000)", "could-not-tell"),
        ("len(data) / 35_000", "not-reproduced"),
    ] {
        let scratch = Scratch::new();
        scratch.write("own.py", target.replace("SECONDS", seconds));
        scratch.write("input", "a".repeat(40_000));
        let run = scratch.stdfuzz("replay input --target own.py --json");
        assert_eq!(run.json()["inputs"][0]["result"], result, "{run:?}");
    }
}
