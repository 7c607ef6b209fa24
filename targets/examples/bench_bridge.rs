//! What `scripts/bench` needs of the Rust side, so that its peer gets the same reference.
//!
//! - `reference` answers each request on standard input with a line of JSON.
//! - `export FROM TO` writes the input of each case in a folder, and prints its name and call.

use std::error::Error;
use std::io::{self, BufRead, Read, Write};
use std::path::Path;
use std::{env, fs};

use serde_json::{Value as Json, json};
use stdfuzz_case::protocol::{Limits, Request};
use stdfuzz_case::{Call, Ending, Value};
use stdfuzz_targets::{Case, reference};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["reference"] => serve(),
        ["export", from, to] => export(from.as_ref(), to.as_ref()),
        _ => Err("usage: bench_bridge reference | export FROM TO".into()),
    }
}

/// A request is a line with the reference's name, the call, the output limit and the length of
/// the input, and then the input.
fn serve() -> Result<()> {
    let (mut requests, mut line) = (io::stdin().lock(), String::new());
    while requests.read_line(&mut line)? > 0 {
        let (name, call, output, length): (String, Call, _, _) = serde_json::from_str(&line)?;
        let mut input = vec![0; length];
        requests.read_exact(&mut input)?;
        let request =
            Request { call, ..Request::new(&input, Limits { output, ..Limits::default() }) };
        let read = reference::named(&name).ok_or("no such reference")?.read(&request);
        let answer = json!([read.ending == Ending::Returned, read.notes.facts, plain(&read.value)]);
        io::stdout().write_all(format!("{answer}\n").as_bytes())?;
        line.clear();
    }
    Ok(())
}

/// Bytes become Latin-1, and what was not read becomes null.
fn plain(value: &Value) -> Json {
    match value {
        Value::Integer(number) => json!(*number as u64),
        Value::Text(it) | Value::Bytes(it) => {
            it.iter().copied().map(char::from).collect::<String>().into()
        }
        Value::List(items) => items.iter().map(plain).collect(),
        Value::Record(pairs) => {
            pairs.iter().map(|(key, it)| (key.to_string(), plain(it))).collect()
        }
        _ => Json::Null,
    }
}

fn export(from: &Path, to: &Path) -> Result<()> {
    for file in fs::read_dir(from)? {
        let file = file?;
        let case = Case::decode(&fs::read(file.path())?)?;
        fs::write(to.join(file.file_name()), case.input.write())?;
        println!("{}", json!([file.file_name().to_string_lossy(), case.call]));
    }
    Ok(())
}
