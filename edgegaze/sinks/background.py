"""Keeps a slow or stalled consumer from holding up a camera."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np

from edgegaze.pipeline import Event, Output, Result
from edgegaze.records import Frame, no_colour

MAX_WAITING_ROWS = 2048
MAX_WAITING_IMAGES = 8
NO_IMAGE = np.zeros((0, 0), np.uint8)


class Worker:
    """Runs jobs in order on a thread of its own. When `capacity` are waiting, the oldest is dropped."""

    def __init__(self, capacity: int) -> None:
        self.dropped = 0
        self.error: Exception | None = None
        """What a job raised. No job runs after that."""
        self._jobs: deque[Callable[[], object]] = deque(maxlen=capacity)
        self._changed = threading.Condition()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="output", daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], object]) -> None:
        with self._changed:
            self.dropped += len(self._jobs) == self._jobs.maxlen
            self._jobs.append(job)
            self._changed.notify()

    def close(self, seconds: float) -> bool:
        """Wait for the jobs, and drop those that `seconds` are not enough for. False if one is stuck."""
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
    """Another sink, written from a thread. Its failure is raised by the next result, or on leaving."""

    def __init__(self, sink: Output[Result, Event]) -> None:
        self._sink, self.needs_image = sink, sink.needs_image

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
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
        if self._worker.error:
            raise self._worker.error
        if self._sink.needs_results:
            # The source reuses a frame's memory.
            image = frame.image.copy() if self._sink.needs_image else NO_IMAGE
            self._worker.submit(
                partial(self._sink.write, frame._replace(image=image, colour=no_colour), result)
            )

    write_gaze = write  # Programs wrap a Sink, and call this.

    def write_event(self, frame: Frame, event: Event) -> None:
        if self._sink.needs_events:
            self._worker.submit(
                partial(self._sink.write_event, frame._replace(image=NO_IMAGE, colour=no_colour), event)
            )
