"""This module converts frame times to dates, on a machine whose clock may be set at any moment.

A *frame time* is seconds on the frames' own clock, from the start of the source. The *wall clock* is the
machine's date and time, which *jumps* when it is set.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime

JUMP_SECONDS = 2.0
"""Seconds by which the wall clock must step to count as set. Raising it leaves larger steps unrecorded."""
DRIFT_SECONDS = 1.0
"""Seconds by which the frames' dates may drift from the wall clock. Raising it corrects them less often."""
DAY = 86400.0
"""Seconds in a day."""
EARLIEST = datetime(2000, 1, 2, tzinfo=UTC).timestamp()
"""The earliest real date, in Unix seconds. A clock that shows an earlier one has not been set."""


def uptime() -> float:
    """Return the seconds on a clock that is never set.

    On Linux it runs on through a suspend, so that a suspend is not mistaken for a jump of the wall clock.
    """
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Clock:
    """Converts frame times to Unix times, and notices when the wall clock is set.

    It supplies only dates. Durations always come from the frames' own times.

    start:  the Unix time of a recording's first frame, or None for the present moment
    wall:   returns the Unix time
    steady: returns the seconds on a clock that is never set
    """

    def __init__(
        self,
        start: float | None = None,
        *,
        wall: Callable[[], float] = time.time,
        steady: Callable[[], float] = uptime,
    ) -> None:
        self._wall, self._steady = wall, steady
        self._started = self._last_jump = steady()
        self._boot = self._trusted_boot = wall() - steady()
        """Both are the Unix time at which the steady clock read 0. `_boot` follows each jump of the wall
        clock, and `_trusted_boot` follows only once a day has passed without one."""
        self._origin = wall() if start is None else start

    @property
    def age(self) -> float:
        """The seconds since this object was made, by the steady clock."""
        return self._steady() - self._started

    def restart(self) -> None:
        """Make this moment the frames' time 0, for a live source that has just been opened."""
        self._origin = self._wall()

    def unix(self, frame_time: float) -> float:
        """Return the Unix time of a frame, given its `frame_time` in seconds."""
        return self._origin + frame_time

    def follow(self, frame_time: float) -> float:
        """Synchronise with a live frame that has just arrived, whose `frame_time` is in seconds.

        Returns the seconds by which the wall clock has jumped forward, which is usually 0 and may be
        negative.
        """
        wall, steady = self._wall(), self._steady()
        jump = wall - steady - self._boot
        if abs(jump) < JUMP_SECONDS:
            jump = 0.0
        else:
            self._boot, self._origin, self._last_jump = self._boot + jump, self._origin + jump, steady
        if abs(wall - self.unix(frame_time)) > DRIFT_SECONDS:  # A camera's clock has a pace of its own.
            self._origin = wall - frame_time
        return jump

    def cautious_now(self) -> float:
        """Return the present Unix time, ignoring any forward jump of the wall clock until it is a day old.

        Old data is deleted by this time, so that a clock which is briefly set far ahead deletes nothing
        early.
        """
        if self._steady() - self._last_jump > DAY:
            self._trusted_boot = self._boot
        return min(self._wall(), self._trusted_boot + self._steady())


def iso(unix: float) -> str:
    """Return a Unix time as ISO 8601 text in UTC, to the millisecond."""
    return datetime.fromtimestamp(unix, UTC).isoformat(timespec="milliseconds")
