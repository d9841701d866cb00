"""This module runs jobs on this machine's cores or on a Dask cluster, and yields their results in order."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import cv2

from edgegaze import extras
from edgegaze.errors import SetupError

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Stopped = Callable[[], bool]
"""Returns True when the work should be abandoned."""
Job = Callable[..., Result]
"""A function to run. In this process it is called with a `Stopped`, and raises KeyboardInterrupt once that
returns True. In a worker it is called without arguments."""
AHEAD = 8
"""Jobs under way for each worker. Raising it keeps the workers busy behind a slower job, and takes more
memory."""
CONNECT_SECONDS = 10
"""Seconds to wait for a Dask scheduler. Raising it tolerates a slower one, and reports a wrong address
later."""


def cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_this_machine(
    jobs: Iterable[Job[Result]], processes: int, stopped: Stopped
) -> Generator[Result, None, None]:
    """Run `jobs` in so many `processes`, and yield their results in order. One means this process.

    Raises `KeyboardInterrupt` once `stopped` returns True, and a `SetupError` if a worker is killed.
    """
    if processes <= 1:
        yield from (job(stopped) for job in jobs)
        return
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    with ProcessPoolExecutor(processes, context, _serve, (lifeline,)) as pool, lifeline, held:
        try:
            yield from _in_order(partial(_submit_without_sigint, pool), jobs, lambda: processes, stopped)
        except BrokenExecutor:
            raise SetupError(
                "a worker was killed, most likely for want of memory: go on with fewer --jobs"
            ) from None


def on_cluster(
    jobs: Iterable[Job[Result]], scheduler: str, stopped: Stopped
) -> Generator[Result, None, None]:
    """Run `jobs` on the Dask cluster at the address `scheduler`, and yield their results in order.

    Raises `KeyboardInterrupt` once `stopped` returns True, and a `SetupError` if the cluster cannot be
    reached, fails, or lacks this version of edgegaze.
    """
    extras.require("dask", "--scheduler")
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise SetupError(
            f"{scheduler}: no Dask scheduler answers there: give one like tcp://host:8786"
        ) from error
    with client:
        if not client.nthreads():
            log.warning("%s: waiting for a worker to join", scheduler)
        try:

            def run(packed: bytes) -> Any:
                """Unpickle and run a job. Being nested, this function is pickled by value.

                The scheduler therefore needs no edgegaze.
                """
                return pickle.loads(packed)()

            def submit(job: Job[Result]) -> Any:
                """Send a job to the cluster, and return its future."""
                return client.submit(run, pickle.dumps(job), pure=False)

            yield from _in_order(submit, jobs, lambda: max(1, sum(client.nthreads().values())), stopped)
        except (ImportError, AttributeError) as error:
            raise SetupError(f"{scheduler}: every worker needs this version of edgegaze: {error}") from error
        except (CancelledError, KilledWorker, OSError) as error:
            raise SetupError(f"{scheduler}: the cluster failed: run the same command to go on") from error


def _in_order(
    submit: Callable[[Job[Result]], Any],
    jobs: Iterable[Job[Result]],
    workers: Callable[[], int],
    stopped: Stopped,
) -> Iterator[Result]:
    """Submit the jobs, with at most AHEAD under way for each worker, and yield their results in order."""
    under_way: deque[Any] = deque()
    for job in jobs:
        under_way.append(submit(job))
        if len(under_way) >= AHEAD * workers():
            yield _result(under_way.popleft(), stopped)
    while under_way:
        yield _result(under_way.popleft(), stopped)


def _result(future: Any, stopped: Stopped) -> Any:
    """Wait for a future's result, and raise `KeyboardInterrupt` once `stopped` returns True."""
    while not future.done():
        if stopped():
            raise KeyboardInterrupt
        time.sleep(0.05)
    return future.result()


def _submit_without_sigint(pool: ProcessPoolExecutor, job: Job[Result]) -> Any:
    """Submit a job while SIGINT is blocked, and return its future.

    A worker that this starts inherits the signal mask, so Ctrl-C cannot make it print a traceback.
    """
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return pool.submit(job)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def _serve(lifeline: Connection) -> None:
    """Set up a worker to use one OpenCV thread, and to exit when the command ends or is killed."""

    def end_with_the_command() -> None:
        """Exit the worker once the parent's end of the pipe `lifeline` is closed."""
        with suppress(EOFError):
            lifeline.recv()
        os._exit(0)

    cv2.setNumThreads(1)
    threading.Thread(target=end_with_the_command, daemon=True).start()
