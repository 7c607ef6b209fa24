//! Edits that bring a property list closer to the plainest one, and what sets it apart from that.

use std::ops::Range;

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
        Plist::Text(it) => tokens(it, &mut |edit| {
            edits.add(move |plist| {
                if let Plist::Text(tokens) = plist {
                    edit(tokens);
                }
            });
        }),
    }
    edits.list
}

type Edit<T> = Box<dyn Fn(&mut T)>;

fn binary(binary: &Binary, add: &mut dyn FnMut(Edit<Binary>)) {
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

/// No edit holds a copy of the tokens, since the list is made anew after each one that is kept.
fn tokens(tokens: &[BString], add: &mut dyn FnMut(Edit<Vec<BString>>)) {
    // A move on its bytes can make several tokens of one.
    add(Box::new(|it| *it = text::lift(&bstr::concat(&*it))));
    let elements = text::elements(tokens);
    let removal = |range: Range<usize>| -> Edit<Vec<BString>> {
        Box::new(move |it| _ = it.drain(range.clone()))
    };
    for element in elements.iter().rev().take(64) {
        let Range { start, end } = *element;
        if !tokens[start].starts_with(b"<plist") && element.len() + 2 < tokens.len() {
            add(Box::new(move |it| {
                *it = [&["<plist>".into()], &it[start..end], &["</plist>".into()]].concat();
            }));
            add(Box::new(move |it| {
                *it = [&it[..start], &it[start + 1..end - 1], &it[end..]].concat();
            }));
        }
        // A key goes with its value.
        let key = elements.iter().find(|it| it.end == start && tokens[it.start] == "<key>");
        add(removal(key.unwrap_or(element).start..end));
    }
    // To cut an element in two would give a well-formed document a second fault.
    let is_whole = elements.iter().any(|it| tokens[it.start].starts_with(b"<plist"));
    let cuts = |range: &Range<usize>| {
        elements.iter().any(|it| range.contains(&it.start) != range.contains(&(it.end - 1)))
    };
    for range in removals(tokens.len()).into_iter().take(256).filter(|it| !is_whole || !cuts(it)) {
        add(removal(range));
    }
    for (at, token) in tokens.iter().enumerate().take(64) {
        let is_tag = is_whole && elements.iter().any(|it| [it.start, it.end - 1].contains(&at));
        if !token.starts_with(b"<") || (token.len() > 10 && !is_tag) {
            for shorter in data::shorter(token).into_iter().take(8) {
                add(Box::new(move |it| it[at] = shorter.clone()));
            }
        }
    }
}
