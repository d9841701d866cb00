"""The real command, a real browser, and a camera whose face looks wherever the page has drawn its dot.

Screenshots are left in each test's temporary folder.
"""

import math
import os
import re
import shutil
import stat
import time

import numpy as np
import pytest

import edgegaze
from edgegaze.calibration.evaluation import Evaluation
from edgegaze.calibration.samples import read_samples
from edgegaze.sources.images import read_image
from edgegaze.synthetic import Light, head_at
from tests.web.sitter import Sitter, network_camera

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

COMPILING = 600_000  # Milliseconds: enough for a first run on a busy machine.
LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 800}
CENTRE_OF = """id => {
    const box = document.getElementById(id).getBoundingClientRect();
    return box.width ? [(box.x + box.width / 2) / innerWidth, (box.y + box.height / 2) / innerHeight] : null;
}"""


@pytest.fixture
def open_page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed: apt-get install chromium")
    faults = []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])

        def open_page(link, size=LAPTOP, **options):
            page = browser.new_page(viewport=size, screen=size, **options)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda asked: asked.url.startswith(link.split("?")[0]) or faults.append(asked))
            page.goto(link)
            return page

        yield open_page
        browser.close()
    assert not faults


def watch_dots(page, sitter):
    """Look at each dot until a card or the result comes. Returns the dots."""
    dots, deadline = [], time.monotonic() + COMPILING / 1000
    expect(page.locator("#dot")).to_be_visible()
    while not page.locator("#ready:visible, #result:visible, #start:visible, #plain:visible").count():
        assert time.monotonic() < deadline
        if (dot := page.evaluate(CENTRE_OF, "dot")) and dot not in dots[-1:]:
            dots.append(dot)
            sitter.look_at(tuple(dot))
        page.wait_for_timeout(30 if dot else 200)
    return dots


def expect_gaze(page, sitter, target):
    sitter.look_at(target)
    for _ in range(100):
        if (dot := page.evaluate(CENTRE_OF, "gaze")) and math.dist(dot, target) < 0.08:
            return
        page.wait_for_timeout(100)
    pytest.fail(f"the dot is at {dot}, not {target}")


def test_whole_calibration_by_keyboard(open_page, serving, tmp_path):
    sitter, model = Sitter(reaction=0.15), tmp_path / "me.gaze"
    sitter.is_away = True
    with network_camera(sitter) as camera, serving("calibrate", camera, "-o", model.name) as command:
        process, link, log = command
        page = open_page(link)
        expect(page.locator("#advice")).to_contain_text("No face", timeout=30_000)
        sitter.is_away = False
        expect(page.locator("#advice")).to_contain_text("Good", timeout=30_000)
        page.get_by_label("diagonal").fill("23,4")
        page.get_by_label("distance").fill("60 cm")
        page.screenshot(path=tmp_path / "start.png")
        page.keyboard.press("Enter")

        expect(page.get_by_text("Look at each dot")).to_be_visible()
        assert page.evaluate("Boolean(document.fullscreenElement)")
        page.keyboard.press("Space")
        still = watch_dots(page, sitter)
        assert len(set(map(tuple, still))) == 20 and still != sorted(still)

        expect(page.get_by_text("Now move your head")).to_be_visible()
        page.screenshot(path=tmp_path / "head.png")
        sitter.moves_head = True
        page.keyboard.press("Enter")
        assert len(watch_dots(page, sitter)) == 9
        sitter.moves_head = False
        expect(page.locator("#ready")).to_be_visible()
        while page.locator("#ready").is_visible():  # Any repeats, then the check.
            page.keyboard.press("Enter")
            checked = watch_dots(page, sitter)
        assert np.linalg.norm(np.array(checked)[:, None] - still, axis=2).min() > 0.03

        shown = re.fullmatch(r"([\d.]+)% of the screen \(([\d.]+)°\)", page.locator("#error").inner_text())
        assert float(shown[1]) < 5 and 0 < float(shown[2]) < 2.5
        expect(page.locator("#saved")).to_contain_text("photographs of your face are in me.samples")
        page.screenshot(path=tmp_path / "result.png")

        page.keyboard.press("Enter")
        for target in [(0.2, 0.25), (0.45, 0.6), (0.8, 0.3)]:
            expect_gaze(page, sitter, target)
            page.wait_for_timeout(400)
        expect(page.locator("#confidence")).to_contain_text("confidence")
        page.screenshot(path=tmp_path / "live.png")
        page.get_by_role("button", name="Finish").press("Enter")
        expect(page.get_by_text("The camera is free")).to_be_visible()
        assert process.wait(10) == 0

    assert f"photographs of you, readable by you alone, in {tmp_path / 'me.samples'}" in log.read_text()
    fitted, samples = edgegaze.load(model), read_samples(tmp_path / "me.samples")
    assert fitted.report.frames == len(samples) and fitted.report.head_moved
    assert {stat.S_IMODE(sample.path.stat().st_mode) for sample in samples} == {0o600}
    # The page's figure is the product's own word. This one is measured outside it.
    targets = np.random.default_rng(0).uniform(0.05, 0.95, (60, 2))
    # Which poses the head pass covers differs from run to run. Without it, moving gives over 0.2.
    for moving, limit in ((False, 0.05), (True, 0.1)):
        tracker = edgegaze.Tracker(fitted)
        pictures = (sitter.scene.render(at, head_at(n / 10, moving), seed=n) for n, at in enumerate(targets))
        found = Evaluation.of([tracker.update(picture) for picture in pictures], targets)
        print(f"{'moving' if moving else 'still'} head: {found.lines()[:2]}; the page said {shown[0]}")
        assert found.answered >= 57 and found.mean_error < limit


def test_touch_a_stale_model_and_a_closed_tab(open_page, serving, calibrated, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEGAZE_TOKEN", "a-token-for-this-test")
    sitter, before = Sitter(), calibrated.model.read_bytes()
    with network_camera(sitter) as camera, serving("calibrate", camera, "-o", calibrated.model) as command:
        process, link, _ = command
        page = open_page(link, PHONE, has_touch=True, is_mobile=True)
        expect(page.locator("#advice")).to_contain_text("Good", timeout=30_000)
        page.screenshot(path=tmp_path / "phone.png")
        page.get_by_role("button", name="Live view").tap()
        expect(page.locator("#status")).to_have_text("Tracking.", timeout=COMPILING)
        expect(page.get_by_role("button", name="Top up")).to_be_hidden()

        sitter.light = Light(0.7, (75.0, -20.0), 0.15)
        expect(page.locator("#status")).to_contain_text("no longer fits", timeout=30_000)
        expect(page.locator("#gaze")).to_be_hidden()
        page.screenshot(path=tmp_path / "stale.png")
        page.get_by_role("button", name="Top up").tap()
        page.get_by_role("button", name="Go").tap()
        expect(page.locator("#dot")).to_be_visible()

        other = open_page(link)
        expect(other.get_by_text("under way in another window")).to_be_visible()
        page.close()
        expect(other.get_by_text("Stopped. Nothing was saved.")).to_be_visible()

        shrink = "innerWidth = 900; dispatchEvent(new Event('resize'))"
        for stop in (lambda: other.keyboard.press("Escape"), lambda: other.evaluate(shrink)):
            other.get_by_role("button", name="Calibrate").click()
            other.get_by_role("button", name="Go").click()
            expect(other.locator("#dot")).to_be_visible()
            stop()
            expect(other.get_by_text("Stopped. Nothing was saved.")).to_be_visible()
        process.terminate()
        assert process.wait(10) == 143
    assert calibrated.model.read_bytes() == before
    assert len(read_samples(calibrated.samples)) == 32


def test_track_serves_a_model_in_pixels(open_page, serving, calibrated, tmp_path):
    sitter, model = Sitter(), tmp_path / "pixels.gaze"
    samples = read_samples(calibrated.samples)
    pixels = np.array([sample.target for sample in samples]) * (1920, 1080)
    edgegaze.fit((read_image(sample.path) for sample in samples), pixels).save(model)
    options = "--model", model, "--serve", "--region", "<i>left</i>=0,0,700,1080", "-o", os.devnull
    with network_camera(sitter) as camera, serving("track", camera, *options) as (process, link, _):
        page = open_page(link)
        expect(page.locator("#status")).to_have_text("Tracking.", timeout=COMPILING)
        expect_gaze(page, sitter, (0.8, 0.7))
        expect_gaze(page, sitter, (0.2, 0.3))
        expect(page.locator("#regions .held")).to_have_text("<i>left</i>")
        expect(page.get_by_role("button", name="Finish")).to_be_hidden()
        page.screenshot(path=tmp_path / "serve.png")
        sitter.is_away = True
        expect(page.locator("#status")).to_have_text("No face in view.", timeout=30_000)
        expect(page.locator("#gaze")).to_be_hidden()
        process.terminate()
        assert process.wait(10) == 0
        expect(page.get_by_text("No connection")).to_be_visible()
