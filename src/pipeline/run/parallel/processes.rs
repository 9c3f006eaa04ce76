//! The `processes` parallelizer: children that read a task on each line, and answer each with a line.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Stdio};
use std::sync::Mutex;

use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::{Executor, Stop, work};
use crate::pipeline::Extensions;
use crate::threads::lock;
use crate::{Error, ErrorKind, Result};

/// Tells an answer from whatever a node prints. What follows is `null`, or an error's text in JSON.
const ANSWER: &str = "\u{1e}pipescript ";
/// A task that kills every worker is given up after this many.
const ATTEMPTS: usize = 5;

/// Does the tasks on standard input, until that ends: the life of a child process.
///
/// # Errors
/// If standard input or output fails.
pub fn serve(extensions: &Extensions) -> Result<()> {
    let lost = |error| Error::io("cannot talk to the caller", error);
    for task in io::stdin().lines() {
        let error = work(&task.map_err(lost)?, extensions).err().map(|error| error.to_string());
        writeln!(io::stdout(), "{ANSWER}{}", serde_json::Value::from(error)).map_err(lost)?;
    }
    Ok(())
}

pub struct Pool {
    extensions: Extensions,
    count: usize,
    idle: Mutex<Vec<Child>>,
}

struct Child {
    process: process::Child,
    answers: Receiver<Option<String>>,
}

impl Pool {
    pub fn new(extensions: Extensions, count: usize) -> Self {
        Self { extensions, count, idle: Mutex::default() }
    }

    fn start(&self) -> io::Result<Child> {
        let mut process =
            self.extensions.command().arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(process.stdout.take().expect("it was asked for")).split(b'\n');
        let (sender, answers) = crossbeam_channel::unbounded();
        let child = Child { process, answers };
        std::thread::Builder::new().spawn(move || {
            for line in lines.map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                let (printed, answer) =
                    line.split_once(ANSWER).map_or((&*line, None), |(printed, answer)| (printed, Some(answer)));
                if answer.is_none() || !printed.is_empty() {
                    let _ = writeln!(io::stderr(), "{printed}");
                }
                if let Some(answer) = answer.and_then(|answer| serde_json::from_str(answer).ok()) {
                    let _ = sender.send(answer);
                }
            }
        })?;
        Ok(child)
    }
}

impl Executor for Pool {
    fn workers(&self) -> Result<usize> {
        Ok(self.count)
    }

    fn execute(&self, task: &str, wanted: &dyn Fn() -> Result<()>) -> Result<()> {
        let mut last_words = String::new();
        for _ in 0..ATTEMPTS {
            wanted()?;
            let idle = lock(&self.idle).pop();
            let cannot_start = |error| Error::io("cannot start pipescript as a worker process", error);
            let mut child = idle.map_or_else(|| self.start(), Ok).map_err(cannot_start)?;
            if let Some(error) = child.ask(task, wanted)? {
                lock(&self.idle).push(child);
                return error.map_or(Ok(()), |text| Err(Error::new(ErrorKind::Io, text)));
            }
            last_words = child.process.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        }
        Err(Error::new(
            ErrorKind::Io,
            format_args!("{ATTEMPTS} worker processes died on the same work; the last: {last_words}"),
        ))
    }
}

impl Child {
    /// The answer to a task; `None` if the child has died.
    fn ask(&mut self, task: &str, wanted: &dyn Fn() -> Result<()>) -> Result<Option<Option<String>>> {
        // If this fails the child is gone, and the answers end.
        let _ = self.process.stdin.as_mut().map(|stdin| stdin.write_all(format!("{task}\n").as_bytes()));
        loop {
            match self.answers.recv_timeout(Stop::POLL) {
                Err(RecvTimeoutError::Timeout) if self.process.try_wait().is_ok_and(|status| status.is_none()) => {
                    wanted()?
                }
                answer => return Ok(answer.ok()),
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
