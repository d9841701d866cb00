"""The real pointer of an Xvfb of our own. A window of the test's sees the clicks."""

import os
import subprocess
import time
from contextlib import closing
from itertools import product

import numpy as np
import pytest

import edgegaze
from edgegaze import desktop, sources
from edgegaze.cli.app import build_app
from edgegaze.desktop.settings import Click, PointerSettings
from edgegaze.desktop.sinks import PointerSink
from edgegaze.errors import SetupError
from edgegaze.records import Frame, Gaze, Status
from edgegaze.synthetic import head_at
from edgegaze.system.checks import check_pointer
from tests.services import find_program, wait_until

X = pytest.importorskip("Xlib.X")
WIDTH, HEIGHT, RATE = 1200, 720, 20
CELLS = list(product(range(4), range(3)))


@pytest.fixture(scope="module")
def display():
    command = [find_program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    command += ["-screen", "0", f"{WIDTH}x{HEIGHT}x24"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            patch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
            patch.setenv("XDG_SESSION_TYPE", "x11")
            patch.delenv("WAYLAND_DISPLAY", raising=False)
            yield
        finally:
            server.terminate()


class Screen:
    """A window over the whole screen, and a hand on the mouse."""

    def __init__(self):
        from Xlib.display import Display

        self.connection = Display()
        self._root = self.connection.screen().root
        self._root.create_window(0, 0, WIDTH, HEIGHT, 0, 0, event_mask=X.ButtonPressMask).map()
        self.move(0, 0)

    def place(self):
        found = self._root.query_pointer()
        return found.root_x, found.root_y

    def clicks(self):
        self.connection.sync()
        events = [self.connection.next_event() for _ in range(self.connection.pending_events())]
        return [(event.root_x, event.root_y) for event in events if event.type == X.ButtonPress]

    def move(self, x, y):
        self.connection.xtest_fake_input(X.MotionNotify, x=x, y=y)
        self.connection.sync()

    def press(self, button):
        for kind in (X.ButtonRelease, X.ButtonPress):
            self.connection.xtest_fake_input(kind, button)
        self.connection.sync()
        time.sleep(0.02)

    def click(self, button=1):
        for kind in (X.ButtonPress, X.ButtonRelease):
            self.connection.xtest_fake_input(kind, button)
        self.connection.sync()


@pytest.fixture
def screen(display):
    screen = Screen()
    with closing(screen.connection):
        yield screen


class Camera(sources.Source):
    """Its time passes as fast as its pictures are taken."""

    live = True

    def __init__(self, pictures):
        super().__init__("sitter")
        self._frames = (Frame(image, number / RATE, number) for number, image in enumerate(pictures))

    def _read(self):
        return next(self._frames)


def film(sitter, script):
    """A script of (seconds, target, closed), in which a target of None is an empty seat."""
    steps = [step[1:] for step in script for _ in range(round(step[0] * RATE))]
    for seed, (target, closed) in enumerate(steps):
        if target is None:
            yield sitter.background(seed=seed)
        else:
            yield sitter.render(target, head_at(seed / RATE), closed=closed, seed=seed)


@pytest.fixture
def track(model_path, monkeypatch):
    def run(pictures, *options):
        monkeypatch.setattr(sources, "open_source", lambda *_, **__: Camera(pictures))
        build_app()(["track", "usb", "--model", str(model_path), *options], standalone_mode=False)

    return run


def centre(cell):
    return (cell[0] + 0.5) / 4, (cell[1] + 0.5) / 3


def cells_of(places):
    return [(4 * x // WIDTH, 3 * y // HEIGHT) for x, y in places]


def closure(target, seconds):
    return [(0.05, target, 0.6), (seconds, target, 1), (0.05, target, 0.7), (0.05, target, 0.35)]


def test_the_sitter_clicks_each_cell_once_and_never_on_a_blink_a_rest_or_a_lost_face(
    screen, sitter, track, capfd
):
    order = [CELLS[index] for index in np.random.default_rng(0).permutation(12)]
    script = []
    for number, target in enumerate(map(centre, order)):
        if number < 9:
            pause = [closure(target, 0.15), closure(target, 1.2), [(1, None, 0)]][number % 3]
            if number < 3:  # A glance at another cell, which the pause must not complete.
                script += [(0.4, centre(order[-1]), 0), *pause]
            script += [(1.3, target, 0), *pause]
        script.append((1.3, target, 0))
    track(film(sitter, script), "--pointer", "--click", "dwell")
    assert cells_of(screen.clicks()) == order
    assert capfd.readouterr().out == ""


def test_the_sitter_clicks_by_a_long_blink_and_pauses_in_the_corner(screen, sitter, track):
    def blink_at(cell, seconds):
        return [(1, centre(cell), 0), *closure(centre(cell), seconds), (0.2, centre(cell), 0)]

    corner = (2, (1, 1), 0)
    script = [*blink_at((0, 0), 0.2), *blink_at((1, 1), 1), *blink_at((2, 0), 2.5)]
    script += [corner, *blink_at((0, 2), 1), corner, *blink_at((3, 0), 1)]
    track(film(sitter, script), "--pointer", "--click", "blink")
    assert cells_of(screen.clicks()) == [(1, 1), (3, 0)]


def look(sink, start, end, point):
    for number in range(round(RATE * start), round(RATE * end)):
        sink.write(Frame(np.zeros((1, 1), np.uint8), number / RATE, number), Gaze(*point, Status.OK))


def test_it_yields_while_the_real_mouse_moves(screen):
    with closing(desktop.open_desktop()) as opened:
        sink = PointerSink(opened, PointerSettings(True, Click.DWELL), live=True)
        look(sink, 0, 0.5, (0.25, 0.5))
        assert screen.place() == (300, 360)
        screen.move(700, 100)
        look(sink, 0.5, 1.9, (0.25, 0.5))
        assert screen.place() == (700, 100)
        look(sink, 1.9, 4, (0.25, 0.5))
        assert (screen.place(), screen.clicks()) == ((300, 360), [])


def test_only_left_clicks_that_a_hand_aimed_are_lessons(screen):
    with closing(desktop.open_desktop()) as opened:
        wait_until(lambda: screen.press(2) or opened.hand().is_pressing)
        screen.click(2)
        opened.move(0.9, 0.9)
        opened.click()
        screen.click()  # A switch, with the pointer where the gaze put it.
        screen.move(100, 100)
        screen.click(3)
        for place in ((600, 180), (600, 180), (300, 360)):
            screen.move(*place)
            screen.click()
        wait_until(lambda: len(opened.aimed_clicks) >= 2)
        assert [click[1:] for click in opened.aimed_clicks] == [(0.5, 0.25), (0.25, 0.5)]


def test_real_clicks_teach_the_saved_model(screen, sitter, track, model_path):
    """The screen has slid, so that every answer is 0.1 too far left."""
    targets = [centre(cell) for cell in CELLS]

    def picture(target, seed):
        return sitter.render((target[0] - 0.1, target[1]), seed=seed)

    def working():
        for number, (x, y) in enumerate(targets * 2):
            yield picture((x, y), number)
            following = picture((x, y), 100 + number)
            screen.move(round(x * WIDTH), round(y * HEIGHT))
            screen.click()
            time.sleep(0.03)
            yield following

    def error():
        tracker = edgegaze.Tracker(edgegaze.load(model_path))
        return np.mean([abs(tracker.update(picture(target, 999)).x - target[0]) for target in targets])

    before = error()
    track(working(), "--learn-clicks")
    assert before > 0.08 and error() < before / 2


def test_doctor_tells_a_display_from_none(display, monkeypatch):
    assert [finding.text for finding in check_pointer()] == ["ready, through pynput"]
    monkeypatch.setenv("DISPLAY", os.environ["DISPLAY"].replace(":", "no display"))
    with pytest.raises(SetupError, match="cannot be opened"):
        desktop.check_desktop()
