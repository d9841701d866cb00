"""This module records where a face was last seen, for longer than the face tracker itself does.

The *watcher* is the `Watcher` object, which turns one camera's frames into visits. A *step* is a frame that
it examines in full. The *kernels* are the compiled multi-face tracker, which gives each of its tracks a
number. A *poster* is any face that does not move, such as a printed one.
"""

from edgegaze.arrays import Floats
from edgegaze.vision.detectors import Box, box_centre


class Track:
    """A face's last box in pixels, and its velocity in pixels a second as x + iy."""

    def __init__(self, number: int, thumbnail: Floats) -> None:
        self.number = number
        """The number of the kernels' track. A stationary face that was hidden for long comes back under
        another."""
        self.thumbnail = thumbnail
        """The kernels' thumbnail of the face when it was first seen, flattened."""
        self.box: Box = 0.0, 0.0, 0.0, 0.0
        self.velocity, self.last_seen = 0j, 0.0
        self.misses = 0
        """The number of the watcher's steps since the face was seen."""
        self.is_parked = False
        """Whether the face is stationary and may be a poster, so that it is remembered while hidden."""

    @property
    def place(self) -> complex:
        """The box's centre in pixels, as x + iy."""
        return box_centre(self.box)

    @property
    def height(self) -> float:
        """The box's height in pixels."""
        return self.box[3]

    def expected_box(self, time: float) -> Box:
        """Return the box in pixels at `time` seconds, extrapolated at constant velocity."""
        x, y, width, height = self.box
        move = self.velocity * (time - self.last_seen)
        return x + move.real, y + move.imag, width, height

    def see(self, box: Box, velocity: complex, time: float) -> None:
        """Record a detection's `box` in pixels and `velocity` in pixels a second, at `time` seconds."""
        self.box, self.velocity, self.last_seen, self.misses = box, velocity, time, 0

    def park(self) -> None:
        """Mark the face as stationary, and set its velocity to zero."""
        self.is_parked, self.velocity = True, 0j

    def rescale(self, across: float, down: float) -> None:
        """Scale the box by the factors `across` and `down`, because the frames have changed size."""
        x, y, width, height = self.box
        self.box = x * across, y * down, width * across, height * down
