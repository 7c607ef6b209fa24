//! Reduction keeps the cause, and drops the rest.

use crate::common::{PYTHON, Run, Scratch, ask, case_of, need_filters, release};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value as Json;
use stdfuzz::triage::reduce::{reduce_bulk, reduce_call, reduce_input};
use stdfuzz_case::protocol::{Limits, Request};
use stdfuzz_case::{Call, Value};
use stdfuzz_targets::tar::{self, Entry, kind};
use stdfuzz_targets::{Case, Codec, Dice, Model, builtin, reference, zip};

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn reduced_to(case: &Case, attempts: usize, mut holds: impl FnMut(&Case) -> bool) -> Case {
    reduce_input(case, attempts, |it| Ok(Some(holds(it)))).unwrap()
}

/// Listing needs no jail: nothing is extracted.
fn listing(case: &Case) -> Vec<Value> {
    let reference = reference::named(&format!("{}:listing", case.family())).unwrap();
    reference
        .read(&Request::new(&case.input.write(), Limits::default()))
        .value
        .at("members")
        .items()
        .into()
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn one_member_is_kept_and_the_others_go(
        target in prop::sample::select(&["tar", "pax", "zip"][..]),
        entropy in prop::collection::vec(any::<u8>(), 300),
        chosen in any::<prop::sample::Index>(),
    ) {
        let input = (builtin::named(target).unwrap().format.generate)(&mut Dice::new(&entropy));
        let case = case_of(target, "any", "").with_input(input);
        let members = listing(&case);
        prop_assume!(!members.is_empty());
        let cause = chosen.get(&members);
        let holds = |case: &Case| listing(case).iter().any(|it| ["name", "kind"].iter().all(|key| it.at(key) == cause.at(key)));

        let reduced = reduced_to(&case, 4000, |case| holds(case));

        prop_assert!(holds(&reduced));
        prop_assert_eq!(listing(&reduced).len(), 1);
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    /// Through the real interpreter: whatever surrounds an escape, it is the same finding.
    #[test]
    fn a_padded_escape_reduces_to_the_same_finding(padding in prop::collection::vec(("[f-k]{1,120}", 0..3usize, 0..6usize), 1..6)) {
        need_filters();
        let cause = Entry::file("x/../../canary", "overwritten");
        let mut entries = vec![Entry::new("x", kind::DIRECTORY), cause];
        for (name, style, at) in padding {
            let entry = [Entry::file(&name[..], "data"), Entry::new(&name[..], kind::DIRECTORY), Entry::link(&name[..], kind::SYMLINK, "x")];
            entries.insert(at.min(entries.len()), entry[style].clone());
        }
        let scratch = Scratch::new();
        scratch.overlay("tarfile", "no_filters");
        scratch.write("input", tar::Archive::of(entries).write());

        let finding = scratch.stdfuzz("minimize input --stdlib lib --json").finding("overwrites a file outside");

        let reduced = std::fs::read(scratch.path(finding["path"].as_str().unwrap()).join("input")).unwrap();
        prop_assert!(reduced == crate::common::tar_of([Entry::file("../canary", "")]), "{finding:#}");
        prop_assert_eq!(&finding["class"], "security");
    }
}

#[test]
fn a_gzip_field_that_matters_is_kept_while_the_members_are_reduced() {
    let members = ["a", "b", "c"].map(|name| Entry::file(name, "data"));
    let mut packed = Codec::Gzip.compress(&tar::Archive::of(members).write());
    packed[3] = 8 | 16;
    packed.splice(10..10, *b"name\0comment\0");
    let holds = |case: &Case| {
        matches!(case.input.write()[..], [0x1f, 0x8b, _, flags, ..] if flags & 16 != 0)
            && listing(case).iter().any(|it| it.at("name").is("b"))
    };

    let reduced = reduced_to(&case_of("tar", "any", &packed), 4000, |it| holds(it));

    assert_eq!(listing(&reduced).len(), 1);
    let bytes = reduced.input.write();
    assert_eq!((bytes[3], &bytes[10..12]), (16, &b"n\0"[..]));
    let script = reduced.input.python(false) + "print(list(data))";
    assert_eq!(ask("python3", &script), format!("{bytes:?}"));
}

#[test]
fn a_reduction_ends_with_what_it_has_once_no_answer_comes() {
    let members = ["a", "b", "c", "d"].map(|name| Entry::file(name, "data"));
    let case = case_of("tar", "any", tar::Archive::of(members).write());
    let (mut accepted, mut unanswered) = (None, 0);

    let reduced = reduce_input(&case, 4000, |it| {
        unanswered += usize::from(accepted.is_some());
        Ok(accepted.is_none().then(|| accepted = Some(it.encode())).map(|()| true))
    });

    assert_eq!((Some(reduced.unwrap().encode()), unanswered), (accepted, 1));
}

#[test]
fn a_reduction_ends_when_its_edits_only_repeat_each_other() {
    let members = std::iter::repeat_n(Entry::file("a", "x".repeat(400)), 4000);
    let (case, mut asked) = (case_of("tar", "any", tar::Archive::of(members).write()), 0);

    // To remove one half is to remove the other, and so on down to single members.
    reduced_to(&case, 100, |_| {
        asked += 1;
        false
    });

    assert!((3..100).contains(&asked), "{asked}");
}

#[test]
fn a_text_loses_whole_attributes_and_its_long_names() {
    let case = case_of("xml", "any", "<element one='1' two='&' three='3'></element>");
    let is_well_formed = |text: &str| {
        let (start, end) = text.strip_prefix('<')?.strip_suffix('>')?.split_once("></")?;
        let is_attribute = |it: &str| {
            let parts = it.strip_suffix('\'').and_then(|it| it.split_once("='"));
            parts.is_some_and(|(name, value)| !name.is_empty() && !value.contains('\''))
        };
        let mut words = start.split(' ');
        Some(!end.is_empty() && words.next() == Some(end) && words.all(is_attribute))
    };

    let reduced = reduced_to(&case, 4000, |it| {
        let text = String::from_utf8(it.input.write()).unwrap();
        text.contains("'&'") && is_well_formed(&text) == Some(true)
    });

    assert_eq!(reduced.input.write(), b"<a a='&'></a>");
}

/// The escape that `zipfile` has if it strips a name's parts after it has checked them.
fn stripped_name(name: &str) -> (Run, Json) {
    let scratch = Scratch::new();
    let join = "arcname = os.path.sep.join(x";
    scratch.patch(&PYTHON, "zipfile", (join, &format!("{join}.strip()")));
    scratch.write("input", zip::Archive::of([(name, "")]).write());
    let run = scratch.stdfuzz("replay input --stdlib lib --json");
    let finding = run.finding("outside the destination");
    (run, finding)
}

#[test]
fn an_escape_is_not_reduced_to_one_that_has_no_harmless_script() {
    let (run, finding) = stripped_name(".. /name");
    assert_eq!((run.code, &finding["class"]), (1, &"security".into()), "{finding:#}");
}

#[test]
fn an_escape_that_cannot_be_confirmed_passes_no_run() {
    let (run, finding) = stripped_name(" /name");
    assert_eq!((run.code, &finding["class"]), (3, &"unconfirmed".into()), "{finding:#}");
}

#[test]
fn what_a_patch_brings_is_not_reduced_to_what_the_code_before_it_does_too() {
    let scratch = Scratch::new();
    // Any text with no digit raises at the same line.
    let target = "import fractions\nSEEDS = ['1']\nINPUT = 'text'\nRAISES = ZeroDivisionError\n\
                  def fuzz_it(text):\n    return str(fractions.Fraction(text))";
    scratch.write("own.py", target);
    scratch.patch(&PYTHON, "fractions", ("(?P<sign>[-+]?)", "(?P<sign>-?)"));
    scratch.write("input", "+1");
    let finding =
        scratch.stdfuzz("minimize input --target own.py --stdlib lib --json").only_finding();
    let reduced = scratch.path(finding["path"].as_str().unwrap()).join("input");
    assert_eq!(std::fs::read(reduced).unwrap(), b"+1");
}

#[test]
fn a_length_shrinks_with_the_bytes_that_it_counts() {
    let payload = [&b"!"[..], &[b'x'; 40]].concat();
    let case = case_of("base64", "any", [&[1, 0, 41][..], &payload, b"end"].concat());
    let reduced = reduced_to(&case, 4000, |it| match &it.input.write()[..] {
        [1, 0, length, rest @ ..] => {
            let parts = rest.split_at_checked(usize::from(*length));
            parts.is_some_and(|(payload, end)| payload.contains(&b'!') && end == b"end")
        }
        _ => false,
    });
    assert_eq!(reduced.input.write(), b"\x01\0\x01!end");
}

#[test]
fn the_first_attempts_take_everything_from_around_a_large_member() {
    let large = |name| Entry::file(name, vec![0; 1 << 20]);
    let members = [Entry::file("b", "data"), large("c/d"), Entry::link("e", kind::SYMLINK, "b")];
    let case = case_of("tar", "any", tar::Archive::of(members).write());

    let padded = reduced_to(&case, 1, |it| it.input.weight() > 1 << 20);
    let declares_it = |it: &Case| it.input.write().windows(8).any(|it| it == b"4000000\0");
    let alone = reduced_to(&case, 2, |it| declares_it(it));

    let (padded, small) = (padded.input.write(), tar::Archive::of([Entry::file("a", "x")]).write());
    assert!(padded.strip_prefix(&small[..]).unwrap().iter().all(|&byte| byte == 0));
    assert!(padded.len() > 1 << 20);
    assert!(alone.input.write() == tar::Archive::of([large("a")]).write());
}

#[test]
fn one_attempt_takes_everything_from_around_a_large_zip_member() {
    let large = "\0".repeat(1 << 20);
    let members = [("b", "data"), ("../c/..", &*large), ("e", "")];
    let case = case_of("zip", "any", zip::Archive::of(members).write());

    let reduced = reduced_to(&case, 1, |it| it.input.weight() > 1 << 20);

    assert!(reduced.input.write() == zip::Archive::of([("a", &*large)]).write());
}

#[test]
fn a_crash_has_one_id_however_much_surrounds_it() {
    let scratch = Scratch::new();
    scratch.overlay("plistlib", "aborts_on_a_word");
    let values = "<integer>1</integer><real>2.5</real><true/><data>eHg=</data>\
                  <date>2001-01-01T00:00:00Z</date>";
    let ids = [0, 8].map(|times| {
        let others = values.repeat(times);
        scratch.write(
            "in",
            format!("<plist><array>{others}<string>trigger</string>{others}</array></plist>"),
        );
        let run = scratch.stdfuzz(&format!("minimize in --stdlib lib --json --out out{times}"));
        run.finding("kills the interpreter")["id"].clone()
    });
    assert_eq!(ids[0], ids[1]);
}

#[test]
fn a_repeated_part_that_plays_no_role_goes_in_a_few_attempts() {
    let plist = |body: String| format!("<plist><array>{body}</array></plist>");
    let pair = "<string>a</string><true/><date>2001Z</date>";
    let long = |length| format!("<date>2001Z</date><string>{}</string>", "x".repeat(length));
    let bodies = [(pair.repeat(767), pair.into()), (long(60_032), long(32))];
    for (large, small) in bodies.map(|(large, small)| (plist(large), plist(small))) {
        let case = case_of("plist", "any", large.as_bytes());
        let mut attempts = 0;

        let reduced = reduce_bulk(&case, |it| {
            attempts += 1;
            Ok(it.input.write().windows(7).any(|it| it == b"</date>"))
        });

        assert_eq!(String::from_utf8(reduced.unwrap().input.write()).unwrap(), small);
        assert!(attempts <= 2, "{attempts}");
        assert!(reduce_bulk(&case, |_| Ok(false)).unwrap().input.write() == large.as_bytes());
    }
}

#[test]
fn only_the_options_that_matter_are_kept() {
    let call =
        Call::new("extract").with("errorlevel", 0).with("stream", true).with("filter", "tar");
    let case = case_of("tar", "any", b"").with_call(call);
    let plain = Call::new("extractall");
    let calls =
        vec![plain.clone().with("stream", true), plain.clone().with("errorlevel", 0), plain];
    let reduced =
        reduce_call(&case, calls, |case| Ok(case.call.options.contains_key("errorlevel"))).unwrap();
    assert_eq!(reduced.call, Call::new("extractall").with("errorlevel", 0));
}

#[test]
fn an_input_that_needs_no_options_replaces_one_that_did() {
    let scratch = Scratch::new();
    let target = "SEEDS = [b'a']\nOPTIONS = {'lax': [False, True]}\ndef fuzz_parse(data, lax):\n    \
                  return 1 / (data != b'z' and (data, lax) != (b'y', True))\n";
    scratch.write("own.py", target);
    let findings = ["y", "z", "y"].map(|input| {
        scratch.write("input", input);
        scratch.stdfuzz("minimize input --target own.py --json").finding("ZeroDivisionError")
    });
    assert!(findings.iter().all(|it| it["id"] == findings[0]["id"]));
    assert_eq!(findings.map(|it| it["call"]["options"]["lax"].clone()), [true, false, false]);
}

fn minimized(input: &str, target: &str, version: &str, words: &str) -> (String, Json) {
    let (scratch, python) = (Scratch::new(), release(version));
    scratch.write("input", input);
    let run =
        scratch.stdfuzz(&format!("minimize input --target {target} --json --python {python}"));
    let finding = run.finding(words);
    let file = scratch.path(finding["path"].as_str().unwrap()).join("input");
    (std::fs::read_to_string(file).unwrap(), finding)
}

/// CPython issue 105704.
#[test]
fn text_beside_a_bracketed_host_stays_there() {
    let (input, _) = minimized("http://left.[::1].right/", "url", "3.13.1", "accepts what");
    assert_eq!(input, "//a[::]");
    let scratch = Scratch::new();
    scratch.write("input", input);
    let run = scratch
        .stdfuzz(&format!("replay input --target url --json --python {}", release("3.13.3")));
    assert!(run.findings().iter().all(|it| it["oracle"] != "differential"), "{}", run.stdout);
}

/// CPython issue 85255.
#[test]
fn a_plist_with_a_bad_date_stays_a_plist() {
    let date = "<date>0000-12-30T00:00:00Z</date>";
    let whole = format!("<?xml version=\"1.0\"?>\n<plist version=\"1.0\">\n{date}\n</plist>\n");
    let (input, finding) = minimized(&whole, "plist", "3.13.16", "_date_from_string");
    assert_eq!(
        (input, &finding["published"]),
        (format!("<plist>{date}</plist>"), &"gh-85255".into())
    );
}
