//! What a patch or a build brings is traced to its hunk, which has one finding.

use std::collections::BTreeSet;
use std::fs;

use stdfuzz_targets::tar::{Entry, kind};

use crate::common::{PYTHON, Scratch, ask, case_of, found_after, release, tar_of};

#[test]
fn a_hunk_has_one_id_whatever_it_breaks_and_is_named_first() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    let source =
        fs::read_to_string(ask(&python, "import tarfile; print(tarfile.__file__)")).unwrap();
    let faulty =
        source.replace("    p = s.find(b\"\\0\")\n", "    p = s.find(b\"\\0\") % len(s)\n");
    let line = faulty.lines().position(|it| it.contains("% len(s)")).unwrap() + 1;
    let full = "x".repeat(100);
    let inputs = [Entry::file(&full[..], ""), Entry::link("a", kind::SYMLINK, &full[..])];
    let mut ids = BTreeSet::new();
    for (module, input) in
        [&faulty, &faulty.replace("divmod(count,", "divmod(count + 0,")].into_iter().zip(inputs)
    {
        scratch.write("lib/tarfile.py", module);
        scratch.write("input", tar_of([input]));
        let run = scratch.stdfuzz(&format!("replay input --stdlib lib --json --python {python}"));
        let finding = run.finding("gives other values");
        assert_eq!(finding["where"][0]["function"], "nts");
        assert_eq!(
            (&finding["where"][0]["line"], &finding["news"]),
            (&line.into(), &"unknown".into())
        );
        ids.extend(run.findings().iter().map(|it| it["id"].to_string()));
    }
    assert_eq!(ids.len(), 1, "{ids:?}");
}

#[test]
fn a_campaign_keeps_one_finding_for_a_hunk_that_breaks_two_invariants() {
    let scratch = Scratch::new();
    let line = "return (sep or ' ').join(";
    let fault = format!("if '7' in s:\n        return {{'7': ''}}[s]\n    {line}");
    scratch.patch(&PYTHON, "string", (line, &fault));
    let target = "import string\nINPUT = 'text'\nSEEDS = ['a']\n\
                  def fuzz_words(text):\n    return string.capwords(text)\n\
                  def reference_words(text):\n    return ' '.join(map(str.capitalize, text.split()))\n";
    scratch.write("own.py", target);
    scratch.write("seeds/raises", "77");
    scratch.write("seeds/differs", "7");
    let stored = |out: &str| {
        let run = scratch.stdfuzz(&format!(
            "minimize seeds/raises --target own.py --stdlib lib --json --out {out}"
        ));
        run.only_finding()["id"].as_str().unwrap().to_owned()
    };
    let fuzz = |out: &str| {
        let flags = "--seeds seeds --runs 300 --jobs 1 --json";
        scratch.stdfuzz(&format!("fuzz own.py --stdlib lib {flags} --out {out}"))
    };
    let mild = stored("one");
    let grave = fuzz("one").only_finding();
    assert_eq!(grave["id"], mild.replace("crash", "differential"));
    assert!(scratch.path(grave["path"].as_str().unwrap()).join(&mild).join("repro.py").exists());
    let ruled = scratch
        .stdfuzz(&format!("triage {mild} --verdict false-positive --reason meant --out one"));
    assert!(ruled.exits(2).stderr.contains(grave["id"].as_str().unwrap()));
    assert_eq!(fuzz("two").only_finding()["id"], grave["id"]);

    stored("judged");
    scratch.stdfuzz(&format!("triage {mild} --verdict false-positive --reason meant --out judged"));
    assert_eq!(fuzz("judged").findings().len(), 2);

    stored("mild");
    let gate = |accepted: &str, out: &str| {
        scratch.write("known", accepted);
        scratch
            .stdfuzz(&format!(
                "replay {out}/crashes --target own.py --stdlib lib --known known --json"
            ))
            .only_finding()["known"]
            .clone()
    };
    assert_eq!(gate(grave["id"].as_str().unwrap(), "mild"), "accepted");
    assert_eq!(gate(&mild, "two"), "not-accepted");
    let denied = format!("{} false-positive", grave["id"].as_str().unwrap());
    assert_eq!(gate(&denied, "mild"), "not-accepted");
    assert_eq!(fuzz("denied --known known").exits(1).findings().len(), 2);

    // A fix of the wrong value alone.
    scratch.patch(&PYTHON, "string", (line, &fault.replace("{'7': ''}", "{'7': '7'}")));
    let left = scratch.stdfuzz("replay one/crashes --target own.py --stdlib lib --json");
    assert_eq!(left.only_finding()["id"], mild);
}

#[test]
fn an_old_fault_that_a_hunk_only_leads_to_does_not_stand_for_it() {
    let scratch = Scratch::new();
    let line = "return (sep or ' ').join(";
    scratch.patch(&PYTHON, "string", (line, &format!("s = s.replace('\\\\', '')\n    {line}")));
    let target = "import string\nINPUT = 'text'\nSEEDS = ['a']\nMINOR = ['text']\n\
                  def fuzz_words(text):\n    got = string.capwords(text)\n    \
                  return {'text': got, 'first': not text.strip() or got[0] != ''}\n\
                  def reference_words(text):\n    \
                  return {'text': ' '.join(map(str.capitalize, text.split())), 'first': True}\n";
    scratch.write("own.py", target);
    scratch.write("seeds/raises", "\\");
    scratch.write("seeds/differs", "a\\");
    let run = scratch.stdfuzz("fuzz own.py --stdlib lib --seeds seeds --runs 300 --jobs 1 --json");
    for finding in [run.finding("IndexError"), run.finding("another attribute")] {
        assert_eq!(finding["where"][0]["function"], "capwords");
        assert_eq!(finding["is_local"], true);
    }
}

#[test]
fn the_line_to_look_at_is_a_whole_statement_as_its_source_has_it() {
    let shown = |module: &str, change: (&str, &str), case| {
        found_after(module, change, &case)["where"][0]["code"].as_str().unwrap().to_owned()
    };
    let checked = "self._convert_string_type(value, name=False)))\n            return value";
    let change = (checked, "value))\n            return value");
    let code = shown("wsgiref.headers", change, case_of("wsgi", "header_value", "\n"));
    assert!(code.starts_with("self._headers.append((") && code.ends_with("value))"), "{code}");
    let removed = r"arg = arg.replace(b'\\', br'\\')";
    let code = shown("imaplib", (removed, ""), case_of("imap", "argument", "\\"));
    assert!(code.ends_with(removed), "{code}");
}

#[test]
fn a_fault_is_traced_among_many_hunks_that_rely_on_each_other() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    let fault = "p = s.find(b\"\\0\") % len(s)";
    scratch.edit(&python, "tarfile", |stock| {
        stock.replace("BLOCKSIZE", "BLOCK").replace("p = s.find(b\"\\0\")", fault)
    });
    scratch.write("input", tar_of([Entry::file(&"x".repeat(100)[..], "")]));
    let run = scratch.stdfuzz(&format!("replay input --stdlib lib --json --python {python}"));
    assert_eq!(run.finding("gives other values")["where"][0]["code"], fault);
    assert_eq!(run.findings().len(), 1);
}

#[test]
fn what_is_new_against_a_baseline_is_traced_to_its_hunk() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    for (side, step) in [("old", 1), ("new", 2)] {
        scratch.shell(&format!("{python} -m venv --without-pip {side}")).exits(0);
        let reader = format!(
            "def read(text):\n    if text.startswith('#'):\n        text = text[{step}:]\n    \
             return number(text)\ndef number(text):\n    return int(text)  # {side}\n"
        );
        scratch.write(&format!("{side}/lib/python3.13/site-packages/reader.py"), reader);
    }
    let target = "import reader\nINPUT = 'text'\nSEEDS = ['1']\nRAISES = (ValueError,)\n\
                  def fuzz_read(text):\n    return reader.read(text)\n\
                  def reference_read(text):\n    return int(text.removeprefix('#'))\n";
    scratch.write("own.py", target);
    for (name, input) in [("refused", "#1"), ("other", "#12"), ("accepted", "#a1")] {
        scratch.write(&format!("in/{name}"), input);
    }
    let sides = "--python new/bin/python3 --baseline old/bin/python3";
    let findings = scratch.stdfuzz(&format!("replay in --target own.py --json {sides}")).findings();
    assert_eq!(findings.len(), 3);
    for finding in &findings {
        assert_eq!(finding["id"], findings[0]["id"]);
        assert_eq!(finding["where"][0]["code"], "text = text[2:]");
    }
}

#[test]
fn a_fault_in_two_hunks_that_need_each_other_is_traced() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.edit(&python, "shlex", |stock| {
        let renamed = stock.replace("_find_unsafe = re.compile(r'[^", "_find = re.compile(r'[^ ");
        renamed.replace("_find_unsafe(s)", "_find(s)")
    });
    scratch.write("input", case_of("shell", "join_and_split", "a b").encode());
    let run = scratch.stdfuzz(&format!("replay input --stdlib lib --json --python {python}"));
    run.finding("by way of quote");
}

#[test]
fn a_hunk_that_only_the_second_function_passes_is_the_place() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    let split = "_, _, hostinfo = netloc.rpartition('@')";
    scratch.patch(&python, "urllib.parse", (split, "hostinfo = netloc.split('@', 1)[-1]"));
    scratch.edit(&python, "urllib.error", |same| same);
    scratch.write("input", case_of("url", "in_bytes", "//@@a").encode());
    let run = scratch.stdfuzz(&format!("replay input --stdlib lib --json --python {python}"));
    let place = &run.finding("at hostname")["where"][0];
    assert_eq!(place["function"], "_NetlocResultMixinStr._hostinfo");
}
