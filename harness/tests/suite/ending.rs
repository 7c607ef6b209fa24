//! What a command says at its end fits one screen, and names what failed it.

use std::fs;

use crate::common::{PYTHON, Scratch};

/// Each digit is a fault of its own.
fn with_ten_faults() -> Scratch {
    let scratch = Scratch::new();
    let faults = (0..10).map(|it| format!("    if b'{it}' in data:\n        raise KeyError\n"));
    scratch.write("own.py", format!("def fuzz_read(data):\n{}", faults.collect::<String>()));
    (0..10).for_each(|it| _ = scratch.write(&format!("seeds/{it}"), it.to_string()));
    scratch
}

#[test]
fn a_red_gate_names_its_findings_everywhere_and_the_ending_is_short() {
    let scratch = with_ten_faults();
    let fuzz = "fuzz own.py --seeds seeds --runs 1 --jobs 1 --known known";
    scratch.write("known", "");
    let ending = scratch.stdfuzz(fuzz).exits(1).stdout;
    assert!(ending.starts_with("10 finding(s)") && ending.lines().count() <= 16, "{ending}");
    assert!(ending.lines().last().unwrap().contains("stdfuzz triage"));

    let ids: Vec<_> = scratch
        .stdfuzz("triage --json")
        .findings()
        .iter()
        .map(|it| it["id"].as_str().unwrap().to_owned())
        .collect();
    scratch.stdfuzz(&format!("accept {} --known known", ids[1..].join(" "))).exits(0);
    let script = format!("crashes/own/{}/repro.py", ids[0]);
    for said in [scratch.stdfuzz(fuzz).exits(1).stdout, scratch.stdfuzz("triage").stdout] {
        let failing: Vec<_> = said.lines().filter(|it| it.starts_with("FAILS")).collect();
        assert!(matches!(failing[..], [line] if line.ends_with(&script)), "{said}");
    }
    scratch.stdfuzz("report --target own.py").exits(0);
    let page = fs::read_to_string(scratch.path("reports/index.html")).unwrap();
    assert_eq!(page.matches("Failed the latest run").count(), 1);
    assert!(
        page.contains(&format!("href=\"../{script}\"")) && page.contains("id=\"only-failing\"")
    );
}

#[test]
fn findings_with_one_title_take_one_line_of_the_ending() {
    let said = with_ten_faults().stdfuzz("fuzz own.py --seeds seeds --runs 1 --jobs 1").stdout;
    let lines: Vec<_> = said.lines().filter(|it| it.contains("repro.py")).collect();
    assert!(matches!(lines[..], [it] if it.ends_with("and 9 with this title")), "{said}");
}

#[test]
fn doctor_keeps_each_check_for_verbose() {
    let scratch = Scratch::new();
    let says = |flag: &str| scratch.stdfuzz(&format!("doctor zlib{flag}")).exits(0).stdout;
    assert!(says(" --verbose").contains("fires on the fault") && !says("").contains("fires on"));
}

#[test]
fn the_ending_says_if_no_finding_comes_with_the_patch() {
    let scratch = Scratch::new();
    let target = "import colorsys\ndef fuzz_read(data):\n    return {b'1': 0}.get(data, colorsys.ONE_THIRD) ** -1";
    scratch.write("own.py", target);
    scratch.write("input", "1");
    scratch.patch(&PYTHON, "colorsys", ("1.0/6.0", "1.0/7.0"));
    let said = scratch.stdfuzz("replay input --target own.py --stdlib lib").stdout;
    assert!(said.contains("none is known to come with --stdlib"), "{said}");
    scratch.write("own.py", target.replace("0}", "colorsys.ONE_SIXTH - 1 / 7}"));
    let said = scratch.stdfuzz("replay input --target own.py --stdlib lib").stdout;
    assert!(said.starts_with("input: reproduced") && !said.contains("none is known"), "{said}");
}

#[test]
fn a_patchs_finding_is_listed_alone_even_if_it_is_not_confirmed() {
    let scratch = Scratch::new();
    let own = "import shlex\ndef fuzz_it(data):\n    shlex.quote(data.decode(errors='replace'))\n    assert b'old' not in data\n";
    scratch.write("own.py", own);
    // The search has a short stack, and a script the usual one.
    let fault = "def quote(s):\n    assert 'new' not in s or sys.getrecursionlimit() > 999\n";
    scratch.edit(&PYTHON, "shlex", |it| format!("{it}\nimport sys\n{fault}"));
    for word in ["old", "new"] {
        scratch.write(&format!("seeds/{word}"), word);
    }
    let fuzz = "fuzz own.py --stdlib lib --seeds seeds --runs 1 --jobs 1";
    let said = scratch.stdfuzz(fuzz).exits(0).stdout;
    let lines: Vec<_> = said.lines().filter(|it| it.contains("repro.py")).collect();
    assert!(said.starts_with("2 finding(s)"), "{said}");
    assert!(matches!(lines[..], [it] if it.starts_with("unconfirmed")), "{said}");
}

#[test]
fn a_grave_finding_that_is_not_confirmed_is_listed() {
    let scratch = Scratch::new();
    // The search has a short stack, and a script the usual one.
    let own = "import sys\nSEEDS = ['a']\ndef reference_it(data):\n    return data\n\
               def fuzz_it(data):\n    return data * (b'z' not in data or sys.getrecursionlimit() > 999)\n";
    scratch.write("own.py", own);
    scratch.write("seeds/z", "z");
    let said = scratch.stdfuzz("fuzz own.py --seeds seeds --runs 1 --jobs 1").exits(0).stdout;
    assert!(
        said.lines().any(|it| it.starts_with("unconfirmed") && it.contains("repro.py")),
        "{said}"
    );
}
