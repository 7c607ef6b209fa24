//! Lengths that are spelled in digits, as in `5:hello`, a chunk's size or a header of fixed fields.

use std::ops::Range;

use bstr::ByteSlice;

/// Between a length and its part: a sign or a line's end, or in a header one more field.
const MOST_SIGNS: usize = 4;
const MOST_IN_A_HEADER: usize = 8;
const LONGEST_PART: usize = 999;

pub struct Length {
    field: Range<usize>,
    radix: u32,
    value: usize,
}

/// Each number that could be the length of a part which holds `edit`, the nearest first.
pub fn lengths_of(edit: &Range<usize>, text: &[u8]) -> Vec<Length> {
    let starts = (edit.start.saturating_sub(LONGEST_PART)..edit.start).rev();
    let fields = starts.flat_map(|start| (1..=3).map(move |digits| start..start + digits));
    let fields = fields.filter(|it| it.end < edit.start && text[it.start].is_ascii_hexdigit());
    let lengths = fields.flat_map(|it| [10, 16].map(|radix| Length::read(text, it.clone(), radix)));
    lengths.flatten().filter(|it| it.could_cover(edit, text)).take(4).collect()
}

impl Length {
    fn read(text: &[u8], field: Range<usize>, radix: u32) -> Option<Self> {
        let value = usize::from_str_radix(text[field.clone()].to_str().ok()?, radix).ok()?;
        (text[field.start] != b'0').then_some(Self { field, radix, value })
    }

    fn is_padded(&self, text: &[u8]) -> bool {
        text[..self.field.start].ends_with(b"000")
    }

    fn could_cover(&self, edit: &Range<usize>, text: &[u8]) -> bool {
        let (before, after) = (&text[..self.field.start], &text[self.field.end..edit.start]);
        let signs =
            after.iter().take(MOST_SIGNS).take_while(|it| !it.is_ascii_alphanumeric()).count();
        let gap = match self.radix {
            _ if self.is_padded(text) => MOST_IN_A_HEADER,
            10 if signs > 0 && !before.last().is_some_and(u8::is_ascii_digit) => signs,
            16 if after.starts_with(b"\r\n") && matches!(before, [] | [.., b'\n']) => 2,
            _ => return false,
        };
        edit.end <= self.field.end + gap + self.value && self.field.end + self.value < text.len()
    }

    /// One that is padded with zeros keeps its width.
    pub fn resize(&self, change: isize, text: &mut Vec<u8>) {
        let Some(sum) = self.value.checked_add_signed(change) else { return };
        let zeros = if self.is_padded(text) { 3 } else { 0 };
        let field = self.field.start - zeros..self.field.end;
        let width = if zeros > 0 { field.len() } else { 0 };
        let digits =
            if self.radix == 16 { format!("{sum:0width$X}") } else { format!("{sum:0width$}") };
        text.splice(field, digits.bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_follows_an_edit_of_its_part_however_it_is_spelled() {
        for (text, expected) in [
            ("l1:d5:a.txte", "l1:d14:a.123456789txte"),
            ("s:5:\"a.txt\";", "s:14:\"a.123456789txt\";"),
            ("5\r\na.txt\r\n", "E\r\na.123456789txt\r\n"),
            ("0000000800000000d/a.txt\0", "0000001100000000d/a.123456789txt\0"),
        ] {
            let at = text.find("txt").unwrap();
            let resized = |length: &Length| {
                let mut child = text.replace("txt", "123456789txt").into_bytes();
                length.resize(9, &mut child);
                child
            };
            let all = lengths_of(&(at..at), text.as_bytes());
            assert!(all.iter().any(|it| resized(it) == expected.as_bytes()), "{text}");
        }
        assert!(lengths_of(&(15..15), b"version 2 of a text").is_empty());
    }
}
