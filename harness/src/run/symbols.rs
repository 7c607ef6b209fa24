//! Gives names and lines to the frames of a sanitizer's report. The jail can start no symbolizer.

use std::collections::{BTreeSet, HashMap};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use stdfuzz_case::arena;
use wait_timeout::ChildExt;

use crate::child::memory_file;

const PATIENCE: Duration = Duration::from_mins(1);
const LARGEST_SOURCE: u64 = 1 << 25;

/// By file and offset: the functions there, the inlined ones first.
#[derive(Default)]
pub struct Symbols(HashMap<(PathBuf, u64), Vec<Function>>);

struct Function {
    name: String,
    /// `file:line`
    place: String,
    code: Option<String>,
}

impl Symbols {
    /// Only `files` are read, since the tested code can print any path. A frame in one of them
    /// becomes `#N ADDRESS in FUNCTION FILE:LINE`, and its source follows after `| `.
    pub fn name(&mut self, report: &str, files: &BTreeSet<PathBuf>) -> String {
        let frames: Vec<_> = report.lines().map(|it| frame(it, files)).collect();
        for file in files {
            let own = frames.iter().flatten().map(|it| &it.1).filter(|it| it.0 == *file);
            let offsets = own.filter(|it| !self.0.contains_key(*it)).map(|it| it.1).collect();
            self.look_up(file, &offsets);
        }
        let mut named = String::new();
        for (line, frame) in report.lines().zip(frames) {
            let Some((start, key)) = frame else {
                named += &format!("{line}\n");
                continue;
            };
            for Function { name, place, code } in &self.0[&key] {
                named += &format!("{start} in {name} {place}\n");
                named.extend(code.iter().map(|it| format!("        | {it}\n")));
            }
        }
        named
    }

    fn look_up(&mut self, file: &Path, offsets: &BTreeSet<u64>) {
        let told = (!offsets.is_empty()).then(|| addr2line(file, offsets)).flatten();
        let told = format!("\n{}", told.unwrap_or_default());
        let mut answers = told.split("\n0x").skip(1);
        for &offset in offsets {
            let lines: Vec<_> = answers.next().unwrap_or_default().lines().skip(1).collect();
            let known = lines.as_chunks::<2>().0.iter().filter(|it| it[0] != "??");
            let mut functions: Vec<_> = known.map(|it| function(it[0], it[1], file)).collect();
            if functions.is_empty() {
                functions.push(function(&format!("{offset:#x}"), "", file));
            }
            self.0.insert((file.into(), offset), functions);
        }
    }
}

/// From `    #0 0x7f0123456789  (/path/to/file+0x1234)`: what precedes the file, and the place.
fn frame<'a>(line: &'a str, files: &BTreeSet<PathBuf>) -> Option<(&'a str, (PathBuf, u64))> {
    let (start, rest) = line.split_once(" (").filter(|it| it.0.trim_start().starts_with('#'))?;
    let (path, offset) = rest.rsplit_once("+0x")?;
    let path = Path::new(path.strip_prefix(arena::LIBRARIES).unwrap_or(path));
    let file = files.get(&path.canonicalize().ok()?)?;
    let offset = u64::from_str_radix(offset.split(')').next()?, 16).ok()?;
    Some((start.trim_end(), (file.clone(), offset)))
}

fn function(name: &str, place: &str, file: &Path) -> Function {
    let place = place.split(" (discriminator").next().unwrap_or(place);
    let line = place.rsplit_once(':').and_then(|(source, line)| {
        Some((Path::new(source), line.parse::<usize>().ok()?.checked_sub(1)?))
    });
    let code = line.and_then(|(source, line)| {
        source.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST_SOURCE)?;
        Some(String::from_utf8_lossy(&std::fs::read(source).ok()?).lines().nth(line)?.trim().into())
    });
    let place = if line.is_some() { place.into() } else { format!("{}:0", file.display()) };
    // A function of C++ has its parameters in its name, and there spaces.
    let name = name.replace("(anonymous namespace)::", "");
    Function { name: name.split('(').next().unwrap_or_default().replace(' ', ""), place, code }
}

/// For each offset: a line with it, and two lines for each function.
fn addr2line(file: &Path, offsets: &BTreeSet<u64>) -> Option<String> {
    let program = ["llvm-addr2line", "addr2line"].iter().find_map(|it| which::which(it).ok())?;
    let mut output = memory_file().ok()?;
    let mut command = Command::new(program);
    command.args(["-a", "-f", "-i", "-C", "-e"]).arg(file);
    command.args(offsets.iter().map(|it| format!("{it:#x}")));
    // `DEBUGINFOD_URLS` would have it ask a server.
    command.env_clear().stdin(Stdio::null()).stderr(Stdio::null());
    let mut child = command.stdout(output.try_clone().ok()?).spawn().ok()?;
    if !matches!(child.wait_timeout(PATIENCE), Ok(Some(_))) {
        let _ = child.kill().and_then(|()| child.wait());
        return None;
    }
    let mut told = String::new();
    output.rewind().and_then(|()| output.read_to_string(&mut told)).ok()?;
    Some(told)
}
