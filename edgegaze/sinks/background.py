"""This module writes outputs from a thread, so that a slow or stalled consumer cannot hold up a camera."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np

from edgegaze.pipeline import Event, Output, Result
from edgegaze.records import Frame, no_colour

MAX_WAITING_ROWS = 2048
"""The most results and events that wait for an output. Raising it rides out a longer stall without loss."""
MAX_WAITING_IMAGES = 8
"""The most results and events that wait for an output that needs images. Raising it rides out a longer stall,
at the cost of one frame's memory for each.
"""
NO_IMAGE = np.zeros((0, 0), np.uint8)
"""The placeholder for the image of a queued frame whose pixels are not needed."""


class Worker:
    """Runs jobs in order on a thread of its own. When `capacity` are waiting, the oldest is dropped."""

    def __init__(self, capacity: int) -> None:
        self.dropped = 0
        """The number of jobs that were discarded, or were stuck at closing."""
        self.error: Exception | None = None
        """What a job raised. No job runs after that."""
        self._jobs: deque[Callable[[], object]] = deque(maxlen=capacity)
        self._changed = threading.Condition()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="output", daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], object]) -> None:
        """Queue `job`, and return at once. If the queue is full, the oldest job is dropped."""
        with self._changed:
            self.dropped += len(self._jobs) == self._jobs.maxlen
            self._jobs.append(job)
            self._changed.notify()

    def close(self, seconds: float) -> bool:
        """Wait up to `seconds` for the queued jobs, and drop the rest. Return False if a job is stuck."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(seconds)
        with self._changed:
            self.dropped += len(self._jobs)
            self._jobs.clear()
        self._thread.join(0.5)
        stuck = self._thread.is_alive()
        self.dropped += stuck
        return not stuck

    def _run(self) -> None:
        """Run jobs until the queue is closed and empty, or a job raises."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._closing)
                if not self._jobs:
                    return
                job = self._jobs.popleft()
            try:
                job()
            except Exception as error:
                self.error = error
                return


class Background(Output[Result, Event]):
    """An output that passes everything on to `sink` from a thread of its own.

    If the sink falls behind, the oldest items are dropped. Its failure is raised by the next `write`, or on
    leaving the `with` block.
    """

    def __init__(self, sink: Output[Result, Event]) -> None:
        self._sink, self.needs_image = sink, sink.needs_image

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Open the sink and start the worker. Afterwards, drain the queue and count what was dropped."""
        with ExitStack() as opened:
            self.name = opened.enter_context(self._sink).name
            self._worker = Worker(MAX_WAITING_IMAGES if self._sink.needs_image else MAX_WAITING_ROWS)
            try:
                yield
            finally:
                if not self._worker.close(self._sink.closing_seconds):
                    opened.pop_all()  # Closing a sink that is stuck would stick too.
                self.dropped = self._worker.dropped + self._sink.dropped
            if self._worker.error:
                raise self._worker.error

    def write(self, frame: Frame, result: Result) -> None:
        """Queue `result` and its `frame` for the sink. Raises any error that the sink has raised."""
        if self._worker.error:
            raise self._worker.error
        if self._sink.needs_results:
            # The image is copied because the source reuses its memory for later frames.
            image = frame.image.copy() if self._sink.needs_image else NO_IMAGE
            self._worker.submit(
                partial(self._sink.write, frame._replace(image=image, colour=no_colour), result)
            )

    write_gaze = write  # A program that wraps a `Sink` calls it by this name.

    def write_event(self, frame: Frame, event: Event) -> None:
        """Queue `event` for the sink, with `frame` but without its image."""
        if self._sink.needs_events:
            self._worker.submit(
                partial(self._sink.write_event, frame._replace(image=NO_IMAGE, colour=no_colour), event)
            )
