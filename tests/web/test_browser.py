"""The real command, a real browser, and a camera whose face looks wherever the page has drawn its dot.

Screenshots are left in each test's temporary folder.
"""

import math
import os
import re
import stat
import time

import numpy as np
import pytest

import edgegaze
from edgegaze.calibration.evaluation.errors import Evaluation
from edgegaze.calibration.samples import read_samples
from edgegaze.sources.images import read_image
from edgegaze.synthetic import head_at
from tests.web.browser import CENTRE_OF, COMPILING, LAPTOP, PHONE, expect
from tests.web.sitter import Sitter, network_camera

WATCH_PROGRESS = """word => {
    const cell = [...document.querySelectorAll("button")].find((button) => button.textContent === word);
    const shares = (window.seen = []);
    const note = () => shares.push(Number(cell.style.getPropertyValue("--progress")));
    new MutationObserver(note).observe(cell, { attributes: true });
}"""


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


def test_the_default_calibration_by_keyboard(open_page, serving, tmp_path):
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
        expect(page.locator("#start .warming")).to_have_js_property("hidden", True, timeout=COMPILING)
        page.screenshot(path=tmp_path / "ready.png")
        page.keyboard.press("Space")
        began, dots = time.monotonic(), watch_dots(page, sitter)
        assert len(set(map(tuple, dots))) == 15 and dots[:9] != sorted(dots[:9])
        while page.locator("#ready").is_visible():  # Any repeats, and the head pass.
            page.keyboard.press("Enter")
            watch_dots(page, sitter)

        expect(page.locator("#verdict")).to_have_text("Good calibration")
        print(f"from Go to the result: {time.monotonic() - began:.1f} s")
        expect(page.locator("#earlier-check")).to_be_hidden()
        shown = re.fullmatch(
            r"([\d.]+)% of the screen \(([\d.]+)°\)", page.locator("#new-error").inner_text()
        )
        assert float(shown[1]) < 7 and 0 < float(shown[2]) < 3.5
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
    assert fitted.report.frames == len(samples) and fitted.method == "network"
    assert {stat.S_IMODE(sample.path.stat().st_mode) for sample in samples} == {0o600}
    # The page's figure is the product's own word. This one is measured outside it.
    targets = np.random.default_rng(0).uniform(0.05, 0.95, (60, 2))
    for moving, limit in ((False, 0.05), (True, 0.1)):
        tracker = edgegaze.Tracker(fitted)
        pictures = (sitter.scene.render(at, head_at(n / 10, moving), seed=n) for n, at in enumerate(targets))
        found = Evaluation.of([tracker.update(picture) for picture in pictures], targets)
        print(f"{'moving' if moving else 'still'} head: {found.lines()[:2]}; the page said {shown[0]}")
        assert found.answered >= 57 and found.mean_error < limit


def test_touch_and_every_way_of_stopping(open_page, serving, calibrated, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEGAZE_TOKEN", "a-token-for-this-test")
    sitter, before = Sitter(), calibrated.model.read_bytes()
    with network_camera(sitter) as camera, serving("calibrate", camera, "-o", calibrated.model) as command:
        process, link, _ = command
        page = open_page(link, PHONE, has_touch=True, is_mobile=True)
        expect(page.locator("#advice")).to_contain_text("Good", timeout=30_000)
        page.screenshot(path=tmp_path / "phone.png")
        page.get_by_role("button", name="Live view").tap()
        expect(page.locator("#status")).to_have_text("Tracking.", timeout=COMPILING)
        page.get_by_role("button", name="Back").tap()
        page.get_by_role("button", name="Top up").tap()
        page.get_by_role("button", name="Go").tap()
        expect(page.locator("#dot")).to_be_visible()

        other = open_page(link)
        expect(other.get_by_text("under way in another window")).to_be_visible()
        page.close()
        expect(other.get_by_text("its page was closed")).to_be_visible()

        shrink = "innerWidth = 900; dispatchEvent(new Event('resize'))"
        stops = {
            "You stopped it": lambda: other.keyboard.press("Escape"),
            "changed size": lambda: other.evaluate(shrink),
        }
        for words, stop in stops.items():
            other.get_by_role("button", name="Calibrate").click()
            other.get_by_role("button", name="Go").click()
            expect(other.locator("#dot")).to_be_visible()
            stop()
            expect(other.get_by_text(words)).to_be_visible()
        other.screenshot(path=tmp_path / "stopped.png")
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


def test_the_sitter_picks_a_sequence_on_the_board(open_page, serving, calibrated, tmp_path):
    sitter, before = Sitter(), calibrated.model.read_bytes()
    options = "--model", calibrated.model, "--serve", "-o", os.devnull
    with network_camera(sitter) as camera, serving("track", camera, *options) as (process, link, _):
        page = open_page(link)
        page.get_by_role("button", name="Board").click()
        expect(page.locator("#status")).to_have_text("Tracking.", timeout=COMPILING)
        expect(page.locator("#picked")).to_be_empty()

        def centre(word):
            box = page.get_by_role("button", name=word).bounding_box()
            return (box["x"] + box["width"] / 2) / LAPTOP["width"], (box["y"] + box["height"] / 2) / LAPTOP[
                "height"
            ]

        picks = []
        for word in ["Help", "Drink", "No", "Undo", "Yes", "Yes", "Thanks"]:
            if picks[-1:] == [word]:
                sitter.look_at((0.5, 0.5))
                expect(page.locator(".picked")).to_have_count(0, timeout=20_000)
            page.evaluate(WATCH_PROGRESS, word)
            sitter.look_at(centre(word))
            picks = picks[:-1] if word == "Undo" else [*picks, word]
            expect(page.locator("#picked")).to_have_text(" ".join(picks), timeout=20_000)
            assert any(0 < share < 1 for share in page.evaluate("seen"))
        page.screenshot(path=tmp_path / "board.png")

        for rest in ("closed", "is_away"):  # Neither picks the same word again.
            setattr(sitter, rest, True)
            page.wait_for_timeout(1000)
            setattr(sitter, rest, False)
            expect(page.locator("#status")).to_have_text("Tracking.", timeout=20_000)
            page.wait_for_timeout(1200)
        expect(page.locator("#picked")).to_have_text("Help Drink Yes Yes Thanks")
        page.get_by_label("Learn from my clicks").check()
        sitter.look_at(centre("No"))
        expect(page.locator(".picked")).to_have_text("No", timeout=20_000)
        page.get_by_role("button", name="No").click()  # The look has picked it already.
        expect(page.locator("#learnt")).to_have_text("(1 learnt)")
        expect(page.locator("#picked")).to_have_text("Help Drink Yes Yes Thanks No")
        process.terminate()
        assert process.wait(10) == 0
    assert calibrated.model.read_bytes() != before
    calibrated.earlier()  # It can still be topped up.
