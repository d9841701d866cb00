"""Whether a face has moved against its surroundings. People sway by millimetres; posters do not."""

import math
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from edgegaze.arrays import Bytes, Floats
from edgegaze.audience.faces import surroundings
from edgegaze.audience.observation import Observation
from edgegaze.vision.crops import Sampler
from edgegaze.vision.detectors import box_centre

SIDE = 32
SPAN = 0.8
"""Of the face's height, so that a pixel of the patch is about 5 mm."""
REACH = 3
ALIKE, SAME = 0.85, 0.9
STRIDE, APPROACH = 0.4, 1.4
"""Face heights, and a ratio of them. No shadow or passer-by shifts a detection so far, or enlarges it so."""
TURN = 25.0
SETTLE_SECONDS = 0.5
RESTING_SECONDS = 1.0
"""The surroundings are costly, so for a face that has moved they are noted only after such a rest."""
CREEP = 0.08
"""Face heights. A face that was moving a moment ago and shifts so far is moving still, and needs no
comparing."""
COMPARE_SECONDS = 0.45
"""Between two comparisons of a face that has rested for `RESTING_SECONDS`, unless it changes."""
STIRS, STIR_SECONDS = 3, 30.0
"""Weaker signs of life count if they keep coming: eyes that change, or a shift before a bare wall."""
EYE_ROWS, JAW_ROWS = slice(7, 16), slice(21, SIDE)
EYE_LEVELS = 12.0
"""Grey levels by which the eyes' rows must change to be compared out of turn."""
EYE_CHANGE, EYES_OVER_JAW = 0.12, 4.0
"""A change's energy, as a share of the detail's."""


class Samplers:
    """Scratch space that all faces share."""

    def __init__(self) -> None:
        self.face = Sampler(SIDE, SIDE)
        self.surroundings = Sampler(surroundings.COLUMNS, surroundings.ROWS)


@dataclass
class _Rest:
    """Where a face came to rest, and how it looked there."""

    seen: Observation
    template: Floats
    around: surroundings.Surroundings | None = None
    camera_shift: complex = 0j

    def follow_camera(self, image: Bytes) -> bool:
        """Whether the surroundings could show where the camera has gone."""
        shift = None if self.around is None else self.around.shift(image)
        if shift is not None:
            self.camera_shift = shift
        return shift is not None

    @property
    def centre(self) -> complex:
        return box_centre(self.seen.box) + self.camera_shift


class Stillness:
    """Compares the place where a face came to rest with how it looked then.

    Only a shift, a turn or the eyes' own play is movement. Any other change may be the light, or
    someone in front.
    """

    def __init__(self, time: float, samplers: Samplers) -> None:
        self.since = time
        self.has_ever_moved = False
        self._samplers = samplers
        self._rest: _Rest | None = None
        self._unlike_since = math.inf
        self._stirs: list[float] = []
        self._last_patch: Floats | None = None
        self._moved_to, self._compared_at = 0j, -math.inf
        self._first_height = 0.0

    def forget_picture(self) -> None:
        self._rest, self._first_height = None, 0.0

    def is_in_place(self, image: Bytes) -> bool:
        """Whether some of the face is still exactly where it rests, among its surroundings."""
        rest = self._rest
        if rest is None:
            return False
        if self._is_pinned(rest, image):
            return True
        return rest.follow_camera(image) and self._is_pinned(rest, image)

    def update(self, image: Bytes, seen: Observation, is_whole: bool, time: float) -> None:
        """Take a grey frame in which the face is `seen`. It `is_whole` if the network is sure of it."""
        place, is_resting = box_centre(seen.box), time - self.since >= RESTING_SECONDS
        if is_whole and not self.has_ever_moved:
            # Someone who walks straight at the camera only grows.
            self._first_height = self._first_height or seen.box[3]
            if not 1 / APPROACH < seen.box[3] / self._first_height < APPROACH:
                self.since, self.has_ever_moved = time, True
        if self.has_ever_moved and not is_resting:
            if abs(place - self._moved_to) > CREEP * seen.box[3]:
                self.since, self._moved_to, self._rest = time, place, None
            return
        is_due = not is_resting or time - self._compared_at >= COMPARE_SECONDS
        if not (is_due or abs(place - self._moved_to) > CREEP * seen.box[3] or self._may_have_blinked(image)):
            return
        self._moved_to, self._compared_at = place, time
        if self._rest is None or self._has_changed(self._rest, image, seen, is_whole, time):
            template = self._patch(image, box_centre(seen.box), seen)[REACH:-REACH, REACH:-REACH]
            self._rest, self._unlike_since = _Rest(seen, template), math.inf
        rest = self._rest
        if rest.around is None and (not self.has_ever_moved or time - self.since >= RESTING_SECONDS):
            rest.around = surroundings.Surroundings(
                self._samplers.surroundings, image, rest.centre, seen.box[3]
            )

    def _may_have_blinked(self, image: Bytes) -> bool:
        """Whether a resting face's eyes differ from its last patch. A blink is over too soon to wait."""
        if self._rest is None or self._last_patch is None:
            return False
        patch = self._patch(image, self._rest.centre, self._rest.seen)
        return cv2.norm(patch[EYE_ROWS], self._last_patch[EYE_ROWS], cv2.NORM_INF) > EYE_LEVELS

    def _has_changed(self, rest: _Rest, image: Bytes, seen: Observation, is_whole: bool, time: float) -> bool:
        """Notes any movement, and says whether the face needs a new resting place."""
        is_bare = False
        pinned, strode = self._compare(rest, image, seen)
        if not pinned and rest.around is not None:
            is_bare = not rest.follow_camera(image)
            pinned, strode = self._compare(rest, image, seen)
        before, patch = self._last_patch, self._patch(image, rest.centre, rest.seen)
        self._last_patch = patch if pinned else None
        if pinned:
            self._unlike_since = math.inf
            if before is not None and is_whole and _have_eyes_changed(before, patch):
                self._stir(time)
            return False

        matches = cv2.matchTemplate(patch, rest.template, cv2.TM_CCOEFF_NORMED)
        shifted = matches.max() > max(ALIKE, matches[REACH, REACH] + 0.005)
        is_unlike = matches.max() <= ALIKE and is_whole
        self._unlike_since = min(self._unlike_since, time) if is_unlike else math.inf
        changed = time - self._unlike_since >= SETTLE_SECONDS
        turned = changed and math.hypot(seen.yaw - rest.seen.yaw, seen.roll - rest.seen.roll) > TURN
        if strode or turned or (shifted and not is_bare):
            self.since, self.has_ever_moved = time, True
        elif shifted:
            self._stir(time)
        return strode or shifted or changed

    def _stir(self, time: float) -> None:
        self._stirs = [*self._stirs[1 - STIRS :], time]
        if len(self._stirs) == STIRS and time - self._stirs[0] <= STIR_SECONDS:
            self.since, self.has_ever_moved = time, True

    def _compare(self, rest: _Rest, image: Bytes, seen: Observation) -> tuple[bool, bool]:
        """Whether the face is pinned to its place, and whether it is a stride away."""
        # Less will do for a face that is known to be no part of the wall.
        stride = STRIDE / 2 if self.has_ever_moved else STRIDE
        strode = abs(box_centre(seen.box) - rest.centre) > stride * rest.seen.box[3]
        return not strode and self._is_pinned(rest, image), strode

    def _is_pinned(self, rest: _Rest, image: Bytes) -> bool:
        return _has_pinned_quarter(self._patch(image, rest.centre, rest.seen), rest.template)

    def _patch(self, image: Bytes, centre: complex, seen: Observation) -> Floats:
        return self._samplers.face(image, centre, complex(SPAN * seen.box[3])).copy()


def _have_eyes_changed(before: Floats, after: Floats) -> bool:
    """Whether both eyes look different and the jaw does not, as after a blink or a glance."""
    first, second = (patch / (cv2.blur(patch, (7, 7)) + 4) for patch in (before, after))
    first, second = first - first.mean(), second - second.mean()
    detail = cv2.blur(first**2 + second**2, (7, 5)) / 2
    change = cv2.blur((first - second) ** 2, (7, 5)) / (detail + detail.mean())
    eyes = min(half.max() for half in np.hsplit(change[EYE_ROWS], 2))
    return bool(eyes > max(EYE_CHANGE, EYES_OVER_JAW * change[JAW_ROWS].max()))


def _has_pinned_quarter(patch: Floats, template: Floats) -> bool:
    """Whether any quarter of the face is exactly where it was, whatever covers the rest."""
    half = len(template) // 2
    for top, left in product((0, half), repeat=2):
        quarter = template[top : top + half, left : left + half]
        around = patch[top + REACH - 1 :, left + REACH - 1 :][: half + 2, : half + 2]
        matches = cv2.matchTemplate(around, quarter, cv2.TM_CCOEFF_NORMED)
        if matches.argmax() == 4 and matches[1, 1] > SAME:
            return True
    return False
