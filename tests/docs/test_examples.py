"""Runs each Python example of the manual as it is written, among the files that the manual speaks of."""

import json
import threading
from contextlib import contextmanager

import av
import pytest
from PIL import Image

import edgegaze
from edgegaze.calibration.samples import write_samples
from edgegaze.sinks.rows import gaze_row
from edgegaze.synthetic import Scene, calibration_shots, grid_targets
from tests.core.test_multi_tracker import side_by_side_frames
from tests.docs.manual import PAGES, ROOT, blocks, name_of
from tests.services import HOST

EXAMPLES = {
    f"{name_of(page)}-{number}": code
    for page in PAGES
    if page.name != "api.md"  # Its blocks are signatures.
    for number, code in enumerate(blocks(page, "python"), 1)
    if "pymovements" not in code  # tests/sinks/test_bids.py runs that one, on a dataset
}
CAMERAS = ("picamera", "usb")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("manual"), Scene(size=(320, 240))
    shots = [(shot.image, shot.target) for shot in calibration_shots(scene, grid_targets(3, 3), 2)]
    write_samples(folder / "me.samples", shots)
    edgegaze.fit(*zip(*shots, strict=True), detector="built-in").save(folder / "me.gaze")
    (folder / "site.toml").write_text(blocks(ROOT / "docs" / "audience.md", "toml")[0])
    Image.fromarray(shots[0][0]).save(folder / "photo.png")
    with av.open(folder / "clip.mp4", "w") as clip:
        stream = clip.add_stream("libx264", 10, width=320, height=240, options={"crf": "12"})
        for shot in calibration_shots(scene, [(0.2, 0.5), (0.8, 0.5)], 12):
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(shot.image, "gray")))
        clip.mux(stream.encode())
    return folder


@pytest.fixture
def at_a_camera(folder, monkeypatch):
    """In the folder, with every camera showing the clip."""
    real = edgegaze.open_source

    def open_source(spec, **settings):
        return real("clip.mp4") if spec in CAMERAS else real(spec, **settings)

    monkeypatch.chdir(folder)
    monkeypatch.setattr(edgegaze, "open_source", open_source)


@pytest.fixture
def pins(monkeypatch):
    factory = pytest.importorskip("gpiozero.pins.mock").MockFactory()
    monkeypatch.setattr("gpiozero.Device.pin_factory", factory)
    yield factory
    factory.reset()


@contextmanager
def replayed_rows():
    """Yields the port of a WebSocket that sends the clip's rows, as `track --serve` does."""
    from websockets.sync.server import serve

    def send(socket):
        tracker = edgegaze.Tracker(edgegaze.load("me.gaze"))
        for frame in edgegaze.open_source("clip.mp4"):
            socket.send(json.dumps(gaze_row(frame, tracker.update(frame.image, frame.time))))

    with serve(send, HOST, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket.getsockname()[1]


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs(name, at_a_camera, request, capsys, monkeypatch):
    monkeypatch.setenv("EDGEGAZE_TOKEN", "sixteen-letters-or-more")
    code = EXAMPLES[name]
    if "Observer(" in code:
        request.getfixturevalue("yunet")
    if "gpiozero" in code:
        request.getfixturevalue("pins")
    if "me.onnx" in code:
        from edgegaze.exporters import export_onnx

        export_onnx(edgegaze.load("me.gaze"), "me.onnx")
    if "networks.onnx" in code:
        from edgegaze.exporters import export_network_onnx

        export_network_onnx(None, "networks.onnx")
    with replayed_rows() as port:
        exec(
            compile(code.replace("127.0.0.1:8642", f"{HOST}:{port}"), name, "exec"), {"__name__": "__main__"}
        )
    # Nobody in the clip looks at the camera, so the display's example has a test of its own.
    assert "print(" not in code or "awake_until" in code or capsys.readouterr().out, (
        "the example's loop never ran"
    )


def test_the_display_wakes_for_the_later_of_two_people_and_sleeps_again(monkeypatch, capsys):
    (code,) = (code for code in EXAMPLES.values() if "awake_until" in code)
    aside, looking = side_by_side_frames()
    for images, expected in (([aside] * 4, ""), ([aside] * 4 + [looking] * 4 + [aside] * 45, "on\noff\n")):
        frames = [edgegaze.Frame(image, number / 4, number) for number, image in enumerate(images)]
        monkeypatch.setattr(edgegaze, "open_source", lambda _, frames=frames: frames)
        exec(code, {})
        assert capsys.readouterr().out == expected


def test_the_lamp_goes_on_at_the_left_and_off_at_the_right(at_a_camera, pins, monkeypatch):
    (code,) = (code for code in EXAMPLES.values() if "gpiozero" in code)
    lit, update = [], edgegaze.Tracker.update
    monkeypatch.setattr(edgegaze.Tracker, "update", lambda *a: lit.append(pins.pin(17).state) or update(*a))
    exec(code, {})
    assert [bool(lit[frame]) for frame in (5, 11, 17, 23)] == [False, True, True, False]
