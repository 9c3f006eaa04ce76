import json
import os
import shutil
import signal
import sqlite3
from pathlib import Path

import pipescript
import pytest
from projects import command, contents, make

EXAMPLES = Path(__file__).parents[2] / "examples"
NUMBERS = """
    numbers = {type = "jsonl", path = "numbers.jsonl"}
    out = {type = "jsonl", path = "out/a.jsonl", values = true}
    other = {type = "jsonl", path = "out/b.jsonl", values = true}
"""


def one_node(root, code, *, top="", input=("numbers",), output=("out",), count=5):
    node = f"[[node]]\nname = 'n'\ninput = {list(input)}\noutput = {list(output)}\npython = 'nodes:f'\n"
    return make(
        root,
        {
            "config/catalog.toml": NUMBERS,
            "config/parameters.toml": "[scale]\nby = 10\nunit = 'm'",
            "numbers.jsonl": "".join(f"{n}\n" for n in range(1, count + 1)),
            "pipelines/p.toml": f"{top}\n{node}",
            "nodes.py": "import os, pipescript\n" + code,
        },
    )


def values(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("parallelizer", ["sequential", "threads", "processes"])
def test_plain_functions_give_the_statistics_of_the_scripts(tmp_path, parallelizer):
    project = shutil.copytree(EXAMPLES / "signals", tmp_path / "signals")
    pipescript.run_pipeline("streaming_pipe", project)
    expected = contents(project / "out")
    shutil.rmtree(project / "out")
    report = pipescript.run_pipeline("python_pipe", project, parallelizer=parallelizer)
    assert contents(project / "out") == expected
    assert report.nodes["list_stats"].items_out == 3


def test_inputs_and_parameters_come_in_order_and_a_tuple_fills_the_outputs(tmp_path):
    code = "def f(scale, n): return n * scale['by'], scale['unit']"
    project = one_node(tmp_path, code, input=["params:scale", "numbers"], output=["out", "other"], count=2)
    pipescript.run_pipeline("p", project, scale={"by": 3})
    assert (values(project / "out/a.jsonl"), values(project / "out/b.jsonl")) == ([3, 6], ["m", "m"])
    with pytest.raises(pipescript.ScriptError, match="did you mean `scale`"):
        pipescript.run_pipeline("p", project, scal=1)


@pytest.mark.parametrize("parallelizer", ["threads", "processes"])
def test_skip_item_drops_and_stop_pipeline_ends_even_a_tolerant_run(tmp_path, parallelizer):
    code = """
def f(n, stop):
    print("chatter", end="")
    if n == stop: raise pipescript.StopPipeline("enough")
    if n % 2: raise pipescript.SkipItem
    return 8 // (n - 4)
"""
    project = one_node(tmp_path, code, top="error_tolerant = true", input=["numbers", "params:stop"], count=6)
    report = pipescript.run_pipeline("p", project, parallelizer=parallelizer, stop=0)
    assert (values(project / "out/a.jsonl"), report.rejected) == ([-4, 4], 1)
    assert values(report.rejects)[0]["reason"].startswith("ZeroDivisionError")
    before = contents(project / "out")
    with pytest.raises(pipescript.StopPipeline, match="enough"):
        pipescript.run_pipeline("p", project, parallelizer=parallelizer, stop=5)
    stopped = command(project, "run", "pipelines", "p", "--var", "stop=5", "--parallelizer", parallelizer)
    assert (stopped.returncode, "enough" in stopped.stderr) == (1, True)
    assert contents(project / "out") == before


def test_an_exception_names_its_item_and_line_and_is_the_cause(tmp_path):
    project = one_node(tmp_path, "def f(n):\n    return {1: 1}[n]")
    with pytest.raises(pipescript.DataError, match=r"(?s)KeyError: 2.*numbers.jsonl, line 2.*nodes.py, line 3") as info:
        pipescript.run_pipeline("p", project)
    assert isinstance(info.value.__cause__, KeyError)


def test_a_missing_function_is_found_before_anything_runs(tmp_path):
    with pytest.raises(pipescript.ScriptError, match="has no attribute 'f'"):
        pipescript.run_pipeline("p", one_node(tmp_path, ""))
    assert not (tmp_path / "out").exists()


def test_an_edited_module_is_imported_again(tmp_path):
    for result in ["first", "the second"]:
        pipescript.run_pipeline("p", one_node(tmp_path, f"def f(n): return {result!r}", count=1))
        assert values(tmp_path / "out/a.jsonl") == [result]


def test_the_command_spreads_a_node_over_processes_also_after_one_with_state(tmp_path):
    project = one_node(tmp_path, "def f(n): return [n, os.getpid(), os.getppid()]", input=["sums"], count=50)
    with (project / "pipelines/p.toml").open("a") as file:
        file.write("[[node]]\nname = 'sum'\ninput = ['numbers']\noutput = ['sums']\nscript = 'sum'")
    assert command(project, "run", "pipelines", "p", "--parallelizer", "processes", "--workers", "2").returncode == 0
    sums, processes, parents = zip(*values(project / "out/a.jsonl"), strict=True)
    assert list(sums) == [n * (n + 1) // 2 for n in range(1, 51)]
    assert len(set(processes)) == 2 and os.getpid() not in parents


def test_work_that_kills_every_process_is_reported(tmp_path):
    with pytest.raises(pipescript.FileError, match="worker processes died on the same work"):
        pipescript.run_pipeline("p", one_node(tmp_path, "def f(n): os._exit(9)", count=1), parallelizer="processes")


def test_ctrl_c_stops_a_run_and_frees_its_outputs(tmp_path):
    code = f"import time\ndef f(n):\n    if n == 1: os.kill(os.getpid(), {signal.SIGINT:d})\n    time.sleep(0.1)"
    with pytest.raises(KeyboardInterrupt):
        pipescript.run_pipeline("p", one_node(tmp_path, code, count=5000))
    assert contents(tmp_path / "out") == {}


HANDLER = """
    import sqlite3, pipescript

    class Table(pipescript.Datahandler):
        def __init__(self, name, keys, kwargs):
            super().__init__(name, keys, kwargs)
            self.database = sqlite3.connect(kwargs["path"])

        def __iter__(self):
            for id, value in self.database.execute("select * from source order by id desc"):
                yield (id,), value

        def save(self, item):
            self.database.execute("insert into target values (?)", [item])

        def close(self):
            self.database.commit()

    available_datahandlers = {"table": Table}
"""


@pytest.mark.parametrize("parallelizer", ["threads", "processes"])
def test_a_datahandler_is_read_joined_and_written(tmp_path, parallelizer):
    files = {
        "datahandlers/__init__.py": HANDLER,
        "config/catalog.toml": """
            source = {type = "datahandlers:Table", path = "{name}.db"}
            target = {type = "table", path = "{name}.db"}
            names = {type = "csv", path = "names.csv", keys = ["id"]}
        """,
        "names.csv": "id,name\n" + "".join(f"{n},n{n}\n" for n in range(3000)),
        "pipelines/p.toml": """
            [[node]]
            name = "n"
            input = ["source", "names"]
            output = ["target"]
            script = ".names.name + .source"
        """,
    }
    project = make(tmp_path, {**files, "config/parameters.toml": "name = 'a'"})
    with sqlite3.connect(project / "a.db") as database:
        database.executescript("create table source (id, value); create table target (value)")
        database.executemany("insert into source values (?, ?)", [(n, f"v{n}") for n in range(3000)])
    pipescript.run_pipeline("p", project, parallelizer=parallelizer)
    assert [value for (value,) in database.execute("select * from target")] == [
        f"n{n}v{n}" for n in range(2999, -1, -1)
    ]
    assert next(iter(pipescript.Project(project).catalog["source"]))["d"] == "v2999"


def test_a_notebook_reads_the_catalog_and_the_parameters(tmp_path):
    project = pipescript.Project(shutil.copytree(EXAMPLES / "signals", tmp_path / "signals") / "data")
    assert (project.parameters, project.systems) == ({"section_1": {"offset": 10}}, ["analyse"])
    reports = pipescript.run_system("analyse", project, **{"section_1.offset": 0})
    assert [report.pipeline for report in reports] == ["streaming_pipe", "centre"]
    assert project.catalog["stats"].to_polars()["maximum"].to_list() == [4, 2, 6]
    assert [item["d"] for item in pipescript.run(".id", project.catalog["raw_signals"])] == ["pump", "fan", "valve"]
    assert "stats" in project.catalog and project.catalog.get("nothing") is None


def test_transforms_from_python_reach_the_scripts(tmp_path):
    @pipescript.transform
    def tripled_for_a_node(d):
        return 3 * d

    project = one_node(tmp_path, "", count=2)
    pipeline = project / "pipelines/p.toml"
    pipeline.write_text(pipeline.read_text().replace("python = 'nodes:f'", "script = 'tripled_for_a_node'"))
    pipescript.run_pipeline("p", project)
    assert values(project / "out/a.jsonl") == [3, 6]
