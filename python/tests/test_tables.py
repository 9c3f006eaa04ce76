"""Tables in memory, and Parquet files that go to and from pyarrow, DuckDB and Polars."""

import datetime as dt
import json
import subprocess
import sys
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import pandas as pd
import pipescript as ps
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

UTC = dt.timezone.utc
MARCH = dt.datetime(2024, 3, 1, tzinfo=UTC)
NESTED = {"a": 1, "b": [{"c": "x"}]}

# A column's type, a value of it, and what a script sees.
COLUMNS = {
    "time": (pa.timestamp("ms", "UTC"), MARCH, "2024-03-01T00:00:00Z"),
    "local": (pa.timestamp("us"), dt.datetime(2024, 3, 1, 1, 2, 3, 400), "2024-03-01T01:02:03.0004"),
    "never": (pa.timestamp("us", "UTC"), dt.datetime(9999, 12, 31, tzinfo=UTC), "9999-12-31T00:00:00Z"),
    "day": (pa.date32(), dt.date(1969, 12, 31), "1969-12-31"),
    "clock": (pa.time64("us"), dt.time(8, 30), "08:30:00"),
    "flag": (pa.bool_(), True, True),
    "small": (pa.int8(), -3, -3),
    "large": (pa.int64(), 2**63 - 1, 2**63 - 1),
    "unsigned": (pa.uint64(), 2**64 - 1, 2**64 - 1),
    "single": (pa.float32(), 0.1, 0.1),
    "double": (pa.float64(), 1 / 3, 1 / 3),
    "price": (pa.decimal128(9, 2), Decimal("-19.90"), -19.9),
    "long": (pa.decimal128(38, 0), Decimal(10**30 + 1), 10**30 + 1),
    "text": (pa.string(), "é, and more than fifteen bytes", "é, and more than fifteen bytes"),
    "label": (pa.dictionary(pa.int32(), pa.string()), "b", "b"),
    "bytes": (pa.binary(), b"\xff\x00", "\\xff00"),
    "list": (pa.list_(pa.int32()), [1, None], [1, None]),
    "nested": (pa.struct({"a": pa.int32(), "b": pa.list_(pa.struct({"c": pa.string()}))}), NESTED, NESTED),
}
ROWS = 5000
TABLE = pa.table(
    {
        name: pa.array([value if name == "time" or row % 3 == 0 else None for row in range(ROWS)], data_type)
        for name, (data_type, value, _) in COLUMNS.items()
    }
)
WRITERS = {
    "pyarrow": lambda path: pq.write_table(TABLE, path, row_group_size=1500),
    "pyarrow-v2": lambda path: pq.write_table(TABLE, path, compression="gzip", data_page_version="2.0"),
    "polars": lambda path: pl.DataFrame(TABLE).write_parquet(path, row_group_size=1500),
    "duckdb": lambda path: duckdb.from_arrow(TABLE).write_parquet(str(path), row_group_size=2048),
}
READERS = {
    "pyarrow": pq.read_table,
    "polars": lambda path: pl.read_parquet(path).to_arrow(),
    "duckdb": lambda path: pa.table(duckdb.read_parquet(str(path))),
}


def data(result):
    return [point["d"] for point in result]


def command(*args, stdin=b""):
    words = [sys.executable, "-m", "pipescript", "run", *args]
    return subprocess.run(words, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def check_reading(source):
    full = {name: seen for name, (_, _, seen) in COLUMNS.items()}
    sparse = dict.fromkeys(full) | {"time": full["time"]}
    outputs = list(ps.run("$", source))
    assert len(outputs) == ROWS
    for row, output in enumerate(outputs):
        assert output == {"t": MARCH.timestamp(), "d": sparse if row % 3 else full}
    assert data(ps.run("[.nested.a, .label]", source)) == [[None, None] if row % 3 else [1, "b"] for row in range(ROWS)]
    assert data(ps.run("count | if last", source)) == [ROWS]


@pytest.mark.parametrize("writer", WRITERS)
def test_their_parquet_reads_right(writer, tmp_path):
    WRITERS[writer](tmp_path / "a.parquet")
    check_reading(tmp_path / "a.parquet")


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, duckdb.from_arrow], ids=READERS)
def test_their_tables_read_right(make):
    check_reading(make(TABLE))


def test_a_slice_reads_right():
    assert data(ps.run("[.list, .nested.a, .label]", TABLE.slice(2, 2))) == [[None] * 3, [[1, None], 1, "b"]]


@pytest.mark.parametrize("reader", READERS)
def test_they_read_ours(reader, tmp_path):
    points = [{"t": 0.5, "d": {"n": 1, "a": {"b": "x"}, "list": [1]}}, {"t": 60, "d": {"n": 2.5, "late": True}}]
    ps.run("$", points).write(tmp_path / "a.parquet")
    assert READERS[reader](tmp_path / "a.parquet").to_pydict() == {
        "t": [dt.datetime.fromtimestamp(t, UTC) for t in (0.5, 60)],
        "n": [1, 2.5],
        "a.b": ["x", None],
        "list": [[1], None],
        "late": [None, True],
    }


@pytest.mark.parametrize("condition", ["true", "false"])
def test_columns_that_are_passed_along_keep_their_types(condition, tmp_path):
    table = TABLE.select(["time", "local", "never", "day", "price", "long", "flag", "large", "double", "text"])
    pq.write_table(table, tmp_path / "a.parquet")
    command(f"if {condition}", tmp_path / "a.parquet", "-o", tmp_path / "b.parquet")
    expected = table if condition == "true" else table.slice(0, 0)
    assert pq.read_table(tmp_path / "b.parquet").equals(expected)
    assert ps.run(f"if {condition}", pl.DataFrame(table)).to_polars().equals(pl.DataFrame(expected))


def test_types_that_json_lacks(tmp_path):
    query = "select '00112233-4455-6677-8899-aabbccddeeff'::uuid id, map {1: 'a'} m, interval 1 day i, 'nan'::double n"
    duckdb.sql(query).write_parquet(str(tmp_path / "a.parquet"))
    expected = [["00112233-4455-6677-8899-aabbccddeeff", {"1": "a"}, None]]
    assert data(ps.run("[.id, .m, .n]", tmp_path / "a.parquet")) == expected
    with pytest.raises(ps.DataError, match="the column `i`: its type"):
        list(ps.run("$", tmp_path / "a.parquet"))
    assert data(ps.run(".span", pa.table({"span": [dt.timedelta(seconds=1.5)]}))) == [1.5]


def test_timestamps_without_a_zone_are_local(tmp_path):
    table = pa.table({"when": pa.array([dt.datetime(2024, 3, 1)], pa.timestamp("ns"))})
    pq.write_table(table, tmp_path / "old.parquet", use_deprecated_int96_timestamps=True)
    for source in [table, tmp_path / "old.parquet"]:
        assert data(ps.run("t", source, tz="Europe/Berlin")) == [MARCH.timestamp() - 3600]


def test_a_missing_time_names_its_row():
    with pytest.raises(ps.DataError, match="row 2"):
        list(ps.run("$", pa.table({"time": [MARCH, None]})))


def test_a_damaged_file_is_an_error(tmp_path, capfd):
    pq.write_table(TABLE.slice(0, 6), tmp_path / "a.parquet", compression="none", store_schema=False)
    whole = (tmp_path / "a.parquet").read_bytes()
    refused = 0
    for at in range(0, len(whole) - 1, 7):
        with pytest.raises(ps.Error):
            list(ps.run("$", whole[: at + 1], format="parquet"))
        try:
            list(ps.run("$", whole[:at] + bytes([whole[at] ^ 0x5A]) + whole[at + 1 :], format="parquet"))
        except ps.Error:
            refused += 1
    assert refused > 100
    assert capfd.readouterr().err == ""


def test_frames_have_the_columns_of_a_table():
    frame = pl.DataFrame({"time": [MARCH, MARCH + dt.timedelta(minutes=90)], "v": [1, 2]})
    result = ps.run("window(1d, {total: .v:sum})", frame, tz="Asia/Tokyo")
    midnight = dt.datetime(2024, 3, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
    assert result.to_polars().to_dicts() == result.to_arrow().to_pylist() == [{"t": midnight, "total": 3}]
    assert result.to_pandas().to_dict("records") == [{"t": midnight, "total": 3}]
    assert ps.run(".v", frame).to_polars().columns == ["t", "d"]
    assert ps.run("$", frame.drop("time")).to_polars().columns == ["v"]
    assert list(ps.run("$", ps.run(".v", frame).to_polars())) == list(ps.run(".v", frame))
    with pytest.raises(ps.ScriptError, match="did you mean `time`"):
        ps.run(".tiem", frame)


def test_a_pandas_index_gives_the_time_but_row_numbers_are_no_column():
    series = pd.Series([1, 2], pd.date_range("2024-03-01", periods=2, tz="UTC"), name="v")
    assert list(ps.run(".v", series)) == [{"t": 1709251200, "d": 1}, {"t": 1709337600, "d": 2}]
    assert data(ps.run("$", pd.DataFrame({"v": [1, 2, 3]}).iloc[[2, 0, 1]])) == [{"v": 3}, {"v": 1}, {"v": 2}]


def test_a_parquet_file_comes_through_a_pipe():
    packed = command("$", "--to", "parquet", stdin=b'{"t": 1.000000001, "d": [1]}')
    assert json.loads(command("$", "--from", "parquet", stdin=packed)) == [{"t": 1.000000001, "d": [1]}]
