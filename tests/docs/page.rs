//! Finds the commands of a page, and what each should print.

use std::ops::Range;

pub struct Example {
    pub command: String,
    /// The lines of the page that hold its output.
    pub output: Range<usize>,
}

pub fn examples(lines: &[String]) -> Vec<Example> {
    let (mut examples, mut at, mut in_console) = (Vec::new(), 0, false);
    while let Some(line) = lines.get(at) {
        at += 1;
        if line.trim_start().starts_with("```") {
            assert_ne!(line.strip_prefix(' ').map(str::trim), Some("```console"), "line {at}: do not indent examples");
            in_console = line == "```console";
        } else if in_console {
            let mut command = line.strip_prefix("$ ").unwrap_or_else(|| panic!("line {at} is no command")).to_owned();
            while goes_on(&command) {
                command = command + "\n" + &lines[at];
                at += 1;
            }
            let length = lines[at..].iter().position(|line| line.starts_with("$ ") || line == "```").unwrap();
            let blank = lines[at..at + length].iter().rev().take_while(|line| line.is_empty()).count();
            examples.push(Example { command, output: at..at + length - blank });
            at += length;
        }
    }
    examples
}

/// Bash knows best whether a command is whole: it complains of an open quote, pipe or here-document.
fn goes_on(command: &str) -> bool {
    let check = std::process::Command::new("bash").args(["-n", "-c", command]).env("LC_ALL", "C").output().unwrap();
    let complaint = String::from_utf8_lossy(&check.stderr);
    command.ends_with('\\') || ["EOF", "end of file", "end-of-file"].iter().any(|words| complaint.contains(words))
}

/// Editors strip the spaces at the ends of lines, and a page cannot show blank lines at the end of an output.
pub fn trimmed<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut lines: Vec<_> = lines.map(|line| line.trim_end().to_owned()).collect();
    while lines.pop_if(|line| line.is_empty()).is_some() {}
    lines
}

pub fn matches(expected: &[String], printed: &[String]) -> bool {
    match expected {
        [] => printed.is_empty(),
        [gap, rest @ ..] if gap.trim() == "..." => (0..=printed.len()).any(|skip| matches(rest, &printed[skip..])),
        [line, rest @ ..] => {
            printed.first().is_some_and(|first| first == line.trim_end()) && matches(rest, &printed[1..])
        }
    }
}

#[test]
fn commands_are_told_from_their_outputs() {
    let page = "```sh\n$ no\n```\n```console\n$ cat <<'END'\n$ > 1\nEND\n$ echo 'a\nb' \\\n  c\na\n...\n\n```";
    let lines = trimmed(page.lines());
    let found = examples(&lines);
    let commands: Vec<_> = found.iter().map(|example| example.command.as_str()).collect();
    assert_eq!(commands, ["cat <<'END'\n$ > 1\nEND", "echo 'a\nb' \\\n  c"]);
    let expected = &lines[found[1].output.clone()];
    assert!(matches(expected, &trimmed("a \nb c".lines())));
    assert!(!matches(expected, &trimmed("b".lines())));
}
