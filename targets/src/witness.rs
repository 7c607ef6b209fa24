//! Third readers, asked who is right when CPython and the reference disagree.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use bstr::{BString, ByteSlice};
use stdfuzz_case::{MemberKind, Row, Testimony};

pub(crate) const MOST_OUTPUT: u64 = 1 << 26;

pub struct Witness {
    pub name: &'static str,
    /// Looked for on `PATH`. `None` for a crate.
    pub program: Option<&'static str>,
    /// Only ever called inside a jail, with the program's path and the archive's.
    pub testify: fn(&Path, &str) -> io::Result<Testimony>,
}

pub static GNU_TAR: Witness = Witness {
    name: "GNU tar",
    program: Some("tar"),
    testify: |program, archive| {
        let listing = ["--quoting-style=escape", "--force-local", "-Ptvf", archive];
        ask(program, &listing, &["--force-local", "-PxOf", archive], verbose_row)
    },
};

pub static BSDTAR: Witness = Witness {
    name: "bsdtar",
    program: Some("bsdtar"),
    testify: |program, archive| ask(program, &["-Ptvf", archive], &["-PxOf", archive], verbose_row),
};

pub static UNZIP: Witness = Witness {
    name: "unzip",
    program: Some("unzip"),
    testify: |program, archive| {
        let row = |line: &[u8]| Row { kind: None, line: [b" ", line].concat().into() };
        ask(program, &["-Z1", archive], &["-P", "", "-p", archive], row)
    },
};

/// A program that decompresses a file to its standard output.
pub const fn decompressor(program: &'static str) -> Witness {
    Witness {
        name: program,
        program: Some(program),
        testify: |program, file| {
            let (accepts, data) = output(program, &["-dc", file])?;
            let row = Row { kind: Some(MemberKind::Stream), line: " data".into() };
            let data = accepts.then(|| (data.len() as u64, crc32fast::hash(&data)));
            Ok(Testimony { rows: accepts.then(|| vec![row]), data })
        },
    }
}

/// Neither command writes a file: one lists, and the other prints the members' data.
fn ask(
    program: &Path,
    listing: &[&str],
    printing: &[&str],
    row: fn(&[u8]) -> Row,
) -> io::Result<Testimony> {
    let (lists, lines) = output(program, listing)?;
    let (reads, data) = output(program, printing)?;
    let rows = lists.then(|| lines.lines().map(row).collect());
    Ok(Testimony { rows, data: reads.then(|| (data.len() as u64, crc32fast::hash(&data))) })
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
        Some(b'd') => MemberKind::Directory,
        Some(b'l') => MemberKind::Symlink,
        Some(b'h') => MemberKind::Hardlink,
        Some(b'p') => MemberKind::Fifo,
        Some(b'b' | b'c') => MemberKind::Device,
        _ => MemberKind::File,
    };
    Row { kind: Some(kind), line: unescape(line) }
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
