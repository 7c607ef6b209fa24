//! The Rust readers that a target can name. Each gives the value that its built-in target gives,
//! less the fields of which it has no view.

mod answer;
mod base64;
mod client;
mod codec;
mod cookie;
mod csv;
mod datetime;
mod html;
mod http;
mod ip;
mod json;
mod line;
pub mod mail;
mod packet;
mod path;
mod plist;
mod rawzip;
mod shell;
mod sparse;
pub mod syntax;
mod tar;
mod toml;
mod unicode;
mod url;
mod urljoin;
pub mod witness;
mod xml;
mod zip;

use std::io;
use std::path::Path;

use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Ending, Exception, Observation};

use crate::codec::Codec::{Bzip2, Deflate, Gzip, Lzma2, Xz, Zlib, Zstd};
use answer::Outcome;
use witness::{BSDTAR, GNU_TAR, UNZIP, Witness, decompressor};

type Extract = fn(&[u8], &Path) -> io::Result<()>;

#[derive(Clone, Copy)]
pub struct Reference {
    /// Up to any colon, it is also the name of its known differences.
    pub name: &'static str,
    pub about: &'static str,
    /// It leaves what it had read before an error in the observation.
    read: fn(&Request, &mut Observation) -> Outcome,
    /// Only ever called inside the jail.
    pub extract: Option<Extract>,
    pub witnesses: &'static [&'static Witness],
    /// The options that change its reading. The witnesses have none of them.
    pub options: &'static [&'static str],
}

const fn reference(
    name: &'static str,
    about: &'static str,
    read: fn(&Request, &mut Observation) -> Outcome,
) -> Reference {
    Reference { name, about, read, extract: None, witnesses: &[], options: &[] }
}

const TAR: Reference = Reference {
    extract: Some(tar::extract),
    witnesses: &[&GNU_TAR, &BSDTAR],
    options: &["ignore_zeros"],
    ..reference("tar", "the tar crate", |it, to| tar::read(it, Some(it.limits.output), to))
};
const ZIP: Reference = Reference {
    extract: Some(zip::extract),
    witnesses: &[&rawzip::RAWZIP, &UNZIP, &BSDTAR],
    ..reference("zip", "the zip crate", |it, to| zip::read(it, Some(it.limits.output), to))
};

macro_rules! codec {
    ($name:literal, $about:literal, $codecs:expr $(, $program:literal)?) => {
        Reference {
            witnesses: &[$(&decompressor($program))?],
            options: &["raw"],
            ..reference($name, $about, |it, to| codec::read(&$codecs, it, to))
        }
    };
}

pub static ALL: [Reference; 40] = [
    TAR,
    Reference { name: "tar:listing", read: |it, to| tar::read(it, None, to), ..TAR },
    ZIP,
    Reference { name: "zip:listing", read: |it, to| zip::read(it, None, to), ..ZIP },
    codec!("gzip", "the flate2 crate", [Gzip], "gzip"),
    codec!("zlib", "the flate2 crate", [Zlib, Deflate]),
    codec!("bz2", "the bzip2 crate", [Bzip2], "bzip2"),
    codec!("lzma", "the lzma-rs and lzma-rust2 crates", [Xz, Lzma2], "xz"),
    codec!("zstd", "the ruzstd crate", [Zstd], "zstd"),
    reference("plist", "the plist crate", plist::read),
    reference("packet", "the etherparse crate", packet::read),
    reference("cookie", "the cookie crate", cookie::read),
    reference("http", "the httparse crate", http::read),
    reference("http-request", "the httparse crate", http::read_request),
    reference("set-cookie", "the cookie crate", client::set_cookie),
    reference("location", "the fluent-uri crate", client::location),
    reference("shell", "the shell-words crate", shell::read),
    reference("url", "the fluent-uri crate", url::read),
    reference("json", "the serde_json crate", json::read),
    reference("toml", "the toml crate", toml::read_1_0),
    reference("toml:1.1", "the toml crate", toml::read),
    Reference { options: &["scripting"], ..reference("html", "the html5gum crate", html::read) },
    reference("xml", "the roxmltree crate", xml::read),
    reference("base64", "the data-encoding crate", base64::read),
    reference("base64:lenient", "the data-encoding crate", base64::read_leniently),
    reference("base64:write", "the data-encoding crate", base64::write),
    reference("quopri", "the quoted_printable crate", base64::read_quoted),
    reference("csv", "the csv crate", csv::read),
    reference("ip", "Rust's std::net", ip::read_address),
    reference("ip:network", "the ipnet crate", ip::read_network),
    reference("ip:several", "the ipnet crate", ip::read_several),
    reference("utf", "Rust's standard library", unicode::read),
    reference("punycode", "the idna crate", unicode::read_punycode),
    reference("punycode:write", "the idna crate", unicode::write_punycode),
    reference("datetime", "the jiff crate", datetime::read),
    reference("path", "the typed-path crate", path::read),
    reference("urljoin", "the fluent-uri crate", urljoin::read),
    reference("mail", "the mailparse crate", mail::read),
    reference("mail:headers", "the mailparse crate", mail::read_headers),
    reference("mail:address", "the mailparse crate", mail::read_address),
];

pub fn named(name: &str) -> Option<&'static Reference> {
    ALL.iter().find(|it| it.name == name)
}

impl Reference {
    pub fn read(&self, request: &Request) -> Observation {
        let mut observation = Observation::default();
        if let Err(error) = (self.read)(request, &mut observation) {
            observation.ending = Ending::Raised(Exception::refusal(error));
        }
        observation
    }
}
