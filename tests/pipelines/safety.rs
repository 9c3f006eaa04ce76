use std::collections::BTreeSet;
use std::io::Write;
use std::process::Stdio;
use std::time::Instant;

use crate::common::Scratch;
use crate::{files, lines, node, project};

const DOCUMENTS: &str =
    "in = {type = 'jsonl', path = 'in.jsonl', keys = ['id']}\nout = {type = 'json_multi', path = 'data/out'}";

fn documents(ids: &[&str]) -> Scratch {
    let project = project(DOCUMENTS, &node("n", "in", "out", "$"));
    set_ids(&project, ids);
    project
}

fn set_ids(project: &Scratch, ids: &[&str]) {
    project.write("in.jsonl", lines(ids.iter().map(|id| serde_json::json!({"id": id}))));
}

#[test]
fn no_name_leaves_its_folder() {
    let project = documents(&["../x", "..", "a/../../y", "..\\z", ".hidden", "", "nul\0", "é"]);
    project.pipeline(&[]);
    let names = ["%2E.%2Fx", "%2E.%5Cz", "%2E.", "%2Ehidden", "_", "a%2F..%2F..%2Fy", "nul%00", "é"];
    assert_eq!(
        project.list("data"),
        ["out/.pipescript-files".into()]
            .into_iter()
            .chain(names.map(|name| format!("out/{name}.json")))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
    );
    set_ids(&project, &["a/b", "a%2Fb"]);
    project.try_pipeline(&[]).fails(1, &["two items would be written to the file a%2Fb.json"]);
}

#[test]
fn only_files_that_a_run_wrote_are_replaced_or_removed() {
    let project = documents(&["a", "b"]);
    project.write("data/out/notes.txt", "mine");
    project.pipeline(&[]);
    project.write("data/out/plots/a.png", "mine too");
    set_ids(&project, &["b", "c"]);
    project.pipeline(&[]);
    assert_eq!(project.list("data/out"), ["b.json", "c.json", "notes.txt", "plots/a.png"]);
    for own in ["data/out/own.json", "data/out/plots/b.json"] {
        let path = project.write(own, "1");
        let before = files(project.path());
        project.try_pipeline(&[]).fails(1, &["which no run wrote"]);
        assert_eq!(files(project.path()), before);
        std::fs::remove_file(path).unwrap();
    }
}

#[test]
fn the_projects_own_folder_is_no_output() {
    let project = project("out = {type = 'json_multi', path = '.'}", &node("n", "", "out", "1"));
    project.try_pipeline(&[]).fails(2, &["holds the project"]);
}

#[test]
fn an_output_may_lie_in_another_outputs_folder() {
    let project = documents(&["a"]);
    project.write("config/catalog.toml", format!("{DOCUMENTS}\ninner = {{type = 'csv', path = 'data/out/ids.csv'}}"));
    project.write("pipelines/p.toml", node("n", "in", "out inner", "{out: $, inner: $}"));
    project.pipeline(&[]);
    set_ids(&project, &["b"]);
    project.pipeline(&[]);
    assert_eq!(project.list("data/out"), ["b.json", "ids.csv"]);
    assert_eq!(project.read("data/out/ids.csv"), "id\nb\n");
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_a_private_file_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = project("out = {type = 'jsonl', path = 'link.jsonl', values = true}", &node("n", "", "out", "1"));
    let real = project.write("elsewhere/real.jsonl", "0\n");
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o600)).unwrap();
    symlink(&real, project.path().join("link.jsonl")).unwrap();
    project.pipeline(&[]);
    assert_eq!(
        (project.read("elsewhere/real.jsonl"), real.metadata().unwrap().permissions().mode() & 0o777),
        ("1\n".into(), 0o600)
    );
    assert!(project.path().join("link.jsonl").is_symlink());
}

#[test]
fn a_failed_run_changes_no_output() {
    let project = documents(&["a"]);
    project.write(
        "pipelines/p.toml",
        node("n", "in", "out", "$") + &node("check", "in", "", "ifelse(.id == \"bad\", fail(\"no\"))"),
    );
    project.pipeline(&[]);
    let before = files(&project.path().join("data"));
    set_ids(&project, &["b", "bad"]);
    project.try_pipeline(&[]).fails(1, &["node `check`"]);
    assert_eq!(files(&project.path().join("data")), before);
}

#[test]
fn two_runs_cannot_write_one_entry_at_once() {
    let catalog = "in = {type = 'jsonl', path = '-'}\nout = {type = 'jsonl', path = 'out/a.jsonl', values = true}";
    let project = project(catalog, &node("n", "in", "out", "$"));
    let mut first = project.command(&["run", "pipelines", "p", "-q"]).stdin(Stdio::piped()).spawn().unwrap();
    while !project.path().join("out/.a.jsonl.pipescript/new").exists() {
        assert_eq!(first.try_wait().unwrap(), None);
        std::thread::yield_now();
    }
    project.run(&["run", "pipelines", "p"], "2\n").fails(1, &["another run is writing"]);
    first.stdin.take().unwrap().write_all(b"1\n").unwrap();
    assert!(first.wait().unwrap().success());
    assert_eq!(Vec::from_iter(files(&project.path().join("out")).into_values()), ["1\\n"]);
}

#[test]
fn racing_appends_each_add_all_or_nothing() {
    let project = project(
        "out = {type = 'jsonl', path = 'a.jsonl', values = true, mode = 'append'}",
        &node("n", "", "out", "[1, 2] | each"),
    );
    let runs = [(); 12].map(|()| project.command(&["run", "pipelines", "p"]).stderr(Stdio::null()).spawn().unwrap());
    let succeeded = runs.map(|mut run| run.wait().unwrap().success()).iter().filter(|&&success| success).count();
    assert_eq!(project.read("a.jsonl"), "1\n2\n".repeat(succeeded));
}

#[test]
fn a_run_that_is_killed_at_any_point_leaves_each_output_whole() {
    let names = Vec::from_iter((0..12).map(|n| format!("o{n}")));
    let entry = |(n, name)| format!("{name} = {{type = '{}', path = 'out/{name}'}}\n", ["json_multi", "jsonl"][n % 2]);
    let catalog = format!(
        "in = {{type = 'jsonl', path = 'in.jsonl'}}\n{}",
        String::from_iter(names.iter().enumerate().map(entry))
    );
    let project = project(&catalog, &String::from_iter(names.iter().map(|name| node(name, "in", name, "@round"))));
    project.write("in.jsonl", lines(1..=30));
    project.write("out/o0/mine.txt", "mine");
    let started = Instant::now();
    project.pipeline(&["--var", "round=0"]);
    let whole_run = started.elapsed();

    // The round that an output is from, once all its 30 items agree on that.
    let round_of = |name: &String| {
        let path = project.path().join("out").join(name);
        let items = match path.is_dir() {
            true => (1..=30).map(|n| project.read(&format!("out/{name}/{n}.json"))).collect(),
            false => std::fs::read_to_string(path).unwrap().replace("{\"t\":0,\"d\":", "").replace('}', ""),
        };
        let round: u32 = items.lines().next().unwrap().parse().unwrap();
        assert_eq!(items, lines([round; 30]), "{name}");
        round
    };
    let mut was_killed_while_committing = false;
    for round in 1..200 {
        let mut run =
            project.command(&["run", "pipelines", "p", "-q", "--var", &format!("round={round}")]).spawn().unwrap();
        if round <= 10 {
            std::thread::sleep(whole_run * round / 10);
        } else {
            let watched = project.path().join(format!("out/{}/1.json", names[2 * (round as usize % 3)]));
            while std::fs::read_to_string(&watched).unwrap() != format!("{round}\n") {
                assert!(run.try_wait().unwrap().is_none_or(|status| status.success()));
            }
        }
        run.kill().unwrap();
        run.wait().unwrap();
        let rounds = BTreeSet::from_iter(names.iter().map(round_of));
        assert_eq!(project.read("out/o0/mine.txt"), "mine");
        was_killed_while_committing |= rounds.contains(&round) && rounds.len() > 1;
        if round >= 15 && was_killed_while_committing {
            break;
        }
    }
    assert!(was_killed_while_committing);
    project.pipeline(&["--var", "round=999"]);
    assert!(names.iter().all(|name| round_of(name) == 999));
    assert_eq!(project.path().join("out").read_dir().unwrap().count(), names.len());
}
