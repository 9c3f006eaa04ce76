//! What only happens on a terminal, through a real pseudo-terminal.

use rexpect::session::{PtySession, spawn_command};

use crate::READINGS;
use crate::common::Scratch;

struct Terminal(PtySession);

impl Terminal {
    fn start(scratch: &Scratch, args: &[&str], colour: bool) -> Self {
        let mut command = scratch.command(args);
        command.env("TERM", "xterm").env("XDG_STATE_HOME", scratch.path()).env_remove("CLICOLOR_FORCE");
        if colour {
            command.env_remove("NO_COLOR")
        } else {
            command.env("NO_COLOR", "1")
        };
        Self(spawn_command(command, Some(60_000)).unwrap())
    }

    fn repl(scratch: &Scratch) -> Self {
        Self::start(scratch, &["repl", READINGS], false)
    }

    /// Types at the next prompt, which the editor announces by turning bracketed paste on.
    fn prompt(&mut self, keys: &str) -> &mut Self {
        self.shows("\x1b[?2004h").keys(keys)
    }

    fn keys(&mut self, keys: &str) -> &mut Self {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
        self
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        self.0.exp_string(text).unwrap();
        self
    }
}

#[test]
fn tab_completes_transforms_fields_variables_commands_and_files() {
    let scratch = Scratch::new();
    scratch.write("odd name.csv", "wind speed\n41\n");
    let mut repl = Terminal::repl(&scratch);
    repl.prompt("let offset = 1000\r");
    repl.prompt(".hum\t + @off\t | varia\t | if last | $ > 0\r").shows("true").shows("1 datapoint in");
    repl.prompt("{warmth: .temp}\r");
    repl.prompt("| .war\t | take(1)\r").shows("19.5").shows("1 datapoint in");
    repl.prompt(":lo\t od\t\r").shows("1 record from odd name.csv");
    repl.prompt(".win\t + 1\r").shows("42");
    repl.prompt(":use rea\t\r").prompt("").shows("readings> ");
}

#[test]
fn a_hint_shows_the_signature_of_the_open_call() {
    let scratch = Scratch::new();
    Terminal::repl(&scratch)
        .prompt("rolling(1h, [.temp")
        .shows("rolling(span, pipe")
        .keys(":quantile")
        .shows("quantile(q");
}

#[test]
fn a_query_may_span_lines() {
    let scratch = Scratch::new();
    let mut repl = Terminal::repl(&scratch);
    repl.prompt("map(\r.room,\rcount) |\r.kitchen * 0 + 777 * 3\r").shows("2331").shows("1 datapoint in");
    repl.prompt("map(\r\r").shows("error:");
}

#[test]
fn errors_and_ctrl_c_lose_nothing() {
    let scratch = Scratch::new();
    let mut repl = Terminal::repl(&scratch);
    repl.prompt("def answer = 6 * 7;\r");
    repl.prompt("answr\r").shows("did you mean `answer`?");
    repl.prompt("half a query\x03");
    // The warning says that the query is under way. Left alone, it would run for hours.
    repl.prompt("{p: .temp:first} | resample(0.001ms) | if false\r")
        .shows("warning:")
        .keys("\x03")
        .shows("interrupted");
    repl.prompt("answer | take(1)\r").shows(" 42").shows("1 datapoint in");
    repl.prompt("\x04").0.exp_eof().unwrap();
}

#[test]
fn the_history_outlives_the_session() {
    let scratch = Scratch::new();
    Terminal::repl(&scratch).prompt("take(3) |\r111 * 5\r").shows("555").prompt("\x04").0.exp_eof().unwrap();
    Terminal::repl(&scratch).prompt("\x1b[A\r").shows("555").shows("3 datapoints in");
}

#[test]
fn without_arguments_it_is_the_repl() {
    let scratch = Scratch::new();
    Terminal::start(&scratch, &[], false).prompt(":help\r").shows(":save FILE").prompt(":quit\r").0.exp_eof().unwrap();
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let scratch = Scratch::new();
    for args in
        [&["run", "$", READINGS, "--to", "plot"][..], &["run", "$", READINGS, "--to", "table"], &["run", "summ"]]
    {
        for colour in [true, false] {
            assert_eq!(
                Terminal::start(&scratch, args, colour).0.exp_eof().unwrap().contains('\x1b'),
                colour,
                "{args:?}"
            );
        }
        let piped = scratch.run(args, "");
        assert!(!(piped.stdout + &piped.stderr).contains('\x1b'), "{args:?}");
    }
    Terminal::start(&scratch, &["repl"], true).prompt("sum ").shows("\x1b[36msum");
}
