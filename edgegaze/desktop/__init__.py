"""The pointer, moved by gaze: through pynput on X11 and macOS, and through uinput on Wayland and consoles."""

import os
import sys
from abc import ABC, abstractmethod
from collections import deque
from importlib.util import find_spec
from typing import NamedTuple

from edgegaze.errors import SetupError

INSTALL_CURE = (
    "run tools/setup.sh pointer in the edgegaze folder; on Linux, first sudo apt install gcc python3-dev"
)


class Hand(NamedTuple):
    """What the real mouse is doing."""

    has_moved: bool
    """Since this was last asked."""
    is_pressing: bool


class AimedClick(NamedTuple):
    time: float
    """By `time.monotonic()`."""
    x: float
    y: float


class Desktop(ABC):
    """What edgegaze needs of a system's pointer. Points are fractions of the screen, from its top left."""

    def __init__(self) -> None:
        self.aimed_clicks: deque[AimedClick] = deque(maxlen=16)
        """Left clicks at places to which a hand moved the pointer, if the system tells of them."""

    @staticmethod
    @abstractmethod
    def check() -> None:
        """Raise a SetupError, with the cure, if this kind cannot be opened."""

    @abstractmethod
    def move(self, x: float, y: float) -> None: ...

    @abstractmethod
    def click(self) -> None:
        """Press and release the left button."""

    @abstractmethod
    def hand(self) -> Hand: ...

    @abstractmethod
    def close(self) -> None: ...


def uses_uinput() -> bool:
    """Wayland sets DISPLAY too, but its X server reaches only the windows of old programs."""
    is_wayland = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland"
    return sys.platform == "linux" and bool(is_wayland or not os.environ.get("DISPLAY"))


def check_desktop(*, reads_clicks: bool = False) -> None:
    """Raise, with the cure, for whatever stands in the way. It moves nothing and makes no device."""
    _kind(reads_clicks).check()


def open_desktop() -> Desktop:
    return _kind(reads_clicks=False)()


def _kind(reads_clicks: bool) -> type[Desktop]:
    if reads_clicks and uses_uinput():
        raise SetupError(
            "--learn-clicks needs X11 or macOS, as Wayland tells no program where a click lands: "
            "choose X11 in raspi-config, or let a page of --serve teach the model"
        )
    if find_spec(library := "evdev" if uses_uinput() else "pynput") is None:
        raise SetupError(f"the pointer needs {library}: {INSTALL_CURE}")
    if uses_uinput():
        from edgegaze.desktop.uinput import UinputDesktop

        return UinputDesktop
    from edgegaze.desktop.windowed import WindowedDesktop

    return WindowedDesktop
