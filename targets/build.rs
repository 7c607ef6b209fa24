fn main() {
    // `include_dir!` does not tell cargo about files that are added.
    println!("cargo::rerun-if-changed=../seeds");
    println!("cargo::rerun-if-changed=python");
}
