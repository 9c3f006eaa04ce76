//! What an embedding program adds to a project.

use std::collections::HashMap;
use std::ffi::OsString;
use std::process::Command;
use std::sync::Arc;

use super::{Datahandler, Executor, Function, Project};
use crate::data::Object;
use crate::{Error, Registry, Result};

/// Makes a datahandler from an entry's name and its table in the catalog.
type Maker = Arc<dyn Fn(&str, &Object) -> Result<Arc<dyn Datahandler>> + Send + Sync>;

/// What a program that embeds pipelines adds to them.
#[derive(Clone, Default)]
pub struct Extensions {
    /// The transforms that the project's own are added to. The default is the standard ones.
    pub registry: Option<Registry>,
    /// Python, for its nodes and datahandlers, and for Celery.
    pub host: Option<Arc<dyn Host>>,
    /// The command that is pipescript: given the argument `worker`, it calls [`serve`](super::serve). The `processes`
    /// parallelizer starts it. The default is the `pipescript` on the `PATH`.
    pub program: Vec<OsString>,
    pub(super) datahandlers: HashMap<String, Maker>,
}

impl Extensions {
    /// Adds a catalog `type`. `make` gets an entry's name and its table, with `path` filled in and absolute.
    pub fn with_datahandler<D: Datahandler + 'static>(
        mut self,
        kind: impl Into<String>,
        make: impl Fn(&str, &Object) -> Result<D> + Send + Sync + 'static,
    ) -> Self {
        self.datahandlers.insert(kind.into(), Arc::new(move |name, entry| Ok(Arc::new(make(name, entry)?))));
        self
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(self.program.first().map_or("pipescript".as_ref(), OsString::as_os_str));
        command.args(self.program.iter().skip(1));
        command
    }

    /// The host, without which `what` cannot work.
    pub(super) fn host(&self, what: &str) -> Result<&dyn Host> {
        self.host.as_deref().ok_or_else(|| {
            Error::script(format_args!("{what} needs the Python package, and this is pipescript without Python"))
                .with_hint(
                    "install the package `pipescript-rs` with pip, and use the `pipescript` command that it brings",
                )
        })
    }
}

/// The seam to Python. Each method fails with a script error where it cannot find what is asked for.
pub trait Host: Send + Sync {
    /// The function `module:function`.
    fn function(&self, project: &Project, name: &str) -> Result<Function>;

    /// The datahandler of an entry whose `type` is not built in; `None` if there is no such type.
    fn datahandler(
        &self,
        project: &Project,
        kind: &str,
        name: &str,
        entry: &Object,
    ) -> Result<Option<Arc<dyn Datahandler>>>;

    /// The workers on the project's broker.
    fn celery(&self, project: &Project) -> Result<Arc<dyn Executor>>;
}
