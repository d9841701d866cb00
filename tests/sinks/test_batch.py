"""`edgegaze track` on several videos."""

import csv
import os

import pytest

from edgegaze.sinks.video import VideoWriter
from edgegaze.synthetic import Person, Scene, calibration_shots, grid_targets
from edgegaze.workflows.batch import is_batch


@pytest.fixture
def videos(tmp_path):
    """Two people, of whom the first blinks once."""
    (folder := tmp_path / "videos").mkdir()
    for name, seed in (("=anna", 2), ("bø b", 3)):
        with VideoWriter(folder / f"{name}.mp4", rate=30) as video:
            for number in range(20):
                closed = float(seed == 2 and number in (8, 9))
                video.write(
                    Scene(Person(seed), size=(320, 240)).render((0.3, 0.6), closed=closed, seed=number),
                    number / 30,
                )
    return folder


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as table:
        return list(csv.DictReader(table))


def test_a_folder_gets_tables_and_a_summary_and_a_bad_file_stops_nothing(cli, videos, tmp_path):
    (videos / "broken.mp4").write_bytes(b"not a video")
    (videos / "notes.txt").write_text("left alone")
    out = tmp_path / "tables"
    result = cli("track", videos, "-o", out)
    assert result.returncode == 1 and "tracked 2 of 3" in result.stderr
    anna, broken, bob = rows_of(out / "summary.csv")
    assert (anna["table"], anna["frames"], anna["blinks"], bob["blinks"]) == ("'=anna.csv", "20", "1", "0")
    assert (
        float(anna["answered"]) + float(anna["eyes_closed"]) == pytest.approx(1)
        and float(bob["answered"]) == 1
    )
    assert "broken.mp4" in broken["problem"] and not (broken["table"] or anna["problem"])
    assert (out / "bø b.csv").read_text() == cli("track", videos / "bø b.mp4").stdout

    (videos / "broken.mp4").unlink()
    os.utime(videos / "=anna.mp4", (1, 1))
    stamps = {path.name: path.stat().st_mtime_ns for path in out.glob("*.csv")}
    (out / "summary.csv").write_text("resaved;by;a;spreadsheet")
    assert "tracked 1 of 2 videos, and 1 had been already" in cli("track", videos, "-o", out).stderr
    assert {name for name in stamps if (out / name).stat().st_mtime_ns != stamps[name]} == {
        "=anna.csv",
        "summary.csv",
    }


def test_a_picture_among_the_videos_does_not_hide_them(tmp_path):
    for name in ("a.mp4", "thumbnail.jpg"):
        (tmp_path / name).write_bytes(b"x")
    assert is_batch([str(tmp_path)], [tmp_path / "tables"])
    assert not is_batch([str(tmp_path)], [tmp_path / "rows.csv"]) and not is_batch([str(tmp_path)], [])


def test_each_video_takes_its_own_model(cli, videos, tmp_path):
    import edgegaze

    (models := tmp_path / "models").mkdir()
    shots = list(calibration_shots(Scene(Person(3), size=(320, 240)), grid_targets(3, 3), 1))
    edgegaze.fit([shot.image for shot in shots], [shot.target for shot in shots]).save(models / "bø b.gaze")
    result = cli("track", *sorted(videos.iterdir()), "-m", models, "-o", tmp_path / "tables")
    assert result.returncode == 1 and "=anna.gaze" in result.stderr
    assert float(rows_of(tmp_path / "tables" / "bø b.csv")[-1]["x"]) == pytest.approx(0.3, abs=0.08)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.mp4", "b.mp4"], "-o FOLDER"),
        (["a.mp4", "b.mp4", "-o", "rows.csv"], "-o FOLDER"),
        (["a.mp4", "b.mp4", "-o", "out", "--serve"], "no other output"),
        (["a.mp4", "x/A.mkv", "-o", "out"], "would both be"),
        (["a.mp4", "summary.mp4", "-o", "out"], "the summary"),
        (["a.mp4", "b.mp4", "-o", "."], "not from track"),
    ],
)
def test_refusals_lose_nothing(refusal, tmp_path, arguments, cause):
    (tmp_path / "summary.csv").write_text("mine")
    assert cause in refusal("track", *arguments, cwd=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
