"""Small projects for the tests of pipelines."""

import subprocess
import sys
import textwrap


def make(root, files):
    for name, text in {"pipescript.toml": "", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text))
    return root


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(root, *args):
    return subprocess.run(
        [sys.executable, "-m", "pipescript", *args], cwd=root, capture_output=True, text=True, check=False
    )
