import math

import numpy as np
import pytest

from edgegaze.calibration.evaluation.plot import save_quality
from edgegaze.calibration.evaluation.quality import Trial, quality_of
from edgegaze.calibration.evaluation.running import Answers, measure_quality
from edgegaze.cli.values import display_of
from edgegaze.errors import InputError, OutputError
from edgegaze.records import Gaze, Status

LOST = (math.nan, math.nan)
TRIALS = [
    # Mean (3, 4). Steps of 2 and 2, and none across the gap. Each point is 1 from the mean.
    Trial((0, 0), np.array([(2, 4), (4, 4), LOST, (3, 3), (3, 5)])),
    # Mean (10, 1). Steps of 0 and 3. The points are 1, 1 and 2 from the mean.
    Trial((10, 0), np.array([(10, 0), (10, 0), (10, 3)])),
    Trial((0, 10), np.array([LOST, LOST])),
]


def test_the_measures_equal_values_worked_by_hand():
    quality = quality_of(TRIALS)
    assert quality.targets[0, 0] == pytest.approx((5, 5, 2, 1, 1 / 5))
    assert quality.targets[10, 0] == pytest.approx((3, 1, math.sqrt(9 / 2), math.sqrt(6 / 3), 0))
    assert quality.targets[0, 10] == (2, None, None, None, 1)
    assert quality.overall == pytest.approx((10, 3, math.sqrt(17 / 4), math.sqrt(10 / 7), 3 / 10))
    assert quality.lines()[-1].split() == ["overall", "10", "3.00", "2.06", "1.20", "30.0%"]


def test_coming_back_to_a_target_is_no_step_and_no_spread():
    trials = [Trial((0, 0), np.full((3, 2), (offset, 0.0))) for offset in (4, -2)]
    assert quality_of(trials).targets[0, 0] == (6, 3, 0, 0, 0)


def test_frames_that_a_video_lost_count_as_lost():
    answers = Answers((0, 0), {7: Gaze(1, 0, Status.OK), 10: Gaze(3, 0, Status.OK)})
    assert quality_of([answers.trial()]).overall == (4, 2, None, 1, 0.5)


@pytest.mark.parametrize("span", [(1, 1), (2000, 1000)])
def test_degrees_are_angles_at_the_eyes_for_fractions_and_for_pixels(span):
    # The screen's right edge is 30 cm from its centre, and so 45 degrees at 30 cm.
    trial = Trial((0.5 * span[0], 0.5 * span[1]), np.array([(0, 0.5), (1, 0.5)]) * span)
    quality = measure_quality([trial], display_of("60x30", 30, "2000x1000"))
    assert quality.unit == "degrees" and quality.overall == pytest.approx((2, 0, 90, 45, 0))


@pytest.mark.parametrize(
    ("described", "target", "cause"),
    [
        (("53x30", None, None), (0, 0), "both --screen and --distance"),
        (("1920x1080", 60, None), (0, 0), "in centimetres"),
        (("53x30", 0.6, None), (0, 0), "--distance must be"),
        (("53x30", 60, "HD"), (0, 0), "--resolution must be"),
        (("53x30", 60, None), (900, 500), "give --resolution"),
        (("53x30", 60, "1920x1080"), (-400, 200), "from the top left"),
    ],
)
def test_a_screen_that_cannot_be_right_is_refused(described, target, cause):
    with pytest.raises(InputError, match=cause):
        display_of(*described).span([target])


@pytest.mark.parametrize(
    ("name", "opening"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_the_plot_has_the_format_of_its_name(tmp_path, name, opening):
    save_quality(tmp_path / name, TRIALS, quality_of(TRIALS), r"a title with $\no{ mathematics$")
    assert (tmp_path / name).read_bytes().startswith(opening)


def test_a_plot_that_cannot_be_written_leaves_nothing(tmp_path):
    for name, cause in [("me.gaze", "must end in"), ("missing/a.png", "cannot write")]:
        with pytest.raises(OutputError, match=cause):
            save_quality(tmp_path / name, TRIALS, quality_of(TRIALS))
    assert not any(tmp_path.iterdir())
