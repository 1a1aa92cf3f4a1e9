"""Running one job on many files: on this machine's cores, or on a Dask cluster."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from features.inference.precision import Arithmetic, Precision, resolve
from features.resources import cores
from pipeline.core.errors import InputError

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")
BATCH = 16


def run_jobs(
    job: Callable[[T], R], items: Sequence[T], scheduler: str | None, prepare: Callable[[], object]
) -> Iterator[R]:
    """Return results in order. Locally `prepare` runs first, so that no bar counts its time."""
    if not items:
        return iter(())
    if scheduler:
        return on_cluster(job, items, scheduler)
    prepare()
    return in_threads(job, items)


def in_threads(job: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield results in order, with few in flight, so that memory does not grow with the job.

    Decoders, OpenCV and OpenVINO all release the interpreter's lock. Each thread takes a
    photograph from file to result; one more than there are cores covers the waits for the disk.
    """
    waiting: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(cores() + 1)
    try:
        for item in items:
            waiting.append(pool.submit(job, item))
            if len(waiting) > 4 * cores():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def on_cluster(job: Callable[[T], R], items: Sequence[T], scheduler: str) -> Iterator[R]:
    """Yield the same from Dask workers. Dask runs a lost worker's batches again on the others."""
    with _connected(scheduler) as client:
        sent = (
            client.submit(_run_batch, job, items[start : start + BATCH], pure=False)
            for start in range(0, len(items), BATCH)
        )
        # At least one, or a moment without workers would end the job with no results.
        waiting = deque(islice(sent, 4 * max(sum(client.nthreads().values()), 1)))
        while waiting:
            yield from waiting.popleft().result()
            waiting.extend(islice(sent, 1))


def common_arithmetic(precision: Precision, scheduler: str | None) -> Arithmetic:
    """Return the one arithmetic for a job, which every machine that takes part must have."""
    if not scheduler:
        return resolve(precision)
    with _connected(scheduler) as client:
        found = set(client.run(resolve, precision).values())
    return "bfloat16" if found == {"bfloat16"} else "float32"


@contextmanager
def _connected(scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise InputError(
            'A scheduler needs Dask. In the project\'s folder, run: pip install ".[cluster]"'
        ) from error
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    resume = "Run the same command again, and it carries on from here."
    with _without_dask_tracebacks(), client:
        try:
            if not client.nthreads():
                log.info("Waiting for a worker to join %s.", scheduler)
            client.wait_for_workers(1)
            yield client
        except KilledWorker as error:
            raise InputError(
                f"The workers of {scheduler} keep dying, perhaps for lack of memory. {resume}"
            ) from error
        except Exception as error:
            is_cut_off = isinstance(error, CancelledError | CommClosedError)
            if client.status == "running" and not is_cut_off:
                raise  # the job's own error
            raise InputError(f"The Dask scheduler at {scheduler} was lost. {resume}") from error


@contextmanager
def _without_dask_tracebacks() -> Iterator[None]:
    """Keep Dask from logging its failed attempts to reconnect, which would bury our message."""

    def has_none(record: logging.LogRecord) -> bool:
        return not record.exc_info

    loggers = [logging.getLogger(f"distributed.{name}") for name in ("client", "batched")]
    for logger in loggers:
        logger.addFilter(has_none)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(has_none)


def _run_batch(job: Callable[[T], R], batch: Sequence[T]) -> list[R]:
    for item in batch:
        # Otherwise a worker without the shared storage would call sound photographs unreadable.
        if isinstance(item, Path) and not item.exists():
            raise InputError(f"A worker cannot see {item}. All must share the photographs' paths.")
    return [job(item) for item in batch]
