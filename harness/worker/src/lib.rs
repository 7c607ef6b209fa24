//! The part of stdfuzz that lives inside CPython. It is built against the stable ABI and links
//! no interpreter, so one copy serves every release.

mod audit;
mod convert;
mod memory;
mod probes;
mod sampling;
mod serve;

use pyo3::prelude::*;

#[pymodule]
mod _stdfuzz {
    use pyo3::prelude::*;
    use stdfuzz_case::Action;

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

    #[pyfunction]
    fn note_filter_decision(accepted: bool, wrongly_kept: String) {
        stdfuzz_jail::record(Action::Filtered { accepted, wrongly_kept });
    }

    /// From now on the hook refuses this event for paths with this start.
    #[pyfunction]
    fn refuse(event: String, start: String) {
        crate::audit::REFUSED.set((event, start));
    }

    /// Makes a folder with no audit event, for the self-test.
    #[pyfunction]
    fn mkdir_unannounced(path: &str) -> PyResult<()> {
        Ok(std::fs::create_dir(path)?)
    }
}
