//! The ways in which a text can give a number that its reader then compares.

use bstr::ByteSlice;

use super::lengths::is_binary;
use super::mutate::{Edit, boundaries};

const MOST_PLACES: usize = 16;
const LONGEST: usize = 1 << 17;

/// The edits that make `to` of `from`: as digits, as a character, as a length, or as a binary field.
pub fn replacements(text: &[u8], from: i64, to: i64) -> Vec<Edit> {
    let spellings: [fn(i64) -> Option<String>; 5] = [
        |it| Some(it.to_string()),
        |it| Some(format!("{it:02}")),
        |it| Some(format!("{it:02x}")),
        |it| Some(format!("{it:02X}")),
        |it| char::from_u32(it.try_into().ok()?).map(String::from),
    ];
    let mut edits = Vec::new();
    for (old, new) in spellings.iter().filter_map(|spell| spell(from).zip(spell(to))) {
        let places = text.find_iter(&old).take(MOST_PLACES);
        // A field of a fixed width has zeros to spare.
        let zeros = |at: usize| {
            let spare = text[..at].iter().rev().take_while(|&&it| it == b'0');
            spare.take(new.len().saturating_sub(old.len())).count()
        };
        edits.extend(places.map(|at| (at - zeros(at)..at + old.len(), new.clone().into())));
    }
    edits.extend(resized(text, from, to).into_iter().flatten());
    for [old, new] in fields(from, to).filter(|_| is_binary(text)) {
        let places = text.find_iter(&old).take(MOST_PLACES);
        edits.extend(places.map(|at| (at..at + old.len(), new.clone())));
    }
    edits
}

/// Both numbers in each width that holds them, in either order, and as varints.
fn fields(from: i64, to: i64) -> impl Iterator<Item = [Vec<u8>; 2]> {
    let both = [from, to];
    let fits = move |width: &u32| {
        both.iter().all(|&it| (if it < 0 { !it << 1 } else { it }).unbounded_shr(8 * width) == 0)
    };
    let little = [1, 2, 3, 4, 8].into_iter().filter(fits);
    let little =
        little.map(move |width| both.map(|it| it.to_le_bytes()[..width as usize].to_vec()));
    let big = little.clone().map(|both| both.map(|it| it.into_iter().rev().collect()));
    little.chain(big).chain((from.min(to) >= 0 && from.max(to) > 0x7f).then(|| both.map(varint)))
}

/// LEB128, as in Protocol Buffers and Avro.
fn varint(number: i64) -> Vec<u8> {
    let rests = std::iter::successors(Some(number), |it| Some(it >> 7).filter(|&it| it > 0));
    rests.map(|it| it as u8 & 0x7f | u8::from(it > 0x7f) << 7).collect()
}

/// Each word or line of the length `from`, cut or filled up.
fn resized(text: &[u8], from: i64, to: i64) -> Option<Vec<Edit>> {
    let to = usize::try_from(to).ok().filter(|&it| it <= LONGEST)?;
    let line_ends = text.find_iter("\n").map(|it| it + 1);
    let lines = [0].into_iter().chain(line_ends).chain([text.len()]).collect();
    let ends = [boundaries(text), lines];
    let parts = ends.iter().flat_map(|it| it.windows(2)).map(|it| it[0]..it[1]);
    let edit = |part: std::ops::Range<usize>| {
        let last = part.start + text[part.clone()].iter().rposition(u8::is_ascii_alphanumeric)?;
        let start = (last + 1 + to).checked_sub(part.len()).filter(|&it| it >= part.start)?;
        Some((start.min(last + 1)..last + 1, vec![text[last]; to.saturating_sub(part.len())]))
    };
    Some(parts.filter(|it| it.len() as i64 == from).filter_map(edit).take(4).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_number_is_found_however_the_text_gives_it() {
        for (text, from, to, expected) in [
            ("port=80;", 80, 65536, "port=65536;"),
            ("T07:", 7, 3, "T03:"),
            ("%4a", 0x4a, 0xff, "%ff"),
            ("\\u00e9", 0xe9, 0xd800, "\\ud800"),
            ("(é)", 0xe9, 0x30fb, "(\u{30fb})"),
            ("a.abc.d", 3, 5, "a.abccc.d"),
            ("a: bcd\r\nx", 8, 6, "a: b\r\nx"),
        ] {
            let edited = super::replacements(text.as_bytes(), from, to).into_iter().map(|it| {
                let mut text = text.as_bytes().to_vec();
                text.splice(it.0, it.1);
                String::from_utf8(text).unwrap()
            });
            assert!(edited.collect::<Vec<_>>().contains(&expected.into()), "{text}");
        }
    }

    #[test]
    fn a_binary_field_keeps_its_width_and_order() {
        let cases: [(&[u8], i64, i64, &[u8]); 5] = [
            (b"\0\xce\0", 0xce, 0xf0, b"\0\xf0\0"),
            (b"\x01\0\0\0\0\0\0\x01\x07", 0x107, 1 << 32, b"\x01\0\0\0\x01\0\0\0\0"),
            (b"\0\x07\x01\0", 0x107, 0xfffe, b"\0\xfe\xff\0"),
            (b"\0\xff\xfe", -2, -32768, b"\0\x80\0"),
            (b"\0\x08\x05\0", 5, 300, b"\0\x08\xac\x02\0"),
        ];
        for (data, from, to, expected) in cases {
            let mut edits = super::replacements(data, from, to).into_iter();
            assert!(
                edits.any(
                    |(at, new)| [&data[..at.start], &new, &data[at.end..]].concat() == expected
                )
            );
        }
    }
}
