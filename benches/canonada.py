"""Times the signals pipeline beside Canonada's, and checks that their statistics agree.

    python benches/canonada.py --canonada VENV/bin/canonada [--pipescript target/release/pipescript] [--files 2000]

Canonada runs in each of its three modes, and the fastest counts. Every timed run starts with no outputs.
"""

import argparse
import csv
import json
import math
import os
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = 1000
MODES = {"one worker": "max_workers=1", "threads": "multiprocessing=False", "processes": "multiprocessing=True"}

CATALOG = """
[raw_signals]
type = "canonada.json_multi"
keys = []
path = "data/raw_signals"

[offset_signals_catalog]
type = "canonada.json_multi"
keys = ["id"]
path = "out/offset_signals"

[stats]
type = "canonada.csv_rows"
keys = ["id"]
headers = ["id", "maximum", "mean"]
path = "out/stats.csv"
"""

CANONADA_PIPELINE = """
from canonada.pipeline import Node, Pipeline

def raised(item, by):
    return {**item, "signal": [sample + by for sample in item["signal"]]}

Pipeline("streaming_pipe", [
    Node("raise", ["raw_signals", "params:section_1.offset"], ["raised"], raised),
    Node("save", ["raised"], ["offset_signals_catalog"], lambda item: item),
    Node("top", ["raised"], ["tops"], lambda item: max(item["signal"])),
    Node("mean", ["raised"], ["means"], lambda item: sum(item["signal"]) / len(item["signal"])),
    Node("row", ["raised", "tops", "means"], ["stats"],
         lambda item, top, mean: {"id": item["id"], "maximum": top, "mean": mean}),
], MODE)
"""

Statistics = dict[str, tuple[float, float]]


def make_project(project: Path, files: int) -> None:
    """One folder serves both: they read the same catalog, parameters and data."""
    shutil.copytree(ROOT / "examples/signals", project, ignore=shutil.ignore_patterns("*.json", "out"))
    (project / "config/catalog.toml").write_text(CATALOG)
    (project / "canonada.toml").write_text('[logging]\nlevel = "ERROR"\nshow_progress = false\n')
    (project / "systems/__init__.py").touch()
    numbers = random.Random(1)
    for number in range(files):
        name = f"{numbers.getrandbits(128):032x}"
        signal = [math.sin(at / 50 + number) + numbers.gauss(0, 0.1) for at in range(SAMPLES)]
        item = {"id": name, "time": list(range(SAMPLES)), "signal": signal}
        (project / f"data/raw_signals/{name}.json").write_text(json.dumps(item))


def measure(command: list[str], project: Path) -> tuple[float, float, Statistics]:
    """The seconds, the peak memory in MB, and the statistics of one run."""
    shutil.rmtree(project / "out", ignore_errors=True)
    (project / "out").mkdir()
    started = time.perf_counter()
    process = subprocess.Popen([*command, "run", "pipelines", "streaming_pipe"], cwd=project, stderr=subprocess.PIPE)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise SystemExit(f"{command[0]} failed: {process.communicate()[1].decode()}")
    with (project / "out/stats.csv").open() as table:
        statistics = {row["id"]: (float(row["maximum"]), float(row["mean"])) for row in csv.DictReader(table)}
    return seconds, usage.ru_maxrss / 1024, statistics


def agree(ours: Statistics, theirs: Statistics) -> bool:
    pairs = (pair for name in ours for pair in zip(ours[name], theirs[name], strict=True))
    return ours.keys() == theirs.keys() and all(math.isclose(a, b) for a, b in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--canonada", type=Path, required=True)
    parser.add_argument("--pipescript", type=Path, default=ROOT / "target/release/pipescript")
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder) / "signals"
        make_project(project, args.files)
        runs = [measure([str(args.pipescript.absolute())], project) for _ in range(3)]
        seconds, megabytes, ours = min(runs, key=lambda run: run[0])
        print(f"{'pipescript':22} {seconds:7.2f} s {megabytes:5.0f} MB")
        for mode in args.modes:
            (project / "pipelines/__init__.py").write_text(CANONADA_PIPELINE.replace("MODE", MODES[mode]))
            their_seconds, megabytes, theirs = measure([str(args.canonada.absolute())], project)
            verdict = f"{their_seconds / seconds:.0f}x our time" if agree(ours, theirs) else "THE STATISTICS DIFFER"
            print(f"{'Canonada, ' + mode:22} {their_seconds:7.2f} s {megabytes:5.0f} MB  {verdict}")


if __name__ == "__main__":
    main()
