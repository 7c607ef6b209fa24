//! The part of stdfuzz that lives inside CPython. It is built against the stable ABI and links
//! no interpreter, so one copy serves every release.

mod audit;
mod convert;
mod load;
mod memory;
mod notes;
mod probes;
mod sampling;
mod serve;
mod stock;

use pyo3::prelude::*;

#[pymodule]
mod _stdfuzz {
    use pyo3::prelude::*;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("Stop", module.py().get_type::<crate::probes::Stop>())?;
        module.add("probe", crate::probes::function(module.py())?)
    }

    /// Answers the engine's requests on standard input until it hangs up.
    #[pyfunction]
    fn serve(py: Python<'_>) -> PyResult<()> {
        crate::serve::serve(py)
            .map_err(|error| pyo3::exceptions::PySystemExit::new_err(format!("{error:#}")))
    }

    /// Makes a folder with no audit event, for the self-test.
    #[pyfunction]
    fn mkdir_unannounced(path: &str) -> PyResult<()> {
        Ok(std::fs::create_dir(path)?)
    }
}
