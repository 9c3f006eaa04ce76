import copy
import dataclasses
import datetime as dt
import decimal
import itertools
import signal
import subprocess
import sys
import threading
import uuid
from collections import namedtuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pipescript as ps
import pytest


def points(*values):
    return [{"t": t, "d": d} for t, d in enumerate(values, 1)]


def data(result):
    return [point["d"] for point in result]


def test_the_main_job_on_a_list_a_generator_bytes_and_a_file(tmp_path):
    text = "t,d\n1,4\n2,3\n3,-5\n"
    (tmp_path / "a.csv").write_text(text)
    (tmp_path / "sum.ps").write_text("sum | if $ > 5")
    for source in [points(4, 3, -5), iter(points(4, 3, -5)), text.encode(), tmp_path / "a.csv", f"{tmp_path}/a.csv"]:
        assert list(ps.run("sum | if $ > 5", source)) == [{"t": 2, "d": 7}]
    assert data(ps.run(tmp_path / "sum.ps", [tmp_path / "a.csv"] * 2)) == [7, 6, 9]


def test_values_come_back_as_they_were():
    values = [None, True, -1, 2**63, 10**30, 0.1, "é\0", [1, [2.5]], {"b": {}, "a": [None]}]
    assert [repr(value) for value in data(ps.run("$", points(*values)))] == [repr(value) for value in values]


@dataclasses.dataclass
class Reading:
    v: int


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (float("nan"), None),
        ((1, 2), [1, 2]),
        ({1: 2}, {"1": 2}),
        (dt.date(2024, 3, 1), "2024-03-01"),
        (dt.timedelta(minutes=1), 60),
        (decimal.Decimal("1.50"), 1.5),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (namedtuple("Row", "v")(1), {"v": 1}),
        (Reading(1), {"v": 1}),
        (np.int32(3), 3),
        (np.bool_(True), True),
        (np.array([[1, 2]]), [[1, 2]]),
        (np.datetime64("2024-03-01T00:00:00.000000001"), "2024-03-01T00:00:00.000000001"),
        (np.timedelta64(1500, "ms"), 1.5),
        (pd.NaT, None),
        (pd.NA, None),
    ],
)
def test_what_json_lacks_is_converted(given, expected):
    assert data(ps.run("$", points(given))) == [expected]


def test_values_without_end_or_meaning_are_refused():
    loop = []
    loop.append(loop)
    doubled = "x" * 2**20
    for _ in range(100):
        doubled = [doubled, doubled]
    for value, cause in [(loop, "nests deeper"), (doubled, "larger than"), (object(), "`object` cannot be data")]:
        with pytest.raises(ps.DataError, match=cause):
            list(ps.run("$", points(value)))
    with pytest.raises(TypeError, match="not a `dict`"):
        ps.run("$", {"t": 1, "d": 1})


def test_keywords_are_variables_or_options():
    assert data(ps.run("let limit = 1; if $ > @limit", points(1, 2, 3), limit=2)) == [3]
    assert data(ps.run("@text", points(0), text="007")) == ["007"]
    assert data(ps.run(".v", b"v\n1\n", text="v")) == ["1"]
    records = [{"when": dt.datetime(2024, 3, 1), "date": "2020-01-01"}]
    assert data(ps.run("t", records, timestamp="when", tz=ZoneInfo("Europe/Berlin"))) == [1709247600]
    assert data(ps.run("@execution_date", points(0), execution_date="1970-01-02")) == [86400]
    assert data(ps.run('align("price")', points(0, 0), streams={"price": points(5)})) == [5, 5]
    with pytest.raises(ps.ScriptError, match="did you mean `limit`"):
        ps.run("let limit = 1; @limit", [], limt=2)


def test_errors_carry_the_underlined_script(tmp_path):
    with pytest.raises(ps.ScriptError, match=r"sum \| maen\n.*\^{4}") as raised:
        ps.run("sum | maen", [])
    assert (raised.value.fragment, raised.value.hint) == ("maen", "did you mean `mean`?")
    outputs = iter(ps.run("$ + 1", points(1, "x")))
    assert next(outputs) == {"t": 1, "d": 2}
    with pytest.raises(ps.DataError, match="record 2"):
        next(outputs)
    with pytest.raises(OSError, match="missing.csv"):
        ps.run("$", tmp_path / "missing.csv")


@pytest.mark.parametrize("use", [list, ps.Result.to_arrow])
@pytest.mark.parametrize("source", [[{"temp": 1}], b'{"temp": 1}'])
def test_a_misspelt_field_is_a_warning(source, use):
    with pytest.warns(UserWarning, match="did you mean `temp`"):
        use(ps.run(".tmep", source))


def test_an_iterator_is_read_lazily_and_on_the_callers_thread():
    pulled = []

    def endless():
        for t in itertools.count():
            pulled.append(threading.current_thread())
            yield {"t": t, "d": 1}

    result = ps.run("sum", endless())
    assert repr(result) == "<pipescript.Result>"
    assert pulled == []
    assert data(itertools.islice(result, 3)) == [1, 2, 3]
    assert pulled == [threading.current_thread()] * 3
    assert ps.run("take(2)", endless()).to_arrow().num_rows == 2


def test_a_failing_iterator_fails_every_pass():
    def failing():
        yield from points(1)
        raise KeyError("gone")

    result = ps.run("$", failing())
    for use in [list, ps.Result.to_arrow]:
        with pytest.raises(ps.DataError, match="gone") as raised:
            use(result)
        assert isinstance(raised.value.__cause__, KeyError)


def test_a_result_can_be_used_twice():
    for source in [points(1, 2), iter(points(1, 2))]:
        result = ps.run("rand", source)
        assert data(result) == data(result) == result.to_arrow()["d"].to_pylist()
    assert data(ps.run("sum", ps.run("$ * 2", points(1, 2)))) == [2, 6]


def test_a_long_iterator_is_not_held():
    result = ps.run("$", ({"t": t, "d": t} for t in range(100_100)))
    assert sum(1 for _ in result) == 100_100
    with pytest.raises(ps.ScriptError, match="cannot be read again"):
        list(result)


def test_a_compiled_script_is_fed_copied_and_run():
    script = ps.compile("let k = 1; sum * @k | if last")
    assert script.variables == ["k"]
    assert script.feed({"t": 1, "d": 1}) == []
    twin = copy.deepcopy(script)
    assert script.feed({"t": "1970-01-01T00:01:00Z", "d": 2}) == []
    assert data(script.run(points(5), k=2)) == [10]
    assert (script.end(), twin.end(), script.end()) == ([{"t": 60, "d": 3}], [{"t": 1, "d": 1}], [])
    with pytest.raises(ps.DataError, match="expected a datapoint"):
        script.feed({"d": 1})


def test_a_result_is_written_to_a_file(tmp_path):
    path = tmp_path / "out.csv"
    ps.run("if .v > 1", b"time,v\n2024-03-01,2.50\n2024-03-02,1\n").write(path)
    assert path.read_text() == "time,v\n2024-03-01,2.50\n"
    with pytest.raises(ps.DataError):
        ps.run("$ + 1", points(1, "x")).write(path, values=True)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("time,v\n2024-03-01,2.50\n", [path])


def test_a_notebook_gets_a_table_and_a_plot_in_which_data_stays_text():
    result = ps.run("$", points({"<b>": 1, "s": "<script>"}, {"<b>": 2}))
    assert "<th>&lt;b&gt;</th>" in result._repr_html_()
    assert "<script>" not in result._repr_html_()
    assert "<script>" in repr(result)
    assert "<svg" in result.plot()._repr_svg_()
    assert "<b>" not in result.plot().svg


ENDLESS = """
import itertools, threading, pyarrow, pipescript as ps
far_apart = [{"t": 0, "d": 1}, {"t": 9e9, "d": 1}]
try:
    threading.Timer(0.3, lambda: print("running", flush=True)).start()
    %s
except KeyboardInterrupt:
    print("interrupted", list(ps.run("sum", far_apart))[-1]["d"])
"""


@pytest.mark.parametrize(
    "work",
    [
        'list(ps.run("resample(1ms) | if $ < 0", far_apart))',
        'list(ps.run("resample(1ms) | if $ < 0", b"t,d\\n0,1\\n9000000000,1"))',
        'ps.run("resample(1ms) | if $ < 0", b"t,d\\n0,1\\n9000000000,1").to_arrow()',
        'list(ps.run("if $ < 0", itertools.repeat(1)))',
        'list(ps.run("$", "-"))',
    ],
)
def test_other_threads_go_on_and_ctrl_c_stops_the_run(work):
    command = [sys.executable, "-c", ENDLESS % work]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=60) == 0
            assert child.stdout.read() == "interrupted 2\n"
        finally:
            child.kill()


def test_the_command_is_the_whole_command_line():
    def command(*args):
        done = subprocess.run(
            [sys.executable, "-m", "pipescript", *args], input="1\n2", capture_output=True, text=True, check=False
        )
        return done.returncode, done.stdout

    assert command("run", "sum", "--values") == (0, "1\n3\n")
    assert command("run", "summ") == (2, "")
