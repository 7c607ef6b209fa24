//! Edits that bring a property list closer to the plainest one, and what sets it apart from that.

use bstr::BString;

use super::binary::{Binary, Object, kind};
use super::{Plist, text};
use crate::model::{Edits, removals};
use crate::{Simplification, data};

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
    // To cut an element in two would give a well-formed document a second fault.
    let is_whole = elements.iter().any(|it| tokens[it.start].starts_with(b"<plist"));
    let cuts = |range: &std::ops::Range<usize>| {
        elements.iter().any(|it| range.contains(&it.start) != range.contains(&(it.end - 1)))
    };
    for range in removals(tokens.len()).into_iter().take(256).filter(|it| !is_whole || !cuts(it)) {
        replace(range, Vec::new());
    }
    for (at, token) in tokens.iter().enumerate().take(64) {
        let is_tag = is_whole && elements.iter().any(|it| [it.start, it.end - 1].contains(&at));
        if !token.starts_with(b"<") || (token.len() > 10 && !is_tag) {
            data::shorter(token).into_iter().take(8).for_each(|it| replace(at..at + 1, vec![it]));
        }
    }
}
