//! What a third reader made of an input. Programs tell less than the references do.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::MemberKind;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Testimony {
    /// `None` if it refused to list the input.
    pub rows: Option<Vec<Row>>,
    /// The length and CRC of all the files' data in a row. `None` if it refused to read them.
    pub data: Option<(u64, u32)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    /// `None` where only a slash at the end of the name tells.
    pub kind: Option<MemberKind>,
    /// Ends in a space and the name, and then the link if there is one.
    pub line: BString,
}
