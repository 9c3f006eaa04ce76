"""The benchmark's jobs, each as pipescript and its peers would be asked for it.

Every version gives the same columns in the same order. SQL reads the tables `main` and `side`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
from datasets import ISO
from polars import col


@dataclass(frozen=True)
class Job:
    name: str
    file: str
    script: str
    sql: str
    polars: Callable[..., pl.LazyFrame]
    jq: str | None = None
    miller: str | None = None
    output: str = "jsonl"
    timed: bool = False  # whether the first column is the output's time, in seconds
    ordered: bool = True
    side: str | None = None
    piped: bool = False  # whether pipescript reads a pipe; the peers still get the file
    flags: tuple[str, ...] = ()


def with_time(frame: pl.LazyFrame) -> pl.LazyFrame:
    if frame.collect_schema()["time"] == pl.String:
        frame = frame.with_columns(col("time").str.to_datetime(ISO, time_unit="ms"))
    return frame.set_sorted("time")


SECONDS = col("time").dt.epoch("ms") / 1000
MILLISECONDS = (col("t") * 1000).round().cast(pl.Int64)
ROWS = " | entries | each"
REQUEST = r'"(?P<verb>\w+) (?P<path>\S+) [^"]*" (?P<status>\d+) (?P<bytes>\d+)'


def mean_by_sensor(name: str, file: str, piped: bool = False) -> Job:
    return Job(
        name,
        file,
        "map(.sensor, .level:mean)" + ROWS,
        "select sensor, avg(level) from main group by 1",
        lambda f: f.group_by("sensor").agg(col("level").mean()),
        miller="stats1 -a mean -f level -g sensor" if name == "group_csv" else None,
        ordered=False,
        piped=piped,
    )


def hourly(name: str, file: str) -> Job:
    return Job(
        name,
        file,
        ".level | window(1h, {mean: mean, max: max, n: count})",
        "select epoch(date_trunc('hour', time::timestamp)), avg(level), max(level), count(*) from main group by 1 order by 1",
        lambda f: (
            with_time(f)
            .group_by_dynamic("time", every="1h")
            .agg(mean=col("level").mean(), max=col("level").max(), n=pl.len())
            .with_columns(SECONDS)
        ),
        timed=True,
    )


def convert(name: str, file: str, output: str) -> Job:
    return Job(name, file, 'del("time")', "select * exclude (time) from main", lambda f: f.drop("time"), output=output)


def sessions(frame: pl.LazyFrame) -> pl.LazyFrame:
    starts = (col("time").diff() > pl.duration(minutes=30)).fill_null(True)
    numbered = with_time(frame).with_columns(session=starts.cum_sum().over("sensor"))
    return numbered.group_by("sensor", "session").agg(col("time").first(), n=pl.len()).select(SECONDS, "sensor", "n")


JOBS = [
    Job(
        "running_sum",
        "points.jsonl",
        "sum | if $ > 5",
        "select * from (select t, sum(d) over (rows unbounded preceding) total from main) where total > 5",
        lambda f: f.with_columns(col("d").cum_sum()).filter(col("d") > 5),
        jq="foreach inputs as $p ({d: 0}; {t: $p.t, d: (.d + $p.d)}) | select(.d > 5)",
        timed=True,
    ),
    Job("array_total", "points.json", "sum | if last", "select sum(d) from main", lambda f: f.select(col("d").sum())),
    Job(
        "rolling_mean",
        "points.jsonl",
        "rolling(10m, mean)",
        "select t, avg(d) over (order by t range 599.9995 preceding) from main",
        lambda f: f.with_columns(col("d").rolling_mean_by(MILLISECONDS, "600000i")),
        timed=True,
    ),
    Job(
        "rolling_median",
        "points.jsonl",
        "rolling(101, median)",
        "select t, median(d) over (rows 100 preceding) from main",
        lambda f: f.with_columns(col("d").rolling_median(101, min_samples=1)),
        timed=True,
    ),
    Job(
        "tiny_windows",
        "points.jsonl",
        "window(5s, mean)",
        "select floor(t / 5) * 5, avg(d) from main group by 1 order by 1",
        lambda f: f.group_by(col("t") // 5 * 5, maintain_order=True).agg(col("d").mean()),
        timed=True,
    ),
    Job(
        "peaks",
        "points.jsonl",
        "if $ > prev and $ > next and $ > 80",
        "select t, d from main qualify d > lag(d) over () and d > lead(d) over () and d > 80",
        lambda f: f.filter(col("d") > col("d").shift(1), col("d") > col("d").shift(-1), col("d") > 80),
        timed=True,
    ),
    Job(
        "filter_json",
        "readings.jsonl",
        "if .level > 65",
        "select * replace (time::varchar as time) from main where level > 65",
        lambda f: f.filter(col("level") > 65),
        jq="inputs | select(.level > 65)",
        miller="filter '$level > 65'",
    ),
    Job(
        "filter_csv",
        "readings.csv",
        'if .state == "fault" and .level > 40',
        "from main where state = 'fault' and level > 40",
        lambda f: f.filter(col("state") == "fault", col("level") > 40),
        miller="""filter '$state == "fault" && $level > 40'""",
        output="csv",
    ),
    Job(
        "filter_parquet",
        "readings.parquet",
        'if .level > 80 | del("time")',
        "select * exclude (time) from main where level > 80",
        lambda f: f.filter(col("level") > 80).drop("time"),
        output="csv",
    ),
    Job(
        "reshape_csv",
        "readings.csv",
        "{sensor: .sensor, area: (.x * .y):floor, litres: .pulses * 5}",
        "select sensor, floor(x * y)::bigint, pulses * 5 from main",
        lambda f: f.select("sensor", (col("x") * col("y")).floor().cast(pl.Int64), col("pulses") * 5),
        miller='put \'$* = {"sensor": $sensor, "area": floor($x * $y), "litres": $pulses * 5}\'',
        output="csv",
    ),
    mean_by_sensor("group_json", "readings.jsonl"),
    mean_by_sensor("group_csv", "readings.csv"),
    mean_by_sensor("group_quoted_csv", "quoted.csv"),
    mean_by_sensor("group_sparse", "sparse.jsonl"),
    mean_by_sensor("group_pipe", "readings.jsonl", piped=True),
    mean_by_sensor("group_gzip", "readings.jsonl.gz"),
    mean_by_sensor("group_parquet", "readings.parquet"),
    Job(
        "group_two_keys",
        "readings.csv",
        "map([.sensor, .state], {sensor: key:$(0), state: key:$(1), mean: .level:mean})" + ROWS + " | .value",
        "select sensor, state, avg(level) from main group by 1, 2",
        lambda f: f.group_by("sensor", "state").agg(col("level").mean()),
        ordered=False,
    ),
    hourly("hourly_json", "readings.jsonl"),
    hourly("hourly_csv", "readings.csv"),
    hourly("hourly_parquet", "readings.parquet"),
    Job(
        "key_quantiles",
        "readings.csv",
        "map(.sensor, .level:quantile(0.95))" + ROWS,
        "select sensor, quantile_cont(level, 0.95) from main group by 1",
        lambda f: f.group_by("sensor").agg(col("level").quantile(0.95, "linear")),
        ordered=False,
    ),
    Job(
        "key_changes",
        "readings.jsonl",
        "by(.sensor, .level:diff)",
        "select epoch(time::timestamp), level - lag(level) over (partition by sensor order by time) from main order by 1",
        lambda f: with_time(f).select(SECONDS, col("level").diff().over("sensor")),
        timed=True,
    ),
    Job(
        "key_days",
        "readings.csv",
        "by(.sensor, .pulses | window(1d, sum) | {sensor: key, pulses: $})",
        "select epoch(date_trunc('day', time::timestamp)), sensor, sum(pulses) from main group by 1, 2",
        lambda f: (
            with_time(f)
            .group_by(col("time").dt.truncate("1d"), "sensor")
            .agg(col("pulses").sum())
            .with_columns(SECONDS)
        ),
        timed=True,
        ordered=False,
    ),
    Job(
        "sessions",
        "readings.jsonl",
        "by(.sensor, session(30m, {sensor: key, n: count}))",
        """with steps as (select sensor, time::timestamp t, t - lag(t) over (partition by sensor order by t) step from main),
        runs as (select *, count(*) filter (step > interval 30 minute) over (partition by sensor order by t) run from steps)
        select epoch(min(t)), sensor, count(*) from runs group by sensor, run""",
        sessions,
        timed=True,
        ordered=False,
    ),
    Job(
        "asof_join",
        "readings.csv",
        '.level - asof("side", .sensor):.goal',
        """select epoch(main.time::timestamp), level - goal from main
        asof left join side on main.sensor = side.sensor and main.time >= side.time order by 1""",
        lambda f, side: (
            with_time(f)
            .join_asof(with_time(side), on="time", by="sensor", check_sortedness=False)
            .select(SECONDS, col("level") - col("goal"))
        ),
        timed=True,
        side="setpoints.csv",
    ),
    Job(
        "sort_csv",
        "readings.csv",
        'sort(.x) | pick("sensor", "x")',
        "select sensor, x from main order by x",
        lambda f: f.select("sensor", "x").sort("x", maintain_order=True),
        output="csv",
        ordered=False,
    ),
    Job(
        "top_ten",
        "readings.csv",
        "sort(-.x) | take(10) | .x",
        "select x from main order by x desc limit 10",
        lambda f: f.select("x").sort("x", descending=True).head(10),
    ),
    Job(
        "distinct_notes",
        "readings.jsonl",
        ".note | distinct | if last",
        "select count(distinct note) from main",
        lambda f: f.select(col("note").n_unique()),
    ),
    Job(
        "count_matches",
        "readings.jsonl",
        '.note:regex("(pump|valve) failed") | sum | if last',
        "select count(*) from main where regexp_matches(note, '(pump|valve) failed')",
        lambda f: f.select(col("note").str.contains("(pump|valve) failed").sum()),
        jq='reduce (inputs | select(.note | contains("pump failed") or contains("valve failed"))) as $_ (0; . + 1)',
    ),
    Job(
        "log_fields",
        "access.log",
        f"capture('{REQUEST}') | map(.path, .bytes:sum)" + ROWS,
        f"""select m.path, sum(m.bytes::bigint) from
        (select regexp_extract(line, '{REQUEST}', ['verb', 'path', 'status', 'bytes']) m from main) group by 1""",
        lambda f: (
            f.select(col("line").str.extract_groups(REQUEST))
            .unnest("line")
            .group_by("path")
            .agg(col("bytes").cast(pl.Int64).sum())
        ),
        ordered=False,
        flags=("--from", "lines"),
    ),
    *(
        Job(
            f"wide_{form}",
            f"wide.{form.replace('json', 'jsonl')}",
            ".c17 * .c83 | mean | if last",
            "select avg(c17 * c83) from main",
            lambda f: f.select((col("c17") * col("c83")).mean()),
        )
        for form in ("json", "csv")
    ),
    Job(
        "nested",
        "nested.jsonl",
        "map(.origin.sensor, .values.level:max)" + ROWS,
        'select origin.sensor, max("values".level) from main group by 1',
        lambda f: f.group_by(col("origin").struct["sensor"]).agg(col("values").struct["level"].max()),
        ordered=False,
    ),
    Job(
        "long_text",
        "articles.jsonl",
        'if .body:contains("power lost door open") | .sensor',
        "select sensor from main where contains(body, 'power lost door open')",
        lambda f: f.filter(col("body").str.contains("power lost door open", literal=True)).select("sensor"),
    ),
    convert("csv_to_json", "readings.csv", "jsonl"),
    convert("json_to_csv", "readings.jsonl", "csv"),
    convert("json_to_parquet", "readings.jsonl", "parquet"),
    convert("parquet_to_csv", "readings.parquet", "csv"),
]
