//! New property lists, and structural moves on them.

use bstr::BString;
use strum::VariantArray;

use super::binary::{Binary, Field, Object, kind};
use super::{Plist, text};
use crate::{Dice, numbers};

const MOST_OBJECTS: usize = 3000;
/// A reader that does not share what it has read takes hours for as many.
const MOST_DOUBLINGS: usize = 32;

pub fn generate(dice: &mut Dice) -> Plist {
    if dice.one_in(2) {
        return Plist::Text(text::document(dice));
    }
    let mut binary = Binary::default();
    add_value(&mut binary, 2, dice);
    Plist::Binary(binary)
}

fn scalar(dice: &mut Dice) -> Object {
    let number = numbers::mutate(0, dice);
    let power = dice.below(5);
    let bytes = number.to_be_bytes();
    match dice.below(9) {
        0 => Object::new(kind::STRING, *dice.pick(&["text", "", "a longer text than fifteen"])),
        1 | 2 => Object::new(kind::INTEGER | power as u8, &bytes[16 - (1 << power)..]),
        3 => Object::new(kind::REAL | 3, (number as f64 / 4.0).to_be_bytes()),
        4 => Object::new(kind::DATE | 3, (number as f64).to_be_bytes()),
        5 => Object::new(kind::DATA, "data"),
        6 => Object::new(kind::UTF16, b"\0a\0\xe9"),
        7 => Object::new(kind::UID | power as u8, &bytes[15 - power..]),
        _ => Object::new(*dice.pick(&[8, 9, 8, 9, 0, 15]), ""),
    }
}

/// Returns its index.
fn add_value(binary: &mut Binary, depth: usize, dice: &mut Dice) -> u16 {
    let index = binary.objects.len();
    if depth == 0 || dice.one_in(2) {
        binary.objects.push(scalar(dice));
        return index as u16;
    }
    let (marker, count) = (*dice.pick(&[kind::ARRAY, kind::DICT]), dice.below(4));
    binary.objects.push(Object::new(marker, ""));
    let mut references = Vec::new();
    for _ in 0..if marker == kind::DICT { count } else { 0 } {
        references.push(binary.objects.len() as u16);
        binary.objects.push(Object::new(kind::STRING, *dice.pick(&["a", "b", "c"])));
    }
    references.extend((0..count).map(|_| add_value(binary, depth - 1, dice)));
    binary.objects[index].references = references;
    index as u16
}

pub fn plist(plist: &mut Plist, dice: &mut Dice, donor: Option<&Plist>) {
    match (plist, donor.filter(|_| dice.one_in(16))) {
        (Plist::Text(tokens), Some(Plist::Text(donor))) => {
            let taken = dice.pick_from(text::elements(donor)).unwrap_or_default();
            let at = dice.below(tokens.len() + 1);
            tokens.splice(at..at, donor[taken].iter().cloned());
        }
        (Plist::Text(tokens), _) => change_text(tokens, dice),
        (Plist::Binary(binary), _) => {
            change_binary(binary, dice);
            binary.objects.truncate(MOST_OBJECTS);
        }
    }
}

fn change_text(tokens: &mut Vec<BString>, dice: &mut Dice) {
    let at = dice.below(tokens.len() + 1);
    let element = dice.pick_from(text::elements(tokens)).unwrap_or_default();
    match dice.below(12) {
        0..3 => drop(tokens.splice(element, text::element(dice, 2))),
        3 | 4 => drop(tokens.splice(at..at, text::element(dice, 1))),
        5 | 6 => tokens.insert(at, text::odd_token(dice)),
        7 => drop(tokens.drain(element)),
        8 => drop(tokens.drain(dice.run(tokens.len()))),
        9 | 10 => drop(tokens.splice(at..at, tokens[element].to_vec())),
        _ => {
            let depth = *dice.pick(&[1, 1, 2, 8, 200, 1200]);
            tokens.splice(element.end..element.end, vec!["</array>".into(); depth]);
            tokens.splice(element.start..element.start, vec!["<array>".into(); depth]);
        }
    }
}

fn change_binary(binary: &mut Binary, dice: &mut Dice) {
    let count = binary.objects.len();
    if count == 0 {
        return binary.objects.push(scalar(dice));
    }
    let (index, other) = (dice.below(count), dice.below(count + 1) as u16);
    let object = &mut binary.objects[index];
    match dice.below(16) {
        0..3 => *object = scalar(dice),
        3..6 => {
            let natural = object.natural_length().unwrap_or(0).into();
            object.length = object.length.is_none().then(|| numbers::mutate(natural, dice) as u64);
        }
        6 => object.marker = dice.any(),
        7 => object.marker ^= 1 << dice.below(8),
        8 | 9 => {
            let place = dice.below(object.references.len());
            object
                .references
                .splice(place..(place + dice.below(2)).min(object.references.len()), [other]);
        }
        10 | 11 => {
            let added = add_value(binary, 1, dice);
            binary.objects[index].references.push(added);
        }
        12 if count > 1 => binary.remove(index),
        13 => {
            // The object moves to the end of a chain of collections, each naming the next once or twice.
            let (depth, copies) = (*dice.pick(&[1, 1, 2, 8, 200, 1200]), dice.between(1, 2));
            let (marker, mut keys) = (*dice.pick(&[kind::ARRAY, kind::DICT]), Vec::new());
            for key in ["a", "b"].into_iter().take(copies).filter(|_| marker == kind::DICT) {
                keys.push(binary.objects.len() as u16);
                binary.objects.push(Object::new(kind::STRING, key));
            }
            let mut at = index;
            for _ in 0..if copies == 1 { depth } else { depth.min(MOST_DOUBLINGS) } {
                let references = [&keys[..], &vec![binary.objects.len() as u16; copies]].concat();
                let outer = Object { references, ..Object::new(marker, "") };
                let inner = std::mem::replace(&mut binary.objects[at], outer);
                at = binary.objects.len();
                binary.objects.push(inner);
            }
        }
        _ => {
            let field = *dice.pick(Field::VARIANTS);
            if binary.trailer.remove(&field).is_none() {
                binary.trailer.insert(field, numbers::mutate(count as i128, dice) as u64);
            }
        }
    }
}
