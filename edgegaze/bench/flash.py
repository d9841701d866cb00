"""This module measures the latency from light to result.

A web page changes its brightness, and each change is timed until a tracked frame shows it.
"""

import logging
import random
import threading
import time
from itertools import pairwise

import cv2
import numpy as np

from edgegaze.arrays import Array
from edgegaze.bench.results import Timing
from edgegaze.errors import InputError, SourceError
from edgegaze.extras import require
from edgegaze.personal.tracker import Tracker
from edgegaze.sources import Source

log = logging.getLogger(__name__)

FLASHES = 30
"""Changes of brightness in a run, by default. Raising it steadies the figures, and takes longer."""
GAP_SECONDS = (0.9, 1.3)
"""The least and the most seconds between two changes. The gap is random, so that no frame rate can lock on
to it. Raising the first allows a longer latency to be measured."""
LEAD_SECONDS = 3.0
"""Seconds before the first change. Raising it leaves longer to aim the camera, and for its exposure to
settle."""
CELLS = (16, 12)
"""The columns and rows to which each frame is averaged. Raising them finds a smaller screen, with more
noise."""
LEAST_CONTRAST = 6.0
"""The multiple of its own noise by which a cell must change to show a flash. Raising it uses fewer cells."""
LEAST_LEVELS = 2.0
"""Grey levels by which the cell must change too. Raising it ignores fainter reflections."""
LEAST_SEEN = 0.7
"""The fraction of the changes that must be seen for the run to count. Raising it rejects more runs."""
NOTE = "the page's link, the browser and the display are included"


def light_to_result(
    source: Source, tracker: Tracker, host: str, port: int, flashes: int = FLASHES
) -> tuple[Timing, dict[str, float]]:
    """Serve the flashing page, wait until it is started, and time its changes in the tracked frames.

    source:     a live camera or stream that can see the page
    tracker:    is given every frame
    host, port: where the page is served
    flashes:    the number of changes to make

    Returns the latencies, and figures for how many changes were seen and missed. Raises an `InputError` if
    the source is not live or cannot see the page, or if the page is closed, and a `SourceError` if the frames
    stop.
    """
    require("web", "--flash")
    from edgegaze.web.server import Server

    if not source.live:
        raise InputError(f"{source.name}: --flash needs a camera or a stream, which can see the page")
    changes: list[float] = []
    times, cells, stop = [], [], threading.Event()

    with Server(host, port, pages={"/": "flash.html"}) as server:

        def flash() -> None:
            """Change the page's brightness at random intervals.

            It has its own thread, so that changes fall at any phase of the camera's cycle. A change made in
            the frame loop would come just after a frame, and always wait a whole period for the next.
            """
            while (
                not stop.wait(random.uniform(*GAP_SECONDS) if changes else LEAD_SECONDS)
                and len(changes) < flashes
            ):
                changes.append(time.monotonic())
                server.page.publish(
                    {"type": "flash", "is_bright": len(changes) % 2 == 1}, state="flash", greets=False
                )
            stop.set()

        def fail_if_started() -> None:
            """Raise a `SourceError` if the flashes have begun. It is called while no frames arrive."""
            if flasher.ident:
                raise SourceError(f"{source.name}: the frames have stopped, so the run is void")

        flasher, source.on_idle = threading.Thread(target=flash, name="flash", daemon=True), fail_if_started
        log.info(
            "open %s, turn the camera to that screen or to what it lights, and press Start",
            " or ".join(server.links),
        )
        try:
            for frame in source:
                tracker.update(frame.image, frame.time)
                if flasher.ident:
                    times.append(time.monotonic())
                    cells.append(cv2.resize(frame.image, CELLS, interpolation=cv2.INTER_AREA).ravel())
                    if not server.page.clients:
                        raise InputError("the page was closed before the flashes had ended")
                elif server.page.inbox:
                    flasher.start()
                if stop.is_set():
                    break
        finally:
            stop.set()
            server.page.publish({"type": "finished"})
    seen = delays(np.array(changes), np.array(times), np.array(cells, float))
    if len(seen) < LEAST_SEEN * flashes:
        raise InputError(
            f"{source.name}: the camera saw only {len(seen)} of {flashes} changes in time: "
            "turn it to the screen, darken the room, and keep the page in front"
        )
    figures = {
        "Flash: seen, changes": float(len(seen)),
        "Flash: not seen, changes": float(flashes - len(seen)),
    }
    return Timing.of(
        "Light to result", "brightness change to tracked frame", (1e9 * seen).tolist(), NOTE
    ), figures


def delays(changes: Array, times: Array, cells: Array) -> Array:
    """Return the seconds from each visible change to the first frame that is over half way through it.

    changes: (C,), the seconds at which the page was told to change, first to bright and then alternately
    times:   (N,), the seconds at which frames had been tracked, on the same clock
    cells:   (N, K), those frames' grey levels in K parts of the picture

    The result has one entry for each change that was seen, in order, and may be empty.
    """
    windows = [(start, min(end, start + GAP_SECONDS[0])) for start, end in pairwise([*changes, np.inf])]
    # Each step is a change's window (start, end), the cells' mean levels (K,) just before the window and at
    # its end, and +1 for a change to bright or -1 for one to dark.
    steps = []
    for number, (start, end) in enumerate(windows):
        margin = 0.3 * (end - start)
        before, after = (cells[(times > moment - margin) & (times <= moment)] for moment in (start, end))
        if len(before) and len(after):
            steps.append((start, end, before.mean(axis=0), after.mean(axis=0), (-1) ** number))
    if len(steps) < 2:
        return np.zeros(0)
    # A cell is weighted by its median response, if that stands out from its median absolute deviation.
    rises = np.array([sign * (after - before) for _, _, before, after, sign in steps])
    rise = np.median(rises, axis=0)
    noise = np.median(abs(rises - rise), axis=0) + 0.1
    weights = np.where((rise > LEAST_CONTRAST * noise) & (rise > LEAST_LEVELS), rise, 0.0)
    found = []
    for start, end, before, after, sign in steps:
        # A change counts as seen if its weighted response is over half of the usual one.
        step, within = weights @ (after - before), (times > start) & (times <= end)
        if weights.any() and sign * step > weights @ rise / 2:
            has_changed = (cells[within] - before) @ weights / step > 0.5
            found.append(times[within][has_changed.argmax()] - start)
    return np.array(found)
