"""What the pages show for given rows, in a real browser. Screenshots are left in the temporary folder."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from edgegaze.calibration.guided.check import Check, Comparison
from edgegaze.calibration.guided.procedure import Candidate
from edgegaze.web import wording
from edgegaze.web.server import Server
from tests.web.browser import CENTRE_OF, LAPTOP, PHONE, expect

ROW = {"status": "ok", "smooth_x": 0.3, "smooth_y": 0.4, "expected_error": 0.05, "confidence": 0.85}
HOTTEST = """() => {
    const pixels = document.getElementById("heat").getContext("2d").getImageData(0, 0, 96, 96).data;
    return Math.max(...pixels.filter((_, index) => index % 4 === 3));
}"""


@contextmanager
def live_view(screen=(0, 0, 1, 1), actions=()):
    """Yields the server, and a row that is sent ten times a second unless it is empty."""
    row, stop = dict(ROW), threading.Event()

    def send():
        while not stop.wait(0.1):
            if now := dict(row):
                server.gaze.publish(now)

    with Server(port=0) as server:
        view = {"type": "view", "view": "live", "screen": screen, "actions": actions, "has_board": True}
        server.page.publish(view, state="view")
        threading.Thread(target=send).start()
        try:
            yield server, row
        finally:
            stop.set()


def test_the_live_view_on_a_phone(open_page, tmp_path):
    with live_view(actions=["top_up", "start", "finish"]) as (server, row):
        page = open_page(server.links[0], PHONE, has_touch=True, is_mobile=True)
        status, top_up = page.locator("#status"), page.get_by_role("button", name="Top up")
        expect(status).to_have_text("Tracking.", timeout=20_000)
        expect(top_up).to_be_hidden()

        row.update(smooth_x=0.5, smooth_y=0.95)
        page.wait_for_function(f"() => ({CENTRE_OF})('gaze')[1] > 0.9")
        page.screenshot(path=tmp_path / "footer.png")
        on_top = """() => {
            const dot = document.getElementById("gaze");
            dot.style.pointerEvents = "auto";
            return document.elementFromPoint(innerWidth / 2, 0.95 * innerHeight) === dot;
        }"""
        assert page.evaluate(on_top)
        page.wait_for_function(f"() => ({HOTTEST})() > 100", timeout=10_000)

        row.update(smooth_x=1.4, smooth_y=0.5)
        expect(status).to_have_text("The gaze is off the screen, to the right.")
        assert 0.9 < page.evaluate(CENTRE_OF, "gaze")[0] < 1
        page.screenshot(path=tmp_path / "beyond.png")

        row.update(status="stale")
        expect(status).to_contain_text("no longer fits")
        expect(top_up).to_be_visible()
        expect(page.locator("#gaze")).to_be_hidden()
        page.screenshot(path=tmp_path / "stale.png")

        row.update(status="no_face")
        page.wait_for_function(f"() => ({HOTTEST})() < 40", timeout=10_000)
        row.clear()
        expect(status).to_contain_text("The camera has stopped")
        page.screenshot(path=tmp_path / "stopped.png")

        assert page.goto(server.links[0][:-1]).status == 403
        expect(page.get_by_text("The token is missing or wrong")).to_be_in_viewport(ratio=1)
        assert page.evaluate("innerWidth") == PHONE["width"]  # Not a desktop's page, shrunk.
        page.screenshot(path=tmp_path / "refused.png")


def test_directions_without_a_model(open_page, tmp_path):
    with live_view(screen=None) as (server, row):
        row.update(
            smooth_x=None,
            smooth_y=None,
            yaw=18,
            pitch=-9.2,
            head_yaw=-4,
            head_pitch=6,
            head_roll=10,
            openness=0.9,
        )
        page = open_page(server.links[0], LAPTOP)
        expect(page.locator("#eyes-words")).to_have_text("18° left, 9° down", timeout=20_000)
        expect(page.locator("#head-words")).to_have_text("4° right, 6° up")
        expect(page.locator("#gaze")).to_be_hidden()
        (eyes_x, eyes_y), (head_x, head_y) = (
            page.evaluate(CENTRE_OF, f"{name}-mark") for name in ("eyes", "head")
        )
        assert eyes_x < head_x and eyes_y > head_y
        page.screenshot(path=tmp_path / "directions.png")
        row.update(status="eyes_closed", yaw=None, pitch=None)
        expect(page.locator("#eyes-mark")).to_be_hidden()
        expect(page.locator("#head-mark")).to_be_visible()


def test_the_result_and_a_page_from_a_file(open_page, tmp_path):
    places = np.array([(x, y) for x in (0.2, 0.5, 0.8) for y in (0.25, 0.75)])

    def check(error):
        return Check(
            error, None, 0.34, np.stack([places, places + error * np.array([0.6, 0.8])], axis=1), 6, 6, 0
        )

    candidate = Candidate(SimpleNamespace(method="network"), [], is_top_up=True, left_out=0)
    with Server(port=0) as server:
        page = open_page(server.links[0], PHONE, has_touch=True, is_mobile=True)
        for new, earlier, title in [
            (0.066, 0.028, "Your earlier calibration is kept"),
            (0.09, 0.15, "Fair calibration"),
            (0.25, 0.22, "Not good enough to use"),
        ]:
            view = wording.result(candidate, Comparison(check(new), check(earlier)))
            view |= {
                "type": "view",
                "view": "result",
                "model": "me.gaze",
                "samples": "me.samples",
                "copy": "me.1.gaze",
            }
            server.page.publish(view | {"actions": ["live", "start", "finish"]}, state="view")
            expect(page.locator("#verdict")).to_have_text(title, timeout=20_000)
            expect(page.locator("#new-error")).to_have_text(f"{new:.1%} of the screen")
            expect(page.locator("#earlier-error")).to_have_text(f"{earlier:.1%} of the screen")
            expect(page.get_by_text("Saved as")).to_be_visible(visible=view["verdict"] == "new")
            page.screenshot(path=tmp_path / f"{view['verdict']}.png")

        (own := tmp_path / "own.html").write_text("<p>A page of one's own</p>")
        other = page.context.browser.new_page()
        other.goto(own.as_uri())
        closing = (
            "link => new Promise((done) => (new WebSocket(link).onclose = (event) => done(event.reason)))"
        )
        assert "--origin http://localhost:8000" in other.evaluate(closing, server.gaze_link)


def test_a_look_and_a_click_are_one_pick_and_a_board_that_was_taken_over_says_so(open_page, tmp_path):
    with live_view() as (server, _):
        page = open_page(server.links[0].replace("/?", "/board?"))
        picked, status = page.locator("#picked"), page.locator("#status")
        expect(status).to_have_text("Tracking.", timeout=20_000)

        def dwell(event, word, progress):
            server.gaze.publish({"event": event, "region": word, "progress": progress})

        dwell("dwell_progress", "Yes", 0.5)
        page.get_by_role("button", name="Yes").click()
        dwell("dwell", "Yes", 1)
        dwell("dwell_end", "Yes", 1)
        dwell("dwell", "No", 1)
        expect(picked).to_have_text("Yes No")

        server.gaze.publish({"event": "regions", "are_yours": False})
        dwell("dwell", "Help", 1)
        expect(status).to_contain_text("Another board has taken over")
        page.screenshot(path=tmp_path / "taken.png")
        status.click()
        dwell("dwell", "Drink", 1)
        expect(picked).to_have_text("Yes No Drink")
