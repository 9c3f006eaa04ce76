use std::time::{Duration, UNIX_EPOCH};

use crate::{lines, node, project};

const PRINT: &str = "out = {type = 'jsonl', path = '-', values = true}\n";

fn copy() -> String {
    node("copy", "in", "out", "$")
}

#[test]
fn every_format_comes_back_as_it_went() {
    for (kind, name) in
        [("json", "a.json"), ("jsonl", "a.jsonl.gz"), ("csv", "a.csv"), ("tsv", "a.tsv.zst"), ("parquet", "a.parquet")]
    {
        let catalog =
            format!("in = {{type = 'csv', path = 'in.csv'}}\nmid = {{type = '{kind}', path = '{name}'}}\n{PRINT}");
        let project = project(&catalog, &(node("there", "in", "mid", "$") + &node("back", "mid", "out", "[t, .v]")));
        project.write("in.csv", "ts,v\n1700000000,1.5\n1700000060,2.5\n");
        assert_eq!(project.pipeline(&[]).stdout, "[1700000000,1.5]\n[1700000060,2.5]\n", "{kind}");
    }
}

#[test]
fn a_table_keeps_its_columns_and_spelling_through_several_nodes() {
    let catalog = "in = {type = 'csv', path = 'in.csv'}\nout = {type = 'csv', path = 'out/a.csv'}";
    let project = project(catalog, &(node("a", "in", "x", "if .v > 1") + &node("b", "x", "out", "if .v < 9")));
    project.write("in.csv", "time,v\n2024-01-01,1\n2024-01-02,2.50\n");
    project.all_ways();
    assert_eq!(project.read("out/a.csv"), "time,v\n2024-01-02,2.50\n");
    project.write("in.csv", "time,v\n2024-01-01,1\n");
    project.all_ways();
    assert_eq!(project.read("out/a.csv"), "time,v\n");
}

#[test]
fn canonadas_entries_load_unchanged_and_hold_the_data_alone() {
    let catalog = "[in]\ntype = 'canonada.json_multi'\nkeys = []\npath = 'in'\nowner = 'anyone'\n\
        [out]\ntype = 'canonada.csv_rows'\nkeys = ['d']\nheaders = ['d', 't']\npath = 'out/rows.csv'\n";
    let project = project(catalog, &copy());
    project.write("in/b.json", r#"{"t": 5, "d": "second"}"#);
    project.write("in/a/z.json", r#"{"t": 7, "d": "first"}"#);
    project.write("in/notes.txt", "no item");
    project.write("in/._b.json", "no item");
    project.all_ways();
    assert_eq!(project.read("out/rows.csv"), "d,t\nfirst,7\nsecond,5\n");
}

#[test]
fn documents_are_named_by_key_stem_row_or_filename() {
    let named = |entry: &str, script: &str| {
        let catalog = format!("in = {{{entry}}}\nout = {{type = 'json_multi', path = 'out'}}");
        let project = project(&catalog, &node("n", "in", "out", script));
        project.write("in/stem.json", "{\"a\": \"x\", \"b\": 2}\n");
        project.all_ways();
        project.list("out").into_iter().map(|name| project.read(&format!("out/{name}")) + &name).collect::<String>()
    };
    assert_eq!(named("type = 'json_multi', path = 'in', keys = ['a', 'b']", ".b"), "2\nx_2.json");
    assert_eq!(named("type = 'json_multi', path = 'in'", ".b"), "2\nstem.json");
    assert_eq!(named("type = 'jsonl', path = 'in/stem.json'", ".b"), "2\n1.json");
    assert_eq!(named("type = 'json_multi', path = 'in'", "{filename: \"own\", data: [.b,]}"), "[2]\nown.json");
}

#[test]
fn a_repeated_key_stops_the_run() {
    let project = project(&format!("in = {{type = 'csv', path = 'in.csv', keys = ['id']}}\n{PRINT}"), &copy());
    project.write("in.csv", "id\n1\n2\n1\n");
    project.try_pipeline(&[]).fails(1, &["entry `in`", "two items have the key `1`"]);
    project.write(
        "config/catalog.toml",
        "in = {type = 'csv', path = 'in.csv'}\nout = {type = 'csv', path = 'o.csv', keys = ['id']}",
    );
    project.try_pipeline(&[]).fails(1, &["entry `out`", "two items have the key `1`"]);
    project.write("config/catalog.toml", format!("in = {{type = 'json_multi', path = 'in'}}\n{PRINT}"));
    project.write("in/a/same.json", "1");
    project.write("in/b/same.json", "2");
    project.try_pipeline(&[]).fails(1, &["two items have the key `same`"]);
}

#[test]
fn paths_take_variables_whose_values_are_not_patterns() {
    let catalog = format!("in = {{type = 'jsonl', path = '{{folder}}/{{execution_date:%Y-%m-%d}}/*.jsonl'}}\n{PRINT}");
    let project = project(&catalog, &copy());
    project.write("pipescript.toml", "[project]\ntimezone = 'Asia/Tokyo'");
    project.write("[a]/2024-03-02/2.jsonl", "2");
    project.write("[a]/2024-03-02/1.jsonl", "1");
    project.write("a/2024-03-02/1.jsonl", "0");
    assert_eq!(project.pipeline(&["--var", "folder=[a]", "--execution-date", "2024-03-01T20:00:00Z"]).stdout, "1\n2\n");
    project.try_pipeline(&[]).fails(2, &["`folder` is not set"]);
    project.try_pipeline(&["--var", "folder=none"]).fails(1, &["no file matches", "optional"]);
    project.write("config/catalog.toml", catalog.replace("'jsonl', path = '{", "'jsonl', optional = true, path = '{"));
    assert_eq!(project.pipeline(&["--var", "folder=none"]).stdout, "");
}

#[test]
fn files_are_chosen_by_their_modification_time() {
    let entry = "in = {type = 'jsonl', path = '*.jsonl', modified_since = '{day}', modified_until = 1970-01-04}";
    let project = project(&format!("{entry}\n{PRINT}"), &copy());
    for day in 1..=4 {
        let file = std::fs::File::options().append(true).open(project.write(&format!("{day}.jsonl"), day.to_string()));
        file.unwrap().set_modified(UNIX_EPOCH + Duration::from_secs((day - 1) * 86_400)).unwrap();
    }
    assert_eq!(project.pipeline(&["--var", "day=1970-01-02"]).stdout, "2\n3\n");
}

#[test]
fn schemas_are_checked_on_read_and_on_write() {
    let catalog = "in = {type = 'jsonl', path = 'in.jsonl', schema = 'small.json'}\n\
        out = {type = 'jsonl', path = 'out.jsonl', schema = 'small.json'}";
    let project = project(catalog, &node("n", "in", "out", "$ * 2"));
    project.write("small.json", r#"{"type": "number", "maximum": 10}"#);
    project.write("in.jsonl", "1\n11\n");
    project.try_pipeline(&[]).fails(1, &["entry `in`", "maximum", "in.jsonl, line 2"]);
    project.write("in.jsonl", "1\n6\n");
    project.try_pipeline(&[]).fails(1, &["entry `out`", "12"]);
    assert!(!project.path().join("out.jsonl").exists());
}

#[test]
fn append_adds_and_replace_does_not() {
    let catalog = "a = {type = 'csv', path = 'a.csv', mode = 'append'}\nb = {type = 'csv', path = 'b.csv'}\n\
        c = {type = 'json_multi', path = 'c', mode = 'append'}";
    let project = project(catalog, &node("n", "", "a b c", "{a: {n: @n}, b: {n: @n}, c: {filename: @n, data: 0}}"));
    project.pipeline(&["--var", "n=1"]);
    project.pipeline(&["--var", "n=2"]);
    assert_eq!([project.read("a.csv"), project.read("b.csv")], ["n\n1\n2\n", "n\n2\n"]);
    assert_eq!(project.list("c"), ["1.json", "2.json"]);
}

#[test]
fn standard_input_is_read_only_as_far_as_it_is_needed() {
    let pipeline = node("a", "in", "x", "$ * 2") + &node("b", "x", "out", "take(2)");
    let project = project(&format!("in = {{type = 'jsonl', path = '-'}}\n{PRINT}"), &pipeline);
    let outcome = project.run(&["run", "pipelines", "p"], lines(1..50_000) + "\"bad\"\n");
    assert_eq!((outcome.status, &*outcome.stdout), (Some(0), "2\n4\n"), "{}", outcome.stderr);
}

#[cfg(unix)]
#[test]
fn commands_speak_json_lines_and_write_only_after_success() {
    let catalog = "in = {type = 'command', read = ['sh', '-c', 'echo \"$0\"; echo 2; exit {status}', '{first}']}\n\
        out = {type = 'command', values = true, write = ['sh', '-c', 'cat > got']}";
    let project = project(catalog, &node("n", "in", "out", "$ + 1"));
    project.try_pipeline(&["--var", "first=1", "--var", "status=3"]).fails(1, &["exit status: 3"]);
    assert!(!project.path().join("got").exists());
    project.pipeline(&["--var", "first=1", "--var", "status=0"]);
    assert_eq!(project.read("got"), "2\n3\n");
    assert_eq!(
        project.succeeds(&["run", "sum", "in", "--values", "--var", "first=5", "--var", "status=0"]).stdout,
        "5\n7\n"
    );
}

#[test]
fn a_wrong_entry_is_refused_with_a_close_name() {
    for (entry, words) in [
        ("type = 'csv', path = 'a.csv', partitoned = true", "did you mean `partitioned`"),
        ("type = 'jsnol', path = 'a'", "did you mean `jsonl`"),
        ("type = 'csv'", "no `path`"),
        ("type = 'csv', path = 'a.csv', mode = 'apend'", "did you mean `append`"),
    ] {
        project(&format!("in = {{{entry}}}\n{PRINT}"), &copy()).try_pipeline(&[]).fails(2, &["entry `in`", words]);
    }
}

#[test]
fn misspelt_fields_and_missing_times_do_not_pass_silently() {
    let project = project(&format!("in = {{type = 'csv', path = '*.csv'}}\n{PRINT}"), "");
    project.write("a.csv", "time,value\n2024-01-01,1\n");
    let run = |first: &str, second: &str| {
        project.write("pipelines/p.toml", node("a", "in", "x", first) + &node("b", "x", "out", second));
        project.try_pipeline(&[])
    };
    run(".valeu", "$").fails(2, &["did you mean `value`"]);
    run("$", ".valeu").fails(0, &["node `b`: no item has the field `valeu`"]);
    project.write("b.csv", "value\n2\n");
    run("$", "window(1d, count)").fails(2, &["reads time"]);
}
