"""This module turns a stream of frames into visits, and leaves out posters and frozen pictures.

- A *visit* is one face's stay in view, and a *look* is a stretch of it spent looking at one zone.
- A *poster* is any face that does not move.
- A track is *parked* while its face may be a poster, and is then remembered for a long time if it is hidden.
- A *step* is a frame that is examined in full. In the frames between steps, faces are only tracked.
- A visit gets a *number* once it meets the thresholds for being counted. Until then its number is 0.
- A visit is *announced* when its events are returned. That waits until its face has moved or has gone.
- A visit is *withdrawn* if it turns out to be a poster's before it was announced.
- The *crowd* is the multi-face tracker, and its `plan` holds the arrays in which its kernels keep state.
"""

import logging
import math
from collections.abc import Callable
from itertools import count

from edgegaze.arrays import Bytes
from edgegaze.audience.faces import stillness
from edgegaze.audience.faces.faceless import FacelessMovement
from edgegaze.audience.faces.freeze import Freeze
from edgegaze.audience.faces.lighting import Lighting
from edgegaze.audience.faces.tracks import Track
from edgegaze.audience.observer import MOST_FACES, Observer
from edgegaze.audience.people import TrackedFace
from edgegaze.audience.visits.coverage import Visibility
from edgegaze.audience.visits.visit import Visit, VisitEvent
from edgegaze.errors import InputError
from edgegaze.kernels.trackers.crowd import SURE_LOGIT
from edgegaze.records import no_colour
from edgegaze.vision import images

log = logging.getLogger(__name__)

STEP_SECONDS = 0.115
"""The least seconds between steps. Faces are tracked in every frame, but their eyes are read and their visits
counted only at a step. Raising it saves time and makes the timing of looks coarser."""
MIN_DETECTIONS = 3
"""The detections that a visit needs to be counted. Raising it drops more brief faces, false or real."""
MIN_VISIT_SECONDS = 0.35
"""The seconds that a visit must last to be counted. Raising it drops more people who pass quickly."""
PARK_SECONDS = 1.0
"""Seconds after which a face that has never moved is parked. Raising it forgets more posters when they are
hidden."""
PARKED_MEMORY_SECONDS = 30.0
"""Seconds for which a hidden parked face is remembered if its detections were too weak to count. Raising it
keeps more false detections in memory."""
POSTER_MEMORY_SECONDS = 600.0
"""Seconds for which any other hidden parked face is remembered. Raising it lets a poster be hidden for longer
without coming back as a new face."""
LOST_POSTER_SHARE = 1 / 8
"""A share of `poster_after`. A face that is lost after so long without ever moving is classed as a poster.
Raising it counts more such faces as people."""
LEAST_LOST_POSTER_SECONDS = 10.0
"""The least seconds for which a lost face must have been motionless to be classed as a poster. Raising it
counts more such faces as people where `poster_after` is short."""
CROWDED_SECONDS = 2.0
"""Seconds for which the view counts as crowded after the tracker was full. Raising it marks more time so."""
CROWD_WARNING_SECONDS = 600.0
"""Seconds without crowding after which it is warned of again. Raising it gives fewer warnings."""


class Watcher:
    """Turns a stream of frames into visits. Call `update` with each frame, and `finish` at the end.

    observer: measures the faces and decides their zones. The default's only zone is the camera itself.
    """

    def __init__(self, observer: Observer | None = None) -> None:
        self.people: list[TrackedFace] = []
        self._shape: tuple[int, ...] = ()
        self._use(observer or Observer())
        self.closed: list[Visit] = []
        """The visits that the latest call of `update`, `pause` or `finish` ended or withdrew."""
        self.posters = 0
        """How many faces were found to be posters."""
        self.freeze = Freeze()
        self.movement = FacelessMovement()
        self._samplers = stillness.Samplers()
        self._lighting = Lighting()
        self._last_crowded = -math.inf
        # These are the times in seconds of the last step and of the last frame that was tracked.
        self._time = self._frame_time = -math.inf
        self._numbers = count(1)
        self._events: list[VisitEvent] = []

    @property
    def is_dark(self) -> bool:
        """Whether the last frame examined was too dark to count in."""
        return self._lighting.is_dark

    @property
    def is_crowded(self) -> bool:
        """Whether faces have just gone uncounted, because too many were in view."""
        return self._time - self._last_crowded < CROWDED_SECONDS

    @property
    def view(self) -> Visibility:
        """The `Visibility` of the last frame examined, which says whether everyone could be counted."""
        if self.freeze.since is not None:
            return Visibility.FROZEN
        if self.is_dark:
            return Visibility.DARK
        if self.is_crowded:
            return Visibility.CROWDED
        return Visibility.FACELESS if self.movement.is_faceless else Visibility.CLEAR

    def is_due(self, time: float) -> bool:
        """Return whether a frame at `time` seconds would be examined, rather than only tracked."""
        return round(time, 3) - self._time >= STEP_SECONDS

    def update(
        self, image: Bytes, time: float, colour: Callable[[], Bytes | None] | None = None
    ) -> list[VisitEvent]:
        """Process one frame, and return the starts and ends of visits and looks that it brought.

        image:  uint8, grey (H, W) or BGR (H, W, 3)
        time:   the frame's time in seconds
        colour: returns the same frame in BGR, or None. With a grey frame, pass `frame.colour`, because masked
                faces are found far better in colour.

        Raises an `InputError` if `image` is not such a picture, or if `time` is not finite or is before the
        last frame examined.
        """
        if not self._time <= round(time, 3) < math.inf:
            raise InputError(f"a frame's time must be finite and never fall, but {time} follows {self._time}")
        self.closed, self._events = [], []
        image = images.checked(image, "a picture")
        if not self._lighting.is_lit(image):
            return self._events
        if image.shape[:2] != self._shape:
            self._resize(image.shape[:2])
        # Whole milliseconds, so that a recording's visits do not depend on rounding in its times.
        time, is_due = max(round(float(time), 3), self._frame_time), self.is_due(time)
        faces = self._crowd.update(image, time, reads_eyes=is_due, colour=colour or no_colour)
        self._frame_time = time
        if is_due:
            self._step(images.grey(image), faces, time)
        return self._events

    def pause(self) -> list[VisitEvent]:
        """End every visit because the frames have stopped for a while, and return the events.

        Faces that may be posters are kept, and their visits are not announced until that is decided.
        """
        self.closed, self._events = [], []
        self._pause()
        return self._events

    def finish(self) -> list[VisitEvent]:
        """End every visit because the frames have ended, and return the events."""
        self.closed, self._events = [], []
        self._forget([person for person in self.people if not person.is_poster])
        return self._events

    def open_visits(self) -> list[Visit]:
        """Return the visits under way that have met the thresholds for being counted."""
        return [person.visit for person in self.people if person.visit and person.visit.number]

    def change(self, observer: Observer) -> None:
        """Continue with another site's `observer`. Call `finish` first. Known posters are remembered."""
        self._use(observer)
        for person in self.people:
            person.seen = person.seen and person.seen._replace(zone=None, rival=None)

    def _use(self, observer: Observer) -> None:
        """Adopt an observer and a new tracker, in which no known face has a track yet."""
        self.observer, self._counting = observer, observer.site.counting
        self._crowd = observer.new_crowd()
        if self._shape:
            observer.fit_search(self._crowd, self._shape)
        for person in self.people:
            person.track.number = 0

    def _resize(self, shape: tuple[int, ...]) -> None:
        """Adapt the known faces and the search to frames of a new `shape` (height, width)."""
        if before := self._shape:
            log.info("the picture has changed from %d×%d to %d×%d", *before[::-1], *shape[::-1])
            for person in self.people:
                person.track.rescale(shape[1] / before[1], shape[0] / before[0])
                person.stillness.forget_picture()
        self._shape = shape
        self.observer.fit_search(self._crowd, shape)

    def _step(self, image: Bytes, faces: int, time: float) -> None:
        """Update the visits from a grey frame in which the tracker has just read `faces` faces."""
        elapsed, self._time = time - self._time, time
        is_gap = elapsed > self._counting.forget_after
        if is_gap:
            self._pause()
        for person in self.people:
            if person.track.is_parked:
                person.notice_light(self._lighting.level, elapsed, is_gap)
        followed = set(self._crowd.plan.tracks["number"].tolist())
        self._forget([person for person in self.people if self._is_gone(person, time, followed)])
        self._examine(image, faces, time)
        self._recognise_still_faces(image)
        if self._crowd.is_full:
            self._note_crowding(time)
        self._lighting.judge(image, time, (each.track.place for each in self.people if not each.track.misses))
        self._check_freeze(image, time)
        has_face = any(each.stillness.has_ever_moved and not each.track.misses for each in self.people)
        self.movement.update(
            self._crowd.plan.schedule.plan.motion, has_face, time, 0.0 if is_gap else elapsed
        )

    def _check_freeze(self, image: Bytes, time: float) -> None:
        """Detect a frozen picture, and end its visits at the time when it froze."""
        changes = [each.patch.notice(image, each.track.box, time) for each in self.people]
        moving = [each.patch for each in self.people if not (each.may_be_poster or each.track.misses)]
        if self.freeze.update(self._lighting.samples, any(changes), moving, time):
            log.warning("the picture is frozen: nobody is counted until it moves")
            for person in self.people:
                self._end_at(person, self.freeze.since)
                person.frozen, person.is_poster = time, True

    def _pause(self) -> None:
        """Forget the faces that have moved, and close the visits of the others and park them."""
        self._forget([each for each in self.people if not each.may_be_poster])
        for person in self.people:
            self._close(person)
            person.track.park()

    def _examine(self, image: Bytes, faces: int, time: float) -> None:
        """Match the tracker's faces to the known people, add new ones, and update each one's visit."""
        plan, missed = self._crowd.plan, set(self.people)
        known, tracks = (
            {person.track.number: person for person in self.people},
            plan.tracks[["number", "velocity", "score"]],
        )
        for slot, seen in self.observer.measure(image, self._crowd, faces).items():
            number, velocity, score = tracks[slot].item()
            if (person := known.get(number)) is None:
                track = Track(number, plan.thumbnails[slot].flatten())
                self.people.append(person := TrackedFace(track, stillness.Stillness(time, self._samplers)))
            elif person.is_covered(self.people, image):
                continue
            elif time - person.track.last_seen > self._counting.forget_after:
                self._close(person)
            missed.discard(person)
            person.track.see(seen.box, velocity, time)
            person.stillness.update(image, seen, score > SURE_LOGIT, time)
            person.see(self.observer, seen, time)
            self._count(person, time)
        for person in missed:
            person.track.misses += 1

    def _recognise_still_faces(self, image: Bytes) -> None:
        """Merge each hidden stationary face with its duplicate, if it has one.

        A stationary face that was hidden for long, or is half uncovered, comes back under a new track.
        """
        for hidden in [each for each in self.people if each.track.is_parked and each.track.misses]:
            if duplicate := next((each for each in self.people if hidden.is_back_as(each, image)), None):
                self._close(duplicate)
                self._withdraw(duplicate)
                self.people.remove(duplicate)
                hidden.track.number = duplicate.track.number

    def _note_crowding(self, time: float) -> None:
        """Record that the tracker is full, and warn unless it also was recently."""
        if time - self._last_crowded > CROWD_WARNING_SECONDS:
            log.warning("more than %d faces are in view: the others are not counted", MOST_FACES)
        self._last_crowded = time

    def _count(self, person: TrackedFace, time: float) -> None:
        """Class a face that has just been seen as a poster or not, and if not, extend its visit.

        The visit gets its number here once it meets the thresholds, and is announced if the face has moved.
        """
        assert person.seen is not None
        still = person.stillness
        is_poster = time - still.since >= self._counting.poster_after or still.since <= person.frozen
        if is_poster and not person.is_poster:
            self._mark_as_poster(person)
        person.is_poster = is_poster
        person.track.is_parked = False
        if is_poster or (not still.has_ever_moved and time - still.since >= PARK_SECONDS):
            person.track.park()
        if is_poster:
            return
        visit = person.visit = person.visit or Visit(time, self._counting.min_look)
        visit.see(person.seen, time)
        if (
            not visit.number
            and visit.votes.count >= MIN_DETECTIONS
            and visit.dwell >= MIN_VISIT_SECONDS
            and person.is_a_face
        ):
            visit.number = next(self._numbers)
        if still.has_ever_moved:
            self._announce(person)

    def _mark_as_poster(self, person: TrackedFace) -> None:
        """Count a face among the posters, and end its visit at the time when it last moved.

        A face that did move before, as a poster does while it is carried in, keeps that part of its visit.
        """
        self.posters += person.is_a_face
        self._end_at(person, person.stillness.since)

    def _end_at(self, person: TrackedFace, end: float | None) -> None:
        """End a face's visit at `end` seconds. Announce its visits if it ever moved, or withdraw them."""
        self._close(person, end)
        if person.stillness.has_ever_moved:
            self._announce(person)
        self._withdraw(person)

    def _withdraw(self, person: TrackedFace) -> None:
        """Withdraw a face's unannounced visits, and list them in `closed` so that outputs drop them."""
        for visit in person.withheld:
            visit.is_withdrawn = True
            self.closed.append(visit)
        person.withheld.clear()

    def _is_gone(self, person: TrackedFace, time: float, followed: set[int]) -> bool:
        """Return whether to forget a face. `followed` holds the numbers of the kernels' current tracks."""
        track, unseen = person.track, time - person.track.last_seen
        if track.is_parked:
            return unseen - person.hidden_seconds > (
                POSTER_MEMORY_SECONDS if person.is_a_face else PARKED_MEMORY_SECONDS
            )
        # The kernels go on following a face under a mask, so the time unseen is checked too. The number 0
        # marks a track from before the tracker was replaced.
        return track.number == 0 or track.number not in followed or unseen > self._counting.forget_after

    def _forget(self, people: list[TrackedFace]) -> None:
        """Forget `people` and announce their visits, except those of faces that prove to be posters."""
        enough = max(LOST_POSTER_SHARE * self._counting.poster_after, LEAST_LOST_POSTER_SECONDS)
        for person in people:
            still = person.stillness
            if (
                not (person.is_poster or still.has_ever_moved)
                and person.track.last_seen - still.since >= enough
            ):
                self._mark_as_poster(person)
            self._close(person)
            self._announce(person)
            self.people.remove(person)

    def _close(self, person: TrackedFace, end: float | None = None) -> None:
        """End a face's visit, at `end` seconds if given, and hold it back until it is announced.

        A visit that never met the thresholds for being counted is discarded.
        """
        visit, person.visit = person.visit, None
        if visit is not None and visit.number:
            visit.finish(end)
            person.withheld.append(visit)
            self.closed.append(visit)

    def _announce(self, person: TrackedFace) -> None:
        """Queue the events of a face's visits that have not been announced yet."""
        for visit in (*person.withheld, person.visit):
            if visit is not None and visit.number:
                self._events += visit.new_events()
        person.withheld.clear()
