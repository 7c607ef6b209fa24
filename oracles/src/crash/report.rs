//! What a sanitizer's report says of a fault: its type, and its place in the C code.

use stdfuzz_case::{Place, printable};

/// How far down the stack a function with a name still tells of the fault.
const DEEPEST: usize = 8;
/// The starts of the functions through which a fault is reported.
const REPORTERS: &[&str] =
    &["__asan", "__ubsan", "__msan", "__sanitizer", "__interceptor", "___interceptor"];

pub struct Report {
    /// Such as `heap-buffer-overflow on a read`.
    pub kind: String,
    pub place: Option<Place>,
}

impl Report {
    pub fn read(stderr: &str) -> Option<Self> {
        let summary = stderr.lines().rev().find_map(|it| it.strip_prefix("SUMMARY: "))?;
        let kind = printable(summary.split_once("Sanitizer: ")?.1.split(' ').next()?);
        let start = stderr.rfind("ERROR: ").max(stderr.rfind("runtime error: "));
        let report = &stderr[start.unwrap_or(0)..];
        let has = |access| report.lines().take(4).any(|it| it.contains(access));
        let access = [("READ", " on a read"), ("WRITE", " on a write")];
        let access = access.iter().find(|it| has(it.0)).map_or("", |it| it.1);
        let frames = first_stack(report);
        let place = if kind == "stack-overflow" { in_the_cycle(&frames) } else { first(&frames) };
        Some(Self { kind: kind + access, place })
    }
}

/// Its frames that have a name, each with its depth.
fn first_stack(report: &str) -> Vec<(usize, Place)> {
    let is_part = |it: &&str| it.starts_with(['#', '|']);
    let lines = report.lines().map(str::trim).skip_while(|it| !it.starts_with("#0 "));
    let lines: Vec<_> = lines.take_while(is_part).chain([""]).collect();
    let frame = |pair: &[&str]| {
        let (start, rest) = pair[0].strip_prefix('#')?.split_once(" in ")?;
        let (function, place) = rest.split_once(' ')?;
        let (path, line) = place.rsplit_once(':')?;
        let is_reporter = REPORTERS.iter().any(|it| function.starts_with(it));
        let place = Place {
            file: printable(path.rsplit('/').next()?),
            function: printable(function),
            line: line.parse().ok()?,
            code: printable(pair[1].strip_prefix("| ").unwrap_or_default()),
        };
        Some((start.split(' ').next()?.parse().ok()?, place)).filter(|_| !is_reporter)
    };
    lines.windows(2).filter_map(frame).collect()
}

/// With its caller, since many faults may end in one helper.
fn first(frames: &[(usize, Place)]) -> Option<Place> {
    let mut near = frames.iter().filter(|it| it.0 < DEEPEST).map(|it| &it.1);
    let mut place = near.next()?.clone();
    if let Some(caller) = near.find(|it| it.function != place.function) {
        place.code += &format!(" (from {})", caller.function);
    }
    Some(place)
}

/// The stack ends anywhere in the cycle.
fn in_the_cycle(frames: &[(usize, Place)]) -> Option<Place> {
    let places = || frames.iter().map(|it| &it.1);
    let cycle = places().filter(|it| places().filter(|other| other == it).count() > 1);
    cycle.min_by_key(|it| &it.function).cloned().map(Place::without_code)
}

#[cfg(test)]
mod tests {
    fn read(kind: &str, stack: &str) -> (String, Option<String>) {
        let freed = "freed here:\n    #0 0x9 in drop /own.c:1";
        let report = format!(
            "==1==ERROR: AddressSanitizer: {kind}\nREAD of size 4\n{stack}\n\n{freed}\n\n\
             SUMMARY: AddressSanitizer: {kind} (/own.so+0x12)\n"
        );
        let report = super::Report::read(&report).unwrap();
        (report.kind, report.place.map(|it| it.key()))
    }

    #[test]
    fn the_place_is_the_first_of_the_tested_code_and_its_caller() {
        let stack = "    #0 0x1  (/libasan.so+0x1)\n    #1 0x2 in __asan_memcpy /python:0\n    \
                     #2 0x3 in take /own.c:7\n        | copy(a, b);\n    #3 0x4 in parse /own.c:9";
        let place = Some("take: copy(a,b);(fromparse)".into());
        assert_eq!(read("SEGV", stack), ("SEGV on a read".into(), place));
        assert_eq!(read("SEGV", "    #0 0x1  (/libc.so+0x1)").1, None);
    }

    #[test]
    fn a_cycle_has_one_place_wherever_the_stack_ends() {
        let stack = |names: [&str; 5]| {
            let frame = |(at, name)| format!("    #{at} 0x1 in {name} /own.c:1");
            names.into_iter().enumerate().map(frame).collect::<Vec<_>>().join("\n")
        };
        let places = [["a", "list", "item", "list", "item"], ["item", "list", "item", "list", "z"]];
        for names in places {
            assert_eq!(read("stack-overflow", &stack(names)).1.unwrap(), "item: ");
        }
    }
}
