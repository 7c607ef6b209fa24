//! Edits that bring a stream closer to the plainest one, and what sets it apart from that.

use std::collections::BTreeSet;

use super::layout::Field;
use super::model::{Frame, Stream};
use crate::Simplification;
use crate::data::{self, Data};
use crate::model::{Edits, removals};

pub fn stream(stream: &Stream) -> Vec<Simplification<'_>> {
    let mut edits = Edits::of(stream);
    edits.add_if(stream.cut > 0, |stream| stream.cut = 0);
    for range in
        removals(stream.frames.len()).into_iter().filter(|it| it.len() < stream.frames.len())
    {
        edits.add(move |stream| drop(stream.frames.drain(range.clone())));
    }
    for (at, frame) in stream.frames.iter().enumerate().take(32) {
        if let Some(codec) = frame.codec {
            let plainest = Data::new("data");
            let simpler = (frame.plain_size() > 4)
                .then_some(plainest)
                .into_iter()
                .chain(frame.data.simpler());
            for data in simpler.chain((frame.unheld_size == 0).then(|| frame.data.clone())) {
                edits.add(move |stream| stream.frames[at] = Frame::new(codec, data.clone()));
            }
        }
        for (index, (field, bytes)) in frame.parts.iter().enumerate() {
            if let Some(codec) = frame.codec.filter(|_| frame.plain_size() < 1 << 16) {
                edits.add(move |stream| {
                    let frame = &mut stream.frames[at];
                    if let Some(natural) = Frame::new(codec, frame.data.clone()).part(*field) {
                        frame.parts[index].1.clone_from(natural);
                    }
                });
            }
            let is_free = matches!(field, Field::Other | Field::Name | Field::Comment);
            for shorter in data::shorter(if is_free { bytes } else { &[] }).into_iter().take(4) {
                edits.add_if(!shorter.is_empty(), move |it| {
                    it.frames[at].parts[index].1 = shorter.clone();
                });
            }
        }
    }
    edits.list
}

pub fn traits(stream: &Stream) -> BTreeSet<String> {
    let streams = stream.frames.iter().filter_map(|frame| frame.codec);
    let mut found: BTreeSet<_> = streams.clone().map(|codec| codec.to_string()).collect();
    let facts = [(streams.count() > 1, "several streams"), (stream.cut > 0, "truncated")];
    found.extend(facts.iter().filter(|(holds, _)| *holds).map(|(_, fact)| (*fact).to_owned()));
    let fields = stream.frames.iter().flat_map(|frame| &frame.parts).map(|(field, _)| field);
    let is_optional =
        |it: &&Field| matches!(it, Field::Other | Field::Extra | Field::Name | Field::Comment);
    found.extend(fields.filter(is_optional).map(ToString::to_string));
    found
}
