//! Takes the place of the built-in `#[test]`, whose functions a runner of our own cannot see.

use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn test(_: TokenStream, function: TokenStream) -> TokenStream {
    let mut words = function.clone().into_iter().skip_while(|it| it.to_string() != "fn");
    let name = words.nth(1).expect("a test is a function");
    let entry = format!(
        "inventory::submit!(crate::runner::Test(concat!(module_path!(), \"::{name}\"), {name}));"
    );
    [function, entry.parse().expect("it is Rust")].into_iter().collect()
}
