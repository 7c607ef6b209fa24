//! The `validation` oracle: each check reports a planted fault and is silent without it, and harmless
//! seeds lead to the published bugs.

use serde_json::Value;

use crate::common::{Scratch, case_of, found_after, release};

/// The finding that `fault` brings about on 3.13.16, where the value shows nothing without it.
fn planted(module: &str, fault: &str, (target, entry): (&str, &str), value: &str) -> Value {
    let python = release("3.13.16");
    let scratch = Scratch::new();
    scratch.overlay_of(&python, module, fault);
    scratch.write("input", case_of(target, entry, value).encode());
    let findings = |overlay: &str| {
        let mut findings = scratch
            .stdfuzz(&format!("minimize input --json --python {python}{overlay}"))
            .findings();
        findings.retain(|it| it["call"]["entry"] == entry);
        findings
    };
    assert_eq!(findings(""), Vec::<Value>::new());
    let finding = findings(" --stdlib lib").remove(0);
    assert_eq!(finding["oracle"], "validation");
    scratch.reproduce(&python, &finding, None).exits(0);
    finding
}

#[test]
fn routes_that_disagree_are_reported_with_their_table() {
    let finding =
        planted("wsgiref.headers", "checks_one_route", ("wsgi", "header_value"), "a trigger");
    assert_eq!(finding["class"], "hardening");
    let routes = &finding["routes"];
    assert_eq!(
        [&routes["Headers.__setitem__(key, value)"], &routes["Headers.setdefault(key, value)"]],
        [false, true]
    );
}

#[test]
fn a_route_that_a_later_release_adds_is_tried_or_listed() {
    let finding = planted("wsgiref.headers", "adds_routes", ("wsgi", "header_value"), "a\r\nb: c");
    assert_eq!(finding["class"], "security-candidate");
    assert_eq!(finding["routes"]["Headers.append(key, value)"], true);

    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.overlay_of(&python, "wsgiref.headers", "adds_routes");
    for (overlay, count) in [("", 0), (" --stdlib lib", 1)] {
        let run =
            scratch.stdfuzz(&format!("fuzz protocol --runs 1 --jobs 1 --python {python}{overlay}"));
        assert_eq!(run.stderr.matches("was not examined").count(), count, "{run:?}");
        assert_eq!(run.stderr.contains("Headers.mystery was not examined"), count == 1);
    }
}

#[test]
fn a_check_that_leaves_out_one_argument_is_reported() {
    let value = "a\r\nb: c";
    let change = (
        "        if _has_control_character(key, value, coded_value):",
        "        if _has_control_character(key, value):",
    );
    let state = found_after("http.cookies", change, &case_of("cookies", "cookie_value", value));
    assert_eq!(state["routes"]["Morsel.__setstate__(state)"], true);
    let change = ("k = self._convert_string_type(k, name=True)", "pass");
    let name = found_after("wsgiref.headers", change, &case_of("wsgi", "parameter_name", value));
    assert_eq!([&state["class"], &name["class"]], ["corpus-regression", "security-candidate"]);
}

#[test]
fn a_new_gap_that_takes_a_published_bugs_input_is_not_that_bug() {
    let change = (
        "if _is_illegal_header_value(values[i]):",
        "if i == 0 and _is_illegal_header_value(values[i]):",
    );
    let case = case_of("http-client", "header_value", "a\r\nb: c");
    let finding = found_after("http.client", change, &case);
    assert!(
        finding["published"].is_null() && finding["class"] == "security-candidate",
        "{finding:#}"
    );
}

#[test]
fn a_parameter_that_leaves_its_quotes_is_reported() {
    let change = (r".replace('\\', '\\\\')", "");
    for value in [r"a\", r#"a\"; b=\""#] {
        let case = case_of("wsgi", "header_parameter", value);
        assert_eq!(found_after("wsgiref.headers", change, &case)["oracle"], "validation");
    }
}

#[test]
fn output_that_parses_to_more_fields_is_reported() {
    let finding = planted("urllib.parse", "leaves_ampersands", ("url", "component"), "a&b");
    assert_eq!(finding["class"], "security-candidate");
    assert!(finding["effect"].as_str().unwrap().contains("parameter, parameter"));
}

#[test]
fn a_value_that_becomes_an_option_is_reported() {
    let finding =
        planted("webbrowser", "strips_a_prefix", ("webbrowser", "browser_url"), "trigger-a");
    assert_eq!(finding["class"], "security-candidate");
    assert!(finding["effect"].as_str().unwrap().contains("the reference reads: -"));
}

#[test(slow)]
fn incomplete_fixes_are_found_on_the_release_that_has_only_the_first() {
    for (target, version, fixed, found) in [
        ("cookies", "3.13.12", "CVE-2026-0672", "CVE-2026-3644"),
        ("webbrowser", "3.13.13", "CVE-2026-4519", "CVE-2026-4786"),
    ] {
        let python = release(version);
        let arguments = format!("fuzz {target} --runs 20000 --python {python}");
        let listed = Scratch::new().search_until(&arguments, &[found]).stdout;
        assert!(listed.contains(found) && !listed.contains(fixed), "{listed}");
    }
}

#[test]
fn only_a_value_that_adds_fields_is_past_hardening_or_gets_a_published_id() {
    let python = release("3.13.13");
    let scratch = Scratch::new();
    for (name, value) in [("latin", "Köln"), ("japanese", "日本"), ("empty", "")] {
        scratch.write(&format!("in/{name}"), value);
    }
    for target in ["cookies", "wsgi", "http-client"] {
        let run = scratch.stdfuzz(&format!("replay in --target {target} --python {python}"));
        assert!(!run.exits(0).stdout.contains("CVE-"), "{target}");
    }
}

#[test]
fn a_header_that_is_parsed_is_a_route() {
    let field = ("cookies", "cookie_attribute");
    let finding = planted("http.cookies", "trusts_its_parser", field, "a\r\nb: c");
    assert_eq!(finding["class"], "security-candidate");
    assert_eq!(finding["routes"]["SimpleCookie.load('name=text; Path=' + quoted value)"], true);
}

#[test]
fn a_release_without_the_first_fix_lacks_the_second_too() {
    let python = release("3.13.11");
    let bug = concat!(env!("CARGO_MANIFEST_DIR"), "/../crashes/published/CVE-2026-3644");
    let run = Scratch::new().stdfuzz(&format!("replay {bug} --json --python {python}"));
    assert_eq!(run.json()["inputs"][0]["result"], "reproduced");
}

#[test]
fn before_the_first_fix_each_cookie_field_has_a_published_id() {
    let python = release("3.13.11");
    let input = concat!(env!("CARGO_MANIFEST_DIR"), "/../crashes/published/CVE-2026-3644/input");
    let run = Scratch::new()
        .stdfuzz(&format!("replay {input} --target cookies --json --python {python}"));
    let labels = ["another route", "the cookie value", "the cookie attribute"];
    let labels = labels.map(|it| run.finding(it)["published"].clone());
    assert_eq!(labels, ["CVE-2026-3644", "CVE-2026-0672", "CVE-2026-0672"]);
}
