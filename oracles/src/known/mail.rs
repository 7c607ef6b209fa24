//! Where `email` is known to differ from `mailparse`.

use super::rule::Side::{Cpython, Reference};
use super::rule::When::Refuses;
use super::rule::{Rules, known};
use crate::blame::Party::Format;

pub(super) static RULES: Rules = Rules {
    names: &["mail"],
    differences: &[
        known(
            "mail-malformed",
            Some(Format),
            Refuses(Reference, &["it is malformed"]),
            "email documents that it reads a message which breaks the RFCs as best it can. No RFC \
             says how, so such a message is not compared with the crate's reading.",
        )
        .leaving("the reading of a malformed message"),
        known(
            "mail-strict-address",
            None,
            Refuses(Cpython, &["refuses a malformed value"]),
            "parseaddr documents that it refuses a malformed value. The crate takes whatever \
             stands before the angle brackets for a name.",
        ),
    ],
};
