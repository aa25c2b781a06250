"""The engine's thread pool."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import count, islice

from forensic_core.blas import limit_blas_threads
from forensic_core.processes import call_in_process, get_worker_count
from forensic_core.progress import Progress, cancel_event, no_progress, raise_if_cancelled

_PROGRESS_INTERVAL_SECONDS = 0.1
_MIN_SECONDS_TO_START_PROCESS = 1.0  # of remaining work; a process takes about 0.4 s to import the engine


def iter_batches(row_count: int, batch_size: int) -> Iterator[slice]:
    """Yield consecutive slices of at most `batch_size` rows that cover `row_count` rows."""
    return (slice(start, start + batch_size) for start in range(0, row_count, batch_size))


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    stage: str = "",
    progress: Progress = no_progress,
    *,
    expected_seconds: float | None = None,
) -> Generator[Result]:
    """Yield `function(item)` in order, from one thread per core with one BLAS thread each.

    At most four results per thread are buffered. `progress` is called on the caller's thread. A nested call runs
    sequentially on its worker, since the other cores are already in use. Given `expected_seconds`, a low estimate of
    the work on one core, long work also uses worker processes; `function`, items and results must then be picklable.
    """
    if cancel_event.get() is not None:
        for item in items:
            raise_if_cancelled()
            yield function(item)
        return
    cancelled = threading.Event()
    worker_count = get_worker_count()
    remaining = iter(items)
    total = len(items) if isinstance(items, Sized) else 0
    run = function if expected_seconds is None else _wrap_for_processes(function, total, expected_seconds)
    pending: deque[Future[Result]] = deque()
    with (
        limit_blas_threads(),
        ThreadPoolExecutor(worker_count, initializer=cancel_event.set, initargs=(cancelled,)) as pool,
    ):
        try:
            for done in count():
                free_count = 4 * worker_count - len(pending)
                pending.extend(pool.submit(run, item) for item in islice(remaining, free_count))
                if not pending:
                    return
                progress(stage, done, total)
                while not pending[0].done() and not wait([pending[0]], timeout=_PROGRESS_INTERVAL_SECONDS).done:
                    progress(stage, done, total)
                yield pending.popleft().result()
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def _wrap_for_processes[Item, Result](
    function: Callable[[Item], Result], total: int, expected_seconds: float
) -> Callable[[Item], Result]:
    """Return a wrapper that starts processes if the estimate, or the fastest recent job, predicts enough work."""
    durations: list[float] = []

    def run(item: Item) -> Result:
        remaining_seconds = min(durations[-32:]) * (total - len(durations)) if durations else expected_seconds
        start_time = time.perf_counter()
        result = call_in_process(function, item, may_start=remaining_seconds > _MIN_SECONDS_TO_START_PROCESS)
        durations.append(time.perf_counter() - start_time)
        return result

    return run
