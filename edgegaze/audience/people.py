"""What a watcher knows of each face in view, and how it keeps still faces apart from passers-by."""

import math
from collections.abc import Sequence

import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.audience.faces.freeze import FacePatch
from edgegaze.audience.faces.stillness import Stillness
from edgegaze.audience.faces.tracks import Track
from edgegaze.audience.observation import Observation
from edgegaze.audience.observer import Observer
from edgegaze.audience.visits.visit import Visit
from edgegaze.kernels.trackers.looking import SACCADE, SMOOTHING_SECONDS

COUNT_EVIDENCE, STRONG_EVIDENCE = 3.5, 6.0
"""What a face must score once to be counted: if it has moved, and if not. Patterns that pass for faces mostly
stand still."""
SAME_PLACE = 0.4
"""Face heights within which a face may be a hidden still one."""
COVER = 1.0
"""Face heights within which one face hides another."""
SAME_THUMBNAIL = 0.5
"""How like a hidden still face's thumbnail another in its place must be, to be the same."""
DARK = 0.3
"""Of the picture's brightness when a still face was seen. In a darker one it is not taken to be gone."""


class Passerby:
    """All that is known of a face while it is in view. None of it outlasts the visit."""

    def __init__(self, track: Track, stillness: Stillness) -> None:
        self.track = track
        self.stillness = stillness
        self.seen: Observation | None = None
        """The latest sighting, with its directions and scores smoothed."""
        self.visit: Visit | None = None
        self.withheld: list[Visit] = []
        """Earlier visits of a face that has never moved, untold until it is known not to be a poster."""
        self.is_poster = False
        self.patch = FacePatch()
        self.frozen = -math.inf
        """When it was found to be part of a frozen picture. It is then as a poster, until it moves."""
        self.excused = 0.0
        """Seconds since it was last seen in which the dark or a gap in the frames hid it."""
        self._measured = -math.inf
        self._evidence = self._brightness = 0.0

    @property
    def is_a_face(self) -> bool:
        """Whether it is sure enough to count."""
        return self._evidence >= (COUNT_EVIDENCE if self.stillness.has_ever_moved else STRONG_EVIDENCE)

    @property
    def may_be_poster(self) -> bool:
        return self.is_poster or not self.stillness.has_ever_moved

    def see(self, observer: Observer, seen: Observation, time: float) -> None:
        """Take the face's newest observation, and decide its zone."""
        if self.seen is not None:
            seen = _smoothed(self.seen, seen, 1 - math.exp((self._measured - time) / SMOOTHING_SECONDS))
        self.seen = observer.decide(seen, self.seen and self.seen.zone)
        self._measured, self._evidence, self.excused = time, max(self._evidence, seen.evidence), 0.0

    def notice_light(self, brightness: float, elapsed: float, is_gap: bool) -> None:
        if is_gap or brightness < DARK * self._brightness:
            self.excused += elapsed
        elif not self.track.misses:
            self._brightness = max(self._brightness, brightness)

    def is_covered(self, people: Sequence["Passerby"], image: Bytes) -> bool:
        """Whether somebody is in front of this still face, so that what is found there is not it."""
        return (
            self.track.is_parked
            and any(
                abs(each.track.place - self.track.place) < COVER * each.track.height
                for each in people
                if not (each.may_be_poster or each.track.misses)
            )
            and not self.stillness.is_in_place(image)
        )

    def is_back_as(self, other: "Passerby", image: Bytes) -> bool:
        """Whether this hidden still face is what has since been taken for the `other`."""
        own, track = self.track, other.track
        return (
            other.may_be_poster
            and not track.misses
            and self.stillness.since < other.stillness.since
            and abs(own.place - track.place) < SAME_PLACE * own.height
            and (float(own.thumbnail @ track.thumbnail) > SAME_THUMBNAIL or self.stillness.is_in_place(image))
        )


def _smoothed(old: Observation, new: Observation, gain: float) -> Observation:
    # One frame's scores say less than one frame's direction.
    share = 1 - math.sqrt(1 - gain)
    gaze, scores = new.gaze_direction, new.zone_scores
    if (
        gaze is not None
        and old.gaze_direction is not None
        and gaze @ old.gaze_direction > math.cos(math.radians(SACCADE))
    ):
        gaze = _between(old.gaze_direction, gaze, gain)
    if scores is not None and old.zone_scores is not None:
        scores = {zone: was + share * (scores[zone] - was) for zone, was in old.zone_scores.items()}
    return new._replace(
        direction=_between(old.direction, new.direction, gain),
        gaze_direction=gaze,
        zone_scores=scores,
    )


def _between(old: Array, new: Array, gain: float) -> Array:
    direction = old + gain * (new - old)
    return np.asarray(direction / math.sqrt(direction @ direction))
