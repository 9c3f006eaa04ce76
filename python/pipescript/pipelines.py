"""Catalog pipelines: run them, and read a project's data."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pipescript import _host, _native
from pipescript.registry import default

Parallelizer: TypeAlias = Literal["sequential", "threads", "processes", "io", "celery"]


@dataclass(frozen=True)
class NodeReport:
    """What a node did. Its time is added up over all workers."""

    items_in: int
    items_out: int
    seconds: float


@dataclass(frozen=True)
class Report:
    """What a run did."""

    pipeline: str
    nodes: dict[str, NodeReport]
    rejected: int
    """How many items an error-tolerant pipeline set aside."""
    rejects: Path | None
    """The file that holds them."""
    seconds: float


class Datahandler:
    """A catalog type of your own. Name the subclass in the catalog as ``type = "module:Class"``."""

    def __init__(self, name: str, keys: list[str], kwargs: dict[str, Any]) -> None:
        """Gets the entry's name, its ``keys``, and its whole table, in which ``path`` is filled in and absolute."""
        self.name, self.keys, self.kwargs = name, keys, kwargs

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        """Yields each item's key, or ``None``, and its data."""
        raise NotImplementedError(f"{type(self).__name__} cannot read: it has no __iter__")

    def save(self, item: Any) -> None:
        """Stores an item. The calls come in order, once the whole pipeline has succeeded."""
        raise NotImplementedError(f"{type(self).__name__} cannot write: it has no save")

    def close(self) -> None:
        """Follows the last ``save``."""


class Project:
    """The project that a folder lies in. Its files are read anew for each use, so a notebook sees every edit."""

    def __init__(self, folder: str | PathLike[str] = ".") -> None:
        self.root = Path(_native.Project(folder).root())

    def __fspath__(self) -> str:
        return str(self.root)

    def __repr__(self) -> str:
        return f"Project({str(self.root)!r})"

    @property
    def catalog(self) -> "Catalog":
        """Its entries, by name."""
        return Catalog(_native.Project(self.root))

    @property
    def parameters(self) -> dict[str, Any]:
        """Its parameters, nested as they are written."""
        return _native.Project(self.root).parameters()

    @property
    def pipelines(self) -> list[str]:
        """The names of its pipelines."""
        return _native.Project(self.root).pipeline_names()

    @property
    def systems(self) -> list[str]:
        """The names of its systems."""
        return _native.Project(self.root).system_names()

    def credentials(self, name: str) -> dict[str, str]:
        """A table of ``credentials.toml``, with each ``${NAME}`` taken from the environment."""
        return dict(_native.Project(self.root).credentials(name))


class Catalog(Mapping[str, _native.Result]):
    """A project's entries. Each reads as the result of a script does, and can be the data of another."""

    def __init__(self, project: _native.Project) -> None:
        self._project = project

    def load(self, name: str, /, **variables: Any) -> _native.Result:
        """An entry, with these variables in its path."""
        entry = self._project.entry(name, variables)
        if entry is None:
            raise KeyError(name)
        return default.run("$", entry)

    def __getitem__(self, name: str) -> _native.Result:
        return self.load(name)

    def __contains__(self, name: object) -> bool:
        return name in self._project.entry_names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._project.entry_names())

    def __len__(self) -> int:
        return len(self._project.entry_names())

    def __repr__(self) -> str:
        return f"Catalog({list(self)})"


def run_pipeline(
    name: str,
    project: str | PathLike[str] = ".",
    *,
    parallelizer: Parallelizer | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    seed: int | None = None,
    **variables: Any,
) -> Report:
    """Run a pipeline. Its outputs replace the old ones only if it succeeds.

    Other keywords are variables; a dict sets the parts of a table that it names. With ``executor``, the work goes to
    that pool or cluster, whose workers must have this package and see the project's folder at the same path.
    """
    return _run(name, project, False, parallelizer, workers, executor, seed, variables)[0]


def run_system(
    name: str,
    project: str | PathLike[str] = ".",
    *,
    parallelizer: Parallelizer | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    seed: int | None = None,
    **variables: Any,
) -> list[Report]:
    """Run a system's pipelines in order, until one fails. It takes the keywords of ``run_pipeline``."""
    return _run(name, project, True, parallelizer, workers, executor, seed, variables)


def _run(
    name: str,
    project: str | PathLike[str],
    is_system: bool,
    parallelizer: Parallelizer | None,
    workers: int | None,
    executor: Executor | None,
    seed: int | None,
    variables: dict[str, Any],
) -> list[Report]:
    if executor is not None and parallelizer is not None:
        raise TypeError("give either a parallelizer or an executor")
    if executor is not None and hasattr(executor, "get_executor"):  # A Dask client stands for its executor.
        executor = executor.get_executor()
    request = {
        "is_system": is_system,
        "variables": variables,
        "parallelizer": parallelizer,
        "workers": workers,
        "seed": seed,
        "executor": None if executor is None else _host.Submitter(executor),
        "registry": default,
    }
    return [
        Report(pipeline, {node: NodeReport(*counts) for node, *counts in nodes}, rejected, rejects, seconds)
        for pipeline, nodes, rejected, rejects, seconds in _native.Project(project).run(name, request)
    ]
