//! A native audit hook that writes events to the jail's journal.

use std::ffi::{CStr, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;

use bstr::BString;
use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};
use stdfuzz_case::Action;

type Hook = unsafe extern "C" fn(*const c_char, *mut PyObject, *mut c_void) -> c_int;

unsafe extern "C" {
    // Outside the limited API, and unchanged since 3.8.
    fn PySys_AddAuditHook(hook: Hook, data: *mut c_void) -> c_int;
}

/// Frequent events that never announce a file operation.
const UNRELATED: &[&str] =
    &["object.", "sys.", "builtins.", "marshal.", "compile", "exec", "import"];

pub fn install(py: Python<'_>) -> PyResult<()> {
    // SAFETY: the GIL is held, and the hook needs no data.
    match unsafe { PySys_AddAuditHook(hook, std::ptr::null_mut()) } {
        0 => Ok(()),
        _ => Err(PyErr::fetch(py)),
    }
}

unsafe extern "C" fn hook(event: *const c_char, arguments: *mut PyObject, _: *mut c_void) -> c_int {
    // SAFETY: CPython passes a C string.
    let name = unsafe { CStr::from_ptr(event) }.to_string_lossy();
    if name.starts_with("cpython.") || UNRELATED.iter().any(|prefix| name.starts_with(prefix)) {
        return 0;
    }
    // SAFETY: CPython holds the GIL and passes a tuple, which outlives the hook.
    let arguments = unsafe {
        Bound::from_borrowed_ptr(Python::assume_attached(), arguments)
            .cast_into_unchecked::<PyTuple>()
    };
    let paths = arguments.iter().filter_map(|argument| as_path(&argument)).collect();
    stdfuzz_jail::record(Action::Event { name: name.into_owned(), paths });
    0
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
