//! Builds the worker and the meter: libraries that the binary carries and loads into the readers.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    for input in
        ["worker", "meter", "jail", "../targets/case", "../Cargo.lock", "../crashes/published"]
    {
        println!("cargo::rerun-if-changed={input}");
    }
    let variable = |name: &str| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let (target, folder) = (variable("TARGET"), PathBuf::from(variable("OUT_DIR")).join("worker"));
    let mut cargo = Command::new(variable("CARGO"));
    cargo
        .args([
            "build",
            "--locked",
            "--package=stdfuzz-worker",
            "--package=stdfuzz-meter",
            "--profile=worker",
            "--target",
            &target,
        ])
        .arg("--target-dir")
        .arg(&folder)
        .env("PYO3_BUILD_EXTENSION_MODULE", "1")
        .env("PYO3_NO_PYTHON", "1");
    // Lints, sanitizers and coverage flags are meant for the outer build.
    for inherited in [
        "RUSTC_WORKSPACE_WRAPPER",
        "CLIPPY_ARGS",
        "RUSTFLAGS",
        "CARGO_ENCODED_RUSTFLAGS",
        "CARGO_BUILD_BUILD_DIR",
        "PYO3_CONFIG_FILE",
        "PYO3_PYTHON",
    ] {
        cargo.env_remove(inherited);
    }
    assert!(cargo.status().expect("running cargo").success(), "the worker did not build");
    println!("cargo::rustc-env=STDFUZZ_LIBRARIES={}", folder.join(target).join("worker").display());
}
