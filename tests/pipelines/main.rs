//! Catalog pipelines, through the command line and the Rust API.

#[path = "../common/mod.rs"]
mod common;

mod api;
mod catalog;
mod commands;
mod examples;
mod graph;
mod http;
mod parallel;
mod safety;
mod server;
mod tolerance;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use common::{Outcome, Scratch};

const PARALLELIZERS: [&str; 4] = ["sequential", "threads", "processes", "io"];

/// A project whose one pipeline is called `p`.
fn project(catalog: &str, pipeline: &str) -> Scratch {
    let project = Scratch::new();
    project.write("pipescript.toml", "[project]\nname = 'test'\n");
    project.write("config/catalog.toml", catalog);
    project.write("pipelines/p.toml", pipeline);
    project
}

/// A `[[node]]` with a script. Inputs and outputs are separated by spaces.
fn node(name: &str, input: &str, output: &str, script: &str) -> String {
    let [input, output] = [input, output].map(|names| Vec::from_iter(names.split_whitespace()));
    format!("[[node]]\nname = '{name}'\ninput = {input:?}\noutput = {output:?}\nscript = '''{script}'''\n")
}

fn lines<T: ToString>(values: impl IntoIterator<Item = T>) -> String {
    values.into_iter().map(|value| value.to_string() + "\n").collect()
}

/// All files below a folder.
fn files(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut all = BTreeMap::new();
    for entry in folder.read_dir().into_iter().flatten().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            all.extend(files(&entry.path()).into_iter().map(|(path, text)| (name.join(path), text)));
        } else {
            all.insert(name, std::fs::read(entry.path()).unwrap().escape_ascii().to_string());
        }
    }
    all
}

impl Scratch {
    fn try_pipeline(&self, options: &[&str]) -> Outcome {
        self.run(&[&["run", "pipelines", "p"], options].concat(), "")
    }

    #[track_caller]
    fn pipeline(&self, options: &[&str]) -> Outcome {
        self.succeeds(&[&["run", "pipelines", "p"], options].concat())
    }

    #[track_caller]
    fn succeeds(&self, args: &[&str]) -> Outcome {
        let outcome = self.run(args, "");
        assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
        outcome
    }

    /// Runs the pipeline with each parallelizer, and checks that all leave the same bytes in `out/`.
    #[track_caller]
    fn all_ways(&self) {
        let written = PARALLELIZERS.map(|name| {
            self.pipeline(&["--parallelizer", name, "--workers", "3"]);
            files(&self.path().join("out"))
        });
        assert!(!written[0].is_empty());
        for (name, files) in PARALLELIZERS.iter().zip(&written) {
            assert!(*files == written[0], "{name} wrote other bytes than sequential");
        }
    }

    /// The names in a folder that are not hidden.
    fn list(&self, folder: &str) -> Vec<String> {
        let names = files(&self.path().join(folder)).into_keys().map(|path| path.display().to_string());
        names.filter(|name| !name.starts_with('.')).collect()
    }
}

impl Outcome {
    #[track_caller]
    fn fails(&self, status: i32, words: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in:\n{}", self.stderr);
        }
    }
}
