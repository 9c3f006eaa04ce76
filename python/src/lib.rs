//! The native half of the Python package `pipescript`.

mod data;
mod errors;
mod notebook;
mod pipeline;
mod program;
mod replay;
mod result;
mod run;
mod script;
mod transform;
mod values;
mod waiting;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the command line, whose first argument is the program's name, and gives its exit status.
#[pyfunction]
fn main(py: Python<'_>, args: Vec<std::ffi::OsString>) -> PyResult<u8> {
    let extensions = pipeline::extensions(py, Default::default())?;
    Ok(py.detach(|| pipescript::cli::main(args, extensions)))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_class::<script::Registry>()?;
    module.add_class::<script::Script>()?;
    module.add_class::<result::Outcome>()?;
    module.add_class::<notebook::Plot>()?;
    pipeline::register(module)
}
