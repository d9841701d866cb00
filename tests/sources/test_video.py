import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from edgegaze import open_source
from edgegaze.errors import InputError, SourceError
from edgegaze.sources.luma import LumaConverter

RAMP = np.tile(np.linspace(0, 255, 82).astype(np.uint8), (48, 1))  # 82 wide, so rows are padded
FRAMES = 40
KINDS = {
    "mp4": ("libx264", "yuv420p"),
    "mkv": ("libx264", "yuv420p"),
    "webm": ("libvpx", "yuv420p"),
    "avi": ("mjpeg", "yuvj420p"),
    "flv": ("flv", "yuv420p"),
    "gif": ("gif", "gray"),
}


def write(path, pictures, codec="libx264", pixels="yuv420p", milliseconds=None, sound=0, **encoder):
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(f"file:{path}", "w", options=options) as out:
        height, width = pictures[0].shape
        stream = out.add_stream(codec, 25, width=width, height=height, pix_fmt=pixels)
        for name, value in encoder.items():
            setattr(stream.codec_context, name, value)
        if milliseconds:
            stream.codec_context.time_base = Fraction(1, 1000)
        audio = out.add_stream("aac", 8000, layout="mono") if sound else None
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.dstack([picture] * 3), format="rgb24")
            frame.pts = milliseconds[number] if milliseconds else number
            out.mux(stream.encode(frame))
        out.mux(stream.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            out.mux(audio.encode(silence) + audio.encode())
    return path


def noise(count=FRAMES):
    return np.random.default_rng(0).integers(0, 256, (count, 48, 64), dtype=np.uint8)


@pytest.mark.parametrize("suffix", KINDS)
def test_a_whole_video_gives_every_frame_in_full_range(tmp_path, suffix):
    source = open_source(write(tmp_path / f"10:30 ü%d.{suffix}", [RAMP] * 10, *KINDS[suffix]))
    assert (source.live, source.stills, source.rate) == (False, False, 25)
    assert abs(source.length - 10) <= 1
    frames = list(source)
    assert [frame.number for frame in frames] == list(range(10))
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(10) / 25, atol=1e-3)
    assert np.abs(frames[-1].image.astype(int) - RAMP).mean() < 2


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    ("pixels", "codec"),
    [("yuv420p", "libx264"), ("yuv444p", "libx264"), ("yuv420p10le", "ffv1"), ("yuv422p", "ffv1")],
)
def test_the_stated_range_is_honoured(tmp_path, pixels, codec, full):
    with av.open(str(tmp_path / "v.mkv"), "w") as out:
        stream = out.add_stream(codec, 25, width=82, height=48, pix_fmt=pixels)
        stream.codec_context.color_range = 2 if full else 1
        frame = av.VideoFrame(82, 48, pixels)
        frame.color_range = stream.codec_context.color_range
        kind, scale = (np.uint16, 4) if "10" in pixels else (np.uint8, 1)
        for plane, values in zip(
            frame.planes, [RAMP if full else 16 + RAMP / 255 * 219, 128, 128], strict=True
        ):
            rows = np.frombuffer(plane, kind).reshape(plane.height, -1)
            rows[:, : plane.width] = np.round(np.multiply(values, scale, dtype=float))
        out.mux(stream.encode(frame) + stream.encode())
    (read,) = open_source(tmp_path / "v.mkv")
    assert np.abs(read.image.astype(int) - RAMP).mean() < 1.5


@pytest.mark.parametrize("pixels", ["gray", "gray16le", "bgra", "rgb24", "nv12", "yuyv422", "yuvj422p"])
def test_any_pixel_format_gives_the_same_luma(pixels):
    frame = av.VideoFrame.from_ndarray(np.dstack([RAMP] * 3), format="rgb24").reformat(format=pixels)
    np.testing.assert_allclose(LumaConverter()(frame), RAMP, atol=2)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_times_are_the_files_own_and_start_at_zero(tmp_path, suffix):
    stamps = [500, 533, 540, 900, 1000, 2500, 2540]
    path = write(tmp_path / f"v.{suffix}", noise(len(stamps)), milliseconds=stamps)
    np.testing.assert_allclose(
        [f.time for f in open_source(path)], np.subtract(stamps, 500) / 1000, atol=1e-6
    )


def test_reordered_pictures_in_an_avi_have_true_times(tmp_path):
    times = [frame.time for frame in open_source(write(tmp_path / "v.avi", [RAMP] * 30))]
    np.testing.assert_allclose(times, np.arange(30) / 25, atol=1e-3)


def test_time_keeps_rising_in_joined_and_unstamped_recordings(tmp_path):
    for suffix in ("ts", "h264"):
        part = write(tmp_path / f"part.{suffix}", noise(16)).read_bytes()
        (tmp_path / f"joined.{suffix}").write_bytes(part * 2)
        times = [frame.time for frame in open_source(tmp_path / f"joined.{suffix}")]
        np.testing.assert_allclose(times, np.arange(32) / 25, atol=1e-3)


@pytest.mark.parametrize(
    ("a", "b", "c", "d", "shown"),
    [
        (0, 1, -1, 0, lambda stored: np.rot90(stored, -1)),
        (-1, 0, 0, -1, lambda stored: np.rot90(stored, 2)),
        (0, -1, 1, 0, np.rot90),
        (-1, 0, 0, 1, np.fliplr),
    ],
)
def test_a_phones_rotation_is_applied(tmp_path, a, b, c, d, shown):
    stored = RAMP // 2
    stored[:16] += 100
    content = bytearray(write(tmp_path / "v.mp4", [stored] * 3).read_bytes())
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    (tmp_path / "v.mp4").write_bytes(content)
    for frame in open_source(tmp_path / "v.mp4"):
        assert np.abs(frame.image.astype(int) - shown(stored)).mean() < 2


@pytest.mark.parametrize("suffix", KINDS)
def test_a_truncated_video_raises_after_its_good_frames(tmp_path, capfd, suffix):
    path = write(tmp_path / f"v.{suffix}", noise(), *KINDS[suffix])
    whole = [frame.image.copy() for frame in open_source(path)]
    content = path.read_bytes()
    with av.open(str(path)) as container:
        between_packets = [packet.pos for packet in container.demux() if packet.size][FRAMES // 2]
    for size in (between_packets, *(int(len(content) * kept) for kept in (0.6, 0.75, 0.9))):
        path.write_bytes(content[:size])
        frames = []
        with pytest.raises(SourceError, match=rf"v.{suffix}: the video is truncated or damaged after"):
            frames.extend(open_source(path))
        assert 2 <= len(frames) < FRAMES
        for frame in frames:
            np.testing.assert_array_equal(frame.image, whole[round(frame.time * 25)])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path, suffix):
    assert len(list(open_source(write(tmp_path / f"v.{suffix}", noise(10), sound=3)))) == 10


@pytest.mark.parametrize("name", ["empty.mp4", "text.mp4", "notes.txt", "labels.csv"])
def test_what_is_no_video_is_refused(tmp_path, name):
    (tmp_path / name).write_text("" if "empty" in name else "file,x,y\n" * 500)
    with pytest.raises(SourceError, match=f"{name}: cannot read the video"):
        open_source(tmp_path / name)


def test_real_recordings_are_read_to_their_end(data):
    assert sum(1 for _ in open_source(data / "clips" / "signing.mkv")) == 109
    times = [frame.time for frame in open_source(data / "clips" / "walk-and-pause.gif")]
    assert (len(times), times[1], times[-1]) == (41, pytest.approx(0.08), pytest.approx(3.33))


def test_the_size_may_change_on_the_way(tmp_path):
    parts = [write(tmp_path / "part.h264", [ramp] * 3).read_bytes() for ramp in (RAMP, RAMP[:32, :40])]
    (tmp_path / "joined.h264").write_bytes(b"".join(parts))
    shapes = [frame.image.shape for frame in open_source(tmp_path / "joined.h264")]
    assert shapes == [(48, 82)] * 3 + [(32, 40)] * 3


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "h264"])
@pytest.mark.parametrize(("pixel", "shape"), [(Fraction(2), (48, 164)), (Fraction(3, 4), (64, 82))])
def test_stated_pixels_are_made_square(tmp_path, suffix, pixel, shape):
    path = write(tmp_path / f"v.{suffix}", [RAMP] * 20, sample_aspect_ratio=pixel)
    images = [frame.image for frame in open_source(path)]
    assert [image.shape for image in images] == [shape] * 20
    np.testing.assert_allclose(images[2][20], np.linspace(0, 255, shape[1]), atol=6)


def test_a_given_aspect_overrules_the_stated_one_and_comes_before_the_turn(tmp_path):
    path = write(tmp_path / "v.mp4", [RAMP], sample_aspect_ratio=Fraction(3))
    assert next(iter(open_source(path, aspect=2, rotate=90))).image.shape == (96, 48)


def write_raw(path, codec, rate):
    with av.open(str(path), "w", format=path.suffix[1:]) as out:
        pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream = out.add_stream(codec, rate, width=64, height=48, pix_fmt=pixels)
        for picture in noise(13):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        out.mux(stream.encode())
    return path


def test_a_raw_video_has_the_rate_that_it_states_or_is_given(tmp_path):
    path = write_raw(tmp_path / "v.h264", "libx264", 12)
    assert [frame.time for frame in open_source(path)] == pytest.approx(np.arange(13) / 12)
    assert [frame.time for frame in open_source(path, rate=8)] == pytest.approx(np.arange(13) / 8)


def test_a_missing_rate_is_asked_for_and_a_needless_one_refused(tmp_path):
    path = write_raw(tmp_path / "v.mjpeg", "mjpeg", 12)
    with pytest.raises(InputError, match="--rate"):
        open_source(path)
    assert [frame.time for frame in open_source(path, rate=8)] == pytest.approx(np.arange(13) / 8)
    with pytest.raises(InputError, match="times of its own"):
        open_source(write(tmp_path / "v.mp4", [RAMP]), rate=8)


def numbered(count):
    """Noisy pictures whose top rows spell their number."""
    pictures = noise(count)
    pictures[:, :16] = (np.arange(count)[:, None, None] >> np.arange(64) // 8 & 1) * 255
    return pictures


@pytest.mark.parametrize(
    ("suffix", "lost_bytes"), [("ts", 1316), ("ts", 20 * 1316), ("mkv", 9000), ("mp4", 9000)]
)
def test_a_video_goes_on_past_damage_with_true_times(tmp_path, caplog, suffix, lost_bytes):
    path = write(tmp_path / f"v.{suffix}", numbered(120), gop_size=10, options={"crf": "10"})
    content = path.read_bytes()
    start = len(content) // 2 // 188 * 188
    filling = b"" if suffix == "ts" else bytes(lost_bytes)
    path.write_bytes(content[:start] + filling + content[start + lost_bytes :])
    source = open_source(path)
    frames = list(source)
    assert source.damaged == 120 - len(frames) > 0 and len(frames) > 95
    assert [frame.number for frame in frames] == [round(frame.time * 25) for frame in frames]
    for frame in frames[:40] + frames[-30:]:
        assert (frame.image[4, 4::8] > 127) @ (1 << np.arange(8)) == frame.number
    (warning,) = caplog.messages
    assert f"lost {source.damaged} frame" in warning


def test_a_pause_in_a_whole_video_is_no_damage(tmp_path, caplog):
    source = open_source(write(tmp_path / "v.mkv", noise(5), milliseconds=[0, 40, 80, 900, 940], sound=1))
    assert [frame.number for frame in source] == list(range(5)) and not source.damaged and not caplog.text


def test_real_faults(data, caplog):
    def read(name, **settings):
        frames = list(open_source(data / "faults" / name, **settings))
        return len(frames), round(frames[-1].time, 2), frames[-1].image.shape

    assert read("wide-pixels.mp4") == read("square-pixels.mp4")
    assert read("raw-12-fps.h264")[:2] == (41, 3.33)
    assert read("raw-untimed-8-fps.h264", rate=8)[:2] == (27, 3.25)
    with pytest.raises(InputError, match="--rate"):
        read("raw-untimed-8-fps.h264")
    assert read("lost-datagram.ts")[:2] == (203, 25.38) and "lost 1 frame " in caplog.text


def test_every_level_of_videos_range_is_stretched_exactly():
    frame = av.VideoFrame(256, 2, "yuv420p")
    np.frombuffer(frame.planes[0], np.uint8).reshape(2, -1)[:, :256] = np.arange(256)
    expected = np.round((np.arange(256) - 16) * 255 / 219).clip(0, 255)
    np.testing.assert_array_equal(LumaConverter()(frame), [expected] * 2)


@pytest.mark.parametrize("suffix", ["mp4", "avi", "png"])
def test_colour_is_there_on_request_and_turned_like_the_luma(tmp_path, suffix):
    picture = np.full((48, 64, 3), (200, 120, 40), np.uint8)
    picture[:, 32:] = (30, 60, 220)
    path = tmp_path / f"v.{suffix}"
    if suffix == "png":
        Image.fromarray(picture[..., ::-1]).save(path)
    else:
        with av.open(str(path), "w") as out:
            stream = out.add_stream(KINDS[suffix][0], 25, width=64, height=48, pix_fmt=KINDS[suffix][1])
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")) + stream.encode())
    (frame,) = open_source(path, rotate=90)
    assert np.abs(frame.colour().astype(int) - np.rot90(picture, -1)).mean() < 4


def test_a_grey_source_has_no_colour(tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "v.png")
    for path in (tmp_path / "v.png", write(tmp_path / "v.mkv", [RAMP], "ffv1", "gray")):
        assert next(iter(open_source(path))).colour() is None


def test_sound_that_starts_late_does_not_end_the_video(data):
    frames = [frame.time for frame in open_source(data / "faults" / "late-sound.ts")]
    assert (len(frames), frames[-1]) == (800, pytest.approx(31.96))


def test_a_stream_that_appears_after_the_file_was_opened(tmp_path):
    with (path := tmp_path / "late.ts").open("wb") as file:
        for has_sound, frames in ((False, 100), (True, 10)):
            with av.open(file, "w", format="mpegts") as out:
                video = out.add_stream("libx264", 5, width=64, height=48)
                if has_sound:
                    silence = av.AudioFrame.from_ndarray(np.zeros((1, 4608), np.int16), "s16", "mono")
                    silence.sample_rate = 32000
                    out.mux(out.add_stream("mp2", 32000, layout="mono").encode(silence))
                for _ in range(frames):
                    out.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64), np.uint8), "gray")))
                out.mux(video.encode())
    assert sum(1 for _ in open_source(path)) == 110
