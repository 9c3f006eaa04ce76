"""What the native pipelines ask of Python: a project's modules, its datahandlers, and executors."""

import concurrent.futures
import importlib
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from pipescript import _native

POLL_SECONDS = 0.1


class _Modules:
    """Imports from one project at a time, and afresh after an edit: notebooks and workers outlive many runs."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.root = ""
        self.loaded: dict[str, tuple[Path, int]] = {}

    def load(self, root: Path, name: str) -> ModuleType:
        with self.lock:
            if str(root) != self.root or any(_modified(path) != time for path, time in self.loaded.values()):
                self.switch(str(root))
            before = set(sys.modules)
            try:
                return importlib.import_module(name)
            finally:
                for new in set(sys.modules) - before:
                    module = sys.modules[new]
                    path = Path(getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", [])), ""))
                    # An environment may lie in the project too, but its packages are not at the top.
                    if path.is_relative_to(root / new.partition(".")[0]) or path == root / f"{new}.py":
                        self.loaded[new] = (path, _modified(path))

    def switch(self, root: str) -> None:
        for name in self.loaded:
            sys.modules.pop(name, None)
        if self.root and self.root in sys.path:
            sys.path.remove(self.root)
        sys.path.insert(0, root)
        self.root, self.loaded = root, {}
        importlib.invalidate_caches()


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns if path.is_file() else 0


_modules = _Modules()


def load(root: Path, name: str) -> Any:
    """The function or class `module:name`."""
    module, _, path = name.partition(":")
    if not module or not path:
        raise ValueError(f"write `{name}` as module:name")
    found: Any = _modules.load(root, module)
    for attribute in path.split("."):
        found = getattr(found, attribute)
    if not callable(found):
        raise TypeError(f"`{name}` cannot be called")
    return found


def raised_at(frames: TracebackType | None) -> str | None:
    """The innermost line of a traceback that is the project's own."""
    own = [frame for frame in traceback.extract_tb(frames) if frame.filename.startswith(_modules.root + os.sep)]
    return f"raised in {own[-1].filename}, line {own[-1].lineno}: {own[-1].line}" if own else None


class _Handler:
    """Makes a datahandler only when it is used, since its constructor may index or connect."""

    def __init__(self, kind: Any, name: str, entry: dict[str, Any]) -> None:
        self.kind, self.name, self.entry = kind, name, entry

    def make(self) -> Any:
        return self.kind(self.name, self.entry.get("keys", []), self.entry)

    def read(self) -> Iterator[Any]:
        # Any thread may ask for the next items, but a connection often belongs to the one that opened it.
        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            pairs = thread.submit(lambda: iter(self.make())).result()
            while some := thread.submit(list, islice(pairs, 32)).result():
                yield from some


def datahandler(root: Path, kind: str, name: str, entry: dict[str, Any]) -> _Handler | None:
    if ":" in kind:
        return _Handler(load(root, kind), name, entry)
    if (root / "datahandlers/__init__.py").is_file():
        available = getattr(_modules.load(root, "datahandlers"), "available_datahandlers", {})
        if kind in available:
            return _Handler(available[kind], name, entry)
    return None


def celery(root: Path) -> Any:
    try:
        from pipescript.celery import Submitter
    except ModuleNotFoundError as missing:
        raise ImportError(f"{missing}: the `celery` parallelizer needs the package's extra `celery`") from None
    return Submitter(*_native.Project(root).celery())


def work(task: str) -> None:
    """What an executor's workers run. Unlike a native function, it can be pickled by its name."""
    _native.work(task)


class Submitter:
    """Sends tasks to a `concurrent.futures.Executor`."""

    def __init__(self, executor: concurrent.futures.Executor) -> None:
        self.executor = executor
        # A pool that forks does so at its first task: let that be now, before the run has threads and locks.
        executor.submit(int)

    def workers(self) -> int:
        # The interface does not tell, but the standard pools and Dask do.
        dask = getattr(self.executor, "_client", None)
        slots = sum(dask.nthreads().values()) if dask else getattr(self.executor, "_max_workers", 0)
        # A task waits for each slot, so that none is idle while its result travels.
        return 2 * (slots or os.cpu_count() or 1)

    def execute(self, task: str) -> Iterator[None]:
        future = self.executor.submit(work, task)
        try:
            while concurrent.futures.wait([future], POLL_SECONDS).not_done:
                yield
            future.result()
        finally:
            future.cancel()
