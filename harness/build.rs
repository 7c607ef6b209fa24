//! Builds the libraries that the binary carries and loads into the readers.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// In one build, the two workers would share the features of pyo3.
const BUILDS: [&[&str]; 2] = [
    &["--package=stdfuzz-worker", "--package=stdfuzz-meter", "--package=stdfuzz-coverage"],
    &["--package=stdfuzz-worker-free-threaded", "--features=abi3t"],
];

fn main() {
    for input in [
        "worker",
        "meter",
        "coverage",
        "jail",
        "../targets/case",
        "../Cargo.toml",
        "../Cargo.lock",
        "../crashes/published",
    ] {
        println!("cargo::rerun-if-changed={input}");
    }
    let variable = |name: &str| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    // Clippy and each set of features have their own `OUT_DIR`, so CI names one folder for all.
    println!("cargo::rerun-if-env-changed=STDFUZZ_WORKER_BUILD");
    let folder = env::var("STDFUZZ_WORKER_BUILD").unwrap_or_else(|_| variable("OUT_DIR"));
    let (target, folder) = (
        variable("TARGET"),
        PathBuf::from(variable("CARGO_MANIFEST_DIR")).join(folder).join("worker"),
    );
    for packages in BUILDS {
        let mut cargo = Command::new(variable("CARGO"));
        cargo
            .args(["build", "--locked", "--profile=worker", "--target", &target])
            .args(packages)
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
    }
    println!("cargo::rustc-env=STDFUZZ_LIBRARIES={}", folder.join(target).join("worker").display());
}
