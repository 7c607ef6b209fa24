//! What the machine code of an interpreter and of its extension modules was built with, by the
//! symbols in their files.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use elf::ElfStream;
use elf::endian::AnyEndian;

use crate::error::{shown, usage};

/// The start of each one's symbols, of gcc's library for it, and the name of clang's.
const SANITIZERS: [(&str, &str, &str); 2] =
    [("__asan_", "libasan.so", "asan"), ("__ubsan_", "libubsan.so", "ubsan_standalone")];
const CPP_LIBRARY: &str = "libstdc++.so.6";
const COUNTERS: [&str; 3] = ["__sancov_cntrs", "__sancov_guards", "__sancov_bools"];

/// What a process must be started with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub has_coverage: bool,
    pub is_sanitized: bool,
    /// The libraries of the sanitizers that the interpreter does not bring itself.
    pub runtimes: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct Build {
    pub needs: Needs,
    /// The files that have coverage.
    pub covered: BTreeSet<PathBuf>,
    /// Those that have coverage or a sanitizer's checks.
    pub instrumented: BTreeSet<PathBuf>,
    /// The sanitizers that are taken care of, by the start of their symbols.
    provided: BTreeSet<&'static str>,
    seen: BTreeSet<PathBuf>,
}

impl Build {
    /// `is_sanitized` if its running process showed a sanitizer of any kind.
    pub fn of_interpreter(files: &[PathBuf], is_sanitized: bool) -> Self {
        let mut build = Self::default();
        for (file, symbols) in files.iter().filter_map(|it| Some((it, Symbols::read(it)?))) {
            let all = || symbols.imported.iter().chain(&symbols.defined);
            let used = SANITIZERS.iter().filter(|it| all().any(|name| name.starts_with(it.0)));
            let used: Vec<_> = used.map(|it| it.0).collect();
            build.note(file, &symbols, !used.is_empty());
            build.provided.extend(used);
        }
        build.needs.is_sanitized |= is_sanitized;
        build
    }

    /// Adds a library that an import has opened. A sanitizer's is looked for in `folders` first.
    pub fn add(&mut self, file: &Path, folders: &[PathBuf]) -> Result<()> {
        let file = &file.canonicalize().unwrap_or_default();
        let symbols = (!self.seen.contains(file)).then(|| Symbols::read(file)).flatten();
        let Some(symbols) = symbols else { return Ok(()) };
        let is_used = |start: &str| symbols.imported.iter().any(|it| it.starts_with(start));
        for (start, of_gcc, of_clang) in SANITIZERS {
            if !is_used(start) || self.provided.contains(start) {
                continue;
            }
            // The name comes from the tested code, and so must not be a path.
            let is_named = |it: &&String| it.starts_with(of_gcc) && !it.contains(['/', ' ', ':']);
            let runtime = if let Some(name) = symbols.libraries.iter().find(is_named) {
                library(name, folders).unwrap_or_else(|| name.into())
            } else {
                // Each of clang's has the handlers for undefined behaviour.
                self.provided.insert(SANITIZERS[1].0);
                clang_runtime(of_clang, file)?
            };
            self.provided.insert(start);
            self.needs.runtimes.push(runtime);
        }
        // A sanitizer finds the real `__cxa_throw` only as it starts.
        let has_exceptions = symbols.libraries.iter().any(|it| it == CPP_LIBRARY);
        let runtimes = &mut self.needs.runtimes;
        if has_exceptions && !runtimes.is_empty() && !runtimes.contains(&CPP_LIBRARY.into()) {
            runtimes.push(CPP_LIBRARY.into());
        }
        self.note(file, &symbols, SANITIZERS.iter().any(|it| is_used(it.0)));
        Ok(())
    }

    fn note(&mut self, file: &Path, symbols: &Symbols, is_sanitized: bool) {
        self.seen.insert(file.into());
        self.covered.extend(symbols.has_coverage.then(|| file.to_owned()));
        self.instrumented.extend((symbols.has_coverage || is_sanitized).then(|| file.to_owned()));
        self.needs.has_coverage |= symbols.has_coverage;
        self.needs.is_sanitized |= is_sanitized;
    }
}

fn clang_runtime(name: &str, file: &Path) -> Result<PathBuf> {
    let names = [format!("-{}", std::env::consts::ARCH), String::new()];
    let found = names.iter().find_map(|it| library(&format!("libclang_rt.{name}{it}.so"), &[]));
    found.ok_or_else(|| {
        usage!(
            "{} was built with a sanitizer of clang, and libclang_rt.{name} was not found; \
             put that clang on PATH, or name it in CC",
            shown(file)
        )
    })
}

/// In one of `folders`, or else where a compiler has it.
fn library(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let compilers = std::env::var_os("CC").into_iter().chain(["clang", "cc"].map(Into::into));
    let told = compilers.filter_map(|compiler| {
        let output =
            Command::new(compiler).arg(format!("-print-file-name={name}")).output().ok()?;
        Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim()))
    });
    let mut places = folders.iter().map(|it| it.join(name)).chain(told);
    places.find(|it| it.is_absolute() && it.is_file())?.canonicalize().ok()
}

/// Only the names that start with two underscores are kept.
struct Symbols {
    imported: Vec<String>,
    defined: Vec<String>,
    libraries: Vec<String>,
    has_coverage: bool,
}

impl Symbols {
    fn read(path: &Path) -> Option<Self> {
        let file = path.is_file().then(|| File::open(path))?.ok()?;
        let mut file = ElfStream::<AnyEndian, _>::open_stream(file).ok()?;
        let has_counters =
            COUNTERS.iter().any(|it| matches!(file.section_header_by_name(it), Ok(Some(_))));
        let needed = file.dynamic().ok()??.iter().filter(|it| it.d_tag == elf::abi::DT_NEEDED);
        let needed: Vec<_> = needed.map(|it| it.d_val()).collect();
        let (symbols, texts) = file.dynamic_symbol_table().ok()??;
        let text = |at: u64| texts.get(at as usize).ok();
        let names = |are_imported: bool| -> Vec<String> {
            let chosen = symbols.iter().filter(|it| it.is_undefined() == are_imported);
            let names = chosen.filter_map(|it| text(it.st_name.into()));
            names.filter(|it| it.starts_with("__")).map(Into::into).collect()
        };
        let (imported, defined) = (names(true), names(false));
        // A sanitizer defines all the callbacks but this one of gcc's.
        let has_coverage = has_counters
            || imported.iter().any(|it| it.starts_with("__sanitizer_cov_"))
            || defined.iter().any(|it| it == "__sanitizer_cov_trace_pc");
        let libraries = needed.into_iter().filter_map(text).map(Into::into).collect();
        Some(Self { imported, defined, libraries, has_coverage })
    }
}
