"""Calibrating through the functions of a C library that has no model."""

import shutil
import subprocess
import zlib

import numpy as np
import pytest

import edgegaze
from benchmarks.library import EXAMPLE
from edgegaze.calibration.guided.targets import corners_and_centre
from edgegaze.exporters.library import Library, export_library
from edgegaze.synthetic import Person, Scene

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
SCENE, TARGET = Scene(Person(2)), (0.25, 0.75)
DAMAGED, OTHER_VERSION, OTHER_WEIGHTS = -3, -4, -5


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    export_library(None, folder / "libgaze.so")
    return folder


@pytest.fixture
def taught(folder):
    """A library and a tracker that have been taught the same five dots, from the same first faces."""
    library, tracker = Library(folder / "libgaze.so"), edgegaze.Tracker()
    for dot in np.float32(corners_and_centre()).tolist():
        tracker.update(image := SCENE.render(dot))
        for seed in tracker.follower.seeds:
            library.seed(*seed)
        library.update(image)
        assert tracker.learn(*dot) and library.learn(*dot) and not library.learn(*dot)
    return library, tracker


def test_it_learns_what_python_does_and_python_opens_what_it_saves(taught, tmp_path):
    (library, tracker), image = taught, SCENE.render(TARGET)
    assert library.save() == tracker.learner.saved()
    (tmp_path / "visitor").write_bytes(library.save())
    opened = edgegaze.Tracker(edgegaze.load(tmp_path / "visitor"))
    assert library.update(image)[:2] == pytest.approx(TARGET, abs=0.08)
    saved, expected = library.save(), opened.update(image)
    library.reset()
    library.load(saved)
    for seed in opened.follower.seeds:
        library.seed(*seed)
    assert library.update(image)[:2] == pytest.approx(expected[:2], abs=1e-4)
    library.reset()
    assert np.isnan(library.update_all(image)[0].x) and library.load(saved) == 0
    assert library.update_all(image)[0][:2] == pytest.approx(TARGET, abs=0.08)


def test_what_does_not_fit_is_refused_and_changes_nothing(taught):
    library, _ = taught
    saved = library.save()

    def changed(offset):
        body = saved[12:offset] + bytes([saved[offset] + 1 & 255]) + saved[offset + 1 :]
        return saved[:8] + zlib.crc32(body).to_bytes(4, "little") + body

    refused = [
        (b"x", DAMAGED),
        (saved[:-1], DAMAGED),
        (saved[:-1] + bytes([saved[-1] ^ 1]), DAMAGED),
        (changed(24), DAMAGED),
    ]
    for bad, status in [*refused, (changed(12), OTHER_VERSION), (changed(16), OTHER_WEIGHTS)]:
        assert library.load(bad) == status and library.save() == saved
    small = np.zeros(len(saved) - 1, np.uint8)
    assert (
        library.c.edgegaze_save(library.state, small.ctypes.data, len(small)) == len(saved)
        and not small.any()
    )
    assert (
        library.c.edgegaze_load(library.state, None, 9) == -2
        and library.c.edgegaze_load(None, saved, 9) == -1
    )
    assert not library.c.edgegaze_save(None, None, 0) and not library.c.edgegaze_learn(None, 0, 0)
    library.update(SCENE.render(TARGET))
    assert not library.learn(np.nan, 0) and not library.learn(0, np.inf) and library.learn(*TARGET)


def test_the_kiosk_calibrates_one_visitor_after_another(folder):
    strict = "-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{folder}"
    program = folder / "kiosk"
    subprocess.run(
        ["cc", *strict, EXAMPLE.with_name("kiosk.c"), folder / "libgaze.so", "-o", program], check=True
    )
    dots, frames = [(0.5, 0.5), (0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)], []
    for seed in (2, 5):
        scene = Scene(Person(seed))
        # At ten frames a second, a dot lasts for the eight frames of settling and the ten that are learnt.
        frames += [image for dot in dots for image in [scene.render(dot)] * 18] + [scene.render(dots[-1])] * 5
        frames += [scene.render(TARGET)] * 15 + [scene.background()] * 25
    visits = (
        subprocess.check_output([program, "10"], input=np.array(frames).tobytes()).decode().split("idle\n")
    )
    assert len(visits) == 3 and not visits[2]
    for visit in visits[:2]:
        lines = [line.split() for line in visit.splitlines()]
        assert [tuple(map(float, line[1:])) for line in lines if line[0] == "dot"] == dots
        assert lines[-1][0] == "point" and list(map(float, lines[-1][1:])) == pytest.approx(TARGET, abs=0.1)
