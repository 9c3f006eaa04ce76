"""Times a partitioned pipeline on two Celery workers beside two child processes, and checks that the outputs agree.

    pip install ".[celery]"
    python benches/parallelizers.py [--tasks 8] [--seconds 1] [--runs 3]

It starts `redis-server` and the workers on loopback. A time is that of the whole command, with the workers warm.
"""

import argparse
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from pipescript.celery import Submitter

WORKERS = 2
ROWS = 10
CATALOG = """
readings = {type = "csv", path = "in/*.csv", partitioned = true}
sums = {type = "csv", path = "out/*.csv"}
"""
PIPELINE = """
[[node]]
name = "compute"
input = ["readings", "params:row_seconds"]
output = ["halves"]
python = "nodes:halve"

[[node]]
name = "running"
input = ["halves"]
output = ["sums"]
script = "sum"
"""
NODES = """
import time

def halve(item, seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        sum(range(10_000))
    return item["v"] / 2
"""


def make_project(project: Path, tasks: int) -> None:
    files = {"pipescript.toml": "", "config/catalog.toml": CATALOG, "pipelines/p.toml": PIPELINE, "nodes.py": NODES}
    for task in range(tasks):
        files[f"in/{task}.csv"] = "v\n" + "".join(f"{task * ROWS + row}\n" for row in range(ROWS))
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)


@contextlib.contextmanager
def running(command: list[str], folder: Path) -> Iterator[None]:
    process = subprocess.Popen(command, cwd=folder, start_new_session=True, stdout=subprocess.DEVNULL)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"{what} did not start")
        time.sleep(0.05)


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def cluster(folder: Path) -> Iterator[None]:
    """Redis and the workers. Later commands find them through the environment."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = os.environ["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{port}/0"
    with contextlib.ExitStack() as stack:
        stack.enter_context(running(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], folder))
        wait_for("Redis", lambda: is_listening(port))
        for name in range(WORKERS):
            worker = [sys.executable, "-m", "celery", "-A", "pipescript.celery", "worker", "-c", "1", "-n", f"w{name}"]
            stack.enter_context(running(worker, folder))
        control = Submitter(url, None, 30).app.control
        wait_for("the workers", lambda: len(control.ping(limit=WORKERS)) == WORKERS)
        yield


def measure(project: Path, options: list[str], task_seconds: float) -> tuple[float, dict[str, bytes]]:
    """The seconds and the outputs of one run."""
    shutil.rmtree(project / "out", ignore_errors=True)
    command = [sys.executable, "-m", "pipescript", "run", "pipelines", "p", "--quiet", *options]
    started = time.perf_counter()
    subprocess.run([*command, "--var", f"row_seconds={task_seconds / ROWS}"], cwd=project, check=True)
    return time.perf_counter() - started, {path.name: path.read_bytes() for path in (project / "out").iterdir()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", type=int, default=8, help="how many partitions there are")
    parser.add_argument("--seconds", type=float, default=1, help="the CPU time of each")
    parser.add_argument("--runs", type=int, default=3, help="how many runs there are, of which the fastest counts")
    args = parser.parse_args()
    ways = {
        "processes": ["--parallelizer", "processes", "--workers", str(WORKERS)],
        "celery": ["--parallelizer", "celery"],
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    with tempfile.TemporaryDirectory() as folder, cluster(project := Path(folder)):
        make_project(project, args.tasks)
        _, expected = measure(project, ["--parallelizer", "sequential"], 0)
        measure(project, ways["celery"], 0)
        for _ in range(args.runs):
            for name, options in ways.items():
                seconds, outputs = measure(project, options, args.seconds)
                if outputs != expected:
                    raise SystemExit(f"{name} wrote other bytes than sequential")
                times[name].append(seconds)
    processes, celery = min(times["processes"]), min(times["celery"])
    print(f"processes {processes:6.2f} s\ncelery    {celery:6.2f} s  {celery / processes:.2f}x, with the same bytes")


if __name__ == "__main__":
    main()
