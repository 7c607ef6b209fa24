//! What the rules on extracted trees ask of an archive's names.

use std::collections::HashSet;

use bstr::ByteSlice;
use stdfuzz_case::Value;

use super::rule::Place;

/// Without empty parts and `.`.
pub(super) fn parts(path: &[u8]) -> Vec<&[u8]> {
    path.split_str("/").filter(|part| !matches!(*part, b"" | b".")).collect()
}

fn name(member: &Value) -> Vec<&[u8]> {
    parts(member.at("name").as_bytes())
}

pub(super) fn has_dot_dot(place: &Place) -> bool {
    place.listing().iter().any(|member| name(member).contains(&&b".."[..]))
}

/// Whether a member goes where an earlier one is, or through a link.
pub(super) fn has_collision(place: &Place) -> bool {
    let (mut taken, mut links) = (HashSet::from([Vec::new()]), HashSet::new());
    let is_link = |member: &&Value| member.at("kind").as_bytes().ends_with(b"link");
    links.extend(place.listing().iter().filter(is_link).map(name));
    place.listing().iter().any(|member| {
        let name = name(member);
        let is_folder = member.at("kind").is("directory");
        (1..name.len()).any(|end| links.contains(&name[..end]))
            || if is_folder { links.contains(&name) } else { !taken.insert(name) }
    })
}
