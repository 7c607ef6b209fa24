//! C code that was built with coverage or a sanitizer, and the free-threaded builds.

use std::collections::HashSet;
use std::fs;

use crate::common::{PYTHON, Scratch, ask, need_program, release, skip};

const COVERAGE: &str = "-fsanitize-coverage=trace-pc,trace-cmp";

/// Builds the module `records` around the body of its one function, and writes a target for it.
fn build(body: &str, flags: &str) -> Scratch {
    need_program("cc");
    let scratch = Scratch::new();
    let source = format!(
        r#"#include <Python.h>
        static PyObject *parse(PyObject *module, PyObject *input) {{
            const char *data = PyBytes_AsString(input);
            size_t size = PyBytes_Size(input);
            {body}
            Py_RETURN_NONE;
        }}
        static PyMethodDef methods[] = {{{{"parse", parse, METH_O}}, {{0}}}};
        static PyModuleDef module = {{PyModuleDef_HEAD_INIT, "records", 0, -1, methods}};
        PyMODINIT_FUNC PyInit_records(void) {{ return PyModule_Create(&module); }}
        "#
    );
    scratch.write("records.c", source);
    let headers = ask(&PYTHON, "import sysconfig; print(sysconfig.get_path('include'))");
    if !fs::exists(format!("{headers}/Python.h")).unwrap() {
        skip("this python3 has no headers");
    }
    scratch
        .shell(&format!("cc -g -shared -fPIC {flags} -I{headers} records.c -o records.so"))
        .exits(0);
    let target = "import records\nSEEDS = [b'a harmless record']\nMODULES = []\n\
                  def fuzz_parse(data):\n    return records.parse(data)\n";
    scratch.write("parser.py", target);
    scratch
}

const BEHIND_FOUR_BYTES: &str = "
    uint32_t tag = 0;
    if (size >= 8) memcpy(&tag, data + 4, 4);
    if (tag == 0x9e17c3a5) abort();";

#[test]
fn a_fault_behind_a_four_byte_comparison_is_found_with_c_coverage_and_not_without() {
    let search = format!("fuzz parser.py --runs 2000 --python {}", *PYTHON);
    let with = build(BEHIND_FOUR_BYTES, COVERAGE).search_until(&search, &["kills"]);
    assert_eq!(with.finding("kills the interpreter")["class"], "security-candidate");
    assert_eq!(with.json()["c_coverage"].as_array().unwrap().len(), 1);

    let without = build(BEHIND_FOUR_BYTES, "");
    without.shell("sed --in-place /MODULES/d parser.py").exits(0);
    let without = without.stdfuzz(&format!("{search} --jobs 1 --seed 1 --json")).exits(0);
    assert!(without.stderr.contains("records was built without coverage"), "{without:?}");
    assert_eq!((without.findings().len(), &without.json()["stats"]["c_edges"]), (0, &0.into()));
}

/// No one replacement passes them all, so the search must keep each step for its edge.
#[test]
fn edges_lead_through_a_string_a_switch_and_a_number() {
    let body = r#"
        if (size < 16 || memcmp(data, "\x8bQ\xf7z\x01", size / size * 5)) Py_RETURN_NONE;
        switch (*(uint32_t *)(data + 8)) {
        case 0x51aa02c4: return PyLong_FromLong(1);
        case 0x7b3e90d1: if (*(uint32_t *)(data + 12) == 0xc0de5a17) abort();
        }"#;
    let search = format!("fuzz parser.py --runs 30000 --python {}", *PYTHON);
    let run = build(body, COVERAGE).search_until(&search, &["kills"]);
    assert!(run.json()["stats"]["c_edges"].as_u64() > Some(5), "{run:?}");
}

#[test]
fn a_number_with_no_sign_is_written_in_digits() {
    let body = "
        if (strspn(data, \"0123456789\") != size) Py_RETURN_NONE;
        if ((uint32_t)strtoul(data, 0, 10) == 0xc90ade17) abort();";
    let scratch = build(body, COVERAGE);
    scratch.shell("sed --in-place 's/a harmless record/8080/' parser.py").exits(0);
    let search = format!("fuzz parser.py --runs 2000 --python {}", *PYTHON);
    let run = scratch.search_until(&search, &["kills"]);
    let status = scratch.stdfuzz("status --json").json();
    assert!(status["stats"]["edges"].as_u64() > run.json()["stats"]["edges"].as_u64(), "{status}");
}

#[test]
fn a_build_with_no_sanitizer_cannot_tell_that_a_report_is_gone() {
    let body = "if (data[0] == '1') return PyLong_FromLong(data[size + 8]);";
    let scratch = build(body, "-fsanitize=address");
    scratch.write("input", "11");
    let finding = scratch.stdfuzz("minimize input --target parser.py --json").finding("overflow");
    let folder = finding["path"].as_str().unwrap();
    let report = fs::read_to_string(scratch.path(folder).join("report.md")).unwrap();
    assert!(report.contains("data[size + 8]"), "{report}");

    fs::copy(build(body, "").path("records.so"), scratch.path("records.so")).unwrap();
    let run = scratch.stdfuzz(&format!("replay {folder} --target parser.py --json")).exits(3);
    assert_eq!(run.json()["inputs"][0]["result"], "could-not-tell");
}

#[test]
fn a_module_that_only_a_call_imports_is_asked_for_at_the_top() {
    let scratch = build("", "-fsanitize=address");
    scratch.write("parser.py", "SEEDS = [b'a']\ndef fuzz_parse(data):\n    import records\n");
    let run = scratch.stdfuzz("fuzz parser.py --runs 1 --jobs 1").exits(2);
    assert!(run.stderr.contains("at the top of the file"), "{run:?}");
}

#[test]
fn each_fault_that_a_sanitizer_reports_has_an_id_and_a_place() {
    need_program("addr2line");
    let body = "
        volatile int sum = INT_MAX - 1;
        if (data[0] == '1') sum = data[size + 8];
        if (data[0] == '2') sum = data[size + 9];
        if (data[0] == '3') sum += data[0];";
    let scratch = build(body, "-fsanitize=address,undefined");
    for input in ["11", "22", "33"] {
        scratch.write(&format!("in/{input}"), input);
    }
    let findings = scratch.stdfuzz("replay in --target parser.py --json").findings();
    let source = fs::read_to_string(scratch.path("records.c")).unwrap();
    let overflow = "heap-buffer-overflow on a read";
    let id = |(mark, kind): (&str, &str)| {
        let line = 1 + source.lines().position(|it| it.contains(mark)).unwrap();
        let finding = findings.iter().find(|it| it["where"][0]["line"] == line).expect(mark);
        assert_eq!(finding["where"][0]["file"], "records.c");
        assert!(finding["title"].as_str().unwrap().ends_with(&format!("{kind}, in parse")));
        finding["id"].to_string()
    };
    let ids = [("'1'", overflow), ("'2'", overflow), ("'3'", "signed-integer-overflow")].map(id);
    assert_eq!(HashSet::from(ids).len(), 3);
}

#[test]
fn a_report_has_a_reproducer_and_no_plain_release_is_said_to_have_fixed_it() {
    let body = "if (data[0] == '1') return PyLong_FromLong(data[size + 8]);";
    let scratch = build(body, "-fsanitize=address");
    scratch.install("3.15");
    // With no module of the user's own listed, the later release is asked.
    let target = "import sys\nSEEDS = [b'a']\nMODULES = []\nparse = len\n\
                  if sys.version_info < (3, 15):\n    from records import parse\n\
                  def fuzz_parse(data):\n    return parse(data)\n";
    scratch.write("parser.py", target);
    scratch.write("input", "11");
    let finding = scratch.stdfuzz("minimize input --target parser.py --json").finding("overflow");
    assert_eq!(finding["class"], "security-candidate", "{finding:#}");
    let record = scratch.path(finding["path"].as_str().unwrap()).join("finding.json");
    assert!(fs::read_to_string(record).unwrap().contains("\"3.15"), "it was not asked");
    assert!(finding["fixed_in"].is_null(), "{finding:#}");
    assert!(scratch.reproduce(&PYTHON, &finding, None).exits(1).stderr.contains("It died"));
}

#[test]
fn a_free_threaded_build_runs_without_its_lock_and_gives_findings() {
    let (scratch, python) = (Scratch::new(), release("3.14t"));
    let target = "import sys\nassert not sys._is_gil_enabled()\nSEEDS = [b'a']\n\
                  def fuzz_it(data):\n    return 1 // (b'z' not in data)\n";
    scratch.write("parser.py", target);
    scratch.write("input", "lazy");
    let run =
        scratch.stdfuzz(&format!("minimize input --target parser.py --python {python} --json"));
    let finding = run.finding("ZeroDivisionError");
    assert_eq!(finding["class"], "hardening", "{finding:#}");
    scratch.reproduce(&python, &finding, None).exits(1);
}

#[test]
fn with_no_coverage_a_packages_exceptions_are_told_apart_by_their_words() {
    let body = r#"
        if (data[0] == '1') return PyErr_Format(PyExc_ValueError, "odd length %d", (int)size);
        if (data[0] == '2') return PyErr_Format(PyExc_ValueError, "unknown tag");"#;
    let scratch = build(body, "");
    scratch.shell("sed --in-place /MODULES/d parser.py").exits(0);
    for input in ["1", "111", "2"] {
        scratch.write(&format!("in/{input}"), input);
    }
    let findings = scratch.stdfuzz("replay in --target parser.py --json").findings();
    let ids: std::collections::BTreeSet<_> = findings.iter().map(|it| it["id"].as_str()).collect();
    assert_eq!((findings.len(), ids.len()), (3, 2), "{findings:#?}");
}

#[test]
fn recursion_in_c_with_small_frames_is_taken_past_the_stack() {
    let body = "
        long depth(const char *at) {
            long locals[4] = {1};
            return *at == '[' ? depth(at + 1) + locals[0] : 0;
        }
        depth(data);";
    let scratch = build(body, "");
    scratch.shell("sed --in-place 's/a harmless record/[]/' parser.py").exits(0);
    let search = format!("fuzz parser.py --runs 100000 --python {}", *PYTHON);
    scratch.search_until(&search, &["kills"]).finding("SIGSEGV");
}
