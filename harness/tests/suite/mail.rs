//! The `email` target: planted faults, and which files it takes for mail.

use stdfuzz_targets::builtin::recognising;

use crate::common::{Scratch, case_of, found_after, release};

#[test]
fn a_part_that_is_lost_is_reported() {
    let change = ("(?P<ws>[ \\t]*)", "(?P<ws>)");
    let mail = "Content-Type: multipart/mixed; boundary=b\n\n--b\n\na\n--b \n\na\n--b--\n";
    let finding = found_after("email.feedparser", change, &case_of("email", "parts", mail));
    assert_eq!(finding["oracle"], "differential");
    assert_eq!(finding["class"], "security-candidate");
}

#[test]
fn a_name_that_adds_a_recipient_is_reported() {
    let change = ("if specialsre.search(name):", "if False:");
    let finding = found_after("email.utils", change, &case_of("email", "recipient", "To:b@c,"));
    assert_eq!(finding["class"], "security-candidate");
    assert!(finding["effect"].as_str().unwrap().contains("a recipient, a recipient"));
}

#[test]
fn a_reference_that_uses_no_library_leaves_only_its_answer_in_the_script() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.patch(&python, "email._header_value_parser", (r".replace('\\', '\\\\')", ""));
    scratch.write("input", case_of("email", "text", r"a: \").encode());
    let run = scratch.stdfuzz(&format!("minimize input --json --stdlib lib --python {python}"));
    let finding = run.finding("than the reference");
    assert_eq!(finding["class"], "hardening");
    let script = scratch.path(finding["path"].as_str().unwrap()).join("repro.py");
    let script = std::fs::read_to_string(script).unwrap();
    assert!(!script.contains("reference_text("), "{script}");
    scratch.reproduce(&python, &finding, None).exits(0);
}

#[test]
fn a_mail_is_known_by_its_headers_or_its_suffix() {
    for (content, suffix, expected) in [
        ("From: a@b\nSubject: c\n\ntext\n", "", true),
        ("From a Mon Nov 20 19:12:08 1995\r\nTo: a@b\r\nReceived: c\r\n", "txt", true),
        ("text", "eml", true),
        ("Name: a\nVersion: 1\n", "", false),
        ("HTTP/1.1 200 OK\r\nFrom: a@b\r\nMIME-Version: 1.0\r\n\r\n", "", false),
    ] {
        let is_mail = recognising(content.as_bytes(), suffix).iter().any(|it| it.name == "email");
        assert_eq!(is_mail, expected, "{content}");
    }
}
