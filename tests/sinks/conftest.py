import pytest

from edgegaze.sinks.video import VideoWriter
from edgegaze.synthetic import Scene
from tests.sinks import camera

SCENE = Scene(size=(320, 240), field_of_view=32)


@pytest.fixture(scope="session")
def images():
    return camera.sitting(SCENE)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return camera.calibrate(SCENE, tmp_path_factory.mktemp("track") / "me.gaze")


@pytest.fixture(scope="session")
def clip(tmp_path_factory, images):
    path = tmp_path_factory.mktemp("track") / "clip.mp4"
    with VideoWriter(path, quality=12) as video:
        for number, image in enumerate(images):
            video.write(image, number / 30)
    return path
