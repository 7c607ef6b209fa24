//! Takes the place of the built-in `#[test]`, whose functions a runner of our own cannot see.

use proc_macro::TokenStream;

/// `#[test(slow)]` puts `slow::` before the test's own name, so that `--skip slow::` leaves it out.
#[proc_macro_attribute]
pub fn test(group: TokenStream, function: TokenStream) -> TokenStream {
    let mut words = function.clone().into_iter().skip_while(|it| it.to_string() != "fn");
    let name = words.nth(1).expect("a test is a function");
    let group = if group.is_empty() { String::new() } else { format!("::{group}") };
    let path = format!("concat!(module_path!(), \"{group}::{name}\")");
    let entry = format!("inventory::submit!(crate::runner::Test({path}, {name}));");
    [function, entry.parse().expect("it is Rust")].into_iter().collect()
}
