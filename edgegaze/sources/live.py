"""This module reads a camera or stream in a thread that keeps the newest frame and reopens on failure."""

import logging
import threading
import time
import weakref
from contextlib import closing
from contextvars import copy_context
from typing import NamedTuple

from edgegaze.arrays import Bytes
from edgegaze.errors import EdgegazeError
from edgegaze.records import Frame
from edgegaze.sources.feed import Capture, Feed
from edgegaze.sources.freeze import FreezeDetector
from edgegaze.sources.settings import DEFAULT_RATE
from edgegaze.sources.source import Source

log = logging.getLogger(__name__)

IDLE_SECONDS = 1.0
"""The seconds without a frame between calls of `on_idle`. Raising it makes them rarer."""
FIRST_RETRY_SECONDS = 0.25
"""The first pause, in seconds, before a failed device is reopened. Raising it slows recovery."""
LONGEST_RETRY_SECONDS = 2.0
"""The seconds up to which that pause doubles. Raising it retries less often in a long outage."""
_STEADY_SECONDS = 10.0
"""The seconds for which a device must work to reset the pause. Raising it keeps the pause long for an
unreliable device."""
_CLOSING_SECONDS = 2.0
"""The seconds that closing waits for the thread. Raising it lets a hung device delay closing for longer."""


class LiveSource(Source):
    """A source of the newest frames of a camera or stream.

    feed: the device, not yet opened
    allow_still: turn the freeze detection off
    may_be_down: do not wait for the first frame. The source is idle until a frame comes, whatever the fault,
        and the frames' times count from the opening, so that the idle seconds before the first have times
        too.

    Without `may_be_down`, the constructor waits for the first frame, and raises the feed's error if there is
    none.
    """

    live = True

    def __init__(self, feed: Feed, *, allow_still: bool = False, may_be_down: bool = False) -> None:
        super().__init__(feed.name)
        self._freeze = None if allow_still else FreezeDetector(feed.name)
        self._reader = _Reader(feed, may_be_down)
        # The thread does not refer to this object, so a source that is simply forgotten is released too.
        self._stop = weakref.finalize(self, self._reader.stop)
        try:
            self._reader.start()
        except BaseException:
            self._stop()
            raise
        self.rate = feed.rate
        self._held_capture: Capture | None = None
        self._delivered = self._first_number = 0
        self._time = 0.0
        self._first_time = time.monotonic() if may_be_down else None

    def _read(self) -> Frame | None:
        """Return the next frame that is not frozen, or None if none comes within `IDLE_SECONDS`."""
        deadline = time.monotonic() + IDLE_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            self._release()
            taken = self._reader.take(left)
            self._held_capture = taken.capture if taken else None
            if self._reader.stopping.is_set():
                self._release()
                raise StopIteration
            if taken is None:
                break
            capture, taken_at = taken.capture, time.monotonic()
            image = capture.luma()
            if not (self._freeze and self._freeze.is_frozen(image, capture.time, recoded=capture.recoded)):
                began = capture.decoding_began
                arrival = (
                    {"waiting for the decoder": began, "decoding": taken.since}
                    if began
                    else {"camera and driver": taken.since}
                )
                self.stage_ends = arrival | {
                    "waiting for the tracker": taken_at,
                    "conversion and freeze check": time.monotonic(),
                }
                return self._deliver(taken, image)
        return None

    def _deliver(self, taken: "_Waiting", image: Bytes) -> Frame:
        """Return a capture as a `Frame` with a strictly increasing time, and update `dropped`."""
        capture = taken.capture
        if not self._delivered:
            self._first_number = taken.number
        if self._first_time is None:
            self._first_time = capture.time
        else:
            self._time = max(capture.time - self._first_time, self._time + 1e-6)
        number = taken.number - self._first_number
        self.dropped = number - self._delivered
        self._delivered += 1
        is_repeat = bool(self._freeze and self._freeze.is_still)
        return Frame(image, self._time, number, capture.captured, capture.colour, is_repeat)

    def _release(self) -> None:
        """Give the last delivered frame's buffer back to the device."""
        if self._held_capture is not None:
            lent, self._held_capture = self._held_capture, None
            lent.release()

    def close(self) -> None:
        """Stop the reading thread and release the device. Any thread may call this, more than once."""
        self._stop()  # This comes first, since it wakes a loop that is waiting.
        super().close()


class _Waiting(NamedTuple):
    """A capture that waits for the consumer, with its frame number and its `time.monotonic()` of arrival."""

    capture: Capture
    number: int
    since: float


class _Reader:
    """Reads a feed in a thread, into a slot that holds one frame."""

    def __init__(self, feed: Feed, may_be_down: bool) -> None:
        self.stopping = threading.Event()
        self._feed, self._may_be_down = feed, may_be_down
        # The opener's context says which camera the thread's messages are about.
        self._thread = threading.Thread(
            target=copy_context().run, args=[self._run], name="edgegaze-source", daemon=True
        )
        self._changed = threading.Condition()
        self._slot: _Waiting | None = None
        self._failure: BaseException | None = None
        self._count = 0
        self._overrun = False
        self._period = 1 / DEFAULT_RATE
        self._last_arrival = 0.0

    def start(self) -> None:
        """Start the thread and, unless the feed may be down, wait for its first frame or raise its error."""
        self._thread.start()
        with self._changed:
            self._changed.wait_for(lambda: self._may_be_down or self._slot or self._failure)
        if self._failure:
            raise self._failure

    def take(self, seconds: float) -> _Waiting | None:
        """Return the newest frame, waiting up to `seconds`, or None. A frame that is too old is discarded."""
        with self._changed:
            # A consumer that drops frames anyway loses little by waiting for the next, which is much fresher.
            max_age = (0.5 if self._overrun else 1.5) * self._period
            if self._slot and time.monotonic() - self._slot.since > max_age:
                self._empty_slot()
            self._changed.wait_for(lambda: self._slot or self._failure or self.stopping.is_set(), seconds)
            if self._failure:
                raise self._failure
            taken, self._slot, self._overrun = self._slot, None, False
            return taken

    def stop(self) -> None:
        """Tell the thread to end, and wait up to `_CLOSING_SECONDS` for it."""
        self.stopping.set()
        with self._changed:
            self._empty_slot()
            self._changed.notify_all()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        """Read the feed, and keep any fatal error for the consumer's thread to raise."""
        try:
            self._keep_reading()
        except BaseException as error:
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _keep_reading(self) -> None:
        """Read until stopped, reopening the feed with exponential backoff and logging each fault once."""
        pause = FIRST_RETRY_SECONDS
        reported: set[str] = set()
        while not self.stopping.is_set():
            opened = time.monotonic()
            try:
                with closing(self._feed.captures(self.stopping)) as captures:
                    for capture in captures:
                        if reported:
                            log.info("%s: frames are coming again", self._feed.name)
                            reported.clear()
                        self._put(capture)
            except Exception as error:
                is_known = isinstance(error, EdgegazeError)
                if not (self._may_be_down or (is_known and self._count)):
                    raise
                # A library's own message may hold the whole address, password and all.
                fault = str(error) if is_known else f"{self._feed.name}: unreadable: {type(error).__name__}"
                if fault not in reported and not self.stopping.is_set():
                    reported.add(fault)
                    log.warning("%s (trying again)", fault)
            if self._last_arrival - opened > _STEADY_SECONDS:
                pause = FIRST_RETRY_SECONDS
            self.stopping.wait(pause)
            pause = min(2 * pause, LONGEST_RETRY_SECONDS)

    def _put(self, capture: Capture) -> None:
        """Replace the waiting frame with `capture`, and wake the consumer."""
        now = time.monotonic()
        with self._changed:
            # The period is measured, since streams often state none or a wrong one. Each interval is capped,
            # so that an outage hardly moves it.
            if self._count:
                self._period += 0.1 * (min(now - self._last_arrival, 3 * self._period + 0.01) - self._period)
            self._last_arrival = now
            self._overrun = self._slot is not None
            self._empty_slot()
            self._count += capture.missed + 1
            self._slot = _Waiting(capture, self._count, now)
            self._changed.notify_all()

    def _empty_slot(self) -> None:
        """Discard the waiting frame, if there is one, and release its buffer."""
        if self._slot is not None:
            waiting, self._slot = self._slot, None
            waiting.capture.release()
