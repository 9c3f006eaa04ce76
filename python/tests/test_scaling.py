"""Real Redis, Celery workers and Dask, all started here on loopback."""

import base64
import concurrent.futures
import contextlib
import http.server
import json
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import distributed
import pipescript
import pipescript.celery
import pytest
import redis
from pipescript import _host
from projects import command, contents, make

SECRET = "s3cr3t-t0ken"
NODES = """
    import os, signal, pathlib

    def halve(item, victim):
        # The first worker to get here dies in the middle of a task.
        if victim and item["v"] == 3.5 and not os.path.exists(mark := pathlib.Path(__file__).with_name("died")):
            mark.touch()
            os.kill(-os.getpgrp() if victim == "group" else os.getpid(), signal.SIGKILL)
        return {"v": item["v"] / 2, "tag": item["tag"]}
"""
PIPELINE = """
    [variables]
    victim = ""

    [[node]]
    name = "halve"
    input = ["readings", "params:victim"]
    output = ["halves"]
    python = "nodes:halve"

    [[node]]
    name = "running"
    input = ["halves"]
    output = ["sums", "totals"]
    script = "{sums: .v:sum, totals: .v}"

    [[node]]
    name = "total"
    input = ["totals"]
    output = ["total"]
    gather = true
    script = "window(100, sum)"
"""


@pytest.fixture
def project(tmp_path):
    """A partitioned project, with what `sequential` writes as `expected`."""
    rows = {n: "".join(f"{1700000000 + 10 * n + i},{n + i / 10},private\n" for i in range(10)) for n in range(8)}
    catalog = """
        readings = {type = "csv", path = "in/*.csv", partitioned = true}
        sums = {type = "csv", path = "out/sums/*.csv"}
        total = {type = "parquet", path = "out/total.parquet"}
    """
    files = {f"in/{n}.csv": "ts,v,tag\n" + text for n, text in rows.items()}
    make(tmp_path, {"config/catalog.toml": catalog, "pipelines/p.toml": PIPELINE, "nodes.py": NODES, **files})
    pipescript.run_pipeline("p", tmp_path, parallelizer="sequential")
    (tmp_path / "out").rename(tmp_path / "expected")
    return tmp_path


def assert_as_sequential(project):
    assert len(contents(project / "expected")) == 10
    assert contents(project / "out") == contents(project / "expected")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextlib.contextmanager
def running(*args, **options):
    process = subprocess.Popen(args, start_new_session=True, stdout=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def redis_server(folder):
    if not shutil.which("redis-server") and not os.environ.get("CI"):
        pytest.skip("redis-server is not installed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with running("redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", cwd=folder):

        def is_up():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        wait_for(is_up)
        yield f"redis://127.0.0.1:{port}/0"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A broker with two workers. The last test to use it kills one."""
    folder = tmp_path_factory.mktemp("celery")
    with redis_server(folder) as url, contextlib.ExitStack() as stack:
        for name in "ab":
            worker = [sys.executable, "-m", "celery", "-A", "pipescript.celery", "worker", "-c", "1", "-n", name]
            stack.enter_context(running(*worker, cwd=folder, env={**os.environ, "CELERY_BROKER_URL": url}))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CELERY_BROKER_URL", url)
            control = pipescript.celery.Submitter(url, None, 30).app.control
            wait_for(lambda: len(control.ping(limit=2)) == 2)
        yield url


@pytest.fixture
def broker(cluster, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", cluster)
    return cluster


def test_celery_from_the_command(project, broker):
    finished = command(project, "run", "pipelines", "p", "--parallelizer", "celery")
    assert finished.returncode == 0, finished.stderr
    assert_as_sequential(project)


def test_celery_with_every_task_delivered_twice(project, broker, monkeypatch):
    send, copies = pipescript.celery.Celery.send_task, []

    def send_twice(app, name, args):
        copies.append(args)
        return send(app, name, args, task_id=send(app, name, args).id)

    monkeypatch.setattr(pipescript.celery.Celery, "send_task", send_twice)
    pipescript.run_pipeline("p", project, parallelizer="celery")
    assert len(copies) >= 8
    late = send(pipescript.celery.Submitter(broker, None, 30).app, pipescript.celery.TASK, copies[0])
    with pytest.raises(pipescript.FileError):
        late.get(timeout=60)
    assert_as_sequential(project)


def test_only_json_references_pass_through_the_broker(project, broker):
    class Service(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["X-Key"] == SECRET and self.path != "/7.9" else 401)
            self.end_headers()

        def log_message(self, *_):
            pass

    node = "[[node]]\nname = 'get'\ninput = ['readings']\nhttp = {url = '{url}/{.v}', credentials = 'api'}"
    make(project, {"pipelines/get.toml": node, "config/credentials.toml": f"[api]\nX-Key = '{SECRET}'"})
    client = redis.Redis.from_url(broker)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Service) as server, client.monitor() as monitor:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with pytest.raises(pipescript.DataError, match="/7.9: the server answered 401"):
            pipescript.run_pipeline("get", project, parallelizer="celery", url=f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
        client.echo("the end")
        commands = list(iter(lambda: monitor.next_command()["command"], "ECHO the end"))
    messages = [line.removeprefix("LPUSH pipescript ") for line in commands if line.startswith("LPUSH pipescript ")]
    assert len(messages) >= 8
    assert all('"content-type": "application/json"' in message for message in messages)
    bodies = [task_in(message) for message in messages]
    assert all(body.keys() == {"version", "run", "pass", "unit", "files"} for body in bodies)
    assert not [line for line in [*commands, *map(str, bodies)] if SECRET in line or "private" in line]


def task_in(message):
    (task,), *_ = json.loads(base64.b64decode(message.split('"body": "')[1].split('"')[0]))
    return json.loads(task)


@pytest.mark.parametrize("victim", ["process", "group"], ids=["its process", "the whole worker"])
def test_celery_with_a_task_that_loses(project, broker, victim):
    pipescript.run_pipeline("p", project, parallelizer="celery", victim=victim)
    assert (project / "died").exists()
    assert_as_sequential(project)


def test_celery_says_when_no_worker_answers(project, monkeypatch):
    monkeypatch.delenv("CELERY_BROKER_URL", raising=False)
    with pytest.raises(pipescript.ScriptError, match="Celery has no broker"):
        pipescript.run_pipeline("p", project, parallelizer="celery")
    with redis_server(project) as url:
        make(project, {"pipescript.toml": f"[celery]\nbroker = '{url}'\ntimeout = '500ms'"})
        with pytest.raises(pipescript.FileError, match="no Celery worker has answered"):
            pipescript.run_pipeline("p", project, parallelizer="celery")
    assert not (project / "out").exists()


@pytest.fixture(scope="module")
def dask():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


class Twice(concurrent.futures.Executor):
    def __init__(self, executor):
        self.executor, self.tasks = executor, 0

    def submit(self, function, /, *args):
        self.tasks += function is _host.work
        self.executor.submit(function, *args)
        return self.executor.submit(function, *args)


def test_dask(project, dask):
    pipescript.run_pipeline("p", project, executor=dask)
    assert_as_sequential(project)


def test_dask_with_every_task_delivered_twice(project, dask):
    twice = Twice(dask.get_executor(pure=False))
    pipescript.run_pipeline("p", project, executor=twice)
    assert twice.tasks == 8
    assert_as_sequential(project)


def test_dask_with_a_worker_killed_in_mid_task(project, dask):
    pipescript.run_pipeline("p", project, executor=dask.get_executor(), victim="process")
    assert (project / "died").exists()
    assert_as_sequential(project)


def test_the_standard_pools(project):
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        pipescript.run_pipeline("p", project, executor=pool)
    assert_as_sequential(project)
    with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        pipescript.run_pipeline("p", project, executor=pool)
        with pytest.raises(pipescript.FileError, match="BrokenProcessPool"):
            pipescript.run_pipeline("p", project, executor=pool, victim="process")
    assert_as_sequential(project)
