"""The `celery` parallelizer, and its worker app: ``celery -A pipescript.celery worker``.

A message is a line of JSON that names a unit of work. Doing it twice is harmless, so every doubt ends in sending it
again.
"""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from billiard.exceptions import WorkerLostError
from celery import Celery
from celery.exceptions import TimeoutError as NoResultYet
from kombu.exceptions import ChannelError, OperationalError

from pipescript import _host, _native
from pipescript.errors import FileError, ScriptError

QUEUE = "pipescript"
TASK = "pipescript.work"
ATTEMPTS = 5
"""A task that kills every worker is given up after this many."""
SURVEY_SECONDS = 2.0
"""How often the workers are asked which tasks they hold."""
REPLY_SECONDS = 1.0


def _settings(broker: str | None, backend: str | None) -> dict[str, Any]:
    broker = os.environ.get("CELERY_BROKER_URL") or broker
    if not broker:
        raise ScriptError("Celery has no broker: set CELERY_BROKER_URL, or `broker` under [celery] in pipescript.toml")
    return {
        "broker_url": broker,
        "result_backend": backend or (broker if broker.startswith("redis") else "rpc://"),
        "result_expires": 3600,
        "task_serializer": "json",
        "result_serializer": "json",
        "accept_content": ["json"],
        "task_default_queue": QUEUE,
        # Other apps on the broker must not answer for our workers.
        "control_exchange": QUEUE,
        "task_acks_late": True,
        # Celery would put back, for ever, a task that kills its process. The caller sends it again, and counts.
        "task_reject_on_worker_lost": False,
        "worker_prefetch_multiplier": 1,
        "broker_connection_retry_on_startup": True,
    }


def _worker_settings() -> dict[str, Any]:
    here = Path.cwd()
    if any((folder / "pipescript.toml").is_file() for folder in (here, *here.parents)):
        return _settings(*_native.Project(here).celery()[:2])
    return _settings(None, None)


app = Celery("pipescript", set_as_current=False)
app.add_defaults(_worker_settings)
app.task(name=TASK, shared=False)(_host.work)


class Submitter:
    """Sends tasks to the workers, and again where one is lost."""

    def __init__(self, broker: str | None, backend: str | None, timeout: float) -> None:
        self.app = Celery("pipescript", set_as_current=False, changes=_settings(broker, backend))
        self.timeout = timeout
        self.lock = threading.Lock()
        self.misses: dict[str, int] = {}
        """For each task under way, in how many surveys in a row it was neither queued nor with a worker."""
        self.known: int | None = None
        """How many workers answered last."""
        self.surveyed = self.answered = time.monotonic()

    def workers(self) -> int:
        """Waits for a first worker, and counts the processes of all."""
        self.answered = time.monotonic()
        with self._broker():
            while not self.app.control.ping(timeout=min(REPLY_SECONDS, self.timeout), limit=1):
                self._check_patience()
            stats = self.app.control.inspect(timeout=0.1).stats() or {}
        self.known = len(stats) or None
        self.surveyed = self.answered = time.monotonic()
        # A task waits for each process, so that none is idle while its result travels.
        return 2 * max(2, sum(int(worker["pool"].get("max-concurrency", 1)) for worker in stats.values()))

    def execute(self, task: str) -> Iterator[None]:
        for _ in range(ATTEMPTS):
            with self._broker():
                result = self.app.send_task(TASK, [task])
                self.misses[result.id] = 0
                try:
                    # One miss may be a task on its way from the queue to a worker.
                    while self.misses[result.id] < 2:
                        with contextlib.suppress(NoResultYet):
                            result.get(timeout=_host.POLL_SECONDS, interval=_host.POLL_SECONDS)
                            return
                        yield
                        self._survey()
                except WorkerLostError:
                    continue
                finally:
                    del self.misses[result.id]
        raise FileError(f"{ATTEMPTS} Celery workers died on the same work")

    def _survey(self) -> None:
        """Redis only delivers a dead worker's task again after an hour, so the caller looks for lost tasks itself."""
        if time.monotonic() - self.surveyed < SURVEY_SECONDS or not self.lock.acquire(blocking=False):
            return
        try:
            ids, is_queued = list(self.misses), self._is_anything_queued()
            # This thread's own result waits meanwhile, so only a missed task is worth listening for unknown workers.
            limit = None if any(self.misses.get(id) for id in ids) else self.known
            replies = self.app.control.inspect(timeout=REPLY_SECONDS, limit=limit).query_task(*ids) or {}
            self.surveyed = time.monotonic()
            if not replies:
                return self._check_patience()
            self.answered, self.known = self.surveyed, len(replies)
            for id in ids:
                is_safe = is_queued or any(id in held for held in replies.values())
                with contextlib.suppress(KeyError):
                    self.misses[id] = 0 if is_safe and id in self.misses else self.misses[id] + 1
        finally:
            self.lock.release()

    def _is_anything_queued(self) -> bool:
        with self.app.connection_for_read() as connection:
            try:
                return bool(connection.default_channel.queue_declare(QUEUE, passive=True).message_count)
            except (ChannelError, *connection.channel_errors):  # On Redis, an empty queue does not exist.
                return False

    def _check_patience(self) -> None:
        if time.monotonic() - self.answered >= self.timeout:
            raise FileError(
                f"no Celery worker has answered on {self._address()} for {self.timeout:g} seconds\n"
                "  hint: start one with `celery -A pipescript.celery worker`"
            )

    def _address(self) -> str:
        """The broker's URL, without its password."""
        return str(self.app.connection_for_read().as_uri())

    @contextlib.contextmanager
    def _broker(self) -> Iterator[None]:
        try:
            yield
        except OperationalError as error:
            raise FileError(f"cannot reach the Celery broker at {self._address()}: {error}") from None
