//! HTML and XML: each check reports a planted fault, and is silent without it.

use crate::common::{Scratch, case_of, found_after, release};

/// For `differences.rs`.
pub fn fixtures() -> Vec<(&'static str, Vec<u8>)> {
    let html = |text: &str| case_of("html", "parse", text).encode();
    let xml = |text: &str| case_of("xml", "etree", text).encode();
    vec![
        ("html-raw-characters", html("<a b='\0'>\r\n")),
        ("html-control-reference", html("&#1;")),
        ("html-name-case", html("<a\u{c9}>")),
        ("html-cdata", html("<![CDATA[a>b]]>")),
        ("html-self-closed", html("<script/><a>")),
        ("html-instruction", html("<?a b?>")),
        ("xml-range", xml("<?xml version='1.0' encoding='cp1252'?><a/>")),
        ("xml-declarations", xml("<!DOCTYPE a [<!ATTLIST a b NMTOKEN #IMPLIED>]><a b=' c'/>")),
        ("xml-dtd-unread", xml("<!DOCTYPE a [<!ENTITY % b ''>%b;]><a/>")),
        ("xml-reserved-name", xml("<xml:a/>")),
        ("xml-reserved-name", xml("<a xml:xmlns='a'/>")),
        ("xml-reserved-name", xml("<?xml\tversion='1.0'?><a/>")),
        ("xml-unchecked", xml("<!DOCTYPE a [<!ELEMENT a wrong>]><a/>")),
        ("xml-name-edition", xml("<\u{2070}/>")),
    ]
}

/// The file has no suffix, so its content has to say what it is.
fn assert_reported(module: &str, fault: (&str, &str), input: &str, entry: &str) {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.write("input", input);
    let replay = format!("replay input --python {python} --fail-on hardening");
    scratch.stdfuzz(&replay).exits(0);
    scratch.patch(&python, module, fault);
    let findings = scratch.stdfuzz(&format!("{replay} --stdlib lib --json")).exits(1).findings();
    let is_it = |it: &serde_json::Value| {
        it["call"]["entry"] == entry && it["class"] == "security-candidate"
    };
    assert!(findings.iter().any(is_it), "{findings:#?}");
}

#[test]
fn a_comment_that_ends_elsewhere_than_in_a_browser_is_reported() {
    assert_reported("html.parser", ("r'--!?>'", "r'-->'"), "<html><!--a--!><b>-->", "parse");
}

#[test]
fn a_quote_that_is_not_escaped_is_reported() {
    assert_reported("html", ("\"&#x27;\"", "\"'\""), "<html>it's", "escape");
}

#[test]
fn text_that_is_written_as_markup_is_reported() {
    let fault = ("write(escape(content))", "write(content)");
    let input = "<?xml version='1.0'?><a>&lt;b/></a>";
    assert_reported("xml.sax.saxutils", fault, input, "write_sax");
}

#[test]
fn a_quote_that_ends_an_attribute_is_an_injection() {
    let in_html = r#"        if ">" in text:
            text = text.replace(">", "&gt;")
        if "\"" in text:
            text = text.replace("\"", "&quot;")
        return text"#;
    for (module, fault) in [
        ("xml.etree.ElementTree", (in_html, "        return text")),
        ("xml.sax.saxutils", (r#"'"', "&quot;")"#, r#"'"', "&quot;", 1)"#)),
    ] {
        let finding = found_after(module, fault, &case_of("xml", "content", "'\"\" a"));
        assert_eq!(finding["class"], "security-candidate", "{finding:#}");
    }
}

#[test]
fn a_text_that_only_spells_a_reserved_name_is_examined() {
    let fault = ("write(escape(content))", "write(content)");
    let input = "<?xml version='1.0'?><a>&lt;b/> c:xmlns</a>";
    assert_reported("xml.sax.saxutils", fault, input, "write_sax");
}

#[test]
fn a_reader_that_fetches_an_entity_is_reported() {
    let fault = ("self._external_ges = 0", "self._external_ges = 1");
    let input = "<?xml version='1.0'?><!DOCTYPE a SYSTEM 'file:///missing'><a/>";
    assert_reported("xml.sax.expatreader", fault, input, "opens");
}

#[test]
fn an_attribute_that_is_not_found_by_its_name_is_reported() {
    let input = "<a xmlns:b='c' b:d='e'/>";
    let fault = ("_attrsNS[(namespaceURI, localName)].value", "_attrs[localName].value");
    found_after("xml.dom.minidom", fault, &case_of("xml", "look_up", input));
    let fault = ("return self._attrs[nsname]", "return nsname[1]");
    found_after("xml.sax.xmlreader", fault, &case_of("xml", "look_up_in_sax", input));
}

#[test]
fn a_file_is_known_by_its_suffix_too() {
    for name in ["html", "xml"] {
        let found = stdfuzz_targets::builtin::recognising(b"<p/>", name);
        assert_eq!(found.iter().map(|it| it.name).collect::<Vec<_>>(), [name]);
    }
}
