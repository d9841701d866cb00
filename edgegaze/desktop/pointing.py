"""This module decides from the gaze where a pointer goes and when it clicks.

Points are in screen fractions, and times in seconds.
"""

import math
from typing import NamedTuple

from edgegaze.desktop.settings import Click, PointerSettings
from edgegaze.personal.events import EventFinder, Kind, Region
from edgegaze.personal.events.certainty import objection
from edgegaze.personal.events.dwells import DWELL_GRACE_SECONDS, DwellTimer
from edgegaze.personal.events.finder import LONGEST_GAP
from edgegaze.personal.events.regions import EDGE_REACH
from edgegaze.personal.events.rules import LID_SECONDS
from edgegaze.records import Gaze, Status

Point = tuple[float, float]

LEAST_JUMP = 0.03
"""The least distance that counts as a jump, in screen fractions. Raising it follows small saccades later."""
JUMP_IN_JITTERS = 2.5
"""A jump's multiple of the median distance between successive points. Raising it steadies the pointer."""
JITTER_STEP = 1.05
"""The factor by which that median's estimate moves at each frame. Raising it adapts faster, more noisily."""
DWELL_RADIUS = 0.04
"""Screen fractions that the gaze may wander during a dwell. Raising it makes clicks easier and less exact."""
LEAVING_RADIUS = 0.07
"""Screen fractions that the gaze must move from a click before the next. Raising it prevents more repeats."""
LEAVING_SECONDS = 0.25
"""Seconds that it must stay so far away. Raising it slows repeated clicks."""
OFF_SCREEN = 0.2
"""Screen fractions past an edge at which a gaze still moves the pointer. Raising it lets a look at the
keyboard, which lies not far beyond, move it too.
"""
OFF_SCREEN_CLICK = 0.05
"""The most screen fractions past an edge at which a gaze clicks. Raising it makes edges easier to click."""
CORNER_SIZE = 0.1
"""The side of the corner that pauses and resumes, in screen fractions. Raising it makes it easier to hit."""
CORNER_SECONDS = 1.5
"""Seconds of dwell on that corner. Raising it gives fewer accidental pauses."""
CLICK_REACH = 0.2
"""Screen fractions from the pointer within which the gaze must probably be, for a click. Raising it lets a
poorer calibration click.
"""
LONGEST_PERIOD = 0.125
"""The most seconds of dwell that one frame adds. Raising it lets a stalled camera complete a click."""
SCREEN = 0.0, 0.0, 1.0, 1.0


class Action(NamedTuple):
    """What to do with the pointer after one frame."""

    point: Point | None = None
    """Where the pointer goes, or None to leave it."""
    clicks: bool = False
    held_back: Kind | None = None
    """Why a click was not made, as `certainty.objection` gives it."""


class FixationSmoother:
    """The running mean of a fixation, which starts afresh once two points in a row lie far from it.

    `seconds` is the mean's time constant, and 0 turns smoothing off.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._mean = self._last = (math.nan, math.nan)
        self._time, self._count = -math.inf, 0
        self._was_far = False
        self._jitter = LEAST_JUMP / JUMP_IN_JITTERS

    def update(self, time: float, point: Point) -> Point:
        """Take in the gaze `point` at `time`, and return the smoothed point."""
        # Equal steps up and down settle on the median, which the saccades do not disturb.
        is_wider = math.dist(point, self._last) > self._jitter
        self._jitter = self._jitter * JITTER_STEP if is_wider else self._jitter / JITTER_STEP
        self._jitter = max(self._jitter, LEAST_JUMP / JUMP_IN_JITTERS)
        elapsed, self._time, self._last = time - self._time, time, point
        is_far = math.dist(point, self._mean) > JUMP_IN_JITTERS * self._jitter
        if not (self._seconds and 0 <= elapsed <= LONGEST_GAP) or (is_far and self._was_far):
            self._mean, self._count, is_far = point, 1, False
        elif not is_far:
            self._count += 1
            self._mean = _toward(
                self._mean, point, max(1 / self._count, -math.expm1(-elapsed / self._seconds))
            )
        self._was_far = is_far
        return self._mean


class DwellAnywhere:
    """A dwell timer whose target lies wherever the gaze rests. A dwell takes `seconds`."""

    def __init__(self, seconds: float) -> None:
        # A click is harder to undo than an event, so only the time that the gaze was seen counts.
        self._timer, self._time = DwellTimer("pointer", seconds, LEAVING_SECONDS, LONGEST_PERIOD), math.nan
        self._spent_at = (math.nan, math.nan)

    def update(self, time: float, status: Status, point: Point | None, hold_reason: Kind | None) -> set[Kind]:
        """Advance the timer by one frame, and return the kinds of event that the frame completes.

        time: the frame's time, in seconds
        status: the tracker's status for it
        point: the smoothed gaze point, or None if the frame has none
        hold_reason: the reason not to act on the point, as `certainty.objection` gives it, or None
        """
        stay, is_continuous = self._timer.stay, 0 <= time - self._time <= LONGEST_GAP
        if not is_continuous or (point and stay and math.dist(point, (stay.x, stay.y)) > DWELL_RADIUS):
            self._timer.finish()
        self._time, is_away = time, point is not None and math.dist(point, self._spent_at) > LEAVING_RADIUS
        kinds = {
            event.kind
            for event in self._timer.update(time, status, point, is_away=is_away, hold_reason=hold_reason)
        }
        if point and Kind.DWELL in kinds:
            self.spend(point)
        return kinds

    def spend(self, point: Point) -> None:
        """Allow no click until the gaze has left `point`."""
        self._spent_at = point
        self._timer.spend()


class Pointing:
    """Turns gaze into pointer moves, clicks and pauses. Give `update` every frame's result in order."""

    def __init__(self, settings: PointerSettings) -> None:
        self.is_paused = False
        self._settings = settings
        self._smoother, self._dwell = (
            FixationSmoother(settings.smoothing),
            DwellAnywhere(settings.dwell_seconds),
        )
        left, top = settings.pause_corner.endswith("left"), settings.pause_corner.startswith("top")
        (x_min, x_max), (y_min, y_max) = (
            (-OFF_SCREEN, CORNER_SIZE) if is_low else (1 - CORNER_SIZE, 1 + OFF_SCREEN)
            for is_low in (left, top)
        )
        self._corner = Region("pause", x_min, y_min, x_max, y_max)
        self._parked = (float(not left), float(not top))
        self._finder = EventFinder(SCREEN, [self._corner], dwell_seconds=CORNER_SECONDS, interface=True)
        self._objection: Kind | None = None
        """The reason not to act on the last smoothed point, if there is one."""
        self._closed_at: float | None = None
        self._lids_still_at = -math.inf
        self._error = math.inf
        """The last answer's expected error, in the model's units."""

    def update(self, time: float, gaze: Gaze, *, yields: bool = False) -> Action:
        """Return the action for a frame's `gaze`, at `time` seconds.

        `yields` says that the real mouse is in use, so that the gaze must neither move, click nor pause.
        """
        point = self._point(time, gaze)
        x, y = point or (math.nan, math.nan)
        # The corner is small and harmless, so it asks only for the calibrated person, whatever the error.
        steadied = gaze._replace(
            x=x,
            y=y,
            smooth_x=math.nan,
            smooth_y=math.nan,
            expected_error=math.ulp(1.0) if self._objection else math.nan,
        )
        blinked_at = None
        for event in self._finder.update(time, steadied):
            if event.kind == Kind.DWELL and not yields:
                self.is_paused = not self.is_paused
                if self.is_paused:
                    return Action(self._parked)
            elif event.kind == Kind.LONG_BLINK:
                blinked_at = (event.x, event.y)
        if self.is_paused or yields:
            if point:
                self._dwell.spend(point)
            return Action()
        if self._settings.click == Click.BLINK and blinked_at:
            if self._objection:
                return Action(held_back=self._objection)
            if self._may_click(blinked_at):
                return Action(_on_screen(blinked_at), clicks=True)
        is_dwelling = self._settings.click == Click.DWELL
        kinds = self._dwell.update(time, gaze.status, point, self._objection) if is_dwelling else set()
        if not point:
            return Action()
        return Action(
            _on_screen(point) if _is_near_screen(point) else None,
            Kind.DWELL in kinds and self._may_click(point),
            self._objection if self._objection in kinds else None,
        )

    def _point(self, time: float, gaze: Gaze) -> Point | None:
        """Return the smoothed point, or None if there is no answer or the lids are still rising."""
        if gaze.status == Status.EYES_CLOSED and self._closed_at is None:
            self._closed_at = time
        if gaze.status != Status.OK:
            return None
        # A frame or two that is refused must not cost more than itself, or glare would stop the pointer.
        if self._closed_at is not None and time - self._closed_at > DWELL_GRACE_SECONDS:
            self._lids_still_at = time + LID_SECONDS
        self._closed_at = None
        if time < self._lids_still_at:
            return None
        self._error = math.inf if math.isnan(gaze.expected_error) else gaze.expected_error
        width, height = self._settings.resolution or (1, 1)
        x, y = self._smoother.update(time, (gaze.x / width, gaze.y / height))
        near = Region("", x - CLICK_REACH, y - CLICK_REACH, x + CLICK_REACH, y + CLICK_REACH)
        in_fractions = gaze._replace(expected_error=gaze.expected_error / math.sqrt(width * height))
        self._objection = objection(in_fractions, (x, y), near, SCREEN)
        return x, y

    def _may_click(self, point: Point) -> bool:
        """Return whether `point` may be clicked: it is on the screen, and not in the pause corner.

        A point beyond the screen clicks on its edge only if the expected error can explain it.
        """
        reaches = [EDGE_REACH * self._error / side for side in self._settings.resolution or (1, 1)]
        margins = [min(reach, OFF_SCREEN_CLICK) for reach in reaches]
        is_on_screen = all(
            -margin <= value <= 1 + margin for value, margin in zip(point, margins, strict=True)
        )
        return is_on_screen and not self._corner.holds(*point)


def _toward(start: Point, end: Point, share: float) -> Point:
    """Return the point that lies `share` of the way from `start` to `end`."""
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


def _is_near_screen(point: Point) -> bool:
    """Return whether `point` is at most `OFF_SCREEN` beyond the screen's edges."""
    return all(-OFF_SCREEN <= value <= 1 + OFF_SCREEN for value in point)


def _on_screen(point: Point) -> Point:
    """Return `point` clamped to the screen."""
    return min(max(point[0], 0.0), 1.0), min(max(point[1], 0.0), 1.0)
