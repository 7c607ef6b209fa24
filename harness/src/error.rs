//! The errors that decide the exit status. Any other means that the analysis could not be done.

/// Wrong usage or input: exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// The time is up, or the user asked to stop.
#[derive(Debug, thiserror::Error)]
#[error("stopped")]
pub struct Stopped;

macro_rules! usage {
    ($($message:tt)*) => {
        anyhow::Error::from($crate::error::Usage(format!($($message)*)))
    };
}
pub(crate) use usage;

/// A path for a message. A file's name can hold escape codes too.
pub fn shown(path: &std::path::Path) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    path.to_string_lossy().chars().map(escape).collect()
}

/// `None` for any error but [`Stopped`].
pub fn unless_it_fails<T>(result: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    match result {
        Err(error) if error.is::<Stopped>() => Err(error),
        result => Ok(result.ok()),
    }
}
