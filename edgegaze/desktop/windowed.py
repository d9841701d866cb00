"""This module drives the pointer of X11 or macOS through pynput. The screen is the primary monitor."""

import logging
import math
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from edgegaze.desktop import AimedClick, Desktop, Hand
from edgegaze.errors import OutputError, SetupError

log = logging.getLogger(__name__)

REMEMBERED_MOVES = 8
"""How many of our own moves and clicks are remembered, since macOS reports a move a little late. Raising it
tolerates a longer delay, and takes more of the real mouse's places for ours.
"""
SAME_PIXEL = 1.5
"""Pixels within which two places are the same. Raising it overlooks small moves of the real mouse."""


class WindowedDesktop(Desktop):
    """The pointer of an X11 or macOS desktop. A background thread listens for the real mouse's clicks."""

    def __init__(self) -> None:
        super().__init__()
        self._left, self._top, self._width, self._height = _primary_monitor()
        from pynput import mouse  # On X11 the import itself connects to the display.

        class Controller(mouse.Controller):  # type: ignore[misc]
            aim: tuple[int, int] | None = None

            def _position_get(self) -> Any:
                """Return the place to click at, since macOS updates its own only some time after a move."""
                return self.aim or super()._position_get()

            def __del__(self) -> None:
                with suppress(Exception):  # Closing a display that has gone would print a traceback.
                    super().__del__()

        self._button, self._controller = mouse.Button.left, Controller()
        self._seen = self._last_click = self._controller.position
        self._own_places: deque[tuple[int, int]] = deque(maxlen=REMEMBERED_MOVES)
        self._own_clicks: deque[tuple[int, int]] = deque(maxlen=REMEMBERED_MOVES)
        self._pressed: set[object] = set()
        self._listener = mouse.Listener(on_click=self._note_click)
        self._listening = threading.Thread(target=self._listen, name="clicks", daemon=True)
        self._listening.start()

    @staticmethod
    def check() -> None:
        """Raise a `SetupError` if the display cannot be opened, or macOS forbids control of the pointer."""
        _primary_monitor()
        if sys.platform == "darwin":
            from HIServices import AXIsProcessTrusted

            if not AXIsProcessTrusted():  # Without it, macOS ignores every move in silence.
                raise SetupError(
                    "macOS does not let this terminal control the pointer: "
                    "allow it in System Settings, Privacy & Security, Accessibility"
                )

    def move(self, x: float, y: float) -> None:
        """Move the pointer to (x, y) in screen fractions. Raises an `OutputError` if the desktop has gone."""
        place = self._left + round(x * (self._width - 1)), self._top + round(y * (self._height - 1))
        if place != self._seen:
            self._own_places.append(place)
            with _lost_display():
                self._controller.position = self._seen = place

    def click(self) -> None:
        """Click the left button at the pointer's last place. Raises an `OutputError` as `move` does."""
        self._own_clicks.append(self._seen)
        with _lost_display():
            self._controller.aim = self._seen
            self._controller.click(self._button)
            self._controller.aim = None

    def hand(self) -> Hand:
        """Return the real mouse's state. It has moved if the pointer is somewhere that we did not put it."""
        with _lost_display():
            place = self._controller.position
        has_moved = not _is_among(place, [self._seen, *self._own_places])
        if has_moved or not _is_among(place, list(self._own_places)):
            self._seen = place
        return Hand(has_moved, bool(self._pressed))

    def close(self) -> None:
        """Stop listening for clicks."""
        if self._listening.is_alive():
            with suppress(Exception):
                self._listener.stop()

    def _listen(self) -> None:
        """Run the click listener, and log its failure, for which pynput's thread would print a traceback."""
        try:
            self._listener.run()
        except Exception as error:
            if self._listener.running:
                log.warning("the real mouse's clicks can no longer be seen: %s", error)

    def _note_click(self, x: float, y: float, button: object, is_pressed: bool) -> None:
        """Record a press or a release. This runs on the listener's thread, for our own clicks too."""
        if not is_pressed:
            self._pressed.discard(button)
            return
        self._pressed.add(button)
        # Where the gaze put the pointer, a click would teach the model its own error.
        if button == self._button:
            known = [self._last_click, *self._own_places.copy(), *self._own_clicks.copy()]
            across, down = (x - self._left) / self._width, (y - self._top) / self._height
            if not _is_among((x, y), known) and 0 <= across < 1 and 0 <= down < 1:
                self.aimed_clicks.append(AimedClick(time.monotonic(), across, down))
            self._last_click = (x, y)


def _is_among(place: tuple[float, float], places: list[Any]) -> bool:
    """Return whether `place` is within `SAME_PIXEL` of any of the `places`."""
    return any(math.dist(place, other) < SAME_PIXEL for other in places)


def _primary_monitor() -> tuple[int, int, int, int]:
    """Return the primary monitor's left, top, width and height, in the units of the pointer's position."""
    if sys.platform == "darwin":
        import Quartz

        size = Quartz.CGDisplayBounds(Quartz.CGMainDisplayID()).size
        return 0, 0, int(size.width), int(size.height)
    from Xlib import display, error

    try:
        with closing(display.Display()) as connection:
            screen = connection.screen()
            monitors = getattr(screen.root, "xrandr_get_monitors", None)
            if monitors and (found := monitors().monitors):
                first = max(found, key=lambda monitor: monitor.primary)
                return first.x, first.y, first.width_in_pixels, first.height_in_pixels
            return 0, 0, screen.width_in_pixels, screen.height_in_pixels
    except (error.DisplayError, error.ConnectionClosedError, error.XauthError, OSError) as cause:
        raise SetupError(
            f"the display {os.environ['DISPLAY']} cannot be opened: use a terminal of that desktop"
        ) from cause


@contextmanager
def _lost_display() -> Iterator[None]:
    """Turn any exception within the block into an `OutputError` that says that the desktop has gone."""
    try:
        yield
    except Exception as error:  # Each of pynput's back ends has errors of its own.
        raise OutputError(f"pointer: the desktop has gone: {error}") from error
