"""Times the Python package on a Polars frame in memory, beside Polars itself, and on a file, beside the command.

pip install . polars numpy
cargo build --release && python benches/frames.py
"""

import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import pipescript
import polars as pl
from datasets import Datasets
from polars.testing import assert_series_equal

BINARY = Path(__file__).resolve().parent.parent / "target/release/pipescript"
ROWS = 10_000_000
QUERIES: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {
    "by(.k, .v:sum)": lambda frame: frame.select("time", pl.col("v").cum_sum().over("k")),
    ".v | rolling(5m, mean)": lambda frame: frame.select("time", pl.col("v").rolling_mean_by("time", "5m")),
    "window(1h, .v:mean)": lambda frame: frame.group_by_dynamic("time", every="1h").agg(pl.col("v").mean()),
}


def best(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))


def compare_on_frame(script: str, frame: pl.DataFrame) -> None:
    ours, theirs = lambda: pipescript.run(script, frame).to_polars(), lambda: QUERIES[script](frame)
    assert_series_equal(ours()[:, -1], theirs()[:, -1], check_names=False, rel_tol=1e-9)
    print(f"{script}: pipescript {best(ours):.3f} s, Polars {best(theirs):.3f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        data = Datasets(Path(folder), 2_000_000, seed=1)
        path, script = data.path("readings.jsonl"), "map(.sensor, .level:mean)"
        package = best(lambda: list(pipescript.run(script, path)))
        command = best(lambda: subprocess.run([BINARY, "run", script, path], check=True, capture_output=True))
        print(f"{script} on a file: package {package:.3f} s, command {command:.3f} s")
    frame = pl.DataFrame({"time": data.times(ROWS), "k": data.sensors(ROWS), "v": data.measured(ROWS)})
    for script in QUERIES:
        compare_on_frame(script, frame.set_sorted("time"))


if __name__ == "__main__":
    main()
