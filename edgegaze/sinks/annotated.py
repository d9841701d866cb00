"""This module draws the camera's picture with the tracker's result beside it, and records that as a video.

The *panel* is the area beside the picture. It holds text and the *map*, a scale drawing of the screen on
which the gaze is plotted. A *region* is a named rectangle of the screen.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.files import PathLike
from edgegaze.personal.events import Area, Region, steady_point
from edgegaze.records import Frame, Gaze, Status
from edgegaze.sinks.base import Sink
from edgegaze.sinks.video import VideoWriter

HEIGHT = 480
"""The annotated frame's height in pixels. Raising it enlarges the camera's picture, but not the panel's
contents."""
WIDEST_PICTURE = 854
"""The limit on the width of the camera's picture, in pixels. Raising it shrinks wide pictures less."""
PANEL_WIDTH = 360
"""The width of the panel beside the picture, in pixels. Raising it widens the map."""
MAP_TOP = 48
"""The pixel row at which the gaze map begins. Raising it shortens the map from above."""
MAP_BOTTOM = 400
"""The pixel row at which the gaze map ends. Raising it extends the map toward the text below."""
MARGIN = 12
"""The pixels left free at the panel's sides. Raising it narrows the map."""
MAP_DEGREES = 30
"""The half-width of the box on the map of directions, in degrees. Raising it zooms out."""
ARROW = 1.5
"""The arrow's length for a gaze at right angles to the camera, in eye distances. Raising it makes all arrows
longer."""
FONT = cv2.FONT_HERSHEY_SIMPLEX
BACKGROUND = (32, 28, 26)
"""The panel's background. Like the colours below, it is blue, green and red."""
LINE = (110, 104, 100)
"""The colour of the map's outline and of the circle of expected error."""
TEXT = (235, 235, 235)
"""The colour of text and of the unsmoothed point."""
GOOD = (120, 220, 90)
"""The colour of the marks when the status is `ok`."""
BAD = (70, 150, 255)
"""The colour of the marks for any other status."""
REGION = (235, 180, 90)
"""The colour of the regions."""


class Annotator:
    """Draws the eyes on the picture, and the gaze on a map beside it.

    Gaze is a point on the screen that the person faces, not in the picture, so it has a map of its own.

    area: the calibrated area's least x and y, then its greatest, in the labels' units. With None there is no
        point, and the map shows the direction.
    regions: the named regions to outline on the map
    """

    def __init__(self, area: Area | None, regions: Sequence[Region] = ()) -> None:
        self._has_point, area = (
            area is not None,
            area or (-MAP_DEGREES, -MAP_DEGREES, MAP_DEGREES, MAP_DEGREES),
        )
        low, high = np.array(area[:2]), np.array(area[2:])
        self._centre = (low + high) / 2
        room = np.array([PANEL_WIDTH - 2 * MARGIN, MAP_BOTTOM - MAP_TOP])
        # Pixels for one unit of the labels. The factor 1.35 leaves room for points outside the area.
        self._scale = float((room / (1.35 * np.maximum(high - low, 1e-9))).min())
        self._regions = regions
        self._panel = np.full((HEIGHT, PANEL_WIDTH, 3), BACKGROUND, np.uint8)
        cv2.rectangle(self._panel, self._on_map(*area[:2]), self._on_map(*area[2:]), LINE)
        if not self._has_point:
            cv2.drawMarker(self._panel, self._on_map(0, 0), LINE)
            left, top = self._on_map(*area[:2])
            _label(self._panel, f"up to {MAP_DEGREES} degrees from the camera", left, top - 8, LINE)

    def draw(self, frame: Frame, gaze: Gaze) -> Bytes:
        """Return the picture of `frame` and the panel for `gaze` side by side, as BGR (`HEIGHT`, w, 3)."""
        colour = GOOD if gaze.status == Status.OK else BAD
        panel = self._panel.copy()
        regions = list(self._regions)  # A served web page may change them at any time.
        for region in regions:
            x, y = self._outline(panel, region, 1)
            (width, height), _ = cv2.getTextSize(region.name, FONT, 0.5, 1)
            _label(panel, region.name, x - width // 2, y + height // 2, REGION)
        _label(panel, f"{gaze.status} {gaze.caution}".replace("_", " "), MARGIN, 30, colour, 0.7)
        if gaze.status == Status.OK and self._has_point:
            point = steady_point(gaze)
            for region in regions:
                if region.holds(*point):
                    self._outline(panel, region, 3)
            if gaze.expected_error > 0:
                radius = round(min(gaze.expected_error * self._scale, PANEL_WIDTH))
                cv2.circle(panel, self._on_map(*point), radius, LINE, 1, cv2.LINE_AA)
            cv2.circle(panel, self._on_map(*point), 7, GOOD, -1, cv2.LINE_AA)
            cv2.circle(panel, self._on_map(gaze.x, gaze.y), 2, TEXT, -1, cv2.LINE_AA)
            _label(panel, f"x {gaze.x:.4g}  y {gaze.y:.4g}  confidence {gaze.confidence:.2f}", MARGIN, 422)
        elif math.isfinite(gaze.yaw) and not self._has_point:
            cv2.circle(panel, self._on_map(gaze.yaw, -gaze.pitch), 7, GOOD, -1, cv2.LINE_AA)
        _label(panel, _angles(gaze), MARGIN, 444, size=0.43)
        _label(panel, f"frame {frame.number}  {frame.time:.2f} s", MARGIN, 466)
        return np.hstack([marked_picture(frame.image, gaze), panel])

    def _on_map(self, x: float, y: float) -> tuple[int, int]:
        """Return the panel's pixel for a point. A point beyond the map is placed on its edge."""
        middle = (PANEL_WIDTH / 2, (MAP_TOP + MAP_BOTTOM) / 2)
        pixel = (np.array([x, y]) - self._centre) * self._scale + middle
        column, row = np.clip(pixel, (MARGIN, MAP_TOP), (PANEL_WIDTH - MARGIN, MAP_BOTTOM))
        return round(column), round(row)

    def _outline(self, panel: Array, region: Region, thickness: int) -> tuple[int, int]:
        """Draw a region's rectangle on the panel, and return the pixel at its middle."""
        low, high = self._on_map(region.x_min, region.y_min), self._on_map(region.x_max, region.y_max)
        cv2.rectangle(panel, low, high, REGION, thickness)
        return (low[0] + high[0]) // 2, (low[1] + high[1]) // 2


class AnnotatedVideo(Sink):
    """A sink that writes a video of the annotated frames.

    `area` and `regions` are as in `Annotator`. `path`, `rate` and `live` are as in `VideoWriter`.
    """

    needs_image = True
    needs_events = False
    closing_seconds = 20.0

    def __init__(
        self,
        path: PathLike,
        area: Area | None,
        *,
        regions: Sequence[Region] = (),
        rate: float | None = None,
        live: bool = False,
    ) -> None:
        self.name = str(path)
        self._annotator = Annotator(area, regions)
        self._video = VideoWriter(path, rate=rate, quality=23, live=live)

    @contextmanager
    def _lifetime(self) -> Iterator[None]:
        """Keep the video open during the block."""
        with self._video:
            yield

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Annotate `frame` with `gaze`, and add it to the video."""
        self._video.write(self._annotator.draw(frame, gaze), frame.time)


def marked_picture(image: Bytes, gaze: Gaze) -> Array:
    """Return the grey `image` (h, w) as BGR, `HEIGHT` pixels high, with `gaze` marked on it.

    Each eye gets a box, and an arrow in the direction of the gaze.
    """
    colour = GOOD if gaze.status == Status.OK else BAD
    scale = min(HEIGHT / image.shape[0], WIDEST_PICTURE / image.shape[1])
    height, width = (max(1, round(side * scale)) for side in image.shape)
    # Enlarged pixels stay square, to show how little the tracker had to go on.
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST
    grey = cv2.resize(image, (width, height), interpolation=method)
    picture = cv2.cvtColor(np.pad(grey, ((0, HEIGHT - height), (0, 0))), cv2.COLOR_GRAY2BGR)
    if gaze.eyes:
        eyes = np.reshape(gaze.eyes, (2, 2)) * scale
        across = eyes[1] - eyes[0]
        # Each box is 2/3 of the eyes' distance wide and 1/3 high, and rolls with the head.
        outline = np.array([[-2, -1], [2, -1], [2, 1], [-2, 1]]) / 6 @ [across, (-across[1], across[0])]
        boxes = [np.rint(eye + outline).astype(np.int32) for eye in eyes]
        cv2.polylines(picture, boxes, True, colour, 1, cv2.LINE_AA)
        if math.isfinite(gaze.yaw + gaze.pitch):
            yaw, pitch = math.radians(gaze.yaw), math.radians(gaze.pitch)
            reach = (
                ARROW * math.hypot(*across) * np.array([math.sin(yaw) * math.cos(pitch), -math.sin(pitch)])
            )
            for start, tip in np.rint([(eye, eye + reach) for eye in eyes]).astype(int).tolist():
                cv2.arrowedLine(picture, start, tip, colour, 2, cv2.LINE_AA, tipLength=0.2)
    return picture


def _angles(gaze: Gaze) -> str:
    """Return a line of text with those of the gaze's angles, the head's and the openness that are known."""
    parts = {
        "gaze {:+z.0f} {:+z.0f}": (gaze.yaw, gaze.pitch),
        "head {:+z.0f} {:+z.0f} {:+z.0f}": (gaze.head_yaw, gaze.head_pitch, gaze.head_roll),
        "open {:.1f}": (gaze.openness,),
    }
    return "  ".join(text.format(*values) for text, values in parts.items() if math.isfinite(sum(values)))


def _label(
    image: Array, text: str, x: int, y: int, colour: tuple[int, int, int] = TEXT, size: float = 0.5
) -> None:
    """Draw `text` with its bottom left corner at pixel (x, y)."""
    cv2.putText(image, text, (x, y), FONT, size, colour, 1, cv2.LINE_AA)
