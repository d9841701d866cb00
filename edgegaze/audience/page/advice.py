"""This module tells the operator, in plain words, what keeps the camera from counting well."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from edgegaze.audience.attention import room
from edgegaze.audience.decisions import TOO_SMALL
from edgegaze.audience.observation import Observation
from edgegaze.audience.site import Site
from edgegaze.audience.visits.coverage import Visibility

SIZE_SECONDS = 2.0
"""Seconds of observations from which face size is judged. Raising it makes that advice steadier and
slower."""
HEIGHT_SECONDS = 30.0
"""Seconds of observations from which the camera's height is judged. Raising it takes in more people."""
LEAST_FOR_HEIGHT = 25
"""The observations needed to judge the camera's height. Raising it delays that advice."""
STEEP = 20.0
"""Degrees from above, beyond which brows and lids begin to hide the eyes. Raising it tolerates a higher
camera."""
FAULTS = {
    Visibility.NONE: "The camera has stopped, so nobody is counted. Check its power and its connection. "
    "Counting goes on by itself when pictures come again.",
    Visibility.FROZEN: "The picture has frozen, so nobody is counted. Restart the camera.",
    Visibility.DARK: "The picture is too dark to count in. Add light, or lengthen the exposure.",
    Visibility.CROWDED: "Too many faces are in view, and some are not counted. Mask a part of the picture.",
    Visibility.FACELESS: "There is much movement and hardly a face, so people may be looking unseen. "
    "Bring the camera nearer to eye level and to the people, or mask what is moving.",
}
OVERLOADED = "The machine cannot keep up, so counts are low. Lower the cameras' frame rate or size."
PAUSED = "A zone is being set up, so nobody is counted."
WAITING = "Waiting for a picture. A first run compiles for some minutes. If it lasts, check the camera."
MORE_PIXELS = "Move the camera nearer, zoom in, or give it more pixels, with its main stream or --size."


class Adviser:
    """Keeps the recent observations of faces, and derives advice on the camera's placement from them."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Observation]] = deque(maxlen=1000)

    def notice(self, time: float, faces: Iterable[Observation]) -> None:
        """Record the `faces` seen at `time` seconds, and drop those older than `HEIGHT_SECONDS`."""
        self._recent.extend((time, seen) for seen in faces)
        while self._recent and self._recent[0][0] < time - HEIGHT_SECONDS:
            self._recent.popleft()

    def advice(self, time: float, view: Visibility, site: Site, width: int) -> list[tuple[str, str]]:
        """Return the advice as pairs of a level (`fault`, `caution` or `fine`) and a text.

        time:  seconds, on the clock that `notice` was given
        view:  whether everyone can be counted at present. A value in `FAULTS` is the only advice.
        site:  the site in use
        width: the picture's width in pixels
        """
        if view in FAULTS:
            return [("fault", FAULTS[view])]
        least = site.camera.min_eye_spacing
        eyes_from = max(site.counting.eyes_from, least)
        heads, eyes = (
            f"{room.eye_reach(site.camera, width, spacing):.1f}\N{NO-BREAK SPACE}m"
            for spacing in (least, eyes_from)
        )
        latest, lines = [seen for when, seen in self._recent if when >= time - SIZE_SECONDS], []
        spacing = float(np.median([seen.eye_spacing for seen in latest])) if latest else math.inf
        size = f"{spacing:.0f} px between the eyes"
        if 2 * sum(seen.decided_by == TOO_SMALL for seen in latest) > len(latest):
            lines.append(
                ("fault", f"Faces are too small to judge: {size}. They must be within {heads}. {MORE_PIXELS}")
            )
        elif spacing < room.SPACING_SLACK * site.counting.eyes_from and eyes_from < width:
            text = f"Faces are too small for the eyes to be read, so the head decides: {size}."
            lines.append(("caution", f"{text} The eyes decide within {eyes}. {MORE_PIXELS}"))
        if len(self._recent) >= LEAST_FOR_HEIGHT:
            # Each slope is the degrees from which a face is seen from above: the larger of its downward
            # pitch, which needs no configured tilt, and the camera's elevation from it. Four in five must be
            # steep, as people also look down at their phones.
            slopes = [max(-seen.pitch, room.bearings(-seen.position)[1]) for _, seen in self._recent]
            if np.quantile(slopes, 0.2) > STEEP:
                text = (
                    f"Faces are seen from about {np.median(slopes):.0f}° above. Unless they are looking down,"
                )
                lines.append(("caution", f"{text} the camera is too high: bring it nearer to eye level."))
        reach = f"Faces are large enough within {heads}" + f", and eyes within {eyes}" * (
            least < eyes_from < width
        )
        return lines or [("fine", f"{'Counting' if latest else 'No face is in view'}. {reach}.")]
