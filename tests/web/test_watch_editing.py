"""Setting a site up on the page of `watch`, in Chromium at a laptop's size and a phone's.

The tests share a browser, and one watch of two cameras that runs in a thread of this process.
Screenshots are left in each test's temporary folder.
"""

import base64
import json
import sqlite3
import threading
import time
from contextlib import closing
from itertools import combinations

import cv2
import numpy as np
import pytest
from websockets.sync.client import connect

from edgegaze.audience import Observer, Site, load_site
from edgegaze.audience.cameras import watch_cameras
from edgegaze.audience.site_file import read_site_file
from edgegaze.audience.watching import Serving, WatchOutputs
from edgegaze.sources.feed import Capture
from tests.audience.helpers import DETECTOR
from tests.audience.test_anonymity import detail
from tests.audience.test_cameras import select, swaying
from tests.services import HOST, free_port, wait_until
from tests.web.browser import COMPILING, LAPTOP, PHONE, drag, expect

POSTER = '# By the door\n[[zone]]\nname = "Poster"\nx = -1\ny = -0.4\nwidth = 0.8\nheight = 0.5\n\n'
SCREEN = '# By the till\n[[zone]]\nname = "Screen"\nx = 1\ny = -0.4\nwidth = 0.8\nheight = 0.5\n'
FILE = f'[camera]\nid = "door"\nsource = "usb"\n\n[counting]\nmin_look = 0.5\n\n{POSTER}{SCREEN}'
TILL = "<i>till</i> & 2"
FOUND = {"type": "survey", "cue": "done", "say": "That is enough.", "places": 3, "has_room": True}
FOUND |= {"centre": {"x": 0.1, "y": 0.6, "z": 0}, "uncertainty": 0.2}
BOXES = """selector => [...document.querySelectorAll(selector)]
    .filter(each => each.checkVisibility({visibilityProperty: true}))
    .map(each => each.getBoundingClientRect().toJSON())"""
SLOW = 30_000


class Shop:
    """A watch of the door, whose camera shows `pictures` in turn, and of the till, whose camera is down."""

    name, rate = "usb", None

    def __init__(self, folder):
        self.config, self.database, self.port = folder / "door.toml", folder / "v.db", free_port()
        self.config.write_text(FILE)
        self._till = folder / "till.toml"
        self._till.write_text(f'[camera]\nid = "{TILL}"\nsource = "rtsp://me:hunter2@{HOST}:{free_port()}/a"')
        self.empty = self.pictures = [np.full((150, 200), 120, np.uint8)]
        self._starts = 0

    def captures(self, stop):
        while not stop.wait(0.12):
            picture = self.pictures[int(8 * time.monotonic()) % len(self.pictures)]
            yield Capture(picture.copy, time.monotonic(), time.monotonic())

    def start(self):
        """Each start has a token of its own, as the command's has."""
        self._starts += 1
        token, self._stopping = f"{self._starts:016}", threading.Event()
        self.link = f"http://{HOST}:{self.port}/?token={token}"
        outputs = WatchOutputs(
            self.database, quiet=True, serving=Serving(HOST, self.port, None, Site(), Observer)
        )
        arguments = [read_site_file(self.config), read_site_file(self._till)], outputs, DETECTOR
        self._thread = threading.Thread(
            target=watch_cameras, args=arguments, kwargs={"stopped": self._stopping.is_set}
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EDGEGAZE_TOKEN", token)
            patch.setattr("edgegaze.sources.usb.UsbFeed", lambda *_: self)
            self._thread.start()
            wait_until(self._answers, 60)

    def stop(self):
        self._stopping.set()
        self._thread.join()

    def reset(self, text=FILE):
        """Put a site file in use, by saving no change to it, and end any pause."""
        self.config.write_text(text)
        self.pictures, nothing = self.empty, {"zone": [], "mask": []}
        with self._connect() as client:
            client.send(json.dumps({"do": "resume"}))
            client.send(json.dumps({"do": "save", "draft": nothing, "base": nothing}))
            assert not next(each for each in map(json.loads, client) if each.get("to") == "save")["error"]

    def zones(self):
        return {zone.name: zone for zone in load_site(self.config).zones}

    def _connect(self):
        return connect(self.link.replace("http", "ws").replace("/?", "/page?"), proxy=None)

    def _answers(self):
        try:
            with self._connect():
                return True
        except OSError:
            return False


class Wire:
    """Stands between a page and the server, to `alter` what the page hears, or to cut it off."""

    def __init__(self, alter=lambda message: message):
        self.alter, self.is_cut = alter, False

    def __call__(self, page):
        page.route_web_socket("**/page?*", self._join)

    def cut(self):
        self.is_cut = True
        self._socket.close()

    def _join(self, socket):
        self._socket = socket
        if self.is_cut:
            return socket.close()
        socket.connect_to_server().on_message(
            lambda text: socket.send(json.dumps(self.alter(json.loads(text))))
        )


@pytest.fixture(scope="module")
def _running(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("shop"))
    shop.start()
    yield shop
    shop.stop()


@pytest.fixture
def shop(_running):
    _running.reset()
    return _running


@pytest.fixture(params=[LAPTOP, PHONE], ids=["laptop", "phone"])
def visit(request, open_page, shop):
    """Open the shop's page on a new device, and wait for its zones."""

    def visit(prepare=lambda page: None):
        is_phone = request.param is PHONE
        page = open_page(shop.link, request.param, prepare, has_touch=is_phone, is_mobile=is_phone)
        expect(page.locator("#zones .box").first).to_be_visible(timeout=SLOW)
        # The first picture moves the buttons, and a tap that is under way would miss.
        expect(page.locator("#picture")).not_to_have_js_property("naturalWidth", 0, timeout=SLOW)
        return page

    return visit


def press(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    button.tap() if page.viewport_size == PHONE else button.click()


def save(page, button="Save"):
    press(page, button)
    expect(page.locator("#saved")).to_contain_text("now in use", timeout=SLOW)


def set_width(page, zone, width):
    press(page, zone)
    page.get_by_label("Width").fill(str(width))


def name_zone(page, name):
    press(page, "Add a zone")
    page.get_by_label("What is the zone called?").fill(name)
    press(page, "Next")


def found_at_once(message):
    """The looks themselves take half a minute, and test_watch.py has them."""
    return FOUND if message.get("type") == "survey" else message


def survey(page, name):
    name_zone(page, name)
    press(page, "I am at place 1")
    expect(page.locator("#found")).to_contain_text(name)


def is_inside(box, frame):
    return all(
        box[low] >= frame[low] and box[high] <= frame[high]
        for low, high in (("left", "right"), ("top", "bottom"))
    )


def test_the_page_lists_the_cameras_and_leads_to_each(visit, tmp_path):
    page = visit()
    door, till = (page.locator("#cameras a").nth(number) for number in range(2))
    expect(door).to_contain_text("doorCountingfaces", timeout=COMPILING)
    expect(till).to_contain_text(f"{TILL}No picture", timeout=SLOW)
    expect(door).to_have_attribute("aria-current", "page")
    page.screenshot(path=tmp_path / "cameras.png")
    till.click()
    expect(page.locator("h1")).to_have_text(TILL)
    expect(page.locator("#tips")).to_contain_text("The camera has stopped", timeout=SLOW)
    assert page.locator("#zones .box").count() == 0 and "hunter2" not in page.content()


def test_the_operator_who_sets_up_a_zone_is_not_stored(visit, shop, tmp_path):
    def stored():
        return select(shop.database, "SELECT count(*) FROM visits")[0][0]

    page, before = visit(), stored()
    shop.pictures = swaying()
    wait_until(lambda: stored() > before, 180)
    name_zone(page, "Shelf")
    expect(page.locator("#paused")).to_be_visible(timeout=SLOW)
    expect(page.locator("#tips")).to_contain_text("nobody is counted")
    page.screenshot(path=tmp_path / "paused.png", full_page=True)
    shop.pictures = shop.empty
    expect(page.locator("#totals b").first).to_have_text(str(before), timeout=SLOW)
    press(page, "Cancel")
    press(page, "Count again now")
    expect(page.locator("#paused")).to_be_hidden(timeout=SLOW)
    # The visit stays left out to its end, which a save brings about.
    shop.reset()
    assert stored() == before


def test_a_motionless_face_that_is_not_found_is_hidden(visit, shop, monkeypatch):
    monkeypatch.setattr(Observer, "measure", lambda *arguments: {})
    shop.pictures = [(face := swaying()[8])[::-1].copy()]
    page = visit()

    def shown():
        source = page.locator("#picture").get_attribute("src")
        picture = source and cv2.imdecode(
            np.frombuffer(base64.b64decode(source.partition(",")[2]), np.uint8), 0
        )
        return source and picture.std() > 5 and [picture]

    (picture,) = wait_until(shown, 60)
    assert page.locator(".face").count() == 0 and detail(picture[::-1]) < detail(face) / 5


def test_a_surveyed_zone_is_saved_beside_an_edit_by_hand(visit, shop):
    page = visit(Wire(found_at_once))
    survey(page, "Shelf")
    press(page, "Use this zone")
    shop.config.write_text(edited := FILE.replace("min_look = 0.5", "min_look = 1").replace("x = 1", "x = 2"))
    save(page)
    assert shop.config.read_text().startswith(edited) and shop.zones()["Shelf"].y == 0.6


def test_two_pages_are_merged_and_asked_only_about_a_clash(visit, shop, tmp_path):
    first, second = visit(), visit()
    set_width(first, "Poster", 1.1)
    set_width(second, "Screen", 1.2)
    save(second)
    save(first)
    assert [zone.width for zone in shop.zones().values()] == [1.1, 1.2]
    set_width(first, "Poster", 1.3)
    first.get_by_label("Height").fill("0.9")
    set_width(second, "Poster", 1.4)
    save(second)
    press(first, "Save")
    expect(first.locator("#saved")).to_contain_text("the zone 'Poster' has another width")
    first.screenshot(path=tmp_path / "clash.png")
    save(first, "Save with the file's")
    assert (shop.zones()["Poster"].width, shop.zones()["Poster"].height) == (1.4, 0.9)


def test_a_draft_and_a_survey_outlast_a_reload_and_a_restart(visit, shop):
    page = visit(Wire(found_at_once))
    set_width(page, "Poster", 1.1)
    survey(page, "Shelf")
    page.reload()
    press(page, "Use this zone")
    expect(page.locator("#saved")).to_have_text("Not saved yet.")
    shop.stop()
    shop.config.write_text(FILE.replace("Screen", "Television"))
    shop.start()
    tab = page.context.new_page()
    tab.goto(shop.link)
    expect(tab.locator("#zones .box")).to_have_text(["Poster", "Television", "Shelf"], timeout=SLOW)
    save(tab)
    assert {name: zone.width for name, zone in shop.zones().items()} == {
        "Poster": 1.1,
        "Television": 0.8,
        "Shelf": 0.6,
    }
    assert tab.evaluate("localStorage.length") == 0


def test_a_typed_name_or_size_outlasts_a_touch_on_the_map(visit, shop):
    page = visit()
    press(page, "Poster")
    page.get_by_label("Name", exact=True).fill("")
    page.keyboard.type("Big sale")
    press(page, "Screen")
    page.get_by_label("Width").fill("")
    page.keyboard.type("1.05")
    wall = page.locator("#wall")
    (wall.tap if page.viewport_size == PHONE else wall.click)(position={"x": 15, "y": 15})
    save(page)
    assert {name: zone.width for name, zone in shop.zones().items()} == {"Big sale": 0.8, "Screen": 1.05}


def test_save_says_when_there_is_no_connection_and_works_after(visit, shop):
    page = visit(wire := Wire())
    set_width(page, "Poster", 1.1)
    wire.cut()
    expect(page.locator("#tips")).to_contain_text("No connection")
    press(page, "Save")
    expect(page.locator("#saved")).to_contain_text("Not saved: there is no connection")
    wire.is_cut = False
    expect(page.locator("#saved")).to_have_text("Not saved yet.", timeout=SLOW)
    save(page)
    assert shop.zones()["Poster"].width == 1.1


def test_a_locked_database_is_called_that(visit, shop, monkeypatch, tmp_path):
    monkeypatch.setattr("edgegaze.audience.page.counts.BRIEF_SECONDS", 0)
    with closing(sqlite3.connect(shop.database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        page = visit()
        expect(page.locator("#database")).to_contain_text("database is locked", timeout=SLOW)
        expect(page.locator("#tips")).not_to_contain_text("No connection")
        page.screenshot(path=tmp_path / "locked.png")
    expect(page.locator("#database")).to_be_empty(timeout=SLOW)


def test_a_view_with_movement_and_no_face_says_so(visit, shop, monkeypatch):
    monkeypatch.setattr("edgegaze.audience.faces.faceless.FACELESS_SECONDS", 0.5)
    monkeypatch.setattr("edgegaze.audience.faces.faceless.MOST_CREDIT", 0.0)
    shop.pictures = [np.full((150, 200), 120, np.uint8) for _ in range(8)]
    for number, picture in enumerate(shop.pictures):
        picture[60:90, 20 * number :][:, :30] = 40
    page = visit()
    expect(page.locator("#tips")).to_contain_text("much movement and hardly a face", timeout=SLOW)


def test_the_tones_are_playback_which_silent_mode_does_not_mute(visit):
    # Only Safari has an audio session, so this stands in for it.
    page = visit(lambda page: page.add_init_script("navigator.audioSession = {type: 'auto'}"))
    name_zone(page, "Shelf")
    press(page, "I am at place 1")
    assert page.evaluate("navigator.audioSession.type") == "playback"


def test_no_label_covers_another_and_no_tile_overflows(visit, shop, tmp_path):
    face = {
        "title": "#1",
        "eye_spacing": 23,
        "distance": 2.1,
        "zone": "Poster",
        "decided_by": "eyes",
        "lands": None,
    }
    faces = [face | {"box": [left, 0.35, 0.06, 0.12]} for left in (0.02, 0.4, 0.47, 0.54, 0.93)]
    figures = {"faces": 123_456, "watchers": 65_432, "attention_seconds": 5_999}
    altered = {
        "scene": {"faces": faces},
        "counts": {"overall": figures, "footfall": {"passers_by": 1_234_567}},
    }
    near = POSTER.replace("0.8", "0.2")
    shop.reset(
        FILE + "".join(near.replace("Poster", f"Spring offer {n}").replace("-1", f"-1.{n}") for n in (1, 2))
    )
    page = visit(Wire(lambda message: message | altered.get(message.get("type"), {})))
    expect(page.locator(".face")).to_have_count(5, timeout=SLOW)
    expect(page.locator("#totals b").last).to_have_text("100.0 min", timeout=SLOW)
    page.screenshot(path=tmp_path / "labels.png", full_page=True)
    for frame, count in (("#view", 5), ("#wall", 4)):
        bounds, *labels = page.evaluate(BOXES, f"{frame}, {frame} .label")
        assert len(labels) == count and all(is_inside(label, bounds) for label in labels)
        for a, b in combinations(labels, 2):
            assert min(a["right"], b["right"]) <= max(a["left"], b["left"]) or min(
                a["bottom"], b["bottom"]
            ) <= max(a["top"], b["top"])
    assert page.locator("#totals div, #totals b, html").evaluate_all(
        "all => all.every(e => e.scrollWidth <= e.clientWidth)"
    )


def test_remove_mask_is_on_the_screen_with_its_mask(visit, tmp_path):
    page = visit()
    expect(page.locator("#picture[src]")).to_be_visible(timeout=SLOW)
    press(page, "Draw a mask")
    drag(page, "#view", (0.2, 0.3), (0.5, 0.7))
    page.screenshot(path=tmp_path / "mask.png")
    mask, button, footer = page.evaluate(BOXES, "#masks .box, #remove-mask, #saving")
    screen = {"left": 0, "top": 0, "right": page.viewport_size["width"], "bottom": footer["top"]}
    assert is_inside(mask, screen) and is_inside(button, screen)
    press(page, "Remove mask")
    expect(page.locator("#masks .box")).to_have_count(0)


def test_a_bad_name_is_refused_before_the_survey(visit, tmp_path):
    page = visit()
    for name, words in (
        (" None ", "The name 'None' means no zone"),
        ("  ", "The name must be text of 1 to 60"),
    ):
        name_zone(page, name)
        expect(page.locator("#name-fault")).to_contain_text(words)
        expect(page.locator("#survey")).to_be_hidden()
        page.screenshot(path=tmp_path / "name.png")
        press(page, "Cancel")


def test_a_removed_zone_takes_its_comment_along(visit, shop):
    page = visit()
    press(page, "Poster")
    press(page, "Remove zone")
    save(page)
    assert shop.config.read_text() == FILE.replace(POSTER, "")


def test_zones_and_masks_are_edited_by_keyboard_alone(visit, shop):
    page = visit()

    def use(name, *keys):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == name:
                break
        for key in keys:
            page.keyboard.press(key)

    use("Screen", "Enter")
    expect(page.get_by_label("Name", exact=True)).to_have_value("Screen")
    for key in ("ArrowLeft", "ArrowLeft", "Shift+ArrowDown"):
        page.keyboard.press(key)
    use("Draw a mask", "Enter", "ArrowRight")
    use("Save", "Enter")
    expect(page.locator("#saved")).to_contain_text("now in use", timeout=SLOW)
    screen, (mask,) = shop.zones()["Screen"], load_site(shop.config).masks
    assert (screen.x, screen.y, screen.width, screen.height, mask.left) == (0.92, -0.4, 0.8, 0.55, 0.41)
