"""What a watcher knows of each face in view, and how it keeps still faces apart from passers-by."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.audience.faces.freeze import FacePatch
from edgegaze.audience.faces.picture import Picture
from edgegaze.audience.faces.stillness import Stillness
from edgegaze.audience.faces.tracks import Track
from edgegaze.audience.faces.windows import SAME_FACE
from edgegaze.audience.observer import Observation, Observer
from edgegaze.audience.visits.visit import Visit

SMOOTHING_SECONDS = 0.1
SACCADE = math.cos(math.radians(20))
"""A gaze that has turned farther has jumped, and smoothing would only make it late."""
EVIDENCE_GAIN, STRONG_EVIDENCE = 0.3, 4.0
COUNT_SCORE, COUNT_SCORE_IF_STILL = 0.72, 0.8
"""A face must reach this once to be counted. Patterns that pass for faces mostly stand still."""
COVER = 1.0
"""Face heights within which one face hides another."""
SAME_LOOKS = 0.5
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
        self._measured = track.last_seen
        self._best_score = self._brightness = 0.0

    @property
    def is_a_face(self) -> bool:
        """Whether it is sure enough to count."""
        evidence = 0 if self.seen is None else self.seen.evidence
        is_suspect = not self.stillness.has_ever_moved and evidence < STRONG_EVIDENCE
        return evidence > 0 and self._best_score >= (COUNT_SCORE_IF_STILL if is_suspect else COUNT_SCORE)

    @property
    def may_be_poster(self) -> bool:
        return self.is_poster or not self.stillness.has_ever_moved

    def measure(self, observer: Observer, picture: Picture, time: float) -> None:
        """Read the track's newest face."""
        face = self.track.face
        seen = observer.measure(picture, face)
        self.track.lean_with(seen.roll)
        self.stillness.update(picture.grey, seen, face.score, time)
        if self.seen is not None:
            seen = _smoothed(self.seen, seen, 1 - math.exp((self._measured - time) / SMOOTHING_SECONDS))
        self.seen = observer.decide(seen, self.seen and self.seen.zone)
        self._measured, self._best_score, self.excused = time, max(self._best_score, face.score), 0.0

    def notice_light(self, brightness: float, elapsed: float, is_gap: bool) -> None:
        if is_gap or brightness < DARK * self._brightness:
            self.excused += elapsed
        elif not self.track.misses:
            self._brightness = max(self._brightness, brightness)

    def is_covered(self, people: Sequence["Passerby"], image: Bytes, time: float) -> bool:
        """Whether somebody is in front of this still face, so that what is found there is not it."""
        return (
            self.track.is_parked
            and any(
                abs(each.track.expected(time) - self.track.place) < COVER * each.track.height
                for each in people
                if not each.may_be_poster
            )
            and not self.stillness.is_in_place(image)
        )

    def is_replaced(self, thumbnail: Floats, image: Bytes) -> bool:
        """Whether a face in this hidden still one's place is somebody else's."""
        return (
            self.track.is_parked
            and self.track.misses > 0
            and float(self.track.thumbnail @ thumbnail) < SAME_LOOKS
            and not self.stillness.is_in_place(image)
        )


def doubles(people: Sequence[Passerby], image: Bytes) -> Iterator[Passerby]:
    """Those who are only an older still face, which was taken for a new one while it was half uncovered."""
    still = [each for each in people if each.may_be_poster]
    for hidden, other in product([each for each in still if each.track.misses], still):
        older, newer = sorted((hidden, other), key=lambda each: each.stillness.since)
        if (
            older.stillness.since < newer.stillness.since
            and hidden.track.face.overlap(other.track.face) > SAME_FACE
            and older.stillness.is_in_place(image)
        ):
            yield newer


def _smoothed(old: Observation, new: Observation, gain: float) -> Observation:
    # One frame's scores say less than one frame's direction.
    share = 1 - math.sqrt(1 - gain)
    gaze, scores = new.gaze_direction, new.zone_scores
    if gaze is not None and old.gaze_direction is not None and gaze @ old.gaze_direction > SACCADE:
        gaze = _between(old.gaze_direction, gaze, gain)
    if scores is not None and old.zone_scores is not None:
        scores = {zone: was + share * (scores[zone] - was) for zone, was in old.zone_scores.items()}
    return new._replace(
        direction=_between(old.direction, new.direction, gain),
        eye_spacing=old.eye_spacing + gain * (new.eye_spacing - old.eye_spacing),
        gaze_direction=gaze,
        zone_scores=scores,
        evidence=old.evidence + EVIDENCE_GAIN * (new.evidence - old.evidence),
    )


def _between(old: Array, new: Array, gain: float) -> Array:
    direction = old + gain * (new - old)
    return np.asarray(direction / np.linalg.norm(direction))
