//! Runs every `console` block of the README and of `docs/`, and compares what it prints.
//!
//! A block holds `$ command` lines, each followed by its output: standard output, then standard error. A line `...`
//! stands for any lines. A command goes on after a `\`, within quotes, and through a here-document. The blocks of a
//! page run in order, in one folder that holds a copy of `examples/`.
//!
//! `PAGE=cookbook cargo test --test docs` runs one page, and with `UPDATE=1` its outputs are rewritten.

#![cfg(all(unix, feature = "cli"))]

#[path = "../common/mod.rs"]
mod common;
mod page;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use common::{Scratch, finish};

#[test]
fn console_examples_print_what_the_pages_say() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let wanted = |page: &PathBuf| env::var_os("PAGE").is_none_or(|name| page.file_stem() == Some(&name));
    let pages = docs.chain([root.join("README.md")]).filter(|page| page.extension() == Some("md".as_ref()));
    let pages: Vec<_> = pages.filter(|page| page.exists() && wanted(page)).collect();
    assert!(!pages.is_empty(), "no such page");
    let faults: String = std::thread::scope(|scope| {
        let runs: Vec<_> = pages.iter().map(|page| scope.spawn(move || run_page(root, page))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{faults}\nIf the new output is right: UPDATE=1 PAGE=name cargo test --test docs");
}

/// Describes each command whose output differs from the page's.
fn run_page(root: &Path, path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let scratch = Scratch::new();
    assert!(Command::new("cp").arg("-R").arg(root.join("examples")).arg(scratch.path()).status().unwrap().success());
    let (mut faults, mut rewrites) = (String::new(), Vec::new());
    for example in page::examples(&lines) {
        let printed = run(&example.command, scratch.path());
        let expected = &lines[example.output.clone()];
        if !page::matches(expected, &printed) {
            let (path, line, command) = (path.display(), example.output.start, example.command);
            let (expected, got) = (expected.join("\n"), printed.join("\n"));
            faults += &format!("\n{path}:{line}\n$ {command}\n--- expected\n{expected}\n--- printed\n{got}\n");
            rewrites.push((example.output, printed));
        }
    }
    if env::var_os("UPDATE").is_some() && !rewrites.is_empty() {
        for (output, printed) in rewrites.into_iter().rev() {
            lines.splice(output, printed);
        }
        fs::write(path, lines.join("\n") + "\n").unwrap();
        faults.clear();
    }
    faults
}

/// Each command has a shell of its own, so a `cd` is carried over in a file.
fn run(command: &str, home: &Path) -> Vec<String> {
    let script =
        format!("[ -f ~/.folder ] && cd \"$(< ~/.folder)\"\n{command}\nstatus=$?; pwd > ~/.folder; exit $status");
    let binaries = Path::new(env!("CARGO_BIN_EXE_pipescript")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-c", &script]).current_dir(home).env_clear();
    bash.env("PATH", path).env("HOME", home).env("TZ", "UTC").env("LANG", "C.UTF-8");
    let outcome = finish(&mut bash, b"");
    page::trimmed(outcome.stdout.lines().chain(outcome.stderr.lines()))
}
