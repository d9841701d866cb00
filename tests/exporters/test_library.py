"""The tracker as a C library: the same answers, its own search, and no stray access."""

import platform
import shutil
import subprocess
from dataclasses import replace
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import edgegaze
from benchmarks.library import EXAMPLE, build_example, held, run_example, side_by_side
from edgegaze.cli.commands.export import command
from edgegaze.errors import EdgegazeError
from edgegaze.exporters import library as exporter
from edgegaze.exporters.library import TOLERANCE, Library, difference, export_library
from edgegaze.guard import FileKind
from edgegaze.synthetic import Bystander, Head, Person, performance
from tests.audience.helpers import draw_faces
from tests.core.test_multi_tracker import side_by_side_frames
from tests.exporters.conftest import SCENE, pictures

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
FACE, ROOM = SCENE.render((0.3, 0.6)), SCENE.background()


@pytest.fixture(scope="module")
def model():
    return edgegaze.fit(*pictures(False))


@pytest.fixture(scope="module")
def video():
    """With a blink, and a moment in which nobody is there."""
    frames = [shot.image for shot in islice(performance(SCENE, 2.0, 30.0), 40)]
    frames[20:22] = [SCENE.render((0.5, 0.5), closed=1)] * 2
    return np.array([*frames, ROOM, ROOM])


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    """With libgaze.o, libgaze.so, the header and the example."""
    folder = tmp_path_factory.mktemp("library")
    build_example(model, folder)
    assert export_library(model, folder / "libgaze.so") < 1e-6
    return folder


@pytest.fixture
def library(folder):
    return Library(folder / "libgaze.so")


def test_it_answers_as_the_tracker_does(model, library, video):
    pairs = side_by_side(model, library, video, is_video=True)
    assert {ours.status for ours, _ in pairs} == {"ok", "eyes_closed", "no_face"}
    pairs += side_by_side(model, library, [FACE, FACE[:, ::-1].copy(), video[9]], is_video=False)
    assert max(difference(*pair) for pair in pairs) < 1e-6


def test_it_is_small_and_calls_only_arithmetic(folder):
    def symbols(*options):
        return set(subprocess.check_output(["nm", "-j", *options, folder / "libgaze.o"], text=True).split())

    arithmetic = {
        name + end
        for name in ("atan", "atan2", "sin", "cos", "sincos", "exp", "log", "pow")
        for end in ("", "f")
    }
    assert symbols("-u") <= {*arithmetic, "memset", "memcpy", "memmove", "_GLOBAL_OFFSET_TABLE_"}
    assert symbols("-g", "--defined-only") == {
        f"edgegaze_{n}"
        for n in ("state_size", "reset", "seed", "update", "update_all", "learn", "forget", "save", "load")
    }
    assert (folder / "libgaze.so").stat().st_size < 3e6


def test_states_share_nothing(folder, library, video):
    alone = [library.update(image, n / 30) for n, image in enumerate(video)]
    library.reset()
    other = Library(folder / "libgaze.so")
    for n, image in enumerate(video):
        other.update(video[-n], n / 30)
        assert difference(alone[n], library.update(image, n / 30)) == 0


def test_it_finds_the_face_and_again_after_a_loss(library):
    wide = np.pad(ROOM, [(0, 160), (0, 320)], "reflect")
    for start, (top, left) in zip((0, 300, 600), ((0, 0), (160, 320), (40, 100)), strict=True):
        frame = wide.copy()
        frame[top : top + 240, left : left + 320] = FACE
        eyes = held(library, frame, start)[-1].eyes
        np.testing.assert_allclose(eyes, (SCENE.eye_centres(Head()) + np.array([left, top])).ravel(), atol=3)
        assert {gaze.status for gaze in held(library, wide, start + 15)} == {"no_face"}


def test_the_search_is_spread_over_calls_and_a_seed_cuts_it_short(library):
    frame = np.pad(FACE, [(1200, 0), (1600, 0)], "edge")
    found = [gaze.face for gaze in held(library, frame)]
    assert 0 < found.count(None) <= 5
    library.reset()
    library.seed(np.nan, 0, 0, 0)
    library.seed(30, 30, 90, 30)
    library.seed(*(SCENE.eye_centres(Head()) + np.array([1603, 1198])).ravel())
    assert library.update(frame, 0).face == 1


def test_it_prefers_the_calibrated_person_to_a_nearer_stranger(library):
    stranger = replace(SCENE, person=Person(seed=3)).render((0.5, 0.5), Head(distance=0.45))
    frame = np.vstack([np.hstack([stranger, ROOM]), np.hstack([ROOM, FACE])])
    assert held(library, frame)[-1].eyes[0] > 320


@pytest.mark.parametrize("call", ["update", "update_all"])
def test_a_face_of_14_pixels_is_found_within_half_a_second(library, call):
    room = draw_faces((480, 640), [])
    frames = [room] * 10 + [draw_faces((480, 640), [(1, 560, 400, 38)])] * 15
    last = [getattr(library, call)(image, n / 30) for n, image in enumerate(frames)][-1]
    assert (last if call == "update" else last[0]).face == 1


def test_every_face_is_answered_as_in_python(model, library):
    other = Bystander(Person(5), Head(x=0.22, distance=0.75), (0.9, 0.9))
    frames = [SCENE.render((0.3, 0.6), others=[other] * (n > 3), seed=n) for n in range(14)] + [ROOM]
    every, counts = edgegaze.MultiTracker(model), []
    for number, image in enumerate(frames):
        ours, theirs = (update(image, number / 30) for update in (every.update, library.update_all))
        assert max(map(difference, ours, theirs), default=0) < TOLERANCE and len(ours) == len(theirs)
        counts.append(len(ours))
    assert (counts[0], *counts[-2:]) == (1, 2, 0)


def test_no_more_results_are_written_than_there_is_room_for(library):
    frame = draw_faces((240, 320), [(1, 80, 120, 60), (2, 220, 120, 60)])
    arguments = library.arguments(frame)
    assert [library.c.edgegaze_update_all(*arguments, room) for room in (-1, 0, 1)] == [-2, 2, 2]
    assert library._result["codes"][:2, 0].tolist() == [3, 0]


@pytest.mark.parametrize("compiler", [["cc", "-std=c11"], ["c++", "-std=c++11", "-xc++"]])
def test_the_recipe_wakes_a_display_for_the_later_of_two_people(folder, compiler):
    source, program = EXAMPLE.with_name("wake_display.c"), folder / "wake_display"
    strict = "-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{folder}"
    subprocess.run(
        [*compiler, *strict, source, "-xnone", folder / "libgaze.o", "-lm", "-o", program], check=True
    )
    aside, looking = side_by_side_frames()
    for frames, expected in (([aside] * 20, b""), ([aside] * 10 + [looking] * 20, b"on\n")):
        assert subprocess.check_output([program, "30"], input=np.array(frames).tobytes()) == expected


def test_a_library_with_a_model_learns_forgets_and_takes_only_its_own_calibration(model, library):
    tracker, exported = edgegaze.Tracker(model), library.save()
    for target in [(0.3, 0.6), (0.7, 0.2), (0.5, 0.9)]:
        for each in (tracker, library):
            each.update(SCENE.render(target))
            assert each.learn(1920 * target[0] + 150, 1080 * target[1])
    assert library.update(FACE)[:2] == pytest.approx(tracker.update(FACE)[:2], abs=2)
    learnt, point = library.save(), library.update(FACE).x
    library.forget()
    assert library.save() == exported and library.update(FACE).x < point - 30
    assert library.load(learnt) == 0 and not library.learn(0, 0)
    assert library.update(FACE).x == pytest.approx(point, abs=2)
    assert library.load(edgegaze.Tracker().learner.saved()) == -6 and library.save() == learnt


def test_misuse_is_refused_and_no_frame_is_overrun(folder):
    source, program = Path(__file__).with_name("misuse.c"), folder / "misuse"
    subprocess.run(
        ["cc", "-O1", f"-I{folder}", source, folder / "libgaze.o", "-lm", "-o", program], check=True
    )
    result = subprocess.run([program, "150"], input=FACE.tobytes(), capture_output=True)
    assert result.returncode == 0, result.stderr
    bad_argument, bad_state, ok, no_face, *_ = map(int, result.stdout.split())
    assert (bad_argument, bad_state) == (24, 8) and min(ok, no_face) > 100


def test_the_example_reads_what_rpicam_vid_writes(folder, library, video):
    statuses, points = run_example([folder / "track_pipe"], video)
    expected = [library.update(image, n / 30) for n, image in enumerate(video)]
    assert statuses == [gaze.status for gaze in expected]
    np.testing.assert_allclose(points, [gaze[:2] for gaze in expected], rtol=1e-6)

    padded = np.pad(video, [(0, 0), (0, 120), (0, 64)], constant_values=128).tobytes()
    grey, colour, cut = (
        subprocess.run(
            [folder / "track_pipe", "-r30", *options, "320", "240"], input=frames, capture_output=True
        )
        for options, frames in [(["-g"], video.tobytes()), (["-s384"], padded), (["-s384"], padded[:-9])]
    )
    assert (colour.returncode, colour.stdout) == (0, grey.stdout)
    assert cut.returncode == 1 and b"within a frame" in cut.stderr


def test_without_a_model_it_gives_directions(cli, tmp_path, video):
    result = cli("export", "-o", tmp_path / "anyone.so")
    assert "it agrees with edgegaze" in result.stdout, result.stderr
    subprocess.run(["c++", "-fsyntax-only", "-Wall", "-Werror", "-xc++", tmp_path / "anyone.h"], check=True)
    pairs = side_by_side(None, Library(tmp_path / "anyone.so"), video, is_video=True)
    assert max(difference(*pair) for pair in pairs) < 1e-6
    assert np.isnan(pairs[0][1].x) and np.isfinite(pairs[0][1].yaw)


@pytest.mark.parametrize("fault", ["model", "code"])
def test_a_library_that_differs_is_not_written(model, tmp_path, monkeypatch, fault):
    if fault == "model":  # No face is rendered, so it shows in no answer.
        other, object_code = edgegaze.fit(pictures(False)[0], pictures(False)[1] * 1.01), exporter.object_code
        monkeypatch.setattr(exporter, "object_code", lambda _, cpu: object_code(other, cpu))
        monkeypatch.setattr(exporter, "performance", lambda *_: [SimpleNamespace(image=ROOM)])
    else:
        update = Library.update
        monkeypatch.setattr(Library, "update", lambda *given: update(*given)._replace(x=0.0))
    with pytest.raises(EdgegazeError, match="not written"):
        export_library(model, tmp_path / "libgaze.o")
    assert not list(tmp_path.iterdir())


def test_only_an_earlier_export_is_replaced(folder, tmp_path):
    for name in ("libgaze.so", "libgaze.o", "libgaze.h"):
        assert FileKind.LIBRARY.fits(folder / name)
    subprocess.run(["cc", "-c", f"-I{folder}", EXAMPLE, "-o", tmp_path / "main.o"], check=True)
    (tmp_path / "mine.h").write_text("int mine;")
    for name in ("main.o", "mine.so"):
        with pytest.raises(EdgegazeError, match="would be destroyed"):
            command(output=tmp_path / name)


@pytest.mark.parametrize(
    ("output", "options", "reason"),
    [
        ("a.onnx", {}, "name a model"),
        ("a.h", {}, "name a model"),
        ("a.onnx", {"cpu": "cortex-a53"}, "library only"),
        ("a.so", {"input": "frame"}, "ONNX graph only"),
        ("a.so", {"name": "mine"}, "names are fixed"),
        ("a.so", {}, "linking it needs absent-cc"),
    ],
)
def test_refusals_say_why_and_write_nothing(tmp_path, monkeypatch, output, options, reason):
    monkeypatch.setenv("CC", "absent-cc")
    with pytest.raises(EdgegazeError, match=reason):
        command(output=tmp_path / output, **options)
    assert not list(tmp_path.iterdir())


def test_a_model_of_ready_cut_eyes_has_no_library(saved, tmp_path):
    with pytest.raises(EdgegazeError, match="ready-cut"):
        command(saved("eye-min-norm"), output=tmp_path / "a.so")


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not all(map(shutil.which, ("qemu-aarch64", "aarch64-linux-gnu-gcc"))),
    reason="it needs qemu-user and gcc-aarch64-linux-gnu",
)
def test_a_pis_object_gives_the_hosts_answers(model, folder, video, tmp_path):
    statuses, points = run_example([folder / "track_pipe"], video)
    emulated = run_example(build_example(model, tmp_path, "cortex-a53"), video)
    assert emulated[0] == statuses
    np.testing.assert_allclose(emulated[1] / (1920, 1080), points / (1920, 1080), atol=1e-4)
