import numpy as np
import pytest
from matplotlib.figure import Figure

from edgegaze.calibration.arrows import draw_arrows, save_arrows
from edgegaze.errors import InputError, OutputError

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


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_saves_by_the_ending_even_if_every_frame_was_refused(tmp_path, name, start):
    save_arrows(tmp_path / name, TARGETS, ESTIMATES * np.nan, r"a title with $\no{ mathematics$")
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_failure_leaves_the_earlier_file(tmp_path):
    (tmp_path / "me.gaze").write_text("earlier")
    with pytest.raises(OutputError, match=r"me\.gaze: .* must end in \.png"):
        save_arrows(tmp_path / "me.gaze", TARGETS, ESTIMATES)
    with pytest.raises(OutputError, match="cannot write"):
        save_arrows(tmp_path / "missing" / "a.png", TARGETS, ESTIMATES)
    with pytest.raises(InputError, match="as many estimates"):
        save_arrows(tmp_path / "a.png", TARGETS, ESTIMATES[:2])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
