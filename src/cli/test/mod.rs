//! `pipescript test`.

mod case;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueHint};
use console::style;
use walkdir::WalkDir;

use self::case::Case;
use super::options::ScriptArgs;
use super::workspace::Workspace;
use super::{Context, terminal};
use crate::display::{counted, one_line};
use crate::{Error, Result, Source, Transform};

const EXAMPLES: &str = r#"An example stands in a definition's documentation:
  ## example: double on [1, 2] gives [2, 4]
  def double = $ * 2;

A case is a line in a .jsonl file:
  {"name": "adds up", "script": "sum", "input": [[1, 5], [2, 6]], "output": [[1, 5], [2, 11]]}"#;

/// Run the examples in .ps files, and the cases in .jsonl files
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Test {
    /// Files, or folders of them [default: the transforms/ and tests/ of the project or of this folder]
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// More definitions: a .ps file, or a folder of them
    #[arg(long, value_name = "FILE|DIR", value_hint = ValueHint::AnyPath)]
    lib: Vec<PathBuf>,
}

#[derive(Default)]
struct Tally {
    passed: u64,
    failed: u64,
}

impl Tally {
    fn record(&mut self, test: &str, outcome: Result<()>) {
        let Err(error) = outcome else { return self.passed += 1 };
        self.failed += 1;
        let report = error.to_string().replace('\n', "\n    ");
        terminal::note(format_args!("{} {}\n    {report}", style("FAILED").red().bold().for_stderr(), one_line(test)));
    }
}

impl Test {
    pub fn execute(self, context: &Context) -> Result<()> {
        let workspace = Workspace::new(context, &ScriptArgs { lib: self.lib.clone(), ..ScriptArgs::default() })?;
        let mut tally = Tally::default();
        let files = self.files(&workspace)?;
        let (scripts, case_files): (Vec<_>, Vec<_>) = files.iter().partition(|path| has_extension(path, "ps"));
        let scripts = scripts
            .into_iter()
            .map(|path| Source::read(path, &workspace.options.limits))
            .collect::<Result<Vec<_>>>()?;
        examples(&scripts, &workspace, &mut tally)?;
        for path in case_files {
            self.cases(path, &workspace, context, &mut tally)?;
        }

        let Tally { passed, failed } = tally;
        if passed + failed == 0 {
            return Err(
                Error::script("there are no examples or cases to run").with_hint("see `pipescript test --help`")
            );
        }
        let printed = terminal::print(format_args!("{passed} passed, {failed} failed"));
        if failed > 0 { Err(Error::data(format_args!("{} failed", counted(failed, "test")))) } else { printed }
    }

    fn files(&self, workspace: &Workspace) -> Result<Vec<PathBuf>> {
        let root = workspace.project.as_ref().map_or(Path::new(""), |project| project.root());
        let usual: Vec<_> =
            ["transforms", "tests"].iter().map(|name| root.join(name)).filter(|path| path.is_dir()).collect();
        let mut files = Vec::new();
        for path in if self.paths.is_empty() { &usual } else { &self.paths } {
            let visible =
                |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
            for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(visible) {
                let entry =
                    entry.map_err(|error| Error::io(format_args!("cannot read {}", path.display()), error.into()))?;
                let is_test = entry.depth() == 0 || ["ps", "jsonl"].iter().any(|it| has_extension(entry.path(), it));
                files.extend((is_test && !entry.path().is_dir()).then(|| entry.into_path()));
            }
        }
        Ok(files)
    }

    fn cases(&self, path: &Path, workspace: &Workspace, context: &Context, tally: &mut Tally) -> Result<()> {
        let absolute = |path: &Path| std::path::absolute(path).map_err(|error| Error::io(path.display(), error));
        let data = absolute(&path.with_file_name("../data"))?;
        let mut options = Vec::new();
        for lib in &self.lib {
            options.extend(["--lib".into(), absolute(lib)?]);
        }
        if let Some(project) = &workspace.project {
            options.extend(["--project".into(), absolute(project.root())?]);
        }
        let setting = case::Setting { data: &data, options: &options, workspace, context };
        for (at, line) in Source::read_data(path)?.text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty())
        {
            let place = format!("{}:{}", path.display(), at + 1);
            match serde_json::from_str::<Case>(line) {
                Ok(case) => tally.record(&format!("{place} {}", case.title()), case.check(&setting)),
                Err(error) => tally.record(&place, Err(Error::script(error).with_context("this is no case"))),
            }
        }
        Ok(())
    }
}

/// Runs the examples of each script. They see the definitions of all the scripts, and first those of their own.
fn examples(scripts: &[Arc<Source>], workspace: &Workspace, tally: &mut Tally) -> Result<()> {
    let mut shared = workspace.registry.clone();
    scripts.iter().try_for_each(|script| shared.define(script))?;
    shared.check()?;
    for script in scripts {
        let mut registry = shared.clone();
        registry.define(script)?;
        let is_own = |transform: &&Transform| transform.definition().is_some_and(|it| Arc::ptr_eq(&it.source, script));
        for transform in registry.transforms().filter(is_own) {
            for example in &transform.examples {
                let outcome = example.check_with(&registry, &workspace.options);
                tally.record(&format!("{}: {}", script.name, transform.name), outcome);
            }
        }
    }
    Ok(())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
