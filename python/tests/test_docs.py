"""Runs the manual's Python examples, and the example notebook."""

import doctest
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [page for page in [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")] if BLOCK.search(page.read_text())]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_print_what_the_page_says(page, scratch):
    """A page's blocks share their names. One that starts with a prompt is a session, whose output is compared."""
    names = {"__name__": "__main__"}
    text = page.read_text()
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(1))
        if block[1].startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(block[1], {}, page.name, str(page), line)
            session.globs = names
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            assert runner.run(session, clear_globs=False).failed == 0
        else:
            exec(compile("\n" * line + block[1], page, "exec"), names)  # noqa: S102


def test_the_notebook_shows_tables_and_plots(scratch):
    notebook = nbformat.read(scratch / "examples/tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": scratch / "examples"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {"text/html", "image/svg+xml"} <= {kind for output in outputs for kind in output.get("data", {})}
    assert not [output for output in outputs if output.get("name") == "stderr"]
