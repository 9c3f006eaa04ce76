use std::path::Path;

use crate::common::Scratch;
use crate::server::{Reply, Server};
use crate::{PARALLELIZERS, files};

/// A copy of an example, after a run with each parallelizer.
fn run(name: &str, args: &[&str]) -> Scratch {
    let (copy, source) = (Scratch::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name));
    for path in files(&source).into_keys().filter(|path| !path.starts_with("out")) {
        copy.write(path.to_str().unwrap(), std::fs::read(source.join(&path)).unwrap());
    }
    let written = PARALLELIZERS.map(|name| {
        let mut command = copy.command(&[&["run"], args, &["--parallelizer", name]].concat());
        let outcome = crate::common::finish(command.env("JOKES_TOKEN", "token"), b"");
        assert!(outcome.status == Some(0) && !outcome.stderr.contains("warning"), "{}", outcome.stderr);
        files(&copy.path().join("out"))
    });
    assert!(written.iter().all(|files| *files == written[0]));
    if source.join("tests").exists() {
        copy.succeeds(&["test"]);
    }
    copy
}

#[test]
fn signals() {
    let project = run("signals", &["systems", "analyse"]);
    assert_eq!(project.read("out/stats.csv"), "id,maximum,mean\npump,14,11\nfan,12,11.25\nvalve,16,11.5\n");
    assert!(project.read("out/offset_signals/signal_1.json").contains("[10,12,14,12,10,8]"));
    assert!(project.read("out/centred.jsonl").ends_with("{\"id\":\"valve\",\"time\":5,\"value\":-1.5}\n"));
}

#[test]
fn daily_logs() {
    let project = run(
        "daily_logs",
        &["pipelines", "count_types", "--runtime-vars", "log_folder", "data/logs", "current_date", "2024-03-02"],
    );
    assert_eq!(project.read("out/2024-03-02.csv"), "type,count\nERROR,1\nINFO,2\nWARNING,1\n");
}

#[test]
fn rockets() {
    let project = run("rockets", &["pipelines", "convert", "--var", "conversion_factor=2"]);
    assert_eq!(
        project.read("out/converted.csv"),
        "rocket,radians,velocity\nKestrel,1.5708,500\nHeron,0.7854,241\nSwift,1.0472,600\n"
    );
}

#[test]
fn jokes() {
    let server = Server::start(|request| Reply::ok(&serde_json::json!({"value": {"joke": request.path}}).to_string()));
    let project = run("jokes", &["pipelines", "fetch", "--var", &format!("base_url={}", server.url)]);
    assert_eq!(project.read("out/jokes.txt"), crate::lines((1..=200).map(|id| format!("/jokes/{id}"))));
}
