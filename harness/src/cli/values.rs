//! How the values of flags are read.

use std::time::Duration;

use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use stdfuzz_oracles::Class;
use stdfuzz_targets::{TARGETS, Target, target_named, targets_named};

/// `None` is never.
#[derive(Clone, Copy)]
pub struct FailOn(pub Option<Class>);

pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames
        + std::str::FromStr<Err = strum::ParseError>
        + Clone
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

pub fn fail_on(name: &str) -> Result<FailOn, String> {
    let classes = <Class as strum::VariantNames>::VARIANTS.join(", ");
    match name {
        "never" => Ok(FailOn(None)),
        _ => name
            .parse()
            .map(|class| FailOn(Some(class)))
            .map_err(|_| format!("use never, or one of {classes}")),
    }
}

fn unknown_target() -> String {
    let names: Vec<_> = TARGETS.iter().map(|target| target.name).collect();
    format!("unknown target; the targets are {}", names.join(", "))
}

pub fn target(name: &str) -> Result<&'static Target, String> {
    target_named(name).ok_or_else(unknown_target)
}

pub fn group(name: &str) -> Result<Vec<&'static Target>, String> {
    Some(targets_named(name)).filter(|targets| !targets.is_empty()).ok_or_else(unknown_target)
}

pub fn time(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    match text {
        "forever" => Ok(Duration::MAX),
        _ => seconds
            .map_or_else(|| humantime::parse_duration(text), Ok)
            .map_err(|_| "write it as 90s, 5m, 2h, 3d or forever".into()),
    }
}

/// The targets of several groups, each once.
pub fn distinct(groups: &[Vec<&'static Target>]) -> Vec<&'static Target> {
    let mut targets: Vec<&Target> = Vec::new();
    for &target in groups.iter().flatten() {
        if targets.iter().all(|known| known.name != target.name) {
            targets.push(target);
        }
    }
    targets
}

/// K, M and G are powers of 1024 however they are spelled, as for Docker and systemd.
pub fn size(text: &str) -> Result<u64, String> {
    let binary =
        format!("{}iB", text.trim().trim_end_matches(['b', 'B']).trim_end_matches(['i', 'I']));
    let size = binary.parse::<ByteSize>().ok().map(|it| it.as_u64()).filter(|&it| it >= 1 << 20);
    size.ok_or_else(|| "write it with a unit, as 512M or 4G, and give 1M at least".into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_are_binary_however_they_are_typed() {
        for text in ["512M", "512m", "512MB", "512 MiB", "0.5g"] {
            assert_eq!(super::size(text), Ok(512 << 20), "{text}");
        }
        assert!(["512", "10K", "lots", ""].iter().all(|text| super::size(text).is_err()));
    }
}
