"""This module locates a zone from an operator who looks at the camera and then at the zone.

That is repeated at a few standing places. The look at the camera measures the person's bias, and the
corrected looks at the zone are triangulated.

The whole procedure is a *survey*. The *bias* is the angle by which this person's measured direction misses
the camera while they look at it. A *sightline* is one corrected look at the zone, as a ray in the room.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from edgegaze.arrays import Array
from edgegaze.audience.attention.room import bearings
from edgegaze.audience.attention.zones import MAX_YAW
from edgegaze.audience.observation import Observation
from edgegaze.audience.setup import triangulation
from edgegaze.audience.setup.triangulation import Centre, Sightline
from edgegaze.errors import CalibrationError

SETTLE_SECONDS = 2.5
"""Seconds that are allowed for hearing an instruction and following it. Raising it suits slower people."""
LOOK_SECONDS = 1.5
"""Seconds for which a look is measured. Raising it averages more frames, and the look must be held longer."""
LONGEST_LOOK_SECONDS = 5.0
"""The most seconds to wait for enough detections. Raising it suits slower cameras, and reports failure
later."""
LEAST_DETECTIONS = 5
"""The detections of a face that one look needs. Raising it gives a steadier median and more failed looks."""
MOST_BIAS = 20.0
"""Degrees from the camera, beyond which a person is not looking at it. Raising it accepts larger personal
biases, and mistakes more bystanders for the operator."""
MOST_SCATTER = 5.0
"""Degrees from a look's median within which 70% of its directions must lie. Raising it accepts less steady
looks."""
LEAST_STEP = 0.5
"""The least metres between two standing places. Raising it demands a wider baseline."""


class Survey:
    """The survey of one zone. `on_wall` says that the zone is on the camera's wall.

    `begin` starts a standing place's two looks, and `see` is given each frame while `target` is set. `lines`
    gains a sightline for each place, and `centre` is set once there are enough. A `CalibrationError` ends
    that place's looks, and its message says what to do.
    """

    def __init__(self, *, on_wall: bool = True) -> None:
        self.on_wall = on_wall
        self.lines: list[Sightline] = []
        self.centre: Centre | None = None
        self.target: str | None = None
        """`camera` or `zone`, while the person should look at it."""
        self._since: float | None = None
        self._detections: defaultdict[Hashable, list[Observation]] = defaultdict(list)
        self._person: Hashable = None
        self._at_camera: list[Observation] = []

    @property
    def by_eyes(self) -> bool:
        """Whether the eyes could be read at this place. If not, the head must point."""
        return _has_eyes(self._at_camera)

    def begin(self) -> None:
        """Start the looks from a new place.

        Raises a `CalibrationError` if there are `MOST_PLACES` already.
        """
        if len(self.lines) >= triangulation.MOST_PLACES:
            raise CalibrationError("More places would add little.")
        self._ask("camera")

    def interrupt(self) -> None:
        """Abandon the looks from the present place, and keep the earlier places."""
        self._ask(None)

    def see(self, time: float, faces: Mapping[Hashable, Observation]) -> None:
        """Collect one frame's faces, and go on to the next step when the look is complete.

        time:  the frame's time in seconds
        faces: the observations, keyed by any object that stays the same while a face is tracked

        Raises a `CalibrationError` if the look cannot be used.
        """
        self._since = time if self._since is None else self._since
        looked = time - self._since - SETTLE_SECONDS
        if looked < 0:
            return
        for person, seen in faces.items():
            known = self._detections[person]
            is_wanted = self.target == "camera" or person is self._person
            if is_wanted and not seen.eyes_shut and not (known and known[-1] is seen):
                known.append(seen)
        enough = {key: known for key, known in self._detections.items() if len(known) >= LEAST_DETECTIONS}
        if looked >= (LOOK_SECONDS if enough else LONGEST_LOOK_SECONDS):
            target = self.target
            self._ask(None)
            if target == "camera":
                self._take_camera(enough)
            else:
                self._take_zone(enough.get(self._person, []))

    def _ask(self, target: str | None) -> None:
        """Start waiting for a look at `target`, or for none, and discard the detections so far."""
        self.target, self._since = target, None
        self._detections.clear()

    def _take_camera(self, people: Mapping[Hashable, list[Observation]]) -> None:
        """Identify the operator as the one person who looked at the camera, and ask for the next look.

        `people` holds each face's observations during the look. Raises a `CalibrationError` unless exactly
        one person looked, from at least `LEAST_STEP` away from every earlier place.
        """
        if not people:
            raise CalibrationError("No face was seen. Stand where the picture shows a box around yours.")
        looking = [
            person
            for person, seen in people.items()
            if np.hypot(*np.median(_offsets(seen, _has_eyes(seen)), axis=0)) <= MOST_BIAS
        ]
        if len(looking) != 1:
            raise CalibrationError(
                "Someone else looked at the camera too. Try again." if looking else "Look into the lens."
            )
        self._person, self._at_camera = looking[0], people[looking[0]]
        if any(np.linalg.norm(_place(self._at_camera) - line.origin) < LEAST_STEP for line in self.lines):
            raise CalibrationError("You stood here before. Take a long step to one side.")
        self._ask("zone")

    def _take_zone(self, seen: Sequence[Observation]) -> None:
        """Add the sightline of a look at the zone, less the person's bias, and triangulate if possible.

        `seen` is the operator's observations during that look. Raises a `CalibrationError` if the look cannot
        be used. If triangulation fails, the earlier sightlines are discarded too.
        """
        if not seen or np.median([abs(each.yaw) for each in seen]) > MAX_YAW:
            raise CalibrationError("Your face turned out of view. Stand where you can face both more easily.")
        by_eyes = self.by_eyes
        if by_eyes and not _has_eyes(seen):
            raise CalibrationError(
                "Your eyes could not be read. Come nearer, and keep your face to the camera."
            )
        bias, offset = (_steady(_offsets(each, by_eyes)) for each in (self._at_camera, seen))
        # The distance comes from the look at the camera, because a face's size is measured best from the
        # front. The direction comes from the look at the zone, because the person may have shifted since.
        place, frontal = _place(seen), _place(self._at_camera)
        place *= np.linalg.norm(frontal) / np.linalg.norm(place)
        error = triangulation.EYES_ERROR if by_eyes else triangulation.HEAD_ERROR
        lines = [*self.lines, Sightline(place, bearings(-place) + offset - bias, error)]
        if len(lines) >= triangulation.least_places(self.on_wall):
            try:
                self.centre = triangulation.triangulate(lines, on_wall=self.on_wall)
            except CalibrationError as refusal:
                # There is no telling which line of sight is wrong, so all are discarded.
                self.lines, self.centre = [], None
                raise CalibrationError(f"{refusal} Start again from the first place.") from None
        self.lines = lines


def _has_eyes(seen: Sequence[Observation]) -> bool:
    """Return whether most of the observations have a gaze."""
    return 2 * sum(each.gaze_direction is not None for each in seen) > len(seen)


def _offsets(seen: Sequence[Observation], by_eyes: bool) -> Array:
    """Return each observation's azimuth and elevation (N, 2), in degrees from its bearing to the camera.

    The direction is the gaze's if `by_eyes` is set, when observations without a gaze are skipped, and
    otherwise the head's.
    """
    pairs = ((each.gaze_direction if by_eyes else each.direction, each.position) for each in seen)
    return np.array([bearings(look) - bearings(-place) for look, place in pairs if look is not None])


def _steady(offsets: Array) -> Array:
    """Return the median (2,) of `offsets` (N, 2). Raises a `CalibrationError` if they scatter too much."""
    middle: Array = np.median(offsets, axis=0)
    if np.quantile(np.hypot(*(offsets - middle).T), 0.7) > MOST_SCATTER:
        raise CalibrationError("That look wandered. Stand still, and hold it until the next sound.")
    return middle


def _place(seen: Sequence[Observation]) -> Array:
    """Return the observations' median position (3,), in metres."""
    return np.asarray(np.median([each.position for each in seen], axis=0))
