"""Parsing in worker processes, so that a huge, hanging or crashing parse costs one upload."""

import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from pathlib import Path
from queue import LifoQueue
from typing import Any, TypeVar

from stepwatch.errors import TooLarge, Unavailable
from stepwatch.ingest.reading import Reading, read_upload
from stepwatch.ingest.together import JointReading, Member, read_together
from stepwatch.ingest.unpack import Unread
from stepwatch.limits import Limits
from stepwatch.local_files import NamedFile
from stepwatch.registry import Registry, load_registry
from stepwatch.sdk import UnreadableFile, format_value

T = TypeVar("T")


class Parser:
    """Runs the plugins. Workers start when first needed; with none, it parses in this process."""

    def __init__(
        self, registry: Registry, limits: Limits, workers: int = 0, rules: Sequence[Path] = ()
    ) -> None:
        self._registry = registry
        # A plain copy: a subclass may hold secrets, which are nothing for a plugin.
        self._limits = Limits(**{name: getattr(limits, name) for name in Limits.model_fields})
        self._rules = tuple(rules)
        self._workers = workers
        # Each worker is a pool of its own, since one death breaks a whole pool.
        self._idle: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
        for _ in range(workers):
            self._idle.put(None)

    def read(
        self, files: Sequence[NamedFile], format: str | None, options: Mapping[str, str]
    ) -> Reading:
        """As `read_upload`. A parse that dies leaves every file unread."""
        try:
            return self._call(read_upload, files, format, options)
        except UnreadableFile as error:
            return Reading(unread=[Unread(file.name, f"{file.name}: {error}") for file in files])

    def read_together(
        self, members: Sequence[Member], format: str, options: Mapping[str, str]
    ) -> JointReading:
        try:
            return self._call(read_together, members, format, options)
        except (UnreadableFile, TooLarge) as error:
            names = {member.upload_id: [file.name for file in member.files] for member in members}
            return JointReading(reason=str(error), claimed=names)

    def close(self) -> None:
        """Stop the workers, once they are idle."""
        for worker in [self._idle.get() for _ in range(self._workers)]:
            if worker:
                worker.shutdown()
            self._idle.put(None)

    def _call(self, read: Callable[..., T], files: object, *arguments: object) -> T:
        if not self._workers:
            return read(files, self._registry, self._limits, *arguments)
        worker = self._idle.get()
        try:
            worker = self._alive(worker)
            started = time.monotonic()
            # The folder is ours, so that it goes even if the worker is killed.
            with tempfile.TemporaryDirectory(prefix="stepwatch-") as scratch:
                job = partial(_work, read, files, self._rules, self._limits, scratch, arguments)
                try:
                    return worker.submit(job).result()
                except (BrokenProcessPool, MemoryError):
                    worker.shutdown()
                    worker = None
                    raise UnreadableFile(self._obituary(time.monotonic() - started)) from None
        finally:
            self._idle.put(worker)

    def _alive(self, worker: ProcessPoolExecutor | None) -> ProcessPoolExecutor:
        """Return a worker that answers: one that died while idle is no upload's fault."""
        for candidate in (worker, None):
            candidate = candidate or ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn"), _start, (self._limits,)
            )
            try:
                candidate.submit(os.getpid).result()
                return candidate
            except BrokenProcessPool:
                candidate.shutdown()
        raise Unavailable("No process for parsing would start. See the server's log.")

    def _obituary(self, elapsed_s: float) -> str:
        if elapsed_s >= self._limits.max_parse_seconds:
            return (
                f"Parsing took more than {self._limits.max_parse_seconds:g} seconds. Send less at "
                "a time, or raise STEPWATCH_MAX_PARSE_SECONDS and run `stepwatch reparse`."
            )
        return (
            "The parse crashed, or needed more than "
            f"{format_value(self._limits.max_parse_memory_bytes, 'bytes')}. Try `stepwatch parse` "
            "on the files, or raise STEPWATCH_MAX_PARSE_MEMORY_BYTES and run `stepwatch reparse`."
        )


def _start(limits: Limits) -> None:
    # Each BLAS thread reserves memory, which would count against the cap.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # The server's threads answer people, and come first. Ctrl-C is for the server to handle.
    os.nice(5)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if sys.platform == "linux":
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        cap = limits.max_parse_memory_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (cap if hard < 0 else min(cap, hard), hard))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


_worker_registry = cache(load_registry)


def _work(
    read: Callable[..., T],
    files: object,
    rules: tuple[Path, ...],
    limits: Limits,
    scratch: str,
    arguments: tuple[Any, ...],
) -> T:
    registry = _worker_registry(rules)
    tempfile.tempdir = scratch
    # With no handler the signal ends the process, even inside a regex or a C library.
    signal.setitimer(signal.ITIMER_REAL, limits.max_parse_seconds)
    try:
        return read(files, registry, limits, *arguments)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
