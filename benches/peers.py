"""Runs one job in DuckDB or Polars, and prints its best time in seconds, start-up left out.

It is a process of its own so that its peak memory can be measured: peers.py ENGINE JOB RUNS OUTPUT INPUT [SIDE]
"""

import sys
import time
from pathlib import Path

import duckdb
import polars as pl
from jobs import JOBS, Job

SQL_TYPES = {pl.String: "varchar", pl.Int64: "bigint", pl.Float64: "double", pl.Boolean: "boolean"}


def form(path: Path) -> str:
    return path.name.removesuffix(".gz").rsplit(".", 1)[1]


def scan(path: Path, schema: pl.Schema | None = None) -> pl.LazyFrame:
    match form(path):
        case "jsonl":
            return pl.scan_ndjson(path, schema=schema)
        case "json":
            return pl.read_json(path, schema=schema).lazy()
        case "csv":
            return pl.scan_csv(path, schema=schema)
        case "log":
            return pl.scan_csv(path, has_header=False, separator="\t", quote_char=None, schema={"line": pl.String})
        case _:
            return pl.scan_parquet(path)


def sql_type(dtype: object) -> str:
    if isinstance(dtype, pl.Struct):
        return "struct({})".format(", ".join(f'"{field.name}" {sql_type(field.dtype)}' for field in dtype.fields))
    if isinstance(dtype, pl.List):
        return sql_type(dtype.inner) + "[]"
    return next(name for known, name in SQL_TYPES.items() if known == dtype)


def sql_table(path: Path, schema: pl.Schema) -> str:
    if form(path) == "parquet":
        return f"read_parquet('{path}')"
    columns = {name: sql_type(dtype) for name, dtype in schema.items()}
    reader = "read_json" if "json" in form(path) else "read_csv"
    lines = ", header=false, delim='\t', quote=''" if form(path) == "log" else ""
    return f"{reader}('{path}', columns={columns}{lines})"


def in_duckdb(job: Job, inputs: dict[Path, pl.Schema], output: Path) -> None:
    tables = zip(("main", "side"), inputs.items(), strict=False)
    named = ", ".join(f"{name} as not materialized (from {sql_table(*table)})" for name, table in tables)
    duckdb.sql(f"copy (with {named} from ({job.sql})) to '{output}' (format {job.output.replace('jsonl', 'json')})")


def in_polars(job: Job, inputs: dict[Path, pl.Schema], output: Path) -> None:
    result = job.polars(*(scan(path, schema) for path, schema in inputs.items()))
    getattr(result, f"sink_{job.output.replace('jsonl', 'ndjson')}")(output)


def main() -> None:
    engine, name, runs, output, *paths = sys.argv[1:]
    job = next(job for job in JOBS if job.name == name)
    # The peers are told the schema, which spares them a pass over the data and keeps times as text until needed.
    inputs = {Path(path): scan(Path(path)).collect_schema() for path in paths}
    duckdb.sql("set TimeZone = 'UTC'; set enable_progress_bar = false")
    times: list[float] = []
    while len(times) < int(runs) and sum(times) < 3:
        Path(output).unlink(missing_ok=True)
        start = time.perf_counter()
        {"duckdb": in_duckdb, "polars": in_polars}[engine](job, inputs, Path(output))
        times.append(time.perf_counter() - start)
    print(min(times))


if __name__ == "__main__":
    main()
