//! Runs the built binary on files that the test makes in a folder of its own.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{LazyLock, OnceLock};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use stdfuzz_targets::{Case, Model, builtin, tar};

pub use crate::runner::{skip, skip_part};

pub const STDFUZZ: &str = env!("CARGO_BIN_EXE_stdfuzz");
/// Most commands here are short, and would compile the same code again and again.
pub const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");

/// The machine's own python3, behind any shim.
pub static PYTHON: LazyLock<String> =
    LazyLock::new(|| ask("python3", "import sys; print(sys.executable)"));

pub fn ask(python: &str, code: &str) -> String {
    let output = Command::new(python).args(["-c", code]).output().expect("python3 is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Runs `script` where it can import the built-in targets' modules, and those in a `folder` of the harness.
pub fn run_with_sources(folder: &str, script: &str) -> Output {
    let (scratch, source) = (Scratch::new(), env!("CARGO_MANIFEST_DIR"));
    let path = format!("{source}/{folder}:{source}/../targets/python:{source}/worker/python");
    scratch.command("python3").args(["-B", "-c", script]).env("PYTHONPATH", path).output().unwrap()
}

/// The limit only keeps a broken build from waiting for ever.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 120, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}

/// Debian 12's 3.11.2, for one, has none.
pub fn need_filters() {
    static HAS: LazyLock<bool> = LazyLock::new(|| {
        ask(&PYTHON, "import tarfile; print(hasattr(tarfile, 'data_filter'))") == "True"
    });
    if !*HAS {
        skip("this python3 has no extraction filters");
    }
}

pub fn need_program(name: &str) {
    if which::which(name).is_err() {
        skip(&format!("{name} is not installed"));
    }
}

/// An interpreter from `scripts/install-releases`.
pub fn release(version: &str) -> String {
    let Some(folder) = std::env::var_os("STDFUZZ_TEST_RELEASES") else {
        skip("STDFUZZ_TEST_RELEASES is not set; see docs/development.md")
    };
    let python = Path::new(&folder).join(version).join("bin/python3");
    assert!(python.exists(), "{} is missing", python.display());
    python.to_str().unwrap().to_owned()
}

pub fn tar_of(entries: impl IntoIterator<Item = tar::Entry>) -> Vec<u8> {
    tar::Archive::of(entries).write()
}

pub fn case_of(target: &str, entry: &str, input: impl AsRef<[u8]>) -> Case {
    Case::new(target, builtin::named(target).unwrap().format, entry, input.as_ref())
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Makes `lib/` an overlay of python3's own `module`, with a file of `tests/overlays` appended.
    pub fn overlay(&self, module: &str, patch: &str) {
        self.overlay_of(&PYTHON, module, patch);
    }

    pub fn overlay_of(&self, python: &str, module: &str, patch: &str) {
        let patch = format!("{}/tests/overlays/{patch}.py", env!("CARGO_MANIFEST_DIR"));
        self.edit(python, module, |stock| {
            format!("{stock}\n{}", fs::read_to_string(patch).unwrap())
        });
    }

    /// The same with one text replaced by another.
    pub fn patch(&self, python: &str, module: &str, (old, new): (&str, &str)) {
        self.edit(python, module, |stock| {
            assert!(stock.contains(old), "{module} does not hold {old}");
            stock.replace(old, new)
        });
    }

    pub fn edit(&self, python: &str, module: &str, change: impl FnOnce(String) -> String) {
        let stock = ask(python, &format!("import {module} as m; print(m.__file__)"));
        let module = module.replace('.', "/");
        let name =
            if stock.ends_with("__init__.py") { format!("{module}/__init__") } else { module };
        self.write(&format!("lib/{name}.py"), change(fs::read_to_string(stock).unwrap()));
    }

    /// Stores the finding of a fault in `lib/` that `seeds/input` shows, and returns its id.
    pub fn plant(&self) -> String {
        // To reduce it takes dozens of workers, so the tests share one.
        static STORED: OnceLock<(PathBuf, String)> = OnceLock::new();
        self.overlay("tarfile", "aborts");
        self.write("seeds/input", tar_of([tar::Entry::file("trigger", "data")]));
        let (out, id) = STORED.get_or_init(|| {
            let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("planted");
            let _ = fs::remove_dir_all(&out);
            let minimize = format!("minimize seeds/input --stdlib lib --json --python {}", *PYTHON);
            let run =
                self.command(STDFUZZ).args(minimize.split(' ')).arg("--out").arg(&out).output();
            let finding = Run::from(run.unwrap()).finding("kills the interpreter");
            (out, finding["id"].as_str().unwrap().into())
        });
        assert!(
            self.command("cp")
                .arg("-a")
                .arg(out.join("crashes"))
                .arg(".")
                .status()
                .unwrap()
                .success()
        );
        id.clone()
    }

    /// Makes it one of the installed releases, and returns its interpreter.
    pub fn install(&self, version: &str) -> String {
        let (python, folder) = (release(version), self.path(".pyenv/versions"));
        fs::create_dir_all(&folder).unwrap();
        std::os::unix::fs::symlink(python.trim_end_matches("/bin/python3"), folder.join(version))
            .unwrap();
        python
    }

    pub fn shell(&self, script: &str) -> Run {
        self.command("sh").args(["-c", script]).output().unwrap().into()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        // In a public job, stdfuzz would print nothing.
        command.env_remove("GITHUB_ACTIONS").env_remove("CI_PROJECT_VISIBILITY");
        // Findings are tried on the releases that are installed, which must be the test's own.
        command.env("HOME", self.0.path()).env("STDFUZZ_CACHE", CACHE);
        for variable in
            ["PYENV_ROOT", "XDG_DATA_HOME", "UV_PYTHON_INSTALL_DIR", "MAMBA_ROOT_PREFIX"]
        {
            command.env_remove(variable);
        }
        command
    }

    /// Splits `arguments` at spaces.
    pub fn stdfuzz(&self, arguments: &str) -> Run {
        let runs_one =
            ["fuzz", "replay", "minimize", "show", "report", "cmin", "coverage", "doctor"];
        let needs_one =
            runs_one.iter().any(|it| arguments.starts_with(it)) && !arguments.contains("--python");
        let python = if needs_one { vec!["--python", &PYTHON] } else { vec![] };
        self.command(STDFUZZ).args(arguments.split(' ')).args(python).output().unwrap().into()
    }

    /// A search that is stopped once it has told of each of `words`.
    pub fn search_until(&self, arguments: &str, words: &[&str]) -> Run {
        let mut command = self.command(STDFUZZ);
        command.args(format!("{arguments} --jobs 1 --seed 1 --json --verbose").split(' '));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut told, mut left) = (BufReader::new(child.stderr.take().unwrap()), words.to_vec());
        let process = Pid::from_child(&child);
        // A search that ends by itself would wait for ever on a full pipe.
        let ending = std::thread::spawn(|| child.wait_with_output().unwrap());
        let is_done = (&mut told).lines().map(Result::unwrap).any(|line| {
            left.retain(|it| !line.contains(it));
            left.is_empty()
        });
        assert!(is_done, "it did not find {left:?}");
        // It may have ended already.
        let _ = kill_process(process, Signal::INT);
        std::io::copy(&mut told, &mut std::io::sink()).unwrap();
        ending.join().unwrap().into()
    }

    /// Runs a reproducer as a person would, outside any jail, with its temporary files in `tmp/`.
    pub fn reproduce(&self, python: &str, finding: &Value, library: Option<&str>) -> Run {
        fs::create_dir_all(self.path("tmp")).unwrap();
        let mut command = self.command(python);
        command.arg("-B").arg(format!("{}/repro.py", finding["path"].as_str().unwrap()));
        command
            .env("TMPDIR", self.path("tmp"))
            .envs(library.map(|it| ("PYTHONPATH", self.path(it))));
        let run = command.output().unwrap().into();
        assert_eq!(fs::read_dir(self.path("tmp")).unwrap().count(), 0, "it left files behind");
        run
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    pub fn findings(&self) -> Vec<Value> {
        self.json()["findings"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn only_finding(&self) -> Value {
        let [finding] = &self.findings()[..] else { panic!("not one finding: {self:#?}") };
        finding.clone()
    }

    /// Those above `hardening`, apart from a true one of tar's `differential` oracle.
    pub fn grave_findings(&self) -> Vec<Value> {
        let is_stock = |it: &Value| {
            it["target"] == "tar" && it["title"].as_str().unwrap().contains("two results")
        };
        let is_grave = |it: &Value| it["class"] != "hardening" && !is_stock(it);
        self.findings().into_iter().filter(is_grave).collect()
    }

    /// The one finding whose title holds `words`.
    pub fn finding(&self, words: &str) -> Value {
        let found =
            self.findings().into_iter().find(|it| it["title"].as_str().unwrap().contains(words));
        found.unwrap_or_else(|| panic!("no finding says \"{words}\": {}", self.stdout))
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }
}

/// The finding that one replaced text brings about in an entry point on 3.13.16.
pub fn found_after(module: &str, change: (&str, &str), case: &Case) -> Value {
    found_with_its_script(module, change, case).0
}

/// The script is short, and passes without the change.
pub fn found_with_its_script(module: &str, change: (&str, &str), case: &Case) -> (Value, String) {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.patch(&python, module, change);
    scratch.write("input", case.encode());
    let run = scratch.stdfuzz(&format!("minimize input --json --stdlib lib --python {python}"));
    let finding = run.findings().into_iter().find(|it| it["call"]["entry"] == case.call.entry);
    let finding = finding.unwrap_or_else(|| panic!("nothing is found: {run:#?}"));
    scratch.reproduce(&python, &finding, None).exits(0);
    let script = scratch.path(finding["path"].as_str().unwrap()).join("repro.py");
    let script = fs::read_to_string(script).unwrap();
    assert!(script.lines().count() < 70);
    (finding, script)
}

/// Plants `fault`, and checks the whole way from the input to a reproducer that tells the patched
/// library from the stock one.
pub fn assert_found(
    module: &str,
    fault: &str,
    input: &[u8],
    (oracle, class, words): (&str, &str, &str),
) -> Value {
    let scratch = Scratch::new();
    scratch.overlay(module, fault);
    scratch.write("input", input);

    let control = scratch.stdfuzz("replay input --json");
    assert!(control.json()["stats"]["execs"].as_u64() > Some(0));
    assert!(control.findings().iter().all(|it| it["oracle"] != oracle), "{}", control.stdout);

    let finding = scratch.stdfuzz("minimize input --stdlib lib --json").exits(0).finding(words);
    assert_eq!(
        (&finding["oracle"], &finding["class"]),
        (&oracle.into(), &class.into()),
        "{finding:#}"
    );
    scratch.reproduce(&PYTHON, &finding, Some("lib")).exits(1);
    scratch.reproduce(&PYTHON, &finding, None).exits(0);
    finding
}
