//! What a server of a line protocol reads in a client's output.

use bstr::{BString, ByteSlice};

type Fields = Result<Vec<BString>, String>;

pub const COMMAND: &str = "a command";

/// Servers take a lone LF for a line's end, and some take a lone CR for one.
fn take_line<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let (line, end) = rest.split_at(rest.find_byteset("\r\n").unwrap_or(rest.len()));
    *rest = end.strip_prefix(b"\r\n").or(end.get(1..)).unwrap_or_default();
    line
}

/// One command to a line, as in POP3 and FTP.
pub fn commands(mut rest: &[u8]) -> Vec<BString> {
    let next = || (!rest.is_empty()).then(|| take_line(&mut rest));
    std::iter::from_fn(next).map(|_| COMMAND.into()).collect()
}

/// The same, but a message follows `DATA`, up to a line with one dot.
pub fn smtp(mut rest: &[u8]) -> Vec<BString> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        fields.push(COMMAND.into());
        if take_line(&mut rest).eq_ignore_ascii_case(b"DATA") {
            let message = rest.lines_with_terminator().take_while(|it| it.lines().ne([b"."]));
            rest = &rest[message.map(<[u8]>::len).sum()..];
            take_line(&mut rest);
        }
    }
    fields
}

/// A line that ends in `{n}` goes on after n bytes. See RFC 9051, section 4.
pub fn imap(mut rest: &[u8], with_arguments: bool) -> Fields {
    let (mut fields, mut goes_on) = (Vec::new(), false);
    while !rest.is_empty() {
        let line = take_line(&mut rest);
        if !goes_on {
            fields.push(COMMAND.into());
        }
        if with_arguments {
            fields.extend(vec!["a word".into(); count_words(line)?]);
        }
        let size = literal_size(line);
        rest = rest.get(size.unwrap_or(0)..).unwrap_or_default();
        goes_on = size.is_some();
    }
    Ok(fields)
}

fn literal_size(line: &[u8]) -> Option<usize> {
    line.strip_suffix(b"}")?.rsplit_once_str("{")?.1.to_str().ok()?.parse().ok()
}

/// A quoted string is one word.
fn count_words(mut line: &[u8]) -> Result<usize, String> {
    let (mut count, mut is_quoted) = (1, false);
    loop {
        line = match line {
            [] if is_quoted => return Err("a quoted string does not end".into()),
            [] => return Ok(count),
            [b'\\', _, rest @ ..] if is_quoted => rest,
            [byte, rest @ ..] => {
                is_quoted ^= *byte == b'"';
                count += usize::from(*byte == b' ' && !is_quoted);
                rest
            }
        };
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_or_a_literal_holds_no_command() {
        assert_eq!(super::commands(b"USER a\rb\nc\r\n").len(), 3);
        assert_eq!(super::smtp(b"data\r\na\r\n..\r\n.\r\n").len(), 1);
        assert_eq!(super::smtp(b"data\r\na\n.\nquit\r\n.\r\n").len(), 3);
        assert_eq!(super::imap(b"1 APPEND a {3}\r\na\r\n\r\n", false).unwrap().len(), 1);
        assert_eq!(super::imap(b"1 LOGIN \"a \\\" b\" c\r\n", true).unwrap().len(), 5);
    }
}
