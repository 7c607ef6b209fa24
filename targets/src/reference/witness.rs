//! Third readers, asked who is right when CPython and the reference disagree.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use stdfuzz_case::Value;

pub(crate) const MOST_OUTPUT: u64 = 1 << 26;

pub struct Witness {
    pub name: &'static str,
    /// Looked for on `PATH`. `None` for a crate.
    pub program: Option<&'static str>,
    /// Only ever called inside a jail, with the program's path and the archive's.
    pub read: fn(&Path, &str) -> io::Result<Reading>,
}

/// What a third reader made of an input. Programs tell less than the references do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    /// `None` if it refused to list the input.
    pub rows: Option<Vec<Row>>,
    /// The length and CRC of all the files' data in a row. `None` if it refused to read them.
    pub data: Option<(u64, u32)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    /// `None` where only a slash at the end of the name tells.
    pub kind: Option<String>,
    /// Ends in a space and the name, and then the link if there is one.
    pub line: BString,
}

/// The data of each of an archive's files with its declared size, or that of a stream.
fn files(value: &Value) -> Vec<(&Value, &Value)> {
    let Some(members) = value.get("members") else { return vec![(value, &Value::None)] };
    let files = members.items().iter().filter(|it| it.at("kind").is("file"));
    files.map(|it| (it.at("data"), it.at("size"))).collect()
}

impl Reading {
    /// Whether it accepts as much of the input as the call that gave `value` asks for.
    pub fn accepts(&self, value: &Value) -> bool {
        let reads =
            value.get("members").is_none() || files(value).iter().any(|it| *it.0 != Value::None);
        self.rows.is_some() && (self.data.is_some() || !reads)
    }

    /// Whether it saw what another reader did, as far as it tells.
    pub fn shows(&self, value: &Value) -> bool {
        let (mut all, mut total, mut is_read) = (crc32fast::Hasher::new(), 0u64, true);
        for (data, size) in files(value) {
            let read = data.at("length").integer().zip(data.at("crc").integer());
            let (length, crc) = read.unwrap_or((size.integer().unwrap_or(0), 0));
            all.combine(&crc32fast::Hasher::new_with_initial_len(crc as u32, length as u64));
            (is_read, total) = (is_read && read.is_some(), total.saturating_add(length as u64));
        }
        let is_same_data = self
            .data
            .is_none_or(|(length, crc)| length == total && (!is_read || all.finalize() == crc));
        let members = value.at("members").items();
        let is_same_listing = self.rows.as_ref().is_some_and(|rows| {
            rows.len() == members.len() && rows.iter().zip(members).all(|(row, it)| row.lists(it))
        });
        is_same_listing && is_same_data
    }
}

impl Row {
    fn lists(&self, member: &Value) -> bool {
        let trimmed = |name: &[u8]| name.trim_end_with(|c| c == '/').to_vec();
        let (name, link) = (member.at("name").as_bytes(), member.at("linkname").as_bytes());
        let end = match member.at("kind").as_bytes() {
            b"symlink" => [b" ", name, b" -> ", link].concat(),
            b"hardlink" => [b" ", name, b" link to ", link].concat(),
            _ => [b" ", name].concat(),
        };
        let by_slash = if self.line.ends_with(b"/") { "directory" } else { "file" };
        member.at("kind").is(self.kind.as_deref().unwrap_or(by_slash))
            && trimmed(&self.line).ends_with(&trimmed(&end))
    }
}

pub static GNU_TAR: Witness = Witness {
    name: "GNU tar",
    program: Some("tar"),
    read: |program, archive| {
        let listing = ["--quoting-style=escape", "--force-local", "-Ptvf", archive];
        ask(program, &listing, &["--force-local", "-PxOf", archive], verbose_row)
    },
};

pub static BSDTAR: Witness = Witness {
    name: "bsdtar",
    program: Some("bsdtar"),
    read: |program, archive| ask(program, &["-Ptvf", archive], &["-PxOf", archive], verbose_row),
};

pub static UNZIP: Witness = Witness {
    name: "unzip",
    program: Some("unzip"),
    read: |program, archive| {
        let row = |line: &[u8]| Row { kind: None, line: [b" ", line].concat().into() };
        ask(program, &["-Z1", archive], &["-P", "", "-p", archive], row)
    },
};

/// A program that decompresses a file to its standard output.
pub const fn decompressor(program: &'static str) -> Witness {
    Witness {
        name: program,
        program: Some(program),
        read: |program, file| {
            let (accepts, data) = output(program, &["-dc", file])?;
            let data = accepts.then(|| (data.len() as u64, crc32fast::hash(&data)));
            Ok(Reading { rows: accepts.then(Vec::new), data })
        },
    }
}

/// Neither command writes a file: one lists, and the other prints the members' data.
fn ask(
    program: &Path,
    listing: &[&str],
    printing: &[&str],
    row: fn(&[u8]) -> Row,
) -> io::Result<Reading> {
    let (lists, lines) = output(program, listing)?;
    let (reads, data) = output(program, printing)?;
    let rows = lists.then(|| lines.lines().map(row).collect());
    Ok(Reading { rows, data: reads.then(|| (data.len() as u64, crc32fast::hash(&data))) })
}

fn output(program: &Path, arguments: &[&str]) -> io::Result<(bool, Vec<u8>)> {
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs([("LC_ALL", "C"), ("PATH", "/usr/bin:/bin")]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    drop(child.stdin.take());
    let mut printed = Vec::new();
    child.stdout.take().expect("it is piped").take(MOST_OUTPUT).read_to_end(&mut printed)?;
    // A signal is no answer. Output past the limit ends in one too.
    let code = child.wait()?.code().ok_or_else(|| io::Error::other("it was killed"))?;
    Ok((code == 0, printed))
}

/// A line as `ls -l` would print it, with C escapes in the names.
fn verbose_row(line: &[u8]) -> Row {
    let kind = match line.first() {
        Some(b'd') => "directory",
        Some(b'l') => "symlink",
        Some(b'h') => "hardlink",
        Some(b'p') => "fifo",
        Some(b'b' | b'c') => "device",
        _ => "file",
    };
    Row { kind: Some(kind.into()), line: unescape(line) }
}

fn unescape(mut text: &[u8]) -> BString {
    let mut plain = BString::default();
    loop {
        let (byte, rest) = match text {
            [] => return plain,
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, rest)
            }
            [b'\\', letter, rest @ ..] => {
                (b"abtnvfr".find_byte(*letter).map_or(*letter, |at| 7 + at as u8), rest)
            }
            [byte, rest @ ..] => (*byte, rest),
        };
        plain.push(byte);
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn c_escapes_become_bytes() {
        assert_eq!(super::unescape(br"a\n\\\303\251\t"), "a\n\\é\t");
    }
}
