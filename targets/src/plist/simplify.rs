//! Edits that bring a property list closer to the plainest one, and what sets it apart from that.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};

use super::binary::{Binary, Object, kind};
use super::{Plist, text};
use crate::format::Kinds;
use crate::model::{Edits, removals};
use crate::{Simplification, data};

/// The names are part of findings' ids: never rename one.
pub const AMBIGUITIES: Kinds = &[
    (
        "a binary trailer or length that is wrong",
        &[&["wrong trailer", "wrong length", "damaged binary"]],
    ),
    ("a carriage return in XML", &[&["carriage return"]]),
    ("the width and sign of a binary number", &[&["binary"], &["integer", "UID", "real"]]),
    ("a date", &[&["date"]]),
    ("a binary string or container", &[&["binary"]]),
    ("XML that is not one value in one plist element", &[&["misplaced XML"]]),
    ("the spelling of a number or of data in XML", &[&["integer", "real", "data"]]),
    ("text and keys in XML", &[]),
];

pub fn plist(plist: &Plist) -> Vec<Simplification<'_>> {
    let mut edits = Edits::of(plist);
    match plist {
        Plist::Binary(it) => binary(it, &mut |edit| {
            edits.add(move |plist| {
                if let Plist::Binary(binary) = plist {
                    edit(binary);
                }
            });
        }),
        Plist::Text(it) => tokens(it, &mut |range, new| {
            edits.add(move |plist| {
                if let Plist::Text(tokens) = plist {
                    tokens.splice(range.clone(), new.clone());
                }
            });
        }),
    }
    edits.list
}

type BinaryEdit = Box<dyn Fn(&mut Binary)>;

fn binary(binary: &Binary, add: &mut dyn FnMut(BinaryEdit)) {
    let count = binary.objects.len();
    for &field in binary.trailer.keys() {
        add(Box::new(move |it| _ = it.trailer.remove(&field)));
    }
    for index in (1..count).take(64) {
        add(Box::new(move |it| it.objects = vec![it.objects[index].clone()]));
    }
    for range in removals(count).into_iter().filter(|range| range.len() < count).take(256) {
        add(Box::new(move |it| range.clone().rev().for_each(|index| it.remove(index))));
    }
    for (index, object) in binary.objects.iter().enumerate().take(32) {
        let mut simpler =
            vec![Object::new(kind::STRING, "a"), Object { length: None, ..object.clone() }];
        let lengths = [1 << 30, 1 << 32].into_iter().filter(|&it| Some(it) < object.length);
        simpler.extend(lengths.map(|it| Object { length: Some(it), ..object.clone() }));
        for range in removals(object.references.len()).into_iter().take(16) {
            let references =
                [&object.references[..range.start], &object.references[range.end..]].concat();
            simpler.push(Object { references, ..object.clone() });
        }
        let shorter = data::shorter(&object.payload).into_iter().take(4);
        simpler.extend(shorter.map(|payload| Object { payload, ..object.clone() }));
        for simpler in simpler.into_iter().filter(|it| it != object) {
            add(Box::new(move |it| it.objects[index] = simpler.clone()));
        }
    }
}

fn tokens(tokens: &[BString], replace: &mut dyn FnMut(std::ops::Range<usize>, Vec<BString>)) {
    let elements = text::elements(tokens);
    for element in elements.iter().rev().take(64) {
        if !tokens[element.start].starts_with(b"<plist") && element.len() + 2 < tokens.len() {
            let alone = [&["<plist>".into()], &tokens[element.clone()], &["</plist>".into()]];
            replace(0..tokens.len(), alone.concat());
            replace(element.clone(), tokens[element.start + 1..element.end - 1].to_vec());
        }
        // A key goes with its value.
        let key = elements.iter().find(|it| it.end == element.start && tokens[it.start] == "<key>");
        replace(key.unwrap_or(element).start..element.end, Vec::new());
    }
    for range in removals(tokens.len()).into_iter().take(256) {
        replace(range, Vec::new());
    }
    for (at, token) in tokens.iter().enumerate().take(64) {
        if !token.starts_with(b"<") || token.len() > 10 {
            data::shorter(token).into_iter().take(8).for_each(|it| replace(at..at + 1, vec![it]));
        }
    }
}

pub fn traits(plist: &Plist) -> BTreeSet<String> {
    let found: Vec<&str> = match plist {
        Plist::Binary(binary) => {
            let facts = [
                (true, "binary"),
                (!binary.trailer.is_empty(), "wrong trailer"),
                (binary.objects.iter().any(|it| it.length.is_some()), "wrong length"),
            ];
            let facts = facts.into_iter().filter_map(|(holds, fact)| holds.then_some(fact));
            facts.chain(binary.objects.iter().map(Object::words)).collect()
        }
        Plist::Text(tokens) if tokens.first().is_some_and(|it| it.starts_with(b"bplist")) => {
            vec!["damaged binary"]
        }
        Plist::Text(tokens) => {
            let has = |tag: &&str| tokens.iter().any(|it| it.starts_with_str(format!("<{tag}")));
            let tags = ["integer", "real", "date", "data", "string", "array", "dict"];
            tags.into_iter()
                .filter(has)
                .chain(is_misplaced(tokens).then_some("misplaced XML"))
                .chain(tokens.iter().any(|it| it.contains(&b'\r')).then_some("carriage return"))
                .collect()
        }
    };
    found.into_iter().map(Into::into).collect()
}

/// Whether an element lies inside one that holds only text, or beside the one value.
fn is_misplaced(tokens: &[BString]) -> bool {
    let tags =
        tokens.iter().filter(|it| it.starts_with(b"<") && !matches!(it.get(1), Some(b'!' | b'?')));
    let (mut open, mut values) = (Vec::<&[u8]>::new(), 0);
    for tag in tags {
        if tag.starts_with(b"</") {
            open.pop();
            continue;
        }
        match open.last() {
            Some(outer) if outer.starts_with(b"<plist") => values += 1,
            Some(&(b"<array>" | b"<dict>")) if !tag.starts_with(b"<plist") => {}
            None if tag.starts_with(b"<plist") => {}
            _ => return true,
        }
        open.extend((!tag.ends_with(b"/>")).then_some(&tag[..]));
    }
    values != 1
}
