"""What a run makes of its tracker's results, and what it leaves on the disk."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from edgegaze.files import replacing
from edgegaze.personal.events import EventFinder, Region
from edgegaze.records import Caution, Frame, Gaze, Status
from edgegaze.workflows.tracking import GazeProcessor

KILLED = """
import os, sys
from edgegaze.files import replacing
with replacing(sys.argv[1]) as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), 9)
"""


def processor_of(gaze):
    tracker = SimpleNamespace(update=lambda image, time: gaze, model=None)
    return GazeProcessor(tracker, EventFinder((0, 0, 1, 1), [Region("all", 0, 0, 1, 1)]))


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_frozen_picture_completes_no_dwell(is_frozen):
    processor = processor_of(Gaze(0.5, 0.5, Status.OK))
    frames = (Frame(None, n / 30, n, is_repeat=is_frozen and n > 3) for n in range(90))
    kinds = [event.kind for frame in frames for event in processor.update(frame)[1]]
    assert ("dwell" in kinds) != is_frozen


def test_the_summary_counts_cautions():
    processor = processor_of(Gaze(0.5, 0.5, Status.OK, caution=Caution.UNFAMILIAR))
    for number in range(3):
        processor.update(Frame(None, number / 30, number))
    assert "cautions: 3 unfamiliar" in processor.counts(0)


def test_the_next_save_clears_what_a_kill_left_but_not_another_writers_file(tmp_path):
    path = tmp_path / "me.gaze"
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -9
    (leftover,) = tmp_path.iterdir()
    with replacing(path) as first:
        assert not leftover.exists()
        with replacing(path) as second:
            second.write_text("second")
        assert first.exists()
        first.write_text("first")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("me.gaze", "first")]
