"""Frames in, visits out."""

import logging
import math
from itertools import count

from edgegaze.arrays import Bytes
from edgegaze.audience.faces import stillness
from edgegaze.audience.faces.freeze import Freeze
from edgegaze.audience.faces.lighting import Lighting
from edgegaze.audience.faces.picture import LazyColour, Picture
from edgegaze.audience.faces.schedule import SearchSchedule
from edgegaze.audience.faces.tracks import FaceFollower, Track, match
from edgegaze.audience.faces.windows import FACE_SCORE
from edgegaze.audience.observer import Observer
from edgegaze.audience.people import Passerby, doubles
from edgegaze.audience.visits.coverage import Visibility
from edgegaze.audience.visits.visit import Visit, VisitEvent
from edgegaze.errors import InputError
from edgegaze.vision import images

log = logging.getLogger(__name__)

STEP_SECONDS = 0.115
"""Frames that come sooner than this after the last one examined are passed over."""
MIN_SIGHTINGS, MIN_VISIT_SECONDS = 3, 0.35
UNCOUNTED_PATIENCE = 0.7
PARK_SECONDS = 1.0
PARKED_PATIENCE, POSTER_PATIENCE = 30.0, 600.0
"""Seconds for which a hidden still face is remembered: one too faint to count, and any other."""
EARLY_VERDICT, LEAST_VERDICT_SECONDS = 1 / 8, 10.0
"""Of `poster_after`. A face that is lost after so long without ever moving was a poster."""
MAX_PEOPLE = 200
CROWDED_SECONDS, CROWD_WARNING_SECONDS = 2.0, 600.0


class Watcher:
    """Turns a stream of frames into visits. Call `update` with each frame, and `finish` at the end."""

    def __init__(self, observer: Observer | None = None) -> None:
        self._use(observer or Observer())
        self.people: list[Passerby] = []
        self.closed: list[Visit] = []
        """The visits that the latest call of `update`, `pause` or `finish` ended or withdrew."""
        self.posters = 0
        """How many faces were found to be posters."""
        self.freeze = Freeze()
        self._samplers = stillness.Samplers()
        self._lighting = Lighting()
        self._last_crowded = -math.inf
        self._time = -math.inf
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
        """Whether anyone could be counted in the last frame examined."""
        if self.freeze.since is not None:
            return Visibility.FROZEN
        return (
            Visibility.DARK if self.is_dark else Visibility.CROWDED if self.is_crowded else Visibility.CLEAR
        )

    def is_due(self, time: float) -> bool:
        """Whether a frame at this time would be examined."""
        return round(time, 3) - self._time >= STEP_SECONDS

    def update(self, image: Bytes, time: float, colour: LazyColour | None = None) -> list[VisitEvent]:
        """Take a uint8 grey or BGR frame and its time in seconds, and return what has happened.

        With a grey frame, pass `frame.colour` too: masked faces are found far better in colour.
        """
        if not self._time <= round(time, 3) < math.inf:
            raise InputError(f"a frame's time must be finite and never fall, but {time} follows {self._time}")
        self.closed, self._events = [], []
        if self._lighting.is_lit(images.checked(image, "a picture")) and self.is_due(time):
            # Whole milliseconds, so that a recording's visits do not hang on how its times were added up.
            self._step(Picture.of(image, colour), round(float(time), 3))
        return self._events

    def pause(self) -> list[VisitEvent]:
        """End every visit, because the frames have stopped for now. Still faces wait for their verdict."""
        self.closed, self._events = [], []
        self._pause()
        return self._events

    def finish(self) -> list[VisitEvent]:
        """End every visit, because the frames have ended."""
        self.closed, self._events = [], []
        self._let_go([person for person in self.people if not person.is_poster])
        return self._events

    def open_visits(self) -> list[Visit]:
        return [person.visit for person in self.people if person.visit and person.visit.number]

    def change(self, observer: Observer) -> None:
        """Go on with another site, after `finish`. Posters stay known."""
        self._use(observer)
        for person in self.people:
            person.seen = person.seen and person.seen._replace(zone=None, rival=None)

    def _use(self, observer: Observer) -> None:
        self.observer, self._counting = observer, observer.site.counting
        self._follower = FaceFollower(observer.scanner)
        self._search: SearchSchedule | None = None

    def _step(self, picture: Picture, time: float) -> None:
        elapsed, self._time = time - self._time, time
        is_gap = elapsed > self._counting.forget_after
        if is_gap:
            self._pause()
        search = self._search_for(picture.shape)
        if self._lighting.has_lit_up(time):
            search.restart()
        search.notice(picture.grey, self._lighting.level)
        for person in self.people:
            if person.track.is_parked:
                person.notice_light(self._lighting.level, elapsed, is_gap)
        self._let_go([person for person in self.people if self._is_gone(person, time, picture.shape)])
        for double in dict.fromkeys(doubles(self.people, picture.grey)):
            self._close(double)
            self._withdraw(double)
            self.people.remove(double)
        self._examine(picture, time, search)
        levels = (picture.level_at(each.track.place) for each in self.people if not each.track.misses)
        self._lighting.judge(time, search.noise, levels)
        self._check_freeze(picture, time)

    def _check_freeze(self, picture: Picture, time: float) -> None:
        """The visits in a frozen picture ended when it froze."""
        changes = [each.patch.notice(picture.grey, each.track.face.box, time) for each in self.people]
        living = [each.patch for each in self.people if not (each.may_be_poster or each.track.misses)]
        if self.freeze.update(self._lighting.samples, any(changes), living, time):
            log.warning("the picture is frozen: nobody is counted until it moves")
            for person in self.people:
                self._end_at(person, self.freeze.since)
                person.frozen, person.is_poster = time, True

    def _pause(self) -> None:
        self._let_go([each for each in self.people if not each.may_be_poster])
        for person in self.people:
            self._close(person)
            person.track.park()

    def _search_for(self, shape: tuple[int, ...]) -> SearchSchedule:
        if self._search is not None and self._search.shape != shape:
            before = self._search.shape
            log.info("the picture has changed from %d×%d to %d×%d", *before[::-1], *shape[::-1])
            for person in self.people:
                person.track.rescale(shape[1] / before[1], shape[0] / before[0])
                person.stillness.forget_picture()
            self._search = None
        self._search = self._search or SearchSchedule(shape, self.observer.site)
        return self._search

    def _examine(self, picture: Picture, time: float, search: SearchSchedule) -> None:
        image = picture.grey
        resting = {person: person.track.face for person in self.people if _can_rest(person, time, search)}
        active = {person.track: person for person in self.people if person not in resting}
        found = [face for person, face in resting.items() if not person.track.misses]
        unchanged = len(found)
        self._follower.seek(picture, list(active), time, found)
        self.observer.scanner.search(picture, search.places(time, [face.box for face in found]), found)

        faces = found[unchanged:]
        thumbnails = [self._follower.thumbnail(image, face) for face in faces]
        hidden = {person.track: person for person in resting if person.track.misses}
        tracks = [
            track
            for track, each in (active | hidden).items()
            if not each.is_covered(self.people, image, time)
        ]
        pairs = match(tracks, faces, thumbnails, time)
        for index, (face, thumbnail) in enumerate(zip(faces, thumbnails, strict=True)):
            track = pairs.get(index)
            person = None if track is None else active.get(track) or hidden[track]
            if track and person and not person.is_replaced(thumbnail, image):
                active.pop(track, None)
                if time - track.last_seen > self._counting.forget_after:
                    self._close(person)
                track.see(face, thumbnail, time)
            elif face.score < FACE_SCORE:
                continue
            elif len(self.people) >= MAX_PEOPLE:
                self._turn_away(time)
                continue
            else:
                person = Passerby(Track(face, thumbnail, time), stillness.Stillness(time, self._samplers))
                self.people.append(person)
            person.measure(self.observer, picture, time)
            self._count(person, time)
        for track in active:
            track.misses += 1
        for person in resting:
            if not person.track.misses and person.track.last_seen < time:
                person.track.last_seen = time
                self._count(person, time)

    def _turn_away(self, time: float) -> None:
        if time - self._last_crowded > CROWD_WARNING_SECONDS:
            log.warning("more than %d faces are in view: the others are not counted", MAX_PEOPLE)
        self._last_crowded = time

    def _count(self, person: Passerby, time: float) -> None:
        assert person.seen is not None
        still = person.stillness
        is_poster = time - still.since >= self._counting.poster_after or still.since <= person.frozen
        if is_poster and not person.is_poster:
            self._rule_out(person)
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
            and visit.votes.count >= MIN_SIGHTINGS
            and visit.dwell >= MIN_VISIT_SECONDS
            and person.is_a_face
        ):
            visit.number = next(self._numbers)
        if still.has_ever_moved:
            self._tell(person)

    def _rule_out(self, person: Passerby) -> None:
        """Count a poster only for as long as somebody was carrying it."""
        self.posters += person.is_a_face
        self._end_at(person, person.stillness.since)

    def _end_at(self, person: Passerby, end: float | None) -> None:
        """Keep a face's visits up to `end`, and none of them if it has never moved."""
        self._close(person, end)
        if person.stillness.has_ever_moved:
            self._tell(person)
        self._withdraw(person)

    def _withdraw(self, person: Passerby) -> None:
        for visit in person.withheld:
            visit.is_withdrawn = True
            self.closed.append(visit)
        person.withheld.clear()

    def _is_gone(self, person: Passerby, time: float, shape: tuple[int, ...]) -> bool:
        track, unseen = person.track, time - person.track.last_seen
        if track.is_parked:
            return unseen - person.excused > (POSTER_PATIENCE if person.is_a_face else PARKED_PATIENCE)
        is_counted = person.visit is not None and person.visit.number
        has_left = track.misses > 1 and track.is_outside(time, shape, 1.0)
        was_nothing = track.misses > 0 and not is_counted and unseen > UNCOUNTED_PATIENCE
        return has_left or was_nothing or unseen > self._counting.forget_after

    def _let_go(self, people: list[Passerby]) -> None:
        enough = max(EARLY_VERDICT * self._counting.poster_after, LEAST_VERDICT_SECONDS)
        for person in people:
            still = person.stillness
            if (
                not (person.is_poster or still.has_ever_moved)
                and person.track.last_seen - still.since >= enough
            ):
                self._rule_out(person)
            self._close(person)
            self._tell(person)
            self.people.remove(person)

    def _close(self, person: Passerby, end: float | None = None) -> None:
        visit, person.visit = person.visit, None
        if visit is not None and visit.number:
            visit.finish(end)
            person.withheld.append(visit)
            self.closed.append(visit)

    def _tell(self, person: Passerby) -> None:
        for visit in (*person.withheld, person.visit):
            if visit is not None and visit.number:
                self._events += visit.news()
        person.withheld.clear()


def _can_rest(person: Passerby, time: float, search: SearchSchedule) -> bool:
    """Whether the last detection, or its absence, still stands."""
    track = person.track
    return (
        track.is_parked
        and time - track.last_sought < PARK_SECONDS
        and not search.has_moved(track.expected_box(time))
    )
