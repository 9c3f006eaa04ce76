//! A case: a run of the program, and what it should give.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::process::Output;

use clap::Parser;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::cli::Context;
use crate::cli::options::VariableArgs;
use crate::cli::workspace::Workspace;
use crate::{Datapoint, Error, Result, Time, Value};

/// One line of a case file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Case {
    name: String,
    script: Option<String>,
    /// `PIPELINE.NODE`, in place of a script.
    node: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
    input: Vec<(Json, Json)>,
    /// Data without times, in place of `input`.
    values: Vec<Json>,
    stdin: Option<String>,
    output: Option<Vec<(f64, Json)>>,
    /// Data without times, in place of `output`.
    gives: Option<Vec<Json>>,
    stdout: Option<String>,
    exit: i32,
    stderr: Vec<String>,
    after: BTreeMap<String, String>,
}

/// What the cases of a file share.
pub(super) struct Setting<'a> {
    /// What `{data}` stands for in `args`.
    pub data: &'a Path,
    /// The options that each script is run with.
    pub options: &'a [PathBuf],
    pub workspace: &'a Workspace,
    pub context: &'a Context,
}

/// The `args` of a case for a node.
#[derive(Parser)]
#[command(no_binary_name = true)]
struct NodeArgs {
    #[command(flatten)]
    variables: VariableArgs,
}

/// How a case ended.
struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Case {
    pub fn title(&self) -> String {
        let subject = self.script.as_deref().or(self.node.as_deref()).unwrap_or_default();
        format!("{} `{}`", self.name, console::truncate_str(subject, 100, "…")).trim_start().into()
    }

    /// Runs it in a folder of its own.
    pub fn check(&self, setting: &Setting) -> Result<()> {
        let cannot_run = |error| Error::io("cannot run the case", error);
        let leaves = |name: &&String| {
            !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        if let Some(name) = self.files.keys().find(leaves) {
            return Err(Error::script(format_args!("the file `{name}` is outside the case's folder")));
        }
        let folder = tempfile::tempdir().map_err(cannot_run)?;
        let outcome = match (&self.script, &self.node) {
            (Some(script), None) => self.run_script(script, folder.path(), setting).map_err(cannot_run)?,
            (None, Some(node)) => self.run_node(node, setting.workspace)?,
            _ => return Err(Error::script("a case needs either a `script` or a `node`")),
        };
        self.fault(&outcome, folder.path()).map_or(Ok(()), |fault| Err(Error::data(fault)))
    }

    fn input(&self) -> impl Iterator<Item = (Json, &Json)> {
        let numbered = self.values.iter().enumerate().map(|(at, value)| (json!(at + 1), value));
        self.input.iter().map(|(time, value)| (time.clone(), value)).chain(numbered)
    }

    fn run_script(&self, script: &str, folder: &Path, setting: &Setting) -> io::Result<Outcome> {
        for (name, text) in &self.files {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)?;
        }
        let datapoints = || self.input().map(|(t, d)| json!({"t": t, "d": d})).collect::<Json>().to_string();
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(self.stdin.clone().unwrap_or_else(datapoints).as_bytes())?;
        stdin.rewind()?;

        let mut command = setting.context.extensions.command();
        command.args(["run", script]).args(setting.options);
        command.args(self.args.iter().map(|arg| arg.replace("{data}", &setting.data.to_string_lossy())));
        if self.output.is_some() || self.gives.is_some() {
            command.args(["--to", "jsonl"]);
        }
        let Output { status, stdout, stderr } = command.current_dir(folder).envs(&self.env).stdin(stdin).output()?;
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Outcome { status: status.code(), stdout, stderr })
    }

    fn run_node(&self, node: &str, workspace: &Workspace) -> Result<Outcome> {
        let project =
            workspace.project.as_ref().ok_or_else(|| Error::script("a case with a `node` needs a project"))?;
        let args = NodeArgs::try_parse_from(&self.args).map_err(|error| Error::script(error).with_context("args"))?;
        let variables = args.variables.variables(&workspace.options.zone)?;
        let datapoint = |(t, d): (Json, &Json)| Ok(Datapoint { t: Time::from_number(&t.into(), 9)?, d: d.into() });
        let input = self.input().map(datapoint).collect::<Result<_>>()?;
        Ok(match project.run_node(node, &variables, input) {
            Ok(output) => {
                let stdout = output.iter().map(|Datapoint { t, d }| format!("{{\"t\":{t},\"d\":{d}}}\n")).collect();
                Outcome { status: Some(0), stdout, stderr: String::new() }
            }
            Err(error) => Outcome {
                status: Some(crate::cli::status(&error).into()),
                stdout: String::new(),
                stderr: error.to_string(),
            },
        })
    }

    /// The first way in which the outcome is not the expected one.
    fn fault(&self, Outcome { status, stdout, stderr }: &Outcome, folder: &Path) -> Option<String> {
        let brief = |text: &str| Value::from(text).brief();
        if *status != Some(self.exit) {
            let got = status.map_or("a signal".into(), |status| status.to_string());
            return Some(format!("expected the exit status {}, got {got}\n{stderr}", self.exit).trim_end().into());
        }
        if let Some(word) = self.stderr.iter().find(|word| !stderr.contains(*word)) {
            return Some(format!("expected {} in the message, got {}", brief(word), brief(stderr)));
        }
        if let Some(expected) = self.stdout.as_ref().filter(|expected| *expected != stdout) {
            return Some(format!("expected {}, got {}", brief(expected), brief(stdout)));
        }
        let differs =
            |(name, text): &(&String, &String)| fs::read(folder.join(name)).ok().as_deref() != Some(text.as_bytes());
        if let Some((name, text)) = self.after.iter().find(differs) {
            return Some(format!("expected {name} to hold {}", brief(text)));
        }
        let expected: Vec<_> = match (&self.output, &self.gives) {
            (Some(output), _) => output.iter().map(|(time, value)| (Some(*time), value)).collect(),
            (None, gives) => gives.as_ref()?.iter().map(|value| (None, value)).collect(),
        };
        for (at, (line, (time, value))) in stdout.lines().zip(&expected).enumerate() {
            let got: Json = serde_json::from_str(line).unwrap_or_default();
            let on_time = |time: f64| got["t"].as_f64().is_some_and(|got| (got - time).abs() <= 1e-6);
            if !time.is_none_or(on_time)
                || !got.get("d").is_some_and(|got| Value::from(*value).is_close_to(&got.into()))
            {
                let [expected, got] = match time {
                    Some(time) => [json!({"t": time, "d": value}), got],
                    None => [(*value).clone(), got["d"].clone()],
                }
                .map(|json| Value::from(json).brief());
                return Some(format!("output {}: expected {expected}, got {got}", at + 1));
            }
        }
        let count = stdout.lines().count();
        (count != expected.len())
            .then(|| format!("expected {}, got {count}", crate::display::counted(expected.len() as u64, "output")))
    }
}
