"""This module counts the frames that take longer than a deadline."""

import math
import resource

from edgegaze.errors import EdgegazeError, InputError

_WHO = getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)
"""Whose context switches are counted: this thread's where the system can tell, or else the process's."""


class Deadline:
    """Counts the frames that take over `milliseconds`. Call `note` straight after each frame.

    A miss in a frame during which the system preempted this thread is also counted in `preempted`, since no
    change to the tracker would have prevented it. Raises an `InputError` unless `milliseconds` is positive
    and finite.
    """

    def __init__(self, milliseconds: float) -> None:
        if not 0 < milliseconds < math.inf:
            raise InputError(f"--deadline takes milliseconds above 0, not {milliseconds:g}")
        self.milliseconds = milliseconds
        self.frames = self.missed = self.preempted = 0
        self._switches = resource.getrusage(_WHO).ru_nivcsw

    def note(self, nanoseconds: float) -> None:
        """Count one frame that took so many `nanoseconds`."""
        before, self._switches = self._switches, resource.getrusage(_WHO).ru_nivcsw
        self.frames += 1
        if nanoseconds > 1e6 * self.milliseconds:
            self.missed += 1
            self.preempted += self._switches > before

    def figures(self) -> dict[str, float]:
        """Return the deadline and the counts, by the names that they have in a run's results."""
        return {
            "Deadline, ms": self.milliseconds,
            "Deadline: timed, frames": self.frames,
            "Deadline: missed, frames": self.missed,
            "Deadline: missed while another program had the core, frames": self.preempted,
        }

    def check(self, percent: float) -> None:
        """Raise an `EdgegazeError` if over `percent` of the frames were late without being preempted.

        Raises an `InputError` if no frame was timed.
        """
        if not self.frames:
            raise InputError("no frame was timed against the deadline: it needs the part tracking or stages")
        if (own := self.missed - self.preempted) > percent / 100 * self.frames:
            raise EdgegazeError(
                f"{own} of {self.frames} frames ({own / self.frames:.1%}) took over {self.milliseconds:g} ms"
            )
