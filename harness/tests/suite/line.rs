//! The clients of line protocols: a planted fault for each thing that must hold.

use crate::common::{case_of, found_after};

#[test]
fn a_message_that_ends_early_sends_a_second_command() {
    let change = ("q = _quote_periods(msg)", "q = msg");
    let finding = found_after("smtplib", change, &case_of("smtp", "argument", ".\na"));
    assert_eq!(finding["oracle"], "validation");
    assert_eq!(finding["class"], "security-candidate");
}

#[test]
fn a_blind_copy_that_is_sent_is_reported() {
    let case = case_of("smtp", "message", "Resent-Bcc: a@b\n");
    let finding = found_after("smtplib", ("del msg_copy['Resent-Bcc']", "pass"), &case);
    assert!(finding["title"].as_str().unwrap().contains("blind_copies"));
}

#[test]
fn a_reply_that_chooses_the_host_is_reported() {
    let change =
        ("trust_server_pasv_ipv4_address = False", "trust_server_pasv_ipv4_address = True");
    let case = case_of("ftp", "passive_reply", "227 192,0,2,7,4,1\r\n");
    let finding = found_after("ftplib", change, &case);
    assert_eq!(finding["class"], "security-candidate");
    assert!(finding["effect"].as_str().unwrap().contains("the reference reads: the host"));
}

#[test]
fn a_client_that_answers_for_ever_is_reported() {
    let change = ("_MAXCHALLENGE = 5", "_MAXCHALLENGE = 10**9");
    let mut case = case_of("smtp", "reply", "334\n");
    case.call = case.call.with("again", stdfuzz_case::Argument::Flag(true));
    case.script = Some(vec![("login".into(), 2)]);
    let finding = found_after("smtplib", change, &case);
    assert_eq!(finding["class"], "security-candidate");
    assert!(finding["title"].as_str().unwrap().contains("does not finish"));
}

#[test(slow)]
fn a_later_line_of_a_reply_that_has_no_limit_is_reported() {
    let change = ("nextline = self.getline()", "nextline = self.file.readline()[:-2] or 1 / 0");
    let mut case = case_of("ftp", "endless_line", "200-a\n200\n");
    case.script = Some(vec![("pwd".into(), 1)]);
    let finding = found_after("ftplib", change, &case);
    assert!(finding["title"].as_str().unwrap().contains("takes memory"), "{finding:#}");
}
