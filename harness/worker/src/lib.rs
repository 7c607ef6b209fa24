//! The part of stdfuzz that lives inside CPython. It is built against the stable ABI and links
//! no interpreter, so one copy serves every release, and a second every free-threaded one.

mod audit;
mod convert;
mod load;
mod memory;
mod native;
mod notes;
mod patterns;
mod probes;
mod sampling;
mod serve;
mod stock;

use std::ffi::c_int;

use pyo3::exceptions::{PyStopIteration, PySystemExit};
use pyo3::ffi;
use pyo3::prelude::*;

/// To return a module takes a definition, which a free-threaded 3.14 has in no stable form. So the
/// module is raised, as the value of a `StopIteration`.
#[unsafe(export_name = "PyInit__stdfuzz")]
extern "C" fn init() -> *mut ffi::PyObject {
    Python::attach(|py| {
        let raised = module(py).map(|it| PyStopIteration::new_err(it.unbind()));
        raised.unwrap_or_else(|error| error).restore(py);
    });
    std::ptr::null_mut()
}

fn module(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    let module = PyModule::new(py, "_stdfuzz")?;
    module.add("Stop", py.get_type::<probes::Stop>())?;
    module.add("probe", probes::function(py)?)?;
    module.add_function(wrap_pyfunction!(serve_requests, &module)?)?;
    module.add_function(wrap_pyfunction!(mkdir_unannounced, &module)?)?;
    module.add_function(wrap_pyfunction!(probes::note_collection, &module)?)?;
    module.add_function(wrap_pyfunction!(sampling::has_stalled, &module)?)?;
    module.add_function(wrap_pyfunction!(patterns::running_pattern, &module)?)?;
    Ok(module)
}

/// Answers the engine's requests on standard input until it hangs up.
#[pyfunction(name = "serve")]
fn serve_requests(py: Python<'_>) -> PyResult<()> {
    serve::serve(py).map_err(|error| {
        // What goes to `sys.stderr` is discarded.
        eprintln!("{error:#}");
        PySystemExit::new_err(1)
    })
}

/// Makes a folder with no audit event, for the self-test.
#[pyfunction]
fn mkdir_unannounced(path: &str) -> PyResult<()> {
    Ok(std::fs::create_dir(path)?)
}

/// Of the functions that the free-threaded stable ABI has brought, 3.14 lacks only this one.
#[unsafe(export_name = "Py_IS_TYPE")]
unsafe extern "C" fn is_type(object: *mut ffi::PyObject, kind: *mut ffi::PyTypeObject) -> c_int {
    // SAFETY: the caller passes a live object.
    (unsafe { ffi::Py_TYPE(object) } == kind).into()
}
