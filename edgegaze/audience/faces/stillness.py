"""This module tells people from posters by whether a face moves against its surroundings.

People sway by millimetres, and posters do not. A face's *resting place* is where it was when it last stopped
moving, and a patch cut there is the template for normalised cross-correlation. A face is *pinned* while any
quarter of that template still matches best at zero shift. A *weak sign* is a hint of movement that proves
nothing alone: see `WEAK_SIGNS`.
"""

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
"""Pixels along each side of a face's patch. Raising it resolves smaller shifts and costs time. `EYE_ROWS` and
`JAW_ROWS` depend on it."""
SPAN = 0.8
"""The patch's side in face heights, chosen so that its pixel is about 5 mm. Raising it makes the pixels
coarser."""
REACH = 3
"""Patch pixels that are searched in each direction for a shift. Raising it finds larger shifts with a smaller
template."""
ALIKE = 0.85
"""The template correlation above which a patch is the resting face, perhaps shifted. Raising it recognises
fewer shifts."""
SAME = 0.9
"""The template correlation above which a quarter of the face is pinned. Raising it pins fewer noisy
posters."""
STRIDE = 0.4
"""Face heights by which a detection must move to prove movement alone. No shadow or passer-by shifts one so
far. Raising it leaves more to the template."""
APPROACH = 1.4
"""The ratio by which a face must grow or shrink to prove movement. No shadow or passer-by changes a detection
so much. Raising it needs a longer walk."""
TURN = 25.0
"""Degrees of yaw and roll by which a face that fails to match must have turned to have moved. Raising it
needs a larger turn."""
SETTLE_SECONDS = 0.5
"""Seconds for which a face must fail to match before its template is replaced. Raising it outlasts longer
disturbances."""
RESTING_SECONDS = 1.0
"""Seconds without movement after which a face that has moved is compared again. Sampling its surroundings is
costly, so raising it saves time."""
SMALL_SHIFT = 0.08
"""Face heights by which a face that was moving a moment ago must shift to count as still moving, without a
comparison. Raising it causes more comparisons of moving faces."""
COMPARE_SECONDS = 0.45
"""Seconds between comparisons of a face that has rested for `RESTING_SECONDS`, unless it changes. Raising it
saves time and misses more brief sways."""
WEAK_SIGNS = 3
"""The number of weak signs of movement that together prove it: eyes that change, or a shift before a bare
wall. Raising it takes more motionless people for posters."""
WEAK_SIGN_SECONDS = 30.0
"""Seconds within which those signs must come. Raising it lets rarer ones add up."""
EYE_ROWS = slice(7, 16)
"""The patch's rows that hold the eyes."""
JAW_ROWS = slice(21, SIDE)
"""The patch's rows that hold the jaw."""
EYE_LEVELS = 12.0
"""Grey levels by which the eyes' rows must change to force an early comparison. Raising it saves time and
misses more blinks."""
EYE_CHANGE = 0.12
"""The energy of the change in each eye, as a share of the detail's, that counts as a blink or a glance.
Raising it misses more of them."""
EYES_OVER_JAW = 4.0
"""The factor by which that change must exceed the jaw's. Raising it rejects more changes that affect the
whole face."""


class Samplers:
    """The resamplers, with their buffers, that cut a face's patch and its surroundings. Faces share them."""

    def __init__(self) -> None:
        self.face = Sampler(SIDE, SIDE)
        self.surroundings = Sampler(surroundings.COLUMNS, surroundings.ROWS)


@dataclass
class _Rest:
    """A face's observation and template from when it came to rest, and the camera's shift since then."""

    seen: Observation
    template: Floats
    around: surroundings.Surroundings | None = None
    camera_shift: complex = 0j

    def follow_camera(self, image: Bytes) -> bool:
        """Update `camera_shift` from the surroundings, and return whether they had enough detail for it."""
        shift = None if self.around is None else self.around.shift(image)
        if shift is not None:
            self.camera_shift = shift
        return shift is not None

    @property
    def centre(self) -> complex:
        """The resting place in the current picture, in pixels as x + iy."""
        return box_centre(self.seen.box) + self.camera_shift


class Stillness:
    """Detects one face's movement, by comparing its resting place with the template taken there.

    Only a shift, a turn, a change of size or a change of the eyes alone is movement. Any other change may be
    the light, or someone in front. `since` is the time of the last movement, or else of the first detection.

    time:     the time of the first detection, in seconds
    samplers: the scratch space that all faces share
    """

    def __init__(self, time: float, samplers: Samplers) -> None:
        self.since = time
        self.has_ever_moved = False
        self._samplers = samplers
        self._rest: _Rest | None = None
        self._unlike_since = math.inf
        """The time in seconds from which the face has failed to match its template, or infinity."""
        self._weak_sign_times: list[float] = []
        """The times in seconds of the latest weak signs of movement."""
        self._last_patch: Floats | None = None
        """The patch of the last comparison, if the face was pinned in it."""
        # `_moved_to` is the face's centre in pixels, as x + iy, at its last comparison or small shift.
        self._moved_to, self._compared_at = 0j, -math.inf
        self._first_height = 0.0

    def forget_picture(self) -> None:
        """Discard the template and the first size, because the frames have changed size."""
        self._rest, self._first_height = None, 0.0

    def is_in_place(self, image: Bytes) -> bool:
        """Return whether part of the face is exactly at its resting place in the grey `image`.

        A shift of the camera is allowed for.
        """
        rest = self._rest
        if rest is None:
            return False
        if self._is_pinned(rest, image):
            return True
        return rest.follow_camera(image) and self._is_pinned(rest, image)

    def update(self, image: Bytes, seen: Observation, is_whole: bool, time: float) -> None:
        """Update `since` and `has_ever_moved` with a frame in which the face was detected.

        image:    the grey frame
        seen:     the face's observation in it
        is_whole: whether the network is confident of the face, so that it is unlikely to be partly hidden
        time:     the frame's time in seconds
        """
        place, is_resting = box_centre(seen.box), time - self.since >= RESTING_SECONDS
        if is_whole and not self.has_ever_moved:
            # Someone who walks straight at the camera only grows.
            self._first_height = self._first_height or seen.box[3]
            if not 1 / APPROACH < seen.box[3] / self._first_height < APPROACH:
                self.since, self.has_ever_moved = time, True
        if self.has_ever_moved and not is_resting:
            if abs(place - self._moved_to) > SMALL_SHIFT * seen.box[3]:
                self.since, self._moved_to, self._rest = time, place, None
            return
        is_due = not is_resting or time - self._compared_at >= COMPARE_SECONDS
        if not (
            is_due or abs(place - self._moved_to) > SMALL_SHIFT * seen.box[3] or self._may_have_blinked(image)
        ):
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
        """Return whether a resting face's eyes differ from its last patch.

        A blink would be over before the next regular comparison.
        """
        if self._rest is None or self._last_patch is None:
            return False
        patch = self._patch(image, self._rest.centre, self._rest.seen)
        return cv2.norm(patch[EYE_ROWS], self._last_patch[EYE_ROWS], cv2.NORM_INF) > EYE_LEVELS

    def _has_changed(self, rest: _Rest, image: Bytes, seen: Observation, is_whole: bool, time: float) -> bool:
        """Record any movement, and return whether the face needs a new resting place and template.

        `rest` is the present resting place, and the other parameters are those of `update`. A face that is
        not pinned has moved if it is far from that place, if it has turned, or if the template matches at an
        offset. Before a featureless background, such an offset may be the camera's, and is only a weak sign.
        """
        is_featureless = False
        pinned, is_far = self._compare(rest, image, seen)
        if not pinned and rest.around is not None:
            is_featureless = not rest.follow_camera(image)
            pinned, is_far = self._compare(rest, image, seen)
        before, patch = self._last_patch, self._patch(image, rest.centre, rest.seen)
        self._last_patch = patch if pinned else None
        if pinned:
            self._unlike_since = math.inf
            if before is not None and is_whole and _have_eyes_changed(before, patch):
                self._note_weak_sign(time)
            return False

        matches = cv2.matchTemplate(patch, rest.template, cv2.TM_CCOEFF_NORMED)
        # `matches[REACH, REACH]` is the correlation at zero shift, which the best must beat by a margin.
        shifted = matches.max() > max(ALIKE, matches[REACH, REACH] + 0.005)
        is_unlike = matches.max() <= ALIKE and is_whole
        self._unlike_since = min(self._unlike_since, time) if is_unlike else math.inf
        changed = time - self._unlike_since >= SETTLE_SECONDS
        turned = changed and math.hypot(seen.yaw - rest.seen.yaw, seen.roll - rest.seen.roll) > TURN
        if is_far or turned or (shifted and not is_featureless):
            self.since, self.has_ever_moved = time, True
        elif shifted:
            self._note_weak_sign(time)
        return is_far or shifted or changed

    def _note_weak_sign(self, time: float) -> None:
        """Record a weak sign at `time` seconds. `WEAK_SIGNS` within `WEAK_SIGN_SECONDS` are movement."""
        self._weak_sign_times = [*self._weak_sign_times[1 - WEAK_SIGNS :], time]
        if len(self._weak_sign_times) == WEAK_SIGNS and time - self._weak_sign_times[0] <= WEAK_SIGN_SECONDS:
            self.since, self.has_ever_moved = time, True

    def _compare(self, rest: _Rest, image: Bytes, seen: Observation) -> tuple[bool, bool]:
        """Return whether the face is pinned to its resting place, and whether it is far from it."""
        # Half the distance is enough for a face that has moved before, as it is unlikely to be a poster.
        stride = STRIDE / 2 if self.has_ever_moved else STRIDE
        is_far = abs(box_centre(seen.box) - rest.centre) > stride * rest.seen.box[3]
        return not is_far and self._is_pinned(rest, image), is_far

    def _is_pinned(self, rest: _Rest, image: Bytes) -> bool:
        """Return whether any quarter of the template matches exactly at the resting place."""
        return _has_pinned_quarter(self._patch(image, rest.centre, rest.seen), rest.template)

    def _patch(self, image: Bytes, centre: complex, seen: Observation) -> Floats:
        """Return a new patch (SIDE, SIDE) around `centre`, scaled to the height of the face `seen`."""
        return self._samplers.face(image, centre, complex(SPAN * seen.box[3])).copy()


def _have_eyes_changed(before: Floats, after: Floats) -> bool:
    """Return whether both eyes differ between two patches and the jaw does not, as in a blink or a glance."""
    # Dividing by the local mean cancels a change of light. The 4 grey levels keep dark areas stable.
    first, second = (patch / (cv2.blur(patch, (7, 7)) + 4) for patch in (before, after))
    first, second = first - first.mean(), second - second.mean()
    detail = cv2.blur(first**2 + second**2, (7, 5)) / 2
    change = cv2.blur((first - second) ** 2, (7, 5)) / (detail + detail.mean())
    # Each half of the eyes' rows holds one eye, and the one that changed less decides.
    eyes = min(half.max() for half in np.hsplit(change[EYE_ROWS], 2))
    return bool(eyes > max(EYE_CHANGE, EYES_OVER_JAW * change[JAW_ROWS].max()))


def _has_pinned_quarter(patch: Floats, template: Floats) -> bool:
    """Return whether any quarter of the face is exactly where it was, whatever covers the rest.

    `patch` is (SIDE, SIDE). `template` is an earlier patch without its border of `REACH` pixels.
    """
    half = len(template) // 2
    for top, left in product((0, half), repeat=2):
        quarter = template[top : top + half, left : left + half]
        around = patch[top + REACH - 1 :, left + REACH - 1 :][: half + 2, : half + 2]
        matches = cv2.matchTemplate(around, quarter, cv2.TM_CCOEFF_NORMED)
        # `matches` is 3 by 3, for shifts of up to one pixel. Flat index 4 is its centre, zero shift.
        if matches.argmax() == 4 and matches[1, 1] > SAME:
            return True
    return False
