import math
from dataclasses import astuple
from itertools import islice

import numpy as np
import pytest

from edgegaze.errors import InputError
from edgegaze.synthetic import Scene, calibration_shots, grid_targets, head_at, performance

SMALL = Scene(size=(160, 120), noise=0)


@pytest.mark.parametrize("moving_head", [False, True])
def test_calibration_shots_show_what_they_say(moving_head):
    targets = grid_targets(3, 2, margin=0.1)
    assert targets[[0, 1, 5]] == pytest.approx(np.array([[0.1, 0.1], [0.5, 0.1], [0.9, 0.9]]))
    shots = list(calibration_shots(SMALL, targets, 2, moving_head, seed=3))
    assert np.array_equal([shot.target for shot in shots], np.repeat(targets, 2, axis=0))
    for image, target, time, closed in shots:
        assert closed == 0
        assert np.array_equal(image, SMALL.render(target, head_at(time, moving_head, seed=3)))


def test_a_moving_head_covers_its_stated_range():
    poses = np.array([astuple(head_at(time / 4, moving_head=True)) for time in range(80)])
    assert np.ptp(poses, axis=0) == pytest.approx([0.16, 0.06, 0.18, 30, 16, 10], rel=0.03)


def test_a_performance_fixates_jumps_and_blinks():
    shots = list(performance(SMALL, 6, 30))
    assert [shot.time for shot in shots] == pytest.approx(np.arange(180) / 30)
    moves = np.linalg.norm(np.diff([shot.target for shot in shots], axis=0), axis=1)
    assert 0.8 < (moves == 0).mean() < 0.97
    closed = np.array([shot.closed for shot in shots])
    assert closed.max() == 1
    assert (closed == 0).mean() > 0.9
    for image, target, time, lids in shots[::7]:
        assert np.array_equal(image, SMALL.render(target, head_at(time), closed=lids))

    slower = islice(performance(SMALL, math.inf, 5), 30)
    assert [shot[1:] for shot in slower] == [shot[1:] for shot in shots[::6]]
    assert not any(shot.closed for shot in performance(SMALL, 2.5, 10, blinks=False))


def test_impossible_scripts_are_refused():
    with pytest.raises(InputError):
        next(performance(SMALL, 1, 0))
    with pytest.raises(InputError):
        next(calibration_shots(SMALL, [0.5, 0.5], 1))
