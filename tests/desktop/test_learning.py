import logging
import math
from dataclasses import replace

import numpy as np
import pytest

import edgegaze
from edgegaze.errors import OutputError
from edgegaze.records import Frame
from edgegaze.workflows import learning
from tests.services import wait_until


@pytest.fixture
def teach(sitter, model_path):
    """A learner, and a function that gives it one lesson and one more frame."""
    tracker = edgegaze.Tracker(edgegaze.load(model_path))
    learner = learning.ModelKeeper(tracker, model_path)

    def lesson():
        image = sitter.render((0.3, 0.4), seed=learner.samples_learnt)
        gaze = tracker.update(image)
        assert learner.learn(0.35, 0.4)
        learner.write(Frame(image, 0.0, 0), gaze)
        return tracker.model

    return learner, lesson


def is_saved(model, path):
    saved, wanted = edgegaze.load(path).contents().arrays, model.contents().arrays
    return all(np.array_equal(saved.get(name), array) for name, array in wanted.items())


def test_lessons_are_saved_while_running_and_when_a_run_fails(teach, model_path, calibrated):
    learner, lesson = teach
    with pytest.raises(KeyboardInterrupt), learner:
        first = lesson()
        wait_until(lambda: is_saved(first, model_path))
        second = lesson()
        assert not is_saved(second, model_path), "saving at every click would wear out an SD card"
        raise KeyboardInterrupt
    assert is_saved(second, model_path) and not is_saved(calibrated, model_path)


def test_without_a_lesson_the_file_is_not_touched(teach, model_path):
    before = model_path.stat()
    with teach[0]:
        pass
    assert model_path.stat().st_ino == before.st_ino


def test_a_newer_calibration_is_not_overwritten(teach, model_path, calibrated):
    learner, lesson = teach
    calibrated = replace(calibrated, report=replace(calibrated.report, frames=1000))
    with learner:
        calibrated.save(model_path)
        learnt = lesson()
    assert is_saved(calibrated, model_path) and is_saved(learnt, model_path.with_name("me.learnt.gaze"))


@pytest.mark.parametrize("is_saved_yet", [True, False])
def test_forget_reaches_a_running_tracker(teach, model_path, cli, caplog, monkeypatch, is_saved_yet):
    keeper, lesson = teach
    monkeypatch.setattr(learning, "SAVE_SECONDS", 0.0 if is_saved_yet else math.nan)
    with caplog.at_level(logging.INFO), keeper:
        learnt = lesson()
        wait_until(lambda: is_saved(learnt, model_path) == is_saved_yet)
        assert cli("forget", model_path).returncode == 0
        wait_until(lambda: keeper.write(Frame(None, 0.0, 0), None) or "is forgotten" in caplog.text)
        assert lesson().correction.learnt == 1
    assert edgegaze.load(model_path).correction.learnt == 1 and list(model_path.parent.iterdir()) == [
        model_path
    ]


def test_a_full_disk_stops_no_tracking_and_spoils_no_file(teach, model_path, monkeypatch, caplog):
    def fail(_):
        raise OSError(28, "No space left on device")

    learner, lesson = teach
    before = model_path.read_bytes()
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OutputError, match="No space"), caplog.at_level(logging.WARNING), learner:
        lesson()
        wait_until(lambda: "tried again" in caplog.text)
        lesson()
    assert model_path.read_bytes() == before and list(model_path.parent.iterdir()) == [model_path]
