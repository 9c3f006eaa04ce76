use crate::common::Scratch;
use crate::{files, node, project};

#[test]
fn a_new_project_runs_and_passes_its_tests_untouched() {
    let scratch = Scratch::new();
    scratch.succeeds(&["new", "x"]);
    let summary = scratch.succeeds(&["run", "pipelines", "summarise", "--project", "x"]).stderr;
    assert!(summary.lines().any(|line| line.split_whitespace().take(3).eq(["by_day", "6", "2"])), "{summary}");
    assert_eq!(scratch.read("x/data/daily.csv").lines().nth(1), Some("2024-03-01T00:00:00Z,50,59,68"));
    let first = files(scratch.path());
    scratch.succeeds(&["run", "systems", "all", "--project", "x/data"]);
    assert_eq!(files(scratch.path()), first);
    assert!(scratch.succeeds(&["test", "--project", "x"]).stdout.contains("4 passed"));
    assert!(scratch.read("x/.gitignore").contains("config/credentials.toml"));
    scratch.run(&["new", "x"], "").fails(2, &["exists already"]);
}

#[test]
fn run_and_check_see_the_project_from_any_folder_in_it() {
    let scratch = Scratch::new();
    scratch.succeeds(&["new", "."]);
    let mut command =
        scratch.command(&["run", ".celsius + @offset | fahrenheit | max | if last", "readings", "--values"]);
    let outcome = crate::common::finish(command.current_dir(scratch.path().join("notebooks")), b"");
    assert_eq!(outcome.stdout, "[\n68\n]\n", "{}", outcome.stderr);
    scratch.succeeds(&["check", "fahrenheit + @offset"]);
    assert!(scratch.succeeds(&["catalog", "list"]).stdout.starts_with("readings  csv  data/readings.csv\n"));
    assert!(scratch.succeeds(&["registry", "systems"]).stdout.starts_with("all  Every pipeline"));
    Scratch::new().run(&["catalog", "list"], "").fails(2, &["not in a project", "pipescript new"]);
}

#[test]
fn var_keeps_comments_and_types() {
    let project = project("", "");
    project.write("config/parameters.toml", "# top\nzip = \"01234\" # text\n\n# about a\n[a]\n# old\nx = 1\ny = 2.5\n");
    for change in [&["set", "zip", "99999"][..], &["set", "a.y", "-3.5"], &["set", "b.list=[1, 2]"], &["unset", "a.x"]]
    {
        project.succeeds(&[&["var"], change].concat());
    }
    let edited = "# top\nzip = \"99999\" # text\n\n# about a\n[a]\n# old\ny = -3.5\n\n[b]\nlist = [1, 2]\n";
    assert_eq!(project.read("config/parameters.toml"), edited);
    assert_eq!(project.succeeds(&["catalog", "params"]).stdout, "zip = \"99999\"\na.y = -3.5\nb.list = [1,2]\n");
    project.run(&["var", "set", "a.y", "much"], "").fails(2, &["a.y", "number"]);
    project.run(&["var", "unset", "zap"], "").fails(2, &["did you mean `zip`"]);
    assert_eq!(project.read("config/parameters.toml"), edited);
}

#[test]
fn later_settings_of_a_variable_win() {
    let script = "let a = 1; let b = 1; let c = 1; let d = 1; let e = 1; [@a, @b, @c, @d, @e]";
    let pipeline = format!("[variables]\nc = 3\nd = 3\ne = 3\n{}", node("n", "", "out", script));
    let project = project("out = {type = 'jsonl', path = '-', values = true}", &pipeline);
    project.write("config/parameters.toml", "b = 2\nc = 2\nd = 2\ne = 2\n[deep]\nknown = 1\n");
    project.write("more.toml", "d = 4\ne = 4\n");
    assert_eq!(project.pipeline(&["--var", "e=5", "--vars", "more.toml"]).stdout, "[1,2,3,4,5]\n");
    project.try_pipeline(&["--var", "other=1"]).fails(2, &["nothing declares or uses the variable `other`"]);
    project.try_pipeline(&["--var", "deep.knwon=1"]).fails(2, &["did you mean `deep.known`"]);
}

#[test]
fn a_system_is_checked_whole_and_runs_until_a_pipeline_fails() {
    let catalog = "a = {type = 'jsonl', path = 'a.jsonl'}\nb = {type = 'jsonl', path = 'b.jsonl'}";
    let project = project(catalog, &node("n", "", "a", "1"));
    project.write("pipelines/fails.toml", node("n", "a", "", "fail(\"no\")"));
    project.write("pipelines/last.toml", node("n", "a", "b", "nonsense"));
    project.write("systems/s.toml", "pipelines = ['p', 'fails', 'last']");
    project.run(&["run", "systems", "s"], "").fails(2, &["pipeline `last`", "nonsense"]);
    assert!(!project.path().join("a.jsonl").exists());
    project.write("pipelines/last.toml", node("n", "a", "b", "$"));
    project.run(&["run", "systems", "s"], "").fails(1, &["pipeline `fails`"]);
    assert!(project.path().join("a.jsonl").exists() && !project.path().join("b.jsonl").exists());
}

#[test]
fn names_stay_text_in_every_view() {
    let project = project("", &(node("<b>\"&", "", "x", "1") + &node("next", "x", "", "$")));
    let view = |name: &str| {
        project.succeeds(&["view", "pipelines", "p", "-o", name]);
        project.read(name)
    };
    assert!(view("p.svg").contains("&lt;b&gt;&quot;&amp;"));
    assert!(view("p.dot").contains(r#"label="<b>\"&amp;""#) && view("p.dot").contains("n1 -> n2"));
    assert!(view("p.mmd").contains("n0[\"#60;b#62;#34;#38;\"]"));
    assert!(project.succeeds(&["view", "pipelines", "p"]).stdout.contains("└─ next\n     ← x"));
    project.run(&["view", "pipelines", "p", "-o", "p.png"], "").fails(2, &[".svg"]);
}

#[test]
fn what_needs_python_says_so() {
    let project = project("x = {type = 'module:Class'}", "[[node]]\nname = 'n'\npython = 'module:function'");
    project.try_pipeline(&[]).fails(2, &["needs the Python package"]);
    project.write("pipelines/p.toml", node("n", "x", "", "$"));
    project.try_pipeline(&[]).fails(2, &["needs the Python package"]);
    project.try_pipeline(&["--parallelizer", "celery"]).fails(2, &["needs the Python package"]);
}

#[test]
fn files_saved_on_windows_are_read() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let catalog = "in = {type = 'json_multi', path = 'in'}\nout = {type = 'jsonl', path = '-', values = true}\n";
    let project = project(&windows(catalog), &windows(&node("n", "in", "out", ".v + @more")));
    project.write("config/parameters.toml", windows("more = 1\n"));
    project.write("in/a.JSON", windows("{\n\"v\": 1\n}\n"));
    let wide = windows("{\"v\": 2}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    project.write("in/b.json", wide);
    assert_eq!(project.pipeline(&[]).stdout, "2\n3\n");
}
