//! How the values of flags are read.

use std::time::Duration;

use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use stdfuzz_oracles::Class;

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

pub fn time(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    match text {
        "forever" => Ok(Duration::MAX),
        _ => seconds
            .map_or_else(|| humantime::parse_duration(text), Ok)
            .map_err(|_| "write it as 90s, 5m, 2h, 3d or forever".into()),
    }
}

/// K, M and G are powers of 1024 however they are spelled, as for Docker and systemd.
pub fn size(text: &str) -> Result<u64, String> {
    let binary =
        format!("{}iB", text.trim().trim_end_matches(['b', 'B']).trim_end_matches(['i', 'I']));
    let size = binary.parse::<ByteSize>().ok().map(|it| it.as_u64()).filter(|&it| it >= 1 << 20);
    size.ok_or_else(|| "write it with a unit, as 512M or 4G, and give 1M at least".into())
}

pub fn function(text: &str) -> Result<String, String> {
    let is_word =
        |it: &str| !it.is_empty() && it.chars().all(|it| it.is_alphanumeric() || it == '_');
    let is_name = |it: &str| it.split('.').all(is_word);
    let is_named = text.split_once(':').is_some_and(|(a, b)| is_name(a) && is_name(b));
    is_named.then(|| text.into()).ok_or("give a module and a function, as in yaml:safe_load".into())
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
