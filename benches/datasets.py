"""The benchmark's inputs, made from a seed."""

import gzip
import json
import random
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

ISO = "%Y-%m-%dT%H:%M:%S%.3fZ"
WORDS = [
    "pump",
    "valve",
    "filter",
    "pressure",
    "drop",
    "rise",
    "check",
    "passed",
    "failed",
    "door",
    "open",
    "closed",
    "power",
    "lost",
    "restored",
]


class Datasets:
    """Makes each file the first time that a job asks for it."""

    def __init__(self, folder: Path, rows: int, seed: int) -> None:
        self.folder, self.rows, self.seed = folder, rows, seed
        self.random = np.random.default_rng(seed)

    def path(self, name: str) -> Path:
        path = self.folder / name
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            self.random = np.random.default_rng(self.seed)
            partial = path.with_name(f"partial-{name}")
            self.write(name, partial)
            partial.rename(path)
        return path

    def write(self, name: str, path: Path) -> None:
        stem, form = name.split(".", 1)
        if form.endswith(".gz"):
            with self.path(name.removesuffix(".gz")).open("rb") as plain, gzip.open(path, "wb", 3) as packed:
                shutil.copyfileobj(plain, packed)
        elif stem == "sparse":
            path.write_text("".join(self.sparse_lines()))
        elif form == "parquet":
            getattr(self, stem)().write_parquet(path)
        else:
            frame = getattr(self, stem)().with_columns(pl.selectors.datetime().dt.strftime(ISO))
            writers: dict[str, Callable[[Path], object]] = {
                "jsonl": frame.write_ndjson,
                "json": frame.write_json,
                "csv": frame.write_csv,
                "log": lambda path: frame.write_csv(path, include_header=False, quote_style="never"),
            }
            writers[form](path)

    def milliseconds(self, rows: int, mean_step: int = 1000) -> pl.Series:
        return pl.Series(1_720_000_000_000 + np.cumsum(self.random.integers(1, 2 * mean_step, rows)))

    def times(self, rows: int, mean_step: int = 1000) -> pl.Series:
        return self.milliseconds(rows, mean_step).cast(pl.Datetime("ms", "UTC"))

    def among(self, choices: list[str], rows: int) -> pl.Series:
        return pl.Series(choices).gather(self.random.integers(len(choices), size=rows))

    def measured(self, rows: int, digits: int = 2) -> pl.Series:
        return pl.Series(self.random.normal(50, 15, rows).round(digits))

    def sentences(self, rows: int, shortest: int, longest: int) -> pl.Series:
        lengths = self.random.integers(shortest, longest, 5000)
        return self.among([" ".join(self.random.choice(WORDS, length)) for length in lengths], rows)

    def sensors(self, rows: int) -> pl.Series:
        return self.among([f"sensor-{number}" for number in range(800)], rows)

    def points(self) -> pl.DataFrame:
        rows = self.rows * 5 // 2
        return pl.DataFrame({"t": (self.milliseconds(rows).to_numpy() / 1000), "d": self.measured(rows)})

    def readings(self) -> pl.DataFrame:
        rows = self.rows
        return pl.DataFrame(
            {
                "time": self.times(rows),
                "sensor": self.sensors(rows),
                "state": self.among(["idle", "heating", "cooling", "fault"], rows),
                "pulses": self.random.integers(500, size=rows),
                "level": self.measured(rows),
                "x": self.measured(rows, 5),
                "y": self.measured(rows, 5),
                "alarm": self.random.random(rows) < 0.1,
                "note": self.sentences(rows, 2, 9),
            }
        )

    def setpoints(self) -> pl.DataFrame:
        rows = self.rows // 20
        return pl.DataFrame(
            {"time": self.times(rows, 20_000), "sensor": self.sensors(rows), "goal": self.measured(rows)}
        )

    def quoted(self) -> pl.DataFrame:
        note = pl.format('said "{}",\nthen {}', "note", "state")
        return self.readings().select("time", "sensor", note=note, level="level")

    def wide(self) -> pl.DataFrame:
        rows = self.rows // 8
        return pl.DataFrame({"time": self.times(rows)} | {f"c{number}": self.measured(rows) for number in range(100)})

    def nested(self) -> pl.DataFrame:
        origin = pl.struct("sensor", place=pl.struct("x", "y"))
        return self.readings().select(
            "time", origin=origin, values=pl.struct("level", "pulses"), tags=pl.concat_list("state", "sensor")
        )

    def articles(self) -> pl.DataFrame:
        rows = self.rows // 10
        return pl.DataFrame(
            {"time": self.times(rows), "sensor": self.sensors(rows), "body": self.sentences(rows, 100, 400)}
        )

    def access(self) -> pl.DataFrame:
        rows = self.rows
        frame = pl.DataFrame(
            {
                "time": self.times(rows).dt.strftime("%d/%b/%Y:%H:%M:%S +0000"),
                "client": self.random.integers(255, size=rows),
                "verb": self.among(["GET", "GET", "GET", "POST", "PUT"], rows),
                "page": self.among(WORDS, rows),
                "status": self.among(["200", "200", "200", "304", "404", "500"], rows),
                "bytes": self.random.integers(90_000, size=rows),
            }
        )
        pattern = '192.0.2.{} - - [{}] "{} /api/{} HTTP/1.1" {} {}'
        return frame.select(pl.format(pattern, "client", "time", "verb", "page", "status", "bytes"))

    def sparse_lines(self) -> list[str]:
        """Records that each have a few of forty fields, in any order."""
        choose = random.Random(self.seed)
        names = [f"metric_{number}" for number in range(40)]
        rows = self.readings().head(self.rows // 2).select(pl.col("time").dt.strftime(ISO), "sensor", "level")
        lines = []
        for time, sensor, level in rows.iter_rows():
            some = {name: choose.randrange(1000) for name in choose.sample(names, choose.randrange(1, 7))}
            lines.append(json.dumps({"time": time, **some, "sensor": sensor, "level": level}) + "\n")
        return lines
