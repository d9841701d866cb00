"""This module drives the pointer of Wayland or the console as a virtual absolute mouse.

The device spans the whole desktop, with all its monitors.
"""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path

import evdev
from evdev import ecodes

from edgegaze.desktop import Desktop, Hand
from edgegaze.errors import OutputError, SetupError

log = logging.getLogger(__name__)

NODE = Path("/dev/uinput")
"""The device through which virtual input devices are made."""
INPUTS = Path("/dev/input")
"""The folder of the real input devices."""
CONNECTORS = Path("/sys/class/drm")
"""The folder that lists the monitors' connectors."""
NAME = "edgegaze pointer"
LARGEST = 65535
"""The virtual mouse's coordinate at the right and bottom edges. Raising it gives finer steps."""
RESCAN_SECONDS = 2.0
"""Seconds between searches for new mice. Raising it notices one that is plugged in later."""
PRESS_SECONDS = 0.04
"""Seconds for which a click holds the button. Raising it delays the next move.

libinput takes a release within 25 ms of the press for a bouncing switch.
"""
BUTTONS = {ecodes.BTN_LEFT, ecodes.BTN_RIGHT, ecodes.BTN_MIDDLE, ecodes.BTN_TOUCH}
CURE = "install the udev rule and join the group input, as firmware_notes/README.md says"


class UinputDesktop(Desktop):
    """A virtual mouse, made through uinput. Raises a `SetupError` if the device cannot be made."""

    def __init__(self) -> None:
        super().__init__()
        axis = evdev.AbsInfo(value=0, min=0, max=LARGEST, fuzz=0, flat=0, resolution=0)
        # With a left button and no touch, udev and libinput take it for a mouse, as in a virtual machine.
        abilities = {
            ecodes.EV_KEY: [ecodes.BTN_LEFT, ecodes.BTN_RIGHT],
            ecodes.EV_ABS: [(ecodes.ABS_X, axis), (ecodes.ABS_Y, axis)],
        }
        try:
            self._device = evdev.UInput(abilities, name=NAME, devnode=str(NODE))
        except (evdev.UInputError, OSError) as error:
            raise SetupError(f"{NODE}: {error}: {CURE}") from error
        self._wobble = 0
        self._mice: dict[Path, evdev.InputDevice] = {}
        self._others: set[tuple[Path, int]] = set()
        self._pressed: set[tuple[Path, int]] = set()
        self._scanned_at = -RESCAN_SECONDS
        if sum(path.read_text().strip() == "enabled" for path in CONNECTORS.glob("card*-*/enabled")) > 1:
            log.warning("the pointer spans all monitors, and the calibration only one: turn the others off")

    @staticmethod
    def check() -> None:
        """Raise a `SetupError` if uinput cannot be written, or the real input devices cannot be read."""
        if not os.access(NODE, os.W_OK):
            state = "cannot be written" if NODE.exists() else "is missing"
            raise SetupError(f"there is no X11 desktop, and {NODE} {state}: {CURE}")
        if not all(os.access(path, os.R_OK) for path in INPUTS.glob("event*")):
            raise SetupError(f"the real mouse cannot be read in {INPUTS}, so the gaze would fight it: {CURE}")

    def move(self, x: float, y: float) -> None:
        """Move the pointer to (x, y) in fractions of the desktop. Raises an `OutputError` if that fails."""
        # The kernel drops a value that has not changed, even if the real mouse has since moved the pointer.
        self._wobble ^= 1
        across, down = round(x * (LARGEST - 1)) & ~1 | self._wobble, round(y * LARGEST)
        self._send((ecodes.EV_ABS, ecodes.ABS_X, across), (ecodes.EV_ABS, ecodes.ABS_Y, down))

    def click(self) -> None:
        """Press and release the left button, which blocks for `PRESS_SECONDS`."""
        self._send((ecodes.EV_KEY, ecodes.BTN_LEFT, 1))
        time.sleep(PRESS_SECONDS)
        self._send((ecodes.EV_KEY, ecodes.BTN_LEFT, 0))

    def hand(self) -> Hand:
        """Read the real mice's waiting events, and return whether any has moved or is pressed."""
        if time.monotonic() - self._scanned_at >= RESCAN_SECONDS:
            self._find_mice()
        has_moved = False
        for path, mouse in list(self._mice.items()):
            try:
                while event := mouse.read_one():
                    has_moved |= event.type in (ecodes.EV_REL, ecodes.EV_ABS)
                    if event.type == ecodes.EV_KEY and event.code in BUTTONS:
                        (self._pressed.add if event.value else self._pressed.discard)((path, event.code))
            except OSError:  # It was unplugged.
                self._mice.pop(path).close()
                self._pressed -= {(path, button) for button in BUTTONS}
        return Hand(has_moved, bool(self._pressed))

    def close(self) -> None:
        """Remove the virtual mouse, and close the real ones."""
        for device in (self._device, *self._mice.values()):
            device.close()

    def _send(self, *events: tuple[int, int, int]) -> None:
        """Write events of (type, code, value) as one report."""
        try:
            for event in events:
                self._device.write(*event)
            self._device.syn()
        except OSError as error:
            raise OutputError(f"{NODE}: cannot write: {error.strerror}") from error

    def _find_mice(self) -> None:
        """Open any new pointing devices. Others are closed again, so a plain keyboard is never read."""
        self._scanned_at = time.monotonic()
        for path in INPUTS.glob("event*"):
            with suppress(OSError):
                # Closing a device takes tens of milliseconds, so each of the others is opened only once.
                node = (path, path.stat().st_ctime_ns)
                if path in self._mice or node in self._others:
                    continue
                device = evdev.InputDevice(str(path))
                if device.name != NAME and BUTTONS & set(device.capabilities().get(ecodes.EV_KEY, ())):
                    self._mice[path] = device
                else:
                    self._others.add(node)
                    device.close()
