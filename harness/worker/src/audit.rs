//! Native audit and open-code hooks that write to the jail's journal.

use std::ffi::{CStr, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;

use bstr::BString;
use pyo3::exceptions::PyPermissionError;
use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};
use stdfuzz_case::Action;

use crate::notes;

type Hook = unsafe extern "C" fn(*const c_char, *mut PyObject, *mut c_void) -> c_int;
type OpenCode = unsafe extern "C" fn(*mut PyObject, *mut c_void) -> *mut PyObject;

unsafe extern "C" {
    // Outside the limited API, and unchanged since 3.8.
    fn PySys_AddAuditHook(hook: Hook, data: *mut c_void) -> c_int;
    fn PyFile_SetOpenCodeHook(hook: OpenCode, data: *mut c_void) -> c_int;
}

/// Frequent events that never announce a file operation.
const UNRELATED: &[&str] =
    &["object.", "sys.", "builtins.", "marshal.", "compile", "exec", "import", "cpython."];

pub fn install(py: Python<'_>) -> PyResult<()> {
    let data = std::ptr::null_mut();
    // SAFETY: the GIL is held, and the hooks need no data.
    let has_failed = unsafe {
        PyFile_SetOpenCodeHook(open_code, data) != 0 || PySys_AddAuditHook(hook, data) != 0
    };
    if has_failed { Err(PyErr::fetch(py)) } else { Ok(()) }
}

unsafe extern "C" fn open_code(path: *mut PyObject, _: *mut c_void) -> *mut PyObject {
    // SAFETY: CPython holds the GIL and passes a string, which outlives the hook.
    let path = unsafe { Bound::from_borrowed_ptr(Python::assume_attached(), path) };
    stdfuzz_jail::record(Action::OpenedCode { path: as_path(&path).unwrap_or_default() });
    let opened = path.py().import("_io").and_then(|io| io.call_method1("open", (&path, "rb")));
    opened.map_err(|error| error.restore(path.py())).map_or(std::ptr::null_mut(), Bound::into_ptr)
}

unsafe extern "C" fn hook(event: *const c_char, arguments: *mut PyObject, _: *mut c_void) -> c_int {
    // SAFETY: CPython passes a C string.
    let event = unsafe { CStr::from_ptr(event) };
    if UNRELATED.iter().any(|prefix| event.to_bytes().starts_with(prefix.as_bytes())) {
        return 0;
    }
    let name = event.to_string_lossy();
    // SAFETY: CPython holds the GIL and passes a tuple, which outlives the hook.
    let arguments = unsafe {
        Bound::from_borrowed_ptr(Python::assume_attached(), arguments)
            .cast_into_unchecked::<PyTuple>()
    };
    if let Some(kind) = name.strip_prefix("stdfuzz.") {
        return notes::add(kind, &arguments)
            .map_err(|it| it.restore(arguments.py()))
            .map_or(-1, |()| 0);
    }
    let paths: Vec<_> = arguments.iter().filter_map(|argument| as_path(&argument)).collect();
    let is_refused = notes::is_refused(&name, &paths);
    stdfuzz_jail::record(Action::Event { name: name.into_owned(), paths, is_refused });
    if is_refused {
        PyPermissionError::new_err("an audit hook refused it").restore(arguments.py());
    }
    -c_int::from(is_refused)
}

fn as_path(argument: &Bound<'_, PyAny>) -> Option<BString> {
    if argument.is_instance_of::<PyString>() {
        return Some(argument.extract::<OsString>().ok()?.into_vec().into());
    }
    if let Ok(bytes) = argument.cast::<PyBytes>() {
        return Some(bytes.as_bytes().into());
    }
    let is_scalar = argument.is_none() || argument.is_instance_of::<pyo3::types::PyInt>();
    if is_scalar || argument.is_instance_of::<PyTuple>() {
        return None;
    }
    as_path(&argument.call_method0("__fspath__").ok()?)
}
