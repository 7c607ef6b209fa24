//! What `scripts/bench` needs of the targets, so that its peer gets the same calls and reference.
//!
//! - `calls TARGET` prints every call with its share of the search.
//! - `reference TARGET` answers each input on standard input with the reference's listing.
//! - `export FROM TO` writes each case in a folder as its input, then its call's index in a byte.

use std::error::Error;
use std::io::{self, Read, Write};
use std::path::Path;
use std::{env, fs};

use serde_json::{Map, Value as Json, json};
use stdfuzz_case::{Call, Content, Ending, Member, Role, Value};
use stdfuzz_targets::{Case, Format, target_named};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let format = |name| target_named(name).map(|it| it.format).ok_or("no such target");
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["calls", target] => print_calls(format(target)?),
        ["reference", target] => serve(format(target)?),
        ["export", from, to] => export(from.as_ref(), to.as_ref()),
        _ => Err("usage: bench_bridge calls TARGET | reference TARGET | export FROM TO".into()),
    }
}

fn print_calls(format: &Format) -> Result<()> {
    let describe = |call: &Call| {
        let plain = |(name, value): (&str, Value)| match value {
            Value::Flag(flag) => (name.to_owned(), json!(flag)),
            Value::Number(number) => (name.to_owned(), json!(number)),
            Value::Text(text) => (name.to_owned(), json!(text)),
        };
        json!({
            "entry": call.entry,
            "arguments": format.arguments(call).into_iter().map(plain).collect::<Map<_, _>>(),
            "role": format!("{:?}", format.entry(call).role),
            "is_default": call.options.is_empty(),
            "share": share(format, call),
        })
    };
    let calls: Json = format.all_calls().iter().map(describe).collect();
    Ok(writeln!(io::stdout(), "{calls}")?)
}

/// In proportion to how often [`Format::random_call`] draws it.
fn share(format: &Format, call: &Call) -> f64 {
    let entry = format.entry(call);
    let chance = |(option, values): (&str, Vec<Value>)| {
        if call.options.contains_key(option) { 0.2 / (values.len() - 1) as f64 } else { 0.8 }
    };
    entry.weight as f64 * (entry.options)().into_iter().map(chance).product::<f64>()
}

/// A request is the call's index, the output limit and the length, each a `u32`, then the input.
fn serve(format: &Format) -> Result<()> {
    let (calls, mut requests) = (format.all_calls(), io::stdin().lock());
    let mut head = [[0; 4]; 3];
    while requests.read_exact(head.as_flattened_mut()).is_ok() {
        let [index, limit, length] = head.map(u32::from_le_bytes);
        let mut input = vec![0; length as usize];
        requests.read_exact(&mut input)?;
        let call = &calls[index as usize];
        let allowance = (format.entry(call).role == Role::Reads).then_some(limit.into());
        let (ending, members) = (format.reference.read)(&input, call, allowance);
        let members: Json = members.iter().map(row).collect();
        let line = format!("{}\n", json!([ending == Ending::Returned, members]));
        io::stdout().write_all(line.as_bytes())?;
    }
    Ok(())
}

fn row(member: &Member) -> Json {
    let latin1 = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect::<String>();
    let content = match member.content {
        Content::Read { length, crc } => json!([length, crc]),
        _ => Json::Null,
    };
    let kind = format!("{:?}", member.kind).to_lowercase();
    let [name, link, raw_name] =
        [&member.name, &member.link, &member.raw_name].map(|it| latin1(it));
    json!([name, kind, link, member.size as u64, content, member.notes, raw_name])
}

fn export(from: &Path, to: &Path) -> Result<()> {
    for file in fs::read_dir(from)? {
        let file = file?;
        let case = Case::decode(&fs::read(file.path())?)?;
        let index = case.format().all_calls().iter().position(|call| *call == case.call);
        let mut bytes = case.input.write();
        bytes.push(index.ok_or("no such call")?.try_into()?);
        fs::write(to.join(file.file_name()), bytes)?;
    }
    Ok(())
}
