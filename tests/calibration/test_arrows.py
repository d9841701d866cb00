import numpy as np
import pytest
from matplotlib.figure import Figure

from edgegaze.calibration.evaluation.plot import draw_arrows
from edgegaze.errors import InputError

TARGETS = np.array([[100, 100], [900, 100], [500, 700]])
ESTIMATES = np.array([[130, 80], [np.nan, np.nan], [450, 1500]])


def test_arrows_run_from_target_to_estimate_with_y_down():
    axes = Figure().subplots()
    draw_arrows(axes, TARGETS, ESTIMATES)
    (arrows,) = axes.collections
    assert np.column_stack([arrows.X, arrows.Y, arrows.U, arrows.V]).tolist() == [
        [100, 100, 30, -20],
        [500, 700, -50, 800],
    ]
    bottom, top = axes.get_ylim()
    assert top < 80 and bottom > 1500
    marks = {line.get_label(): line.get_xydata().tolist() for line in axes.lines}
    assert marks["refused (1 of 3)"] == [[900, 100]]


def test_each_target_needs_an_estimate():
    with pytest.raises(InputError):
        draw_arrows(None, TARGETS, ESTIMATES[:2])
