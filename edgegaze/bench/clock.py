"""Timing single calls, back to back or at a camera's rate."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, cycle
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def timed(call: Callable[..., Result], *arguments: Any) -> tuple[int, Result]:
    """The call's nanoseconds on the wall clock, the timer's overhead included, and its result."""
    now = time.perf_counter_ns
    start = now()
    result = call(*arguments)
    return now() - start, result


def overhead() -> float:
    """The nanoseconds that `timed` gives a call that does next to nothing."""
    return float(np.median([timed(bool)[0] for _ in range(5000)]))


def to_and_fro(items: Sequence[Item]) -> Iterator[Item]:
    """Forward and back for ever, so that a clip has no cut at which the face would jump."""
    return cycle(chain(items, items[-2:0:-1]))


def ticks(count: int, rate: float | None = None) -> Iterator[int]:
    """Counts at once, or sleeps to count `rate` times a second. Like a camera, it never catches up."""
    due = time.monotonic()
    for number in range(count):
        if rate:
            due = max(due + 1 / rate, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))
        yield number
