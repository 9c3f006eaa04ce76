//! The commands that work on a project.

mod run;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand, ValueEnum, ValueHint};

pub(super) use run::Run;

use super::{Context, terminal};
use crate::display::{grid, one_line};
use crate::formats::write::StagedFile;
use crate::pipeline::{self, Pipeline, Project};
use crate::{Error, Result};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Make a project, with a pipeline that runs and tests that pass
    New {
        /// Its folder
        #[arg(value_hint = ValueHint::DirPath)]
        name: PathBuf,
    },
    /// List the project's catalog entries or parameters
    Catalog {
        /// What to list
        what: Listed,
    },
    /// List the project's pipelines or systems
    Registry {
        /// What to list
        kind: Kind,
    },
    /// Draw the graph of a pipeline or a system
    View(View),
    /// List or change the project's parameters
    #[command(subcommand)]
    Var(Var),
    /// Do the work that the `processes` parallelizer sends
    #[command(hide = true)]
    Worker,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Listed {
    List,
    Params,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Kind {
    Pipelines,
    Systems,
}

#[derive(Args)]
pub(super) struct View {
    /// What to draw
    kind: Kind,
    /// Its name
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    /// Write an .svg, .dot or .mmd file
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(super) enum Var {
    /// List them
    List,
    /// Set one; the value takes the type of the old one
    Set {
        /// A dotted name, or NAME=VALUE
        name: String,
        /// The value
        #[arg(allow_hyphen_values = true)]
        value: Option<String>,
    },
    /// Remove one
    Unset {
        /// A dotted name
        name: String,
    },
}

impl Command {
    pub(super) fn execute(self, context: &Context) -> Result<()> {
        match self {
            Self::New { name } => {
                Project::create(&name)?;
                let name = one_line(&name.to_string_lossy());
                terminal::note(format_args!(
                    "made the project {name}; in its folder, try `pipescript run pipelines summarise`"
                ));
                Ok(())
            }
            Self::Catalog { what: Listed::List } => {
                list(project(context)?.listings().into_iter().map(|entry| vec![entry.name, entry.kind, entry.path]))
            }
            Self::Catalog { what: Listed::Params } | Self::Var(Var::List) => {
                let parameters = project(context)?.flat_parameters()?;
                parameters.iter().try_for_each(|(name, value)| terminal::print(one_line(&format!("{name} = {value}"))))
            }
            Self::Registry { kind } => list(kind.descriptions(&project(context)?)?),
            Self::View(view) => view.execute(&project(context)?),
            Self::Var(Var::Set { name, value }) => {
                let pair = value.as_deref().map(|value| (&*name, value)).or(name.split_once('='));
                let (name, value) = pair.ok_or_else(|| Error::script(format_args!("give `{name}` a value")))?;
                project(context)?.set_parameter(name, value)
            }
            Self::Var(Var::Unset { name }) => project(context)?.unset_parameter(&name),
            Self::Worker => pipeline::serve(&context.extensions),
        }
    }
}

fn project(context: &Context) -> Result<Project> {
    let folder = context.project.as_deref().unwrap_or(Path::new("."));
    Ok(Project::open(folder)?.with_extensions(context.extensions.clone()))
}

fn list(rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let rows = Vec::from_iter(rows.into_iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()));
    if rows.is_empty() { Ok(()) } else { terminal::print(grid(&[], rows, terminal::screen().width).trim_end()) }
}

impl Kind {
    /// The pipelines that the names stand for.
    fn pipelines(self, names: &[String], project: &Project) -> Result<Vec<Pipeline>> {
        match self {
            Self::Pipelines => names.iter().map(|name| project.pipeline(name)).collect(),
            Self::Systems => {
                Ok(names.iter().map(|name| project.system_pipelines(name)).collect::<Result<Vec<_>>>()?.concat())
            }
        }
    }

    fn descriptions(self, project: &Project) -> Result<Vec<Vec<String>>> {
        let row = |name: String| {
            let description = match self {
                Self::Pipelines => project.pipeline(&name)?.description,
                Self::Systems => project.system(&name)?.description,
            };
            Ok(vec![name, description.lines().next().unwrap_or_default().into()])
        };
        let names = if let Self::Pipelines = self { project.pipeline_names() } else { project.system_names() };
        names.into_iter().map(row).collect()
    }
}

impl View {
    fn execute(self, project: &Project) -> Result<()> {
        let diagram = project.diagram(&self.kind.pipelines(&self.names, project)?)?;
        let Some(path) = self.output else { return terminal::print(diagram) };
        let text = match path.extension().map(OsStr::to_ascii_lowercase).as_deref().and_then(OsStr::to_str) {
            Some("svg") => diagram.to_svg(),
            Some("dot" | "gv") => diagram.to_dot(),
            Some("mmd") => diagram.to_mermaid(),
            _ => return Err(Error::script("a graph is written to a file that ends in .svg, .dot or .mmd")),
        };
        let mut file = StagedFile::create(&path)?;
        file.write_all(text.as_bytes())
            .map_err(|error| Error::io(format_args!("cannot write {}", path.display()), error))?;
        file.close().commit()
    }
}
