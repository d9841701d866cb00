import subprocess
import sys

import av
import numpy as np
import pytest

from edgegaze.errors import InputError, OutputError
from edgegaze.sinks.video import VideoWriter


def read(path, pixels="gray"):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format=pixels)) for frame in container.decode(video=0)]


def flat(value, shape=(48, 64)):
    return np.full(shape, value, np.uint8)


def write(path, images, times=None):
    with VideoWriter(path) as video:
        for number, image in enumerate(images):
            video.write(image, times[number] if times else number / 30)


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv", "12:30 take.mp4"])
def test_uneven_times_and_the_whole_grey_range_come_back(tmp_path, name):
    times, values = [0, 0.033, 0.1, 0.101, 2.5], [0, 60, 128, 200, 255]
    write(tmp_path / name, map(flat, values), times)
    frames = read(tmp_path / name)
    assert [time for time, _ in frames] == pytest.approx(times, abs=1e-4)
    assert [image.mean() for _, image in frames] == pytest.approx(values, abs=2)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_finished_video_states_its_length(tmp_path):
    write(tmp_path / "a.mp4", [flat(9)] * 75)
    with av.open(str(tmp_path / "a.mp4")) as container:
        stream = container.streams.video[0]
        assert (stream.frames, stream.average_rate, container.duration) == (75, 30, 2_500_000)


def test_colours_keep_their_order(tmp_path):
    write(tmp_path / "a.mp4", [flat((200, 100, 20), (48, 64, 3))])
    assert read(tmp_path / "a.mp4", "bgr24")[0][1][24, 32] == pytest.approx((200, 100, 20), abs=4)


def test_odd_sides_are_padded_and_other_sizes_fitted(tmp_path):
    write(tmp_path / "a.mp4", [flat(200, (47, 63)), flat(200, (96, 32))])
    (_, odd), (_, tall) = read(tmp_path / "a.mp4")
    assert odd.shape == tall.shape == (48, 64)
    assert odd.min() > 195
    assert (tall[24] > 100).sum() == 16


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_frames_with_one_time_are_all_kept(tmp_path, name):
    write(tmp_path / name, [flat(9)] * 3, [0.0, 0.0, 0.0])
    assert len(read(tmp_path / name)) == 3


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_the_same_frames_give_the_same_bytes(tmp_path, suffix):
    images = np.random.default_rng(0).integers(0, 256, (5, 48, 64), np.uint8)
    for name in "ab":
        write(tmp_path / f"{name}{suffix}", images)
    assert (tmp_path / f"a{suffix}").read_bytes() == (tmp_path / f"b{suffix}").read_bytes()


def test_ctrl_c_keeps_the_frames_so_far_unless_they_would_replace_a_video(tmp_path):
    for frames in (1, 2):
        with pytest.raises(KeyboardInterrupt), VideoWriter(tmp_path / "a.mp4") as video:
            for number in range(frames):
                video.write(flat(9), number)
            raise KeyboardInterrupt
        assert len(read(tmp_path / "a.mp4")) == 1


def test_an_error_or_no_frame_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "a.mp4"
    path.write_text("earlier")
    with pytest.raises(InputError, match="uint8"):
        write(path, [flat(9), np.zeros((48, 64))])
    write(path, [])
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def run_writer(path, before="", after=""):
    program = f"""
import os, resource, sys, numpy as np
from edgegaze.errors import OutputError
from edgegaze.sinks.video import VideoWriter
{before}
try:
    with VideoWriter({str(path)!r}) as video:
        for number, image in enumerate(np.random.default_rng(0).integers(0, 256, (100, 48, 64), np.uint8)):
            video.write(image, number / 30)
        {after}
except OutputError as error:
    sys.exit(str(error))
"""
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_a_kill_leaves_the_earlier_file_and_a_playable_part(tmp_path):
    path = tmp_path / "a.mp4"
    path.write_text("earlier")
    run_writer(path, after="os.kill(os.getpid(), 9)")
    assert path.read_text() == "earlier"
    (part,) = tmp_path.glob(".a.*.part.mp4")
    assert len(read(part)) >= 70


def test_running_out_of_room_is_one_line(tmp_path):
    path = tmp_path / "a.mp4"
    path.write_text("earlier")
    result = run_writer(path, before="resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))")
    assert result.stderr == f"{path}: cannot write: File too large\n"
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_bad_names_are_refused_before_any_frame(tmp_path):
    with pytest.raises(InputError, match=r"\.mp4"):
        VideoWriter(tmp_path / "a.gif")
    with pytest.raises(OutputError, match="No such file"):
        write(tmp_path / "missing" / "a.mp4", [])


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_a_cameras_video_outlasts_every_later_run(tmp_path, suffix):
    for frames, live in enumerate([True, False, False], 1):
        with VideoWriter(tmp_path / f"a{suffix}", live=live) as video:
            for number in range(frames):
                video.write(flat(9), number)
    assert {path.stem: len(read(path)) for path in tmp_path.iterdir()} == {"a.1": 1, "a": 3}
