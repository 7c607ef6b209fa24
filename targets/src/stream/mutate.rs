//! New streams, and structural moves on them.

use bstr::BString;

use super::layout::{Field, GZIP_OPTIONS};
use super::model::{Frame, Stream};
use crate::codec::Codec;
use crate::data::{BOMB, Data};
use crate::{Dice, numbers};

const MOST_FRAMES: usize = 32;

type Move = fn(&mut Stream, &mut Dice);

const MOVES: [(Move, usize); 6] = [
    (change_field, 12),
    (change_data, 4),
    (add_optional_field, 3),
    (insert_padding, 3),
    (repeat_or_remove, 3),
    (cut, 2),
];

pub fn generate(codecs: &[Codec], dice: &mut Dice) -> Stream {
    let count = *dice.pick(&[1, 1, 1, 2, 3]);
    let frames = (0..count).map(|_| Frame::new(*dice.pick(codecs), data(dice))).collect();
    Stream { frames, cut: 0 }
}

/// Some is longer than the buffers of the file classes, and some does not compress.
fn data(dice: &mut Dice) -> Data {
    match dice.below(8) {
        0 => Data { repeats: *dice.pick(&[2047, 2048, 8191, 8192, 17000]), ..Data::generate(dice) },
        1 => Data::new((0..dice.below(100)).map(|_| dice.any()).collect::<Vec<u8>>()),
        _ => Data::generate(dice),
    }
}

pub fn stream(stream: &mut Stream, dice: &mut Dice, donor: Option<&Stream>) {
    match donor.filter(|_| dice.one_in(16)) {
        Some(donor) => {
            let at = dice.below(stream.frames.len() + 1);
            stream
                .frames
                .splice(at..at, donor.frames[dice.run(donor.frames.len())].iter().cloned());
        }
        None => dice.weighted(&MOVES, |(_, weight)| *weight).0(stream, dice),
    }
    stream.frames.truncate(MOST_FRAMES);
}

pub fn inflate(stream: &mut Stream, dice: &mut Dice) {
    replace_data(stream, BOMB.clone(), dice);
}

fn change_data(stream: &mut Stream, dice: &mut Dice) {
    replace_data(stream, data(dice), dice);
}

fn replace_data(stream: &mut Stream, data: Data, dice: &mut Dice) {
    if let Some(frame) = dice.pick_from(&mut stream.frames)
        && let Some(codec) = frame.codec
    {
        *frame = Frame::new(codec, data);
    }
}

fn change_field(stream: &mut Stream, dice: &mut Dice) {
    let Some(frame) = dice.pick_from(&mut stream.frames) else { return };
    let Some((field, bytes)) = dice.pick_from(&mut frame.parts) else { return };
    let (at, is_crc) =
        (dice.below(bytes.len()), matches!(field, Field::HeaderCrc | Field::FooterCrc));
    match dice.below(4) {
        _ if bytes.is_empty() => bytes.push(dice.any()),
        0 => bytes[at] ^= 1 << dice.below(8),
        1 => bytes[at] = dice.below(48) as u8,
        _ if bytes.len() <= 8 => {
            let current = bytes.iter().rev().fold(0, |value, &byte| value << 8 | i128::from(byte));
            *bytes = numbers::mutate(current, dice).to_le_bytes()[..bytes.len()].into();
        }
        _ => bytes[at] = dice.any(),
    }
    if !is_crc && !dice.one_in(8) {
        frame.repair();
    }
}

fn add_optional_field(stream: &mut Stream, dice: &mut Dice) {
    let Some(frame) = dice.pick_from(&mut stream.frames) else { return };
    if matches!(frame.codec, Some(Codec::Gzip | Codec::Zlib | Codec::Zstd)) {
        add_optional_field_to(frame, dice);
    } else {
        change_field(stream, dice);
    }
}

pub fn add_optional_field_to(frame: &mut Frame, dice: &mut Dice) {
    let length = *dice.pick(&[0, 1, 4, 255, 9000]);
    let (field, flag, bytes): (_, _, BString) = match (frame.codec, *dice.pick(&GZIP_OPTIONS)) {
        (Some(Codec::Gzip), (Field::Extra, flag)) => (
            Field::Extra,
            flag,
            [&(length as u16).to_le_bytes()[..], &b"x".repeat(length)].concat().into(),
        ),
        (Some(Codec::Gzip), (field, flag)) => (field, flag, ("n".repeat(length) + "\0").into()),
        (Some(Codec::Zlib), _) => (Field::Dictionary, 0x20, "\0\0\0\x01".into()),
        (Some(Codec::Zstd), _) => {
            (Field::Size, 0x80, (frame.data.len() as u32).to_le_bytes().into())
        }
        _ => return,
    };
    if let Some([flags]) = frame.part(Field::Flags).map(|bytes| &mut bytes[..])
        && *flags & flag == 0
    {
        *flags |= flag;
        let later = GZIP_OPTIONS.iter().map(|it| it.0).skip_while(|&it| it != field);
        let later: Vec<_> = later.chain([Field::BlockHeader, Field::Body]).collect();
        let at = frame.parts.iter().position(|(it, _)| later.contains(it));
        frame.parts.insert(at.unwrap_or(frame.parts.len()), (field, bytes));
        frame.repair();
    }
}

fn insert_padding(stream: &mut Stream, dice: &mut Dice) {
    const SKIPPABLE_FRAME: &[u8] = b"\x50\x2a\x4d\x18\x01\0\0\0x";
    let unit = dice.pick(&[b"\0", b"\0", b"x", SKIPPABLE_FRAME]);
    let padding = Frame::raw(unit.repeat(*dice.pick(&[1, 3, 4, 8, 512, 8192])));
    stream.frames.insert(stream.frames.len() - dice.below(stream.frames.len()), padding);
}

fn repeat_or_remove(stream: &mut Stream, dice: &mut Dice) {
    let run = dice.run(stream.frames.len());
    if run.len() < stream.frames.len() && dice.one_in(2) {
        stream.frames.drain(run);
    } else {
        stream.frames.extend_from_within(run);
    }
}

fn cut(stream: &mut Stream, dice: &mut Dice) {
    stream.cut = if stream.cut == 0 { dice.between(1, 40) as u32 } else { 0 };
}
