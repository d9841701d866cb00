"""In a real browser: what must not be picked, saved or said. Screenshots are left in the temporary folder."""

import re

import edgegaze
from benchmarks.accuracy.rendered import OTHER_LIGHTS
from edgegaze.synthetic import Person, Scene
from tests.web.browser import COMPILING, expect
from tests.web.sitter import Sitter, network_camera
from tests.web.test_browser import watch_dots

YES = (0.17, 0.19)


def test_the_board_holds_back_from_an_unfamiliar_face_and_picks_once_for_a_double_click(
    open_page, serving, calibrated, tmp_path
):
    sitter = Sitter()
    owner = sitter.scene, sitter.light
    sitter.scene, sitter.light = Scene(Person(3), size=sitter.scene.size), OTHER_LIGHTS[1]
    with (
        network_camera(sitter) as camera,
        serving("track", camera, "-m", calibrated.model, "--serve") as (_, link, log),
    ):
        page = open_page(link.replace("/?", "/board?") if "?" in link else f"{link}board")
        sitter.look_at(YES)
        expect(page.locator("#status")).to_contain_text(re.compile("Track|uncertain"), timeout=COMPILING)
        expect(page.locator("#held-back")).to_contain_text("may not be the calibrated person", timeout=30_000)
        expect(page.locator("#held-back")).to_contain_text("top-up")
        expect(page.locator("#status")).to_contain_text("Too uncertain")
        expect(page.locator("#picked")).to_be_empty()
        page.screenshot(path=tmp_path / "held-back.png")
        assert "was held back" in log.read_text()

        sitter.scene, sitter.light = owner
        expect(page.locator("#picked")).to_have_text("Yes", timeout=10_000)
        expect(page.locator("#held-back")).to_be_empty()
        sitter.look_at((0.5, 0.5))
        page.get_by_role("button", name="Drink").dblclick()
        page.get_by_role("button", name="Help").click()
        expect(page.locator("#picked")).to_have_text("Yes Drink Help")


def test_a_spoilt_head_pass_is_repeated_and_then_left_out_and_a_stopped_camera_is_not_good(
    open_page, serving, tmp_path
):
    sitter = Sitter(reaction=0.15)
    sitter.eyes_go_with_head = True
    camera = network_camera(sitter)
    with serving("calibrate", camera.__enter__(), "-o", "me.gaze") as (_, link, _):
        page, passes = open_page(link), []
        try:
            expect(page.locator("#advice")).to_contain_text("Good", timeout=30_000)
            page.get_by_role("button", name="Calibrate").click()
            expect(page.locator("#ready")).to_be_visible()
            expect(page.locator("#start .warming")).to_have_js_property("hidden", True, timeout=COMPILING)
            while page.locator("#ready").is_visible():
                words = page.locator("#ready-text").inner_text()
                if sitter_turns := "turn your head" in words:
                    passes.append(words)
                    page.screenshot(path=tmp_path / "pass.png")
                sitter.moves_head = sitter_turns
                page.keyboard.press("Enter")
                watch_dots(page, sitter)
            assert ["went with your head" in words for words in passes] == [False, True]
            expect(page.locator("#result")).to_contain_text("The head movement was left out")
            page.screenshot(path=tmp_path / "result.png")
            assert not edgegaze.load(tmp_path / "me.gaze").report.head_moved

            sitter.moves_head = False
            page.locator("#result [data-action=start]").click()
            expect(page.locator("#advice")).to_contain_text("Good", timeout=10_000)
        finally:
            camera.__exit__(None, None, None)
        expect(page.locator("#advice")).to_have_text("Waiting for the camera.", timeout=10_000)
