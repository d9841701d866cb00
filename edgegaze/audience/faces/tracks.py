"""Following many faces from one look at the frames to the next."""

import math
from collections.abc import Sequence

import numpy as np

from edgegaze.arrays import Bytes, Floats
from edgegaze.audience.faces.picture import Picture
from edgegaze.audience.faces.windows import FACE_HEIGHT, KEEP_SCORE, FaceScanner, Window
from edgegaze.vision.crops import Sampler
from edgegaze.vision.detectors import Box, Face

THUMBNAIL_COLUMNS, THUMBNAIL_ROWS = 8, 10
THUMBNAIL_HEIGHT = 1.6
"""In face heights, as are all lengths here. It is one wide."""

# The doubt about where a face is grows by a drift for each second unseen.
LEAST_DOUBT, MOST_DOUBT = 0.2, 1.4
NEWCOMER_DRIFT, DRIFT, DRIFT_PER_SPEED = 3.5, 2.0, 0.1
VELOCITY_SECONDS = 0.3
HEIGHT_GAIN, THUMBNAIL_GAIN = 0.5, 0.25

# Degrees.
UPRIGHT, LEAN_STEP, MAX_LEAN = 12.0, 15.0, 55.0

# A detection this near its expected place and size needs no second look.
NEAR, NEAR_GROWTH = 0.6, 4 / 3

# A pair's cost is its negative log likelihood. A stray is a distance from the expected place, in doubts.
GROWTH_DEVIATION, MAX_GROWTH = 0.15, 1.5
LIKENESS_WEIGHT = 6.0
STOPPING_STRAY = 1.5
PARKED_COST = 2.5
MAX_STRAY, MAX_LOOKALIKE_STRAY = 3.0, 6.0
LOOKALIKE, LOOKALIKE_DOUBT = 0.85, 0.5


class Track:
    """A face's place and speed, in pixels and seconds."""

    def __init__(self, face: Face, thumbnail: Floats, time: float) -> None:
        self.face = face
        self.thumbnail = thumbnail
        """Hair, face and collar in 80 grey levels: enough to settle who is who after a crossing."""
        self.height = face.height
        self.place = face.centre
        self.velocity = 0j
        self.lean = face.lean
        self.last_seen = self.last_sought = time
        self.sightings = 1
        self.misses = 0
        self.is_parked = False
        """Set for a face that has never moved, which may be a poster."""

    def expected(self, time: float) -> complex:
        return self.place + self.velocity * (time - self.last_seen)

    def expected_box(self, time: float) -> Box:
        place, width = self.expected(time), self.face.box[2]
        return place.real - width / 2, place.imag - self.height / 2, width, self.height

    def doubt(self, time: float) -> float:
        """The standard deviation of `expected`, in face heights. A walker covers about 7 a second."""
        if self.is_parked:
            return LEAST_DOUBT
        speed = abs(self.velocity) / self.height
        drift = NEWCOMER_DRIFT if self.sightings == 1 else DRIFT + DRIFT_PER_SPEED * speed
        return min(LEAST_DOUBT + drift * (time - self.last_seen), MOST_DOUBT)

    def see(self, face: Face, thumbnail: Floats, time: float) -> None:
        place, elapsed = face.centre, time - self.last_seen
        gain = 1.0 if self.sightings == 1 else min(1.0, elapsed / VELOCITY_SECONDS)
        self.velocity += gain * (place - self.expected(time)) / elapsed
        self.height += HEIGHT_GAIN * (face.height - self.height)
        self.thumbnail += THUMBNAIL_GAIN * (thumbnail - self.thumbnail)
        self.face, self.place, self.last_seen = face, place, time
        self.sightings += 1
        self.misses = 0

    def park(self) -> None:
        self.is_parked, self.velocity = True, 0j

    def lean_with(self, roll: float) -> None:
        """Keep the window roughly as upright as the head is."""
        if abs(roll) < UPRIGHT:
            self.lean = 0.0
        elif abs(roll - self.lean) > LEAN_STEP:
            self.lean = min(max(roll, -MAX_LEAN), MAX_LEAN)

    def rescale(self, across: float, down: float) -> None:
        self.place = complex(self.place.real * across, self.place.imag * down)
        self.velocity = complex(self.velocity.real * across, self.velocity.imag * down)
        self.height *= down

    def is_outside(self, time: float, shape: tuple[int, ...], margin: float = 0.0) -> bool:
        place, reach = self.expected(time), margin * self.height
        return not (-reach <= place.real < shape[1] + reach and -reach <= place.imag < shape[0] + reach)


class FaceFollower:
    def __init__(self, scanner: FaceScanner) -> None:
        self._scanner = scanner
        self._sample = Sampler(THUMBNAIL_COLUMNS, THUMBNAIL_ROWS)

    def seek(self, image: Picture, tracks: Sequence[Track], time: float, found: list[Face]) -> None:
        """Add to `found` the faces near the places where the tracks should be."""
        hints: list[Face] = []
        for track in tracks:
            track.last_sought = time
            if track.is_outside(time, image.shape, margin=0.5):
                continue
            here = self._look(self._scanner.close, image, track, time, found, hints)
            # One wide look catches a change of pace. After that the search for motion does.
            if not here and track.misses == 0 and not track.is_parked:
                self._look(self._scanner.wide, image, track, time, found, hints)
        self._scanner.add_hints(image, hints, found)

    def _look(
        self, window: Window, image: Picture, track: Track, time: float, found: list[Face], hints: list[Face]
    ) -> bool:
        place, here = track.expected(time), False
        for face in window.detect(image, place, FACE_HEIGHT / track.height, track.lean):
            near = abs(face.centre - place) < NEAR * track.height
            alike = 1 / NEAR_GROWTH < face.height / track.height < NEAR_GROWTH
            if near and alike and face.score >= KEEP_SCORE:
                self._scanner.add(image, face, found)
                here = True
            else:
                hints.append(face)
        return here

    def thumbnail(self, image: Bytes, face: Face) -> Floats:
        """Zero mean and unit length."""
        pixels = self._sample(image, face.centre, complex(face.height), 1j * THUMBNAIL_HEIGHT * face.height)
        levels = pixels.ravel() - pixels.mean()
        return np.asarray(levels / (math.sqrt(levels @ levels) + 1), np.float32)


def match(
    tracks: Sequence[Track], faces: Sequence[Face], thumbnails: Sequence[Floats], time: float
) -> dict[int, Track]:
    """The track of each face that has one, by the face's index. The likeliest pairs are taken first."""
    if not tracks or not faces:
        return {}
    last, expected, heights, doubts = (
        np.array(column)[:, None]
        for column in zip(
            *((t.place, t.expected(time), t.height, t.doubt(time)) for t in tracks), strict=True
        )
    )
    places = np.array([face.centre for face in faces])
    growth = np.abs(np.log(np.array([face.height for face in faces]) / heights))
    likeness = np.array([track.thumbnail for track in tracks]) @ np.array(thumbnails).T

    # A person who was hidden may have stopped anywhere on the way.
    path = expected - last
    along = np.clip(((places - last) * path.conj()).real / (np.abs(path) ** 2 + 1e-9), 0, 1)
    stopped = np.abs(places - last - along * path) / (heights * doubts) + STOPPING_STRAY
    strays = np.minimum(np.abs(places - expected) / (heights * doubts), stopped)

    costs = strays**2 / 2 + 2 * np.log(doubts) + (growth / GROWTH_DEVIATION) ** 2 / 2
    costs -= LIKENESS_WEIGHT * likeness
    # Where someone passes in front of a poster, the one face to be seen is theirs.
    costs += PARKED_COST * np.array([[track.is_parked] for track in tracks])
    gates = np.where((likeness > LOOKALIKE) & (doubts < LOOKALIKE_DOUBT), MAX_LOOKALIKE_STRAY, MAX_STRAY)
    rows, columns = np.nonzero((strays < gates) & (growth < math.log(MAX_GROWTH)))
    pairs: dict[int, Track] = {}
    taken = set()
    for index in np.argsort(costs[rows, columns], kind="stable"):
        row, column = int(rows[index]), int(columns[index])
        if row not in taken and column not in pairs:
            pairs[column] = tracks[row]
            taken.add(row)
    return pairs
