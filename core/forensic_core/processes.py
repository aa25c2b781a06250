"""Worker processes, for jobs of many small NumPy or FFmpeg calls, which the GIL prevents threads from overlapping."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
lazy import multiprocessing
lazy import traceback
lazy from multiprocessing.connection import Connection

from forensic_core.blas import limit_blas_threads
from forensic_core.progress import cancel_event, raise_if_cancelled

_MAX_WORKER_COUNT = 8  # more use more memory, and wait for the calling thread
_POLL_INTERVAL_SECONDS = 0.05
_LOW_PRIORITY_NICENESS = 10
_CHILD_ENVIRONMENT = frozendict(
    PYTHONSAFEPATH="1",  # otherwise a child imports from the working directory, which may hold evidence
    PYINSTALLER_RESET_ENVIRONMENT="1",  # a bundled child sets its own library path
)

_idle_workers: SimpleQueue[_Worker] = SimpleQueue()
_generator: Iterator[object] = iter(())  # of `iter_in_process`, in a worker process


def get_worker_count() -> int:
    """Return the number of jobs that run at once."""
    return min(_MAX_WORKER_COUNT, os.process_cpu_count() or 1)


@contextmanager
def use_worker_processes(count: int | None = None, *, is_interactive: bool = False) -> Iterator[None]:
    """Let long jobs use up to `count` processes, by default one for each core but the caller's. Results are the same.

    A process starts on first use and imports the main module, which therefore needs an `if __name__ == "__main__"`.
    If `is_interactive`, the processes run at a low priority, and every `iter_in_process` may start one.
    """
    workers = [_Worker(is_interactive) for _ in range(get_worker_count() - 1 if count is None else count)]
    for worker in workers:
        _idle_workers.put(worker)
    try:
        yield
    finally:
        for worker in workers:
            worker.is_enabled = False
            worker.stop()


def call_in_process[Item, Result](function: Callable[[Item], Result], item: Item, *, may_start: bool) -> Result:
    """Return `function(item)` from an idle process, or from this thread if none is running and none `may_start`."""
    with _acquire_worker() as worker:
        if worker and (may_start or worker.is_running):
            worker.send(function, item)
            result: Result = worker.receive(raise_if_cancelled)
            return result
    return function(item)


def iter_in_process[Result](
    create_generator: Callable[[], Generator[Result]], on_wait: Callable[[], None], *, may_start: bool
) -> Generator[Result]:
    """Yield from a deterministic generator that never yields None. In an idle process, it runs one item ahead.

    `on_wait` is called while the process is busy, and cancels it by raising.
    """
    yielded_count = 0
    with _acquire_worker() as worker:
        if worker and (may_start or worker.is_running or worker.is_interactive):
            worker.send(_replace_generator, create_generator)
            while (result := worker.receive(on_wait)) is not None:
                worker.send(_advance_generator, None)
                yielded_count += 1
                try:
                    yield result
                except GeneratorExit:
                    worker.close_generator()
                    return
            return
    with closing(create_generator()) as results:
        yield from islice(results, yielded_count, None)


@contextmanager
def _acquire_worker() -> Iterator[_Worker | None]:
    """Yield an idle worker, or None. If its process exits, the block is abandoned and the code after it runs."""
    worker = None
    with suppress(Empty):
        while not (candidate := _idle_workers.get_nowait()).is_enabled:
            pass
        worker = candidate
    try:
        with suppress(_WorkerExited):
            yield worker
    finally:
        if worker:
            _idle_workers.put(worker)


class _WorkerExited(Exception):
    """The process could not start, or was killed. Its job runs on the calling thread instead."""


class _Worker:
    """One process, used by one thread at a time. Unlike a job in `ProcessPoolExecutor`, its job can be cancelled."""

    def __init__(self, is_interactive: bool) -> None:
        self.is_enabled = True
        self.is_interactive = is_interactive
        self._child: tuple[multiprocessing.process.BaseProcess, Connection] | None = None

    @property
    def is_running(self) -> bool:
        return self._child is not None

    def send[Item](self, function: Callable[[Item], object], item: Item) -> None:
        """Start `function(item)`. Each call must be followed by `receive`."""
        with self._use_connection() as connection:
            connection.send((Path.cwd(), function, item))

    def receive(self, on_wait: Callable[[], None]) -> Any:
        """Return the result of the last `send`, or raise its error."""
        with self._use_connection() as connection:
            while not connection.poll(_POLL_INTERVAL_SECONDS):
                on_wait()
            result, error = connection.recv()
        if error:
            raise error
        return result

    def close_generator(self) -> None:
        """Discard the pending item, which may be an error, and release the files of the process's generator."""
        with suppress(Exception):
            self.receive(raise_if_cancelled)
        if self.is_running:
            with suppress(_WorkerExited):
                self.send(_replace_generator, tuple)
                self.receive(lambda: None)

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            process, _ = child
            process.kill()
            process.join()

    @contextmanager
    def _use_connection(self) -> Iterator[Connection]:
        """Start the process if necessary. An exception stops it, since the next response would be for this request."""
        if not self.is_enabled:
            raise _WorkerExited
        try:
            self._child = self._child or _start_process(self.is_interactive)
            yield self._child[1]
        except BaseException as error:
            self.stop()
            if not isinstance(error, EOFError | OSError):
                raise
            self.is_enabled = False
            raise _WorkerExited from error


def _start_process(has_low_priority: bool) -> tuple[multiprocessing.process.BaseProcess, Connection]:
    os.environ.update(_CHILD_ENVIRONMENT)
    context = multiprocessing.get_context("spawn")  # forking is unsafe with threads, and would share the case's lock
    connection, child_connection = context.Pipe()
    with child_connection:
        process = context.Process(target=_serve_calls, args=(child_connection, has_low_priority), daemon=True)
        process.start()
    return process, connection


def _serve_calls(connection: Connection, has_low_priority: bool) -> None:
    if has_low_priority and sys.platform != "win32":  # Windows itself favors the foreground window
        os.nice(_LOW_PRIORITY_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl+C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    cancel_event.set(threading.Event())  # so that a nested `parallel_map` is sequential
    response: tuple[object, Exception | None]
    with limit_blas_threads(), suppress(EOFError, ConnectionError):
        while True:
            working_directory, function, item = connection.recv()
            try:
                os.chdir(working_directory)
                response = function(item), None
            except Exception as error:
                error.add_note(traceback.format_exc())
                response = None, error
            connection.send(response)


def _replace_generator(create_generator: Callable[[], Iterable[object]]) -> object:
    global _generator
    _generator = iter(create_generator())
    return _advance_generator(None)


def _advance_generator(default: object) -> object:
    return next(_generator, default)


def _exit_with_parent() -> None:
    """Stop a job if the parent is killed, since another Earmark may then open the case."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
