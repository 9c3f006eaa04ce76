"""Times pipescript beside DuckDB, Polars, jq and Miller, and checks that all give the same answer.

    pip install polars numpy duckdb
    cargo build --release && python benches/compare.py

Polars also makes the data and reads the answers; the other peers take part if they are installed.
"""

import argparse
import importlib.util
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from datasets import Datasets
from jobs import JOBS, Job
from polars.testing import assert_frame_equal

HERE = Path(__file__).resolve().parent


@dataclass
class Cost:
    seconds: float
    megabytes: float


def measure(command: str) -> tuple[Cost, bytes]:
    """Runs a shell command through GNU time, because a child of this process would start out with its memory."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        run = subprocess.run(
            ["time", "-f%M", "-o", report.name, "sh", "-c", command], check=True, stdout=subprocess.PIPE
        )
        return Cost(time.perf_counter() - start, int(report.read()) / 1024), run.stdout


def commands(job: Job, data: Datasets, binary: Path, output: Path) -> dict[str, str]:
    """The shell command of each tool that runs as a whole process."""
    source = shlex.quote(str(data.path(job.file)))
    flags = [*job.flags, "--to", job.output, *([] if job.timed else ["--values"])]
    flags += ["--stream", f"side={data.path(job.side)}"] if job.side else []
    ours = shlex.join([str(binary), "run", job.script, *flags])
    found = {"pipescript": f"cat {source} | {ours}" if job.piped else f"{ours} {source}"}
    if job.jq and shutil.which("jq"):
        found["jq"] = f"jq -nc {shlex.quote(job.jq)} {source}"
    if job.miller and shutil.which("mlr"):
        found["miller"] = f"mlr --i{job.file.split('.')[1]} --o{job.output} {job.miller} {source}"
    return {tool: f"{command} > {shlex.quote(str(output))}" for tool, command in found.items()}


def best_of(runs: int, command: str, output: Path) -> Cost:
    costs = []
    for _ in range(runs):
        output.unlink(missing_ok=True)
        costs.append(measure(command)[0])
    return min(costs, key=lambda cost: cost.seconds)


def answer(job: Job, output: Path) -> pl.DataFrame:
    """An output as a flat table, with numbered columns and every number a float."""
    if job.output == "parquet":
        frame = pl.read_parquet(output)
    elif job.output == "csv":
        frame = pl.read_csv(output, infer_schema_length=10_000)
    else:
        lines = pl.Series(output.read_text().splitlines())
        frame = pl.read_ndjson(('{"row":' + lines + "}").str.join("\n").item().encode(), infer_schema_length=None)
    while structs := frame.select(pl.selectors.struct()).columns:
        frame = frame.unnest(structs)
    frame = frame.with_columns(pl.selectors.numeric().cast(pl.Float64))
    frame.columns = [str(number) for number in range(frame.width)]
    if job.timed:
        frame = frame.with_columns((pl.col("0") * 1000).round().cast(pl.Int64))
    return frame if job.ordered else frame.sort(frame.columns)


def run_job(job: Job, data: Datasets, options: argparse.Namespace) -> dict[str, Cost]:
    output = data.folder / f"answer.{job.output}"
    whole = commands(job, data, options.bin, output)
    costs = {"pipescript": best_of(options.runs, whole.pop("pipescript"), output)}
    ours = answer(job, output) if options.peers else pl.DataFrame()
    for peer in options.peers:
        if peer in whole:
            costs[peer] = best_of(1, whole[peer], output)
        elif peer in ("duckdb", "polars") and importlib.util.find_spec(peer):
            inputs = [data.path(name) for name in (job.file, job.side) if name]
            arguments = [sys.executable, HERE / "peers.py", peer, job.name, options.runs, output, *inputs]
            cost, seconds = measure(shlex.join(map(str, arguments)))
            costs[peer] = Cost(float(seconds), cost.megabytes)
        else:
            continue
        try:
            assert_frame_equal(ours, answer(job, output), rel_tol=1e-9, abs_tol=1e-9)
        except AssertionError as difference:
            sys.exit(f"{job.name}: pipescript and {peer} disagree\n{difference}")
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", help="the names of the jobs to run; all by default")
    parser.add_argument("--bin", type=Path, default=HERE.parent / "target/release/pipescript")
    parser.add_argument("--peers", nargs="*", default=["duckdb", "polars", "jq", "miller"])
    parser.add_argument("--rows", type=int, default=2_000_000, help="records; there are 2.5 times as many datapoints")
    parser.add_argument("--runs", type=int, default=3, help="each time is the best of this many")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folder = Path(tempfile.gettempdir()) / f"pipescript-bench-{os.getuid()}-{options.rows}-{options.seed}"
    data = Datasets(folder, options.rows, options.seed)

    tools = ["pipescript", *options.peers]
    print("| job | input MB | " + " | ".join(f"{tool} s (MB)" for tool in tools) + " | ratio |")
    print("| --- |" + " ---: |" * (len(tools) + 2))
    ratios = []
    for job in (job for job in JOBS if job.name in options.jobs or not options.jobs):
        costs = run_job(job, data, options)
        cells = [f"{costs[tool].seconds:.3f} ({costs[tool].megabytes:.0f})" if tool in costs else "" for tool in tools]
        ours, *others = (cost.seconds for cost in costs.values())
        ratios += [min(others) / ours] if others else []
        size, ratio = data.path(job.file).stat().st_size / 1e6, f"{ratios[-1]:.1f}" if others else ""
        print(f"| {job.name} | {size:.0f} | {' | '.join(cells)} | {ratio} |", flush=True)
    if ratios:
        print(
            f"\nThe ratio is the fastest peer's time over ours. Geometric mean: {statistics.geometric_mean(ratios):.1f}"
        )


if __name__ == "__main__":
    main()
