//! The `email` target: planted faults, and which files it takes for mail.

use stdfuzz_targets::builtin::recognising;

use crate::common::{case_of, found_after, found_with_its_script};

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
    let (change, case) = ((r".replace('\\', '\\\\')", ""), case_of("email", "text", r"a: \"));
    let (finding, script) = found_with_its_script("email._header_value_parser", change, &case);
    assert!(finding["title"].as_str().unwrap().contains("than the reference"), "{finding:#}");
    assert_eq!(finding["class"], "hardening");
    assert!(!script.contains("reference_text("), "{script}");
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
