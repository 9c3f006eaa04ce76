//! `run`: its arguments, its exit statuses and its two output streams.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::common::Scratch;
use crate::{STEPS, points};

#[test]
fn the_script_is_a_path_only_if_it_ends_in_ps() {
    let scratch = Scratch::new();
    scratch.write("twice.ps", "\u{feff}# doubles\r\n$ * 2\r\n");
    assert_eq!(scratch.run(&["run", "twice.ps"], points(&["4"])).success(), points(&["8"]));
    assert_eq!(scratch.run(&["run", "-$"], points(&["4"])).success(), points(&["-4"]));
    assert_eq!(scratch.run(&["run", ".ps"], points(&["{\"ps\":4}"])).success(), points(&["4"]));
    assert_eq!(scratch.run(&["run", "1+.a.ps"], points(&["{\"a\":{\"ps\":4}}"])).success(), points(&["5"]));
    scratch.run(&["run", "absent.ps"], "").fails(2, "cannot read absent.ps");
    scratch.run(&["run", "./absent.ps"], "").fails(2, "cannot read ./absent.ps");
}

#[test]
fn the_status_says_what_is_at_fault() {
    let scratch = Scratch::new();
    scratch.run(&["run", "summ"], "").fails(2, "did you mean `sum`?");
    scratch.run(&["run"], "").fails(2, "<SCRIPT>");
    scratch.run(&[], "").fails(2, "pipescript run SCRIPT");
    scratch.run(&["run", "$", "--tz", "Europe/Berln"], "").fails(2, "Europe/Berlin");
    scratch.run(&["run", "--valeus", "$"], "").fails(2, "--values");
    scratch.run(&["run", STEPS, "sum"], "").fails(2, "the script comes first");
    scratch.run(&["sum", STEPS], "").fails(2, "pipescript run SCRIPT FILE");
    scratch.run(&["run", "$", "-o", "chart.png"], "").fails(2, ".svg");
    scratch.run(&["run", "$", "absent.json"], "").fails(1, "absent.json");

    let failed = scratch.run(&["run", "$ * 2"], points(&["1", "\"x\"", "3"]));
    failed.fails(1, "line 2");
    assert_eq!(failed.stdout, points(&["2"]));
}

#[test]
fn data_in_a_message_cannot_reorder_its_line() {
    Scratch::new().run(&["run", "sum"], points(&[r#""a\u202eb""#])).fails(1, r"a\u{202e}b");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let scratch = Scratch::new();
    let mut command = scratch.command(&["run", "resample(1s)", STEPS]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "[");
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn later_sources_of_a_variable_win() {
    let scratch = Scratch::new();
    scratch.write("v.toml", "b = 2\nc = 2");
    scratch.write("e.json", "{\"id\": 7}");
    let script = "let a = 1; let b = 1; let c = 1; [@a, @b, @c, @d, @event.id, @execution_date]";
    let options = "--var c=3 --vars v.toml --runtime-vars d -4 --event e.json --execution-date 1970-01-02 --tz +01:00";
    let args: Vec<_> = ["run", script].into_iter().chain(options.split(' ')).collect();
    assert_eq!(scratch.run(&args, points(&["0"])).success(), points(&["[1,2,3,-4,7,82800]"]));
    scratch.run(&["run", "$", "--runtime-vars", "a", "1", "steps.json"], "").fails(2, "no value for `steps.json`");
}

#[test]
fn warnings_go_to_standard_error_unless_it_is_quiet() {
    let scratch = Scratch::new();
    let args = ["run", "let limit = 1; .tmep", "--var", "limt=2", "--quiet"];
    let warned = scratch.run(&args[..4], points(&["{\"temp\":1}"]));
    warned.fails(0, "did you mean `limit`?");
    warned.fails(0, "did you mean `temp`?");
    assert_eq!(scratch.run(&args, points(&["{\"temp\":1}"])).success(), warned.stdout);
}

#[test]
fn a_side_stream_borrows_reading_options_only_if_it_needs_them() {
    let scratch = Scratch::new();
    scratch.write("main.csv", "day,v\n03/04/2024,1\n");
    scratch.write("alike.csv", "day,v\n02/04/2024,2\n");
    scratch.write("other.csv", "time,v\n2024-04-01,3\n");
    let options = "main.csv --time-format %d/%m/%Y --stream a=alike.csv --stream o=other.csv --values -m";
    let args: Vec<_> = ["run", "[align('a').v, align('o').v]"].into_iter().chain(options.split(' ')).collect();
    assert_eq!(scratch.run(&args, "").success(), "[[2,3]]\n");
}

#[test]
fn the_originals_options_work() {
    let scratch = Scratch::new();
    scratch.write("in.txt", "[{\"t\": 5, \"d\": 1}]");
    scratch.run(&["run", "-i", "in.txt", "-o", "out.txt", "-m", "-ifmt=json", "-notimestamp", ".t"], "").success();
    assert_eq!(scratch.read("out.txt"), "[{\"t\":0,\"d\":5}]\n");
}

#[test]
fn a_project_lends_its_transforms_parameters_and_catalog() {
    let scratch = Scratch::new();
    scratch.write("p/pipescript.toml", "[project]\nname = \"p\"\ntimezone = \"Asia/Tokyo\"");
    scratch.write("p/config/parameters.toml", "factor = 3");
    scratch.write("p/config/catalog.toml", "[raw]\ntype = \"jsonl\"\npath = \"data/raw.jsonl\"");
    scratch.write("p/data/raw.jsonl", points(&["2"]));
    scratch.write("p/transforms/scaled.ps", "def scaled = $ * @factor;");
    let args = ["run", "[scaled, dayhour]", "raw", "--project", "p", "--var", "factor=4"];
    assert_eq!(scratch.run(&args[..5], "").success(), points(&["[6,9]"]));
    assert_eq!(scratch.run(&args, "").success(), points(&["[8,9]"]));
    let inside = crate::common::finish(scratch.command(&args[..3]).current_dir(scratch.path().join("p/data")), b"");
    assert_eq!(inside.success(), points(&["[6,9]"]));
}

#[test]
fn entries_are_only_read_together_if_their_options_agree() {
    let scratch = Scratch::new();
    scratch.write("pipescript.toml", "[project]\nname = \"p\"");
    let catalog = "plain = {type = 'csv', path = 'a.csv'}\ntokyo = {type = 'csv', path = 'a.csv', tz = 'Asia/Tokyo'}";
    scratch.write("config/catalog.toml", catalog);
    scratch.write("a.csv", "t,d\n1,5\n");
    scratch.write("b.jsonl", points(&["6"]));
    assert_eq!(scratch.run(&["run", "$", "plain", "b.jsonl", "--values", "-m"], "").success(), "[5,6]\n");
    scratch.run(&["run", "$", "plain", "tokyo"], "").fails(2, "in different ways");
    scratch.run(&["run", "$", "plian"], "").fails(1, "did you mean `plain`?");
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_the_old_file_and_no_other() {
    use std::io::Write;

    for signal in ["-INT", "-TERM"] {
        let scratch = Scratch::new();
        scratch.write("out.jsonl", "old\n");
        let mut child = scratch.command(&["run", "$", "-o", "out.jsonl"]).stdin(Stdio::piped()).spawn().unwrap();
        let mut open_pipe = child.stdin.take().unwrap();
        open_pipe.write_all(points(&["1"]).as_bytes()).unwrap();
        let files = || std::fs::read_dir(scratch.path()).unwrap().count();
        while files() < 2 {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        std::process::Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!((files(), scratch.read("out.jsonl").as_str()), (1, "old\n"));
    }
}
