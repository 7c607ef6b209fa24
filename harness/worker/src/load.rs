//! Imports the modules under test and the target, inside the jail.

use std::path::PathBuf;

use anyhow::Result;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use stdfuzz_case::arena;
use stdfuzz_case::protocol::{Mode, Ready, Setup};

use crate::native;

macro_rules! modules {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../python/", $name, ".py")))),+]
    };
}

const MEMO: &str = include_str!("../python/stdfuzz_memo.py");
/// These import nothing that `--stdlib` could replace.
const LOADER: [(&str, &str); 5] = modules!(
    "stdfuzz_compare",
    "stdfuzz_instrument",
    "stdfuzz_marks",
    "stdfuzz_edits",
    "stdfuzz_loader"
);
const RUNNER: [(&str, &str); 9] = modules!(
    "stdfuzz_patterns",
    "stdfuzz_values",
    "stdfuzz_traits",
    "stdfuzz_assertions",
    "stdfuzz_state",
    "stdfuzz_stream",
    "stdfuzz_stacks",
    "stdfuzz_faults",
    "stdfuzz_runner"
);
const WATCH: [(&str, &str); 1] = modules!("stdfuzz_watch");
const TOKENS: [(&str, &str); 1] = modules!("stdfuzz_tokens");
const MANIFEST: [(&str, &str); 1] = modules!("stdfuzz_manifest");
pub const WRITER: [(&str, &str); 12] = modules!(
    "stdfuzz_brief",
    "stdfuzz_layout",
    "stdfuzz_fold",
    "stdfuzz_cut",
    "stdfuzz_sanitizers",
    "stdfuzz_forms",
    "stdfuzz_calls",
    "stdfuzz_trial",
    "stdfuzz_effects",
    "stdfuzz_checks",
    "stdfuzz_changes",
    "stdfuzz_drafts"
);

/// The jail has none of the system's libraries, so the interpreter's own extension modules bring
/// in theirs before it closes. None of them is imported.
pub fn link_extensions(folders: &[PathBuf]) {
    let files = folders.iter().filter_map(|it| it.read_dir().ok()).flatten().flatten();
    for file in files.filter(|it| it.file_name().to_string_lossy().contains(".cpython-")) {
        let name = file.file_name();
        // Of no use without a screen, or in need of nothing but the C library.
        let is_needless = ["_tkinter", "_curses", "readline", "_test", "_codecs_", "xx"]
            .iter()
            .any(|it| name.as_encoded_bytes().starts_with(it.as_bytes()));
        if let Some(path) =
            std::ffi::CString::new(file.path().into_os_string().into_encoded_bytes())
                .ok()
                .filter(|_| !is_needless)
        {
            // SAFETY: it is a C string, and names a library of the interpreter that is running.
            unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) };
        }
    }
}

/// Those that a manylinux wheel may need and need not carry.
pub fn link_system_libraries() {
    let names = [c"libstdc++.so.6", c"libgcc_s.so.1", c"libz.so.1", c"libatomic.so.1"];
    let parts_of_libc = [
        c"libm.so.6",
        c"libpthread.so.0",
        c"libdl.so.2",
        c"librt.so.1",
        c"libutil.so.1",
        c"libresolv.so.2",
    ];
    for name in names.into_iter().chain(parts_of_libc) {
        // SAFETY: it is a C string, and names one of the system's own libraries.
        unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) };
    }
}

pub fn define(py: Python<'_>, modules: &[(&str, &str)]) -> PyResult<()> {
    modules.iter().try_for_each(|it| execute(it.0, &compiled(py, it)?))
}

fn compiled<'py>(py: Python<'py>, (name, source): &(&str, &str)) -> PyResult<Bound<'py, PyAny>> {
    py.import("stdfuzz_memo")?.call_method1("compiled", (source, format!("<stdfuzz {name}>")))
}

fn execute(name: &str, code: &Bound<'_, PyAny>) -> PyResult<()> {
    let (py, module) = (code.py(), PyModule::new(code.py(), name)?);
    py.import("sys")?.getattr("modules")?.set_item(name, &module)?;
    py.import("builtins")?.call_method1("exec", (code, module.dict())).map(drop)
}

/// All that comes before the target's import. It gives the loader's `Library`.
fn prepare<'py>(py: Python<'py>, setup: &Setup) -> Result<Bound<'py, PyAny>> {
    let source = (MEMO, "<stdfuzz stdfuzz_memo>", "exec");
    execute("stdfuzz_memo", &py.import("builtins")?.call_method1("compile", source)?)?;
    let memos = (PyBytes::new(py, &setup.cached), PyBytes::new(py, &setup.memo));
    py.import("stdfuzz_memo")?.call_method1("load", memos)?;
    define(py, &LOADER)?;
    let (loader, mode) = (py.import("stdfuzz_loader")?, format!("{:?}", setup.mode));
    let files =
        setup.files.iter().map(|(path, content)| (path.as_os_str(), PyBytes::new(py, content)));
    let packages: Vec<_> = setup.packages.iter().map(|it| it.as_os_str()).collect();
    loader.call_method1("relocate", (arena::LIBRARIES, files.collect::<Vec<_>>(), packages))?;
    let overlay = setup.overlay.as_ref().map(|path| path.as_os_str());
    let library = loader.call_method1("load", (overlay, &setup.modules, &setup.changed, &mode))?;
    // The one folder that is emptied after each call, and in which a file is no escape.
    py.import("os")?.getattr("environ")?.set_item("TMPDIR", arena::DEST)?;
    define(py, &RUNNER)?;
    if !setup.watched.is_empty() {
        define(py, &WATCH)?;
        py.import("stdfuzz_watch")?.call_method1("watch", (&setup.watched,))?;
    }
    if matches!(setup.mode, Mode::Describe | Mode::Comparisons) {
        define(py, &TOKENS)?;
    }
    if setup.mode == Mode::Describe {
        define(py, &MANIFEST)?;
    }
    // They are defined after the memo has been handed on.
    for module in WRITER.iter().filter(|_| setup.mode.is_stock()) {
        compiled(py, module)?;
    }
    Ok(library)
}

pub fn load(py: Python<'_>, setup: &Setup) -> Result<Ready> {
    // Nearly all that an import makes is kept, so looking for garbage is mostly wasted.
    let gc = py.import("gc")?;
    let usual = gc.call_method0("get_threshold")?.get_item(0)?;
    gc.call_method1("set_threshold", (100_000,))?;
    let (library, had_edges) = native::muting(setup.mode, || prepare(py, setup));
    let (library, mode) = (library?, format!("{:?}", setup.mode));
    let ready = py
        .import("stdfuzz_runner")?
        .call_method1("load", (&library, setup.target.as_os_str(), mode))?;
    gc.call_method1("set_threshold", (usual,))?;
    if setup.mode == Mode::Edits {
        py.import("stdfuzz_edits")?.call_method0("find_caches")?;
    }
    ready.set_item("modules", library.call_method0("origins")?)?;
    ready.set_item("memo", py.import("stdfuzz_memo")?.call_method0("dump")?)?;
    ready.set_item("outline", library.call_method0("outline")?)?;
    ready.set_item("marks", py.import("stdfuzz_marks")?.getattr("marks")?)?;
    let passed = crate::probes::finish().coverage;
    ready.set_item("passed", passed.into_iter().map(|it| it.0).collect::<Vec<_>>())?;
    Ok(Ready {
        shared_libraries: stdfuzz_jail::take_shared_libraries(),
        has_native_edges: had_edges || !native::finish(b"").edges.is_empty(),
        ..pythonize::depythonize(&ready)?
    })
}
