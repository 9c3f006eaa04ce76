use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use crate::common::{Scratch, finish};
use crate::server::{Reply, Server};
use crate::{PARALLELIZERS, files, lines, project};

const SECRET: &str = "s3cr3t-t0ken";

type Failure = fn() -> Reply;

/// A project that fetches `/1` to `/count`. `settings` are more keys of the `http` table.
pub fn fetching(server: &Server, count: u32, settings: &str) -> Scratch {
    let catalog = "in = {type = 'jsonl', path = 'in.jsonl'}\nout = {type = 'lines', path = 'out/a.txt'}";
    let node = format!(
        "[[node]]\nname = 'get'\ninput = ['in']\noutput = ['out']\n[node.http]\nurl = '{{base}}/{{$}}'\n{settings}"
    );
    let project = project(catalog, &node);
    project.write("config/parameters.toml", format!("base = '{}'", server.url));
    project.write("config/credentials.toml", format!("[api]\nX-Api-Key = '{SECRET}'"));
    project.write("in.jsonl", lines(1..=count));
    project
}

fn edit(project: &Scratch, from: &str, to: &str) {
    project.write("pipelines/p.toml", project.read("pipelines/p.toml").replacen(from, to, 1));
}

#[test]
fn io_has_hundreds_of_requests_waiting_and_keeps_their_order() {
    let (arrived, enough) = (Mutex::new(0), Condvar::new());
    let server = Server::start(move |request| {
        let mut count = arrived.lock().unwrap();
        *count += 1;
        enough.notify_all();
        let waited = enough.wait_timeout_while(count, Duration::from_secs(60), |count| *count < 200).unwrap().1;
        if waited.timed_out() { Reply::status(400, "") } else { Reply::ok(&request.path) }
    });
    let project = fetching(&server, 500, "timeout = '90s'");
    project.pipeline(&["--parallelizer", "io"]);
    assert_eq!(project.read("out/a.txt"), lines((1..=500).map(|id| format!("/{id}"))));
}

#[test]
fn no_more_requests_wait_than_there_are_workers() {
    let waiting = AtomicUsize::new(0);
    let server = Server::start(move |request| {
        let others = waiting.fetch_add(1, Ordering::SeqCst);
        std::thread::sleep(Duration::from_millis(2));
        waiting.fetch_sub(1, Ordering::SeqCst);
        if others < 3 { Reply::ok(&request.path) } else { Reply::status(400, "") }
    });
    let project = fetching(&server, 40, "");
    project.all_ways();
    assert_eq!(server.requests().len(), 40 * PARALLELIZERS.len());
}

#[test]
fn passing_failures_are_retried_and_lasting_ones_reported() {
    let failures: [(Failure, &str); 4] = [
        (|| Reply::status(429, ""), "429 Too Many Requests"),
        (|| Reply::status(500, ""), "500 Internal Server Error"),
        (|| Reply::Hang, "timed out"),
        (|| Reply::Cut, "the connection failed"),
    ];
    for (failure, words) in failures {
        let calls = AtomicUsize::new(0);
        let server =
            Server::start(
                move |_| if calls.fetch_add(1, Ordering::Relaxed) < 3 { failure() } else { Reply::ok("at last") },
            );
        let project = fetching(&server, 1, "retries = 1\ntimeout = '1s'");
        project.try_pipeline(&[]).fails(1, &[words, "after 2 attempts", "/1"]);
        project.pipeline(&[]);
        assert_eq!(project.read("out/a.txt"), "at last\n");
    }
}

#[test]
fn other_errors_are_not_retried() {
    let server = Server::start(|_| Reply::status(404, ""));
    fetching(&server, 1, "").try_pipeline(&[]).fails(1, &["404 Not Found", "in.jsonl, line 1"]);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_retry_waits_as_long_as_the_server_asks() {
    let first = Mutex::new(None::<Instant>);
    let server =
        Server::start(move |_| match first.lock().unwrap().get_or_insert_with(Instant::now).elapsed().as_secs() {
            0 => Reply::status(503, "Retry-After: 1"),
            _ => Reply::ok("now"),
        });
    fetching(&server, 1, "retries = 1").pipeline(&[]);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn an_items_data_stays_text_in_the_url() {
    let server = Server::start(|request| Reply::ok(&format!("{} {} {}", request.method, request.path, request.body)));
    let project = fetching(&server, 0, "method = 'post'");
    edit(&project, "{$}", "{.a.b}?q={query}");
    project.write("in.jsonl", r#"{"a": {"b": "../x?y#é"}}"#);
    project.pipeline(&["--var", "query=a&b c"]);
    assert_eq!(project.read("out/a.txt"), "POST /..%2Fx%3Fy%23%C3%A9?q=a%26b%20c {\"a\":{\"b\":\"../x?y#é\"}}\n");
    project.write("in.jsonl", r#"{"a": {"b": ".."}}"#);
    project.try_pipeline(&["--var", "query=a"]).fails(1, &["`..` cannot be a part"]);
    edit(&project, "{base}/", "{base}");
    project.try_pipeline(&["--var", "query=a"]).fails(2, &["after the host"]);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_credential_follows_no_redirect_to_another_host() {
    let other = Server::start(|_| Reply::ok("elsewhere"));
    let away = format!("Location: {}/", other.url);
    let server =
        Server::start(move |request| Reply::status(302, if request.path == "/1" { "Location: /near" } else { &away }));
    let project = fetching(&server, 1, "credentials = 'api'");
    project.write("config/credentials.toml", "[api]\nX-Api-Key = 'key ${TOKEN}'");
    project.try_pipeline(&[]).fails(2, &["TOKEN is not set"]);
    assert_eq!(finish(project.command(&["run", "pipelines", "p"]).env("TOKEN", SECRET), b"").status, Some(0));
    let has_secret =
        |server: &Server| Vec::from_iter(server.requests().iter().map(|request| request.headers.contains(SECRET)));
    assert_eq!((has_secret(&server), has_secret(&other)), (vec![true, true], vec![false]));
}

#[test]
fn a_credential_appears_in_no_output_log_or_error() {
    let server = Server::start(|request| match &*request.path {
        "/1" => Reply::Send(401, String::new(), request.headers.clone()),
        "/2" => Reply::status(302, &format!("Location: ftp://{SECRET}")),
        _ => Reply::ok("fine"),
    });
    let project = fetching(&server, 3, "credentials = 'api'");
    let mut said = Vec::from(PARALLELIZERS.map(|name| project.try_pipeline(&["--parallelizer", name])));
    edit(&project, "[[node]]", "error_tolerant = true\n[[node]]");
    said.push(project.pipeline(&["--parallelizer", "processes"]));
    assert_eq!(project.read("data/rejects/p.jsonl").lines().count(), 2);
    said.push(project.succeeds(&["view", "pipelines", "p", "-o", "p.svg"]));
    for broken in [format!("[api]\nX-Api-Key = {SECRET}"), format!("[api]\nX-Api-Key = \"{SECRET}\\u0000\"")] {
        project.write("config/credentials.toml", broken);
        said.push(project.try_pipeline(&[]));
        said[said.len() - 1].fails(2, &[]);
    }
    std::fs::remove_file(project.path().join("config/credentials.toml")).unwrap();
    let everything = format!("{said:?}{:?}", files(project.path()));
    assert!(everything.contains("401") && !everything.contains(SECRET), "{everything}");
}
