"""This module holds the state of each face in view, and keeps stationary faces apart from passers-by.

A *poster* is any face that does not move, such as a printed one. It is not counted.

A *visit* is one face's stay in view, and a *step* is a frame that is examined in full. A stationary face is
*parked*: it is remembered while hidden, so that a poster is not taken for a new face each time someone walks
past it.
"""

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

COUNT_EVIDENCE = 3.5
"""The detector logit that a face which has moved must reach once to be counted. Raising it gives fewer false
faces and misses more real ones."""
STRONG_EVIDENCE = 6.0
"""The detector logit that a face which has never moved must reach once to be counted. It is higher than
`COUNT_EVIDENCE`, because false detections mostly stand still. Raising it misses more motionless people."""
SAME_PLACE = 0.4
"""Face heights within which a new face may be a hidden stationary one. Raising it merges more tracks."""
COVER = 1.0
"""Face heights within which a moving face may hide a stationary one. Raising it ignores more detections of
the stationary face."""
SAME_THUMBNAIL = 0.5
"""The correlation of thumbnails above which a new face is the hidden stationary one in its place. Raising it
merges fewer tracks."""
DARK = 0.3
"""A share of the brightest grey level at which a stationary face was seen. In a darker picture, the face's
absence does not count as leaving. Raising it excuses more absences."""


class TrackedFace:
    """The state of one face while it is in view. None of it outlasts the visit.

    track:     where the face was last seen
    stillness: its test for movement, which tells a person from a poster
    """

    def __init__(self, track: Track, stillness: Stillness) -> None:
        self.track = track
        self.stillness = stillness
        self.seen: Observation | None = None
        """The latest observation, with its directions and scores smoothed."""
        self.visit: Visit | None = None
        self.withheld: list[Visit] = []
        """Ended visits that are not announced until the face is known not to be a poster."""
        self.is_poster = False
        self.patch = FacePatch()
        self.frozen = -math.inf
        """The time in seconds when it was found in a frozen picture. It is treated as a poster until it
        moves."""
        self.hidden_seconds = 0.0
        """Seconds since it was last seen during which darkness or a gap in the frames hid it."""
        self._measured = -math.inf
        # These are the highest detector logit so far, and the highest mean grey level of a frame in which the
        # face was seen while parked.
        self._evidence = self._brightness = 0.0

    @property
    def is_a_face(self) -> bool:
        """Whether the detector has ever been confident enough for this face to be counted."""
        return self._evidence >= (COUNT_EVIDENCE if self.stillness.has_ever_moved else STRONG_EVIDENCE)

    @property
    def may_be_poster(self) -> bool:
        """Whether the face has been classed as a poster, or has never moved."""
        return self.is_poster or not self.stillness.has_ever_moved

    def see(self, observer: Observer, seen: Observation, time: float) -> None:
        """Smooth the observation `seen`, made at `time` seconds, and have `observer` decide its zone.

        The result is kept in `self.seen`, and `hidden_seconds` is reset.
        """
        if self.seen is not None:
            seen = _smoothed(self.seen, seen, 1 - math.exp((self._measured - time) / SMOOTHING_SECONDS))
        self.seen = observer.decide(seen, self.seen and self.seen.zone)
        self._measured, self._evidence, self.hidden_seconds = time, max(self._evidence, seen.evidence), 0.0

    def notice_light(self, brightness: float, elapsed: float, is_gap: bool) -> None:
        """Add to `hidden_seconds` if darkness or a gap in the frames could have hidden this face.

        brightness: the frame's mean grey level
        elapsed:    seconds since the last step
        is_gap:     whether the frames had stopped during that time
        """
        if is_gap or brightness < DARK * self._brightness:
            self.hidden_seconds += elapsed
        elif not self.track.misses:
            self._brightness = max(self._brightness, brightness)

    def is_covered(self, people: Sequence["TrackedFace"], image: Bytes) -> bool:
        """Return whether one of `people` hides this stationary face in the grey `image`.

        A detection in its place then belongs to the person in front.
        """
        return (
            self.track.is_parked
            and any(
                abs(each.track.place - self.track.place) < COVER * each.track.height
                for each in people
                if not (each.may_be_poster or each.track.misses)
            )
            and not self.stillness.is_in_place(image)
        )

    def is_back_as(self, other: "TrackedFace", image: Bytes) -> bool:
        """Return whether the newer face `other` in the grey `image` is this hidden stationary one."""
        own, track = self.track, other.track
        return (
            other.may_be_poster
            and not track.misses
            and self.stillness.since < other.stillness.since
            and abs(own.place - track.place) < SAME_PLACE * own.height
            and (float(own.thumbnail @ track.thumbnail) > SAME_THUMBNAIL or self.stillness.is_in_place(image))
        )


def _smoothed(old: Observation, new: Observation, gain: float) -> Observation:
    """Return `new` with its directions and scores averaged with `old`'s. `gain` is the new one's weight.

    A gaze that has jumped by `SACCADE` degrees or more is taken as it is.
    """
    # One frame's scores are noisier than its direction, so they get a smaller gain.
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
    """Return the unit vector that lies the share `gain` of the way from `old` to `new`."""
    direction = old + gain * (new - old)
    return np.asarray(direction / math.sqrt(direction @ direction))
