//! What the protocol modules are documented to do.

use super::rule::Side::Route;
use super::rule::When::{Named, Refuses};
use super::rule::{KnownDifference, Rules, known};

pub(crate) static RAW_VALUE: KnownDifference = known(
    "cookie-coded-value",
    None,
    Named,
    "The documentation of Morsel.coded_value says that it is what should be sent, so its \
     delimiters are the caller's. Control characters in it are still reported.",
);

pub(super) static WSGI: Rules = Rules {
    names: &["wsgi"],
    differences: &[known(
        "wsgi-hop-by-hop",
        None,
        Refuses(Route, &["Hop-by-hop header"]),
        "PEP 3333, under Other HTTP Features, has a server refuse an application's hop-by-hop \
         headers. The Headers class serves servers too, and accepts them.",
    )],
};
