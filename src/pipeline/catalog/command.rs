//! `type = "command"`: programs that speak JSON Lines.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{self, Child, ChildStdout, Stdio};

use crate::formats::read::Input;
use crate::pipeline::stage::cannot_read;
use crate::pipeline::{Project, template};
use crate::{Error, Options, Result};

pub struct Command {
    read: Vec<String>,
    write: Vec<String>,
    folder: PathBuf,
}

impl Command {
    pub fn new(read: &[String], write: &[String], project: &Project, options: &Options) -> Result<Self> {
        let fill =
            |words: &[String]| words.iter().map(|word| template::fill_known(word, options)).collect::<Result<_>>();
        Ok(Self { read: fill(read)?, write: fill(write)?, folder: project.root().into() })
    }

    /// The command for one direction, ready to start. No shell sees its arguments.
    pub fn prepare(&self, writing: bool) -> Result<process::Command> {
        let (key, words) = if writing { ("write", &self.write) } else { ("read", &self.read) };
        let (program, arguments) =
            words.split_first().ok_or_else(|| Error::script(format_args!("it has no `{key}`")))?;
        let mut command =
            process::Command::new(if program.contains('/') { self.folder.join(program) } else { program.into() });
        command.args(arguments).current_dir(&self.folder);
        Ok(command)
    }

    /// The output of `read`, which ends in an error if the program fails.
    pub fn open(&self) -> Result<Input> {
        let started = self.prepare(false)?.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        let mut child = started.map_err(|error| cannot_run(&self.read, error))?;
        let stdout = child.stdout.take().expect("it was asked for");
        Ok(Input::Bytes {
            name: format!("the output of `{}`", self.read[0]),
            bytes: Box::new(Running { child, stdout }),
        })
    }

    /// Gives a file to `write`.
    pub fn deliver(&self, file: &Path) -> Result<()> {
        let input = File::open(file).map_err(|error| cannot_read(file, error))?;
        self.prepare(true)?.stdin(input).status().and_then(succeeded).map_err(|error| cannot_run(&self.write, error))
    }
}

fn cannot_run(words: &[String], error: io::Error) -> Error {
    Error::io(format_args!("the command `{}` failed", words[0]), error)
}

fn succeeded(status: process::ExitStatus) -> io::Result<()> {
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("it ended with {status}"))) }
}

struct Running {
    child: Child,
    stdout: ChildStdout,
}

impl Read for Running {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.stdout.read(buffer)? {
            0 if !buffer.is_empty() => self.child.wait().and_then(succeeded).map(|()| 0),
            read => Ok(read),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
