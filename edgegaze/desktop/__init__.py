"""This package moves the system's pointer by gaze.

It works through pynput on X11 and macOS, and through uinput on Wayland and consoles.

Its modules use these terms:

- A *dwell* is a stay of the gaze on one target that lasts long enough to select it.
- A *sink* is an output of `track`, which is given each frame's result.
"""

import os
import sys
from abc import ABC, abstractmethod
from collections import deque
from importlib.util import find_spec
from typing import NamedTuple

from edgegaze.errors import SetupError

INSTALL_REMEDY = (
    "run tools/setup.sh pointer in the edgegaze folder; on Linux, first sudo apt install gcc python3-dev"
)


class Hand(NamedTuple):
    """What the real mouse is doing."""

    has_moved: bool
    """Whether it has moved since `Desktop.hand` was last called."""
    is_pressing: bool
    """Whether a button is held down."""


class AimedClick(NamedTuple):
    """A left click at a place to which the real mouse moved the pointer. x and y are screen fractions."""

    time: float
    """Seconds, by `time.monotonic()`."""
    x: float
    y: float


class Desktop(ABC):
    """What edgegaze needs of a system's pointer. Points are fractions of the screen, from its top left."""

    def __init__(self) -> None:
        self.aimed_clicks: deque[AimedClick] = deque(maxlen=16)
        """Left clicks at places to which a hand moved the pointer, if the system reports them."""

    @staticmethod
    @abstractmethod
    def check() -> None:
        """Raise a `SetupError` that says what to do, if this kind of desktop cannot be opened."""

    @abstractmethod
    def move(self, x: float, y: float) -> None:
        """Move the pointer to (x, y), each from 0 to 1."""

    @abstractmethod
    def click(self) -> None:
        """Press and release the left button."""

    @abstractmethod
    def hand(self) -> Hand:
        """Return what the real mouse has done since the last call."""

    @abstractmethod
    def close(self) -> None:
        """Release the devices and threads that were opened."""


def uses_uinput() -> bool:
    """Return whether the pointer must be driven through uinput: on Linux, with Wayland or no display.

    Wayland sets DISPLAY too, but its X server reaches only the windows of X11 programs.
    """
    is_wayland = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland"
    return sys.platform == "linux" and bool(is_wayland or not os.environ.get("DISPLAY"))


def check_desktop(*, reads_clicks: bool = False) -> None:
    """Raise a `SetupError` that says what to do, if the pointer cannot be used.

    With `reads_clicks`, the places of the real mouse's clicks must be readable too. The check moves nothing
    and makes no device.
    """
    _kind(reads_clicks).check()


def open_desktop() -> Desktop:
    """Open this system's pointer, which the caller must close. Raises a `SetupError` if that fails."""
    return _kind(reads_clicks=False)()


def _kind(reads_clicks: bool) -> type[Desktop]:
    """Return the `Desktop` class for this system, or raise a `SetupError` if it cannot serve."""
    if reads_clicks and uses_uinput():
        raise SetupError(
            "--learn-clicks needs X11 or macOS, as Wayland tells no program where a click lands: "
            "choose X11 in raspi-config, or let a page of --serve teach the model"
        )
    if find_spec(library := "evdev" if uses_uinput() else "pynput") is None:
        raise SetupError(f"the pointer needs {library}: {INSTALL_REMEDY}")
    if uses_uinput():
        from edgegaze.desktop.uinput import UinputDesktop

        return UinputDesktop
    from edgegaze.desktop.windowed import WindowedDesktop

    return WindowedDesktop
