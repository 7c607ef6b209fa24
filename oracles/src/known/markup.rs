//! Where `html.parser` and the XML readers are known to differ from `html5gum` and `roxmltree`.

use bstr::ByteSlice;
use stdfuzz_case::{Exception, Value};

use super::rule::Side::{Cpython, Reference};
use super::rule::When::{Differs, Noted, Refuses, RefusesIf};
use super::rule::{Place, Rules, known};
use crate::Trial;
use crate::blame::Party::{self, Crate, Format};

pub(super) static HTML: Rules = Rules {
    names: &["html"],
    differences: &[
        known(
            "html-raw-characters",
            Some(Party::Cpython),
            Differs(&["tokens"], |it| {
                it.trial.input.find_byteset("\r\0").is_some() && is_alike(it)
            }),
            "The standard turns each line end into a line feed, and most NULs into U+FFFD. \
             html.parser hands both on as they are.",
        ),
        known(
            "html-control-reference",
            Some(Party::Cpython),
            Differs(&["tokens"], |it| has_dropped(it) && is_alike(it)),
            "html.unescape has a table of the control characters and noncharacters whose numeric \
             references it drops. The standard calls those errors, and keeps them.",
        ),
        known(
            "html-name-case",
            None,
            Differs(&["tokens"], |it| {
                is_name(it) && !it.values()[1].as_bytes().is_ascii() && is_alike(it)
            }),
            "html.parser documents that it puts names in lower case. The standard does so only \
             for ASCII letters.",
        ),
        known(
            "html-cdata",
            Some(Format),
            Noted("a CDATA section"),
            "The standard has CDATA sections only within SVG and MathML. html.parser builds no \
             tree, and reads them everywhere, so the reference is told to do the same.",
        ),
        known(
            "html-self-closed",
            None,
            Noted("a raw element closes itself"),
            "html.parser documents a tag such as <script/> as an empty element, which by the \
             standard it is only within SVG and MathML. The reference is told to do the same.",
        ),
        known(
            "html-instruction",
            None,
            Noted("a processing instruction"),
            "html.parser documents that it gives all of a processing instruction's text. The \
             crate splits it, so only where it ends is compared.",
        ),
    ],
};

fn is_name(place: &Place) -> bool {
    place.difference.path.pattern().rsplit('.').next() == Some("name")
}

fn is_dropped(it: char) -> bool {
    let is_control = it.is_ascii_control() && !"\0\t\n\x0c\r".contains(it);
    is_control || ('\u{fdd0}'..='\u{fdef}').contains(&it) || u32::from(it) & 0xfffe == 0xfffe
}

fn has_dropped(place: &Place) -> bool {
    let [ours, theirs] =
        place.values().map(|it| it.as_bytes().chars().filter(|it| is_dropped(*it)));
    place.trial.input.contains_str("&#") && ours.count() < theirs.count()
}

/// Whether two texts are the same but for the first three rules, since one text can need them all.
fn is_alike(place: &Place) -> bool {
    let [ours @ Value::Text(_), theirs @ Value::Text(_)] = place.values() else { return false };
    let (input, has_dropped) = (place.trial.input, has_dropped(place));
    let [ours, theirs] = [ours, theirs].map(|it| {
        let mut text = it.as_bytes().to_str_lossy().replace('\0', "\u{fffd}");
        text.retain(|it| !(has_dropped && is_dropped(it)));
        let text = if is_name(place) && !text.is_ascii() { text.to_lowercase() } else { text };
        let mut text: Vec<_> = text.replace('\r', "\n").into();
        text.dedup_by(|a, b| (*a, *b) == (b'\n', b'\n') && input.contains(&b'\r'));
        text
    });
    ours == theirs
}

pub(super) static XML: Rules = Rules {
    names: &["xml"],
    differences: &[
        known(
            "xml-range",
            Some(Crate),
            Refuses(Reference, &["lacks this encoding", "too deep", "entity reference loop"]),
            "The reference reads only UTF-8, ASCII and Latin-1, to a depth of 2,000 elements and \
             10 entities.",
        )
        .leaving("an XML document beyond the reference's limits"),
        known(
            "xml-declarations",
            Some(Crate),
            Differs(&["nodes", "comments"], |it| {
                let field = it.difference.path.pattern();
                let is_of_a_tag = field.contains("].attrs") || field.ends_with("].name");
                (is_of_a_tag && has(it.trial, &["<!ATTLIST"])) || has_indirect_entity(it.trial)
            }),
            "The crate lacks the defaults and types of attributes, and parameter entities. It \
             expands a reference within an entity's value once, where XML does so twice.",
        )
        .leaving("what a DTD adds to a document"),
        known(
            "xml-dtd-unread",
            Some(Crate),
            RefusesIf(Reference, |_, trial| has(trial, &["<!DOCTYPE"])),
            "The crate reads only a part of a DTD, and wants each entity to be declared there. \
             XML lets a reader skip an entity that may be declared elsewhere.",
        )
        .leaving("a document with a DTD that the crate cannot read"),
        known(
            "xml-reserved-name",
            Some(Crate),
            Refuses(Reference, &["reserved name"]),
            "XML allows an element with the prefix xml, an attribute with a prefix and the name \
             xmlns, and any blank after the start of a declaration. The crate does not.",
        )
        .leaving("a document with a name that the crate takes for reserved"),
        known(
            "xml-unchecked",
            Some(Crate),
            RefusesIf(Cpython, is_unchecked),
            "Expat refuses what the crate does not check: most of a DTD, the XML declaration, an \
             instruction's name, a reference's number, and some rules for namespaces.",
        ),
        known(
            "xml-name-edition",
            Some(Format),
            RefusesIf(Cpython, |it, trial| {
                it.message.contains("invalid token") && !trial.input.is_ascii()
            }),
            "Expat has the letters for names of XML 1.0's fourth edition, and the crate has the \
             many more of the fifth.",
        ),
    ],
};

fn has(trial: &Trial, words: &[&str]) -> bool {
    words.iter().any(|it| trial.input.contains_str(it))
}

fn has_indirect_entity(trial: &Trial) -> bool {
    let rest = trial.input.split_once_str("<!ENTITY").unwrap_or_default().1;
    rest.rsplit_once_str("]").is_some_and(|it| it.0.find_byteset("&%").is_some())
}

fn is_unchecked(error: &Exception, trial: &Trial) -> bool {
    let is_expats = ["ParseError", "ExpatError", "SAXParseException"].contains(&&*error.kind);
    let signs: [(&str, &[&str]); 7] = [
        ("", &["<!DOCTYPE"]),
        ("declaration", &["<?"]),
        ("invalid token", &["<?", ":"]),
        ("unclosed token", &["<?"]),
        ("invalid character number", &["&#"]),
        ("prefix", &["xmlns"]),
        ("syntax error", &["xmlns"]),
    ];
    is_expats
        && signs.iter().any(|(words, signs)| error.message.contains(words) && has(trial, signs))
}
