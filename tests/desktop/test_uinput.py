"""Against fakes of evdev's two device classes: no real uinput device is ever made."""

import errno
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest

from edgegaze import desktop
from edgegaze.desktop import sinks
from edgegaze.desktop.settings import Click, PointerSettings
from edgegaze.errors import SetupError
from edgegaze.records import Frame, Gaze, Status
from edgegaze.sinks.background import Background
from edgegaze.system.checks import check_pointer

evdev = pytest.importorskip("evdev")
codes = evdev.ecodes
uinput = pytest.importorskip("edgegaze.desktop.uinput")
IMAGE = np.zeros((1, 1), np.uint8)


class FakeUInput:
    """Like the kernel, it passes on only the values that have changed, once they are synchronised."""

    def __init__(self, events, name, devnode):
        self.abilities, self.name, self.reports, self.is_closed = events, name, [], False
        self._values, self._changed = {}, {}

    def write(self, kind, code, value):
        assert code in [each[0] if kind == codes.EV_ABS else each for each in self.abilities[kind]]
        if self._values.get((kind, code), 0) != value:
            self._values[kind, code] = self._changed[code] = value

    def syn(self):
        self.reports += [self._changed] if self._changed else []
        self._changed = {}

    def close(self):
        self.is_closed = True


class FakeInput:
    def __init__(self, name, keys):
        self.name, self._keys, self.waiting, self.is_closed = name, keys, [], False

    def capabilities(self):
        return {codes.EV_KEY: self._keys}

    def send(self, kind, code, value):
        self.waiting.append(evdev.InputEvent(0, 0, kind, code, value))

    def read_one(self):
        if self.waiting is None:
            raise OSError(errno.ENODEV, "No such device")
        return self.waiting.pop(0) if self.waiting else None

    def close(self):
        self.is_closed = True


@pytest.fixture
def system(tmp_path, monkeypatch):
    """A Wayland desktop on which devices can be plugged in."""
    made, devices = [], {}

    def plug(name, keys):
        path = tmp_path / f"event{len(devices)}"
        path.touch()
        return devices.setdefault(str(path), FakeInput(name, keys))

    def make(*arguments, **options):
        made.append(FakeUInput(*arguments, **options))
        plug(made[-1].name, [codes.BTN_LEFT]).send(codes.EV_ABS, codes.ABS_X, 1)
        return made[-1]

    (tmp_path / "uinput").touch()
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-test")
    monkeypatch.setenv("DISPLAY", "xwayland")
    for name, value in {"NODE": tmp_path / "uinput", "INPUTS": tmp_path, "CONNECTORS": tmp_path}.items():
        monkeypatch.setattr(uinput, name, value)
    monkeypatch.setattr(uinput, "RESCAN_SECONDS", 0)
    monkeypatch.setattr(evdev, "UInput", make)
    monkeypatch.setattr(evdev, "InputDevice", devices.__getitem__)
    return SimpleNamespace(plug=plug, made=made)


def look(sink, start, end, point, captured=None):
    for number in range(round(30 * start), round(30 * end)):
        sink.write(Frame(IMAGE, number / 30, number, captured), Gaze(*point, Status.OK))


def dwelling_sink():
    return sinks.PointerSink(desktop.open_desktop(), PointerSettings(True, Click.DWELL), live=True)


def test_it_is_an_absolute_mouse_that_moves_and_then_clicks(system):
    look(dwelling_sink(), 0, 1, (0.25, 1.0))
    (device,) = system.made
    assert set(device.abilities) == {codes.EV_KEY, codes.EV_ABS}
    assert device.reports[0] == {codes.ABS_X: pytest.approx(65535 / 4, abs=2), codes.ABS_Y: 65535}
    assert [report[codes.BTN_LEFT] for report in device.reports if codes.BTN_LEFT in report] == [1, 0]


def test_it_yields_to_a_mouse_that_is_plugged_in_later_and_then_takes_the_pointer_back(system):
    keyboard, sink = system.plug("keyboard", [codes.KEY_A]), dwelling_sink()
    reports = system.made[0].reports
    look(sink, 0, 0.1, (0.5, 0.5))
    assert len(reports) == 3 and keyboard.is_closed
    mouse = system.plug("mouse", [codes.BTN_LEFT])
    mouse.send(codes.EV_REL, codes.REL_X, 5)
    look(sink, 0.1, 1.5, (0.5, 0.5))
    mouse.send(codes.EV_KEY, codes.BTN_LEFT, 1)
    look(sink, 1.5, 5, (0.5, 0.5))
    assert len(reports) == 3
    mouse.waiting = None  # Unplugged with its button down.
    look(sink, 5, 7, (0.5, 0.5))
    assert len(reports) == 63 and mouse.is_closed


def test_a_hung_desktop_neither_stalls_the_camera_nor_gets_old_clicks(system, monkeypatch):
    monkeypatch.setattr(sinks, "OLDEST_FRAME", 0.05)
    thaw, mouse = threading.Event(), system.plug("mouse", [codes.BTN_LEFT])
    mouse.read_one = lambda: thaw.wait(10) and None
    with Background(dwelling_sink()) as sink:
        look(sink, 0, 2, (0.5, 0.5), time.monotonic())
        time.sleep(0.06)
        thaw.set()
    assert system.made[0].reports == [] and sink.dropped == 0


def test_what_stands_in_the_way_has_its_cure(system):
    assert [finding.text for finding in check_pointer()] == ["ready, through uinput"]
    with pytest.raises(SetupError, match="Wayland tells no program where a click lands"):
        desktop.check_desktop(reads_clicks=True)
    uinput.NODE.unlink()
    (finding,) = check_pointer()
    assert "uinput is missing: install the udev rule" in finding.cure
    assert system.made == []
