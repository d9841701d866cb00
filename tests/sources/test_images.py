import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from edgegaze import open_source
from edgegaze.errors import InputError, SourceError
from edgegaze.sources.images import read_image

PICTURE = np.kron(np.arange(24).reshape(4, 6) * 11, np.ones((16, 16))).astype(np.uint8)

# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: PICTURE,
    2: PICTURE[:, ::-1],
    3: PICTURE[::-1, ::-1],
    4: PICTURE[::-1],
    5: PICTURE.T,
    6: np.rot90(PICTURE),
    7: PICTURE[::-1, ::-1].T,
    8: np.rot90(PICTURE, -1),
}


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation_is_applied(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"photo.{suffix}"
    Image.fromarray(STORED[orientation]).convert("RGB").save(path, exif=exif, lossless=True)
    image = read_image(path)
    assert image.dtype == np.uint8 and image.flags.c_contiguous
    np.testing.assert_allclose(image, PICTURE, atol=2)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "pgm"), ("RGB", "bmp"), ("RGBA", "png"), ("P", "png"), ("CMYK", "jpg")]
)
def test_every_colour_mode_gives_the_same_luma(tmp_path, mode, suffix):
    Image.fromarray(PICTURE).convert(mode).save(tmp_path / f"é.{suffix}")
    np.testing.assert_allclose(read_image(tmp_path / f"é.{suffix}"), PICTURE, atol=2)


def test_sixteen_bits_are_scaled_not_clipped(tmp_path):
    Image.fromarray(PICTURE.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(read_image(tmp_path / "deep.png"), PICTURE)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_truncated_file_is_refused_quietly(tmp_path, capfd, kind, kept):
    content = io.BytesIO()
    noise = np.random.default_rng(0).integers(0, 256, (96, 128), dtype=np.uint8)
    Image.fromarray(noise).save(content, kind, compression="tiff_lzw")
    (tmp_path / "cut").write_bytes(content.getvalue()[: int(kept * content.tell())])
    with pytest.raises(SourceError, match=r"cut: cannot read the image: .*damaged"):
        read_image(tmp_path / "cut")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP"])
def test_any_damage_gives_a_picture_or_one_error(tmp_path, kind):
    content = io.BytesIO()
    Image.fromarray(PICTURE[::4, ::4]).save(content, kind)
    random = np.random.default_rng(1)
    for _ in range(100):
        damaged = np.frombuffer(content.getvalue(), np.uint8).copy()
        damaged[random.integers(0, min(len(damaged), 160), 2)] = random.integers(0, 256, 2)
        damaged.tofile(tmp_path / "damaged")
        try:
            assert read_image(tmp_path / "damaged").ndim == 2
        except SourceError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("side", [9000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(SourceError, match="over 80 megapixels"):
        read_image(tmp_path / "huge.png")


def test_a_missing_picture_is_named(tmp_path):
    with pytest.raises(SourceError, match=r"gone.jpg: cannot read the image: No such file"):
        read_image(tmp_path / "gone.jpg")


@pytest.fixture
def folder(tmp_path):
    for value, name in enumerate(["1.png", "2.PNG", "10.bmp", "a9.png", "A10.png"]):
        Image.fromarray(np.full((4, 6), value, np.uint8)).save(tmp_path / name)
    for name in ("._1.png", "labels.csv", "Thumbs.db"):
        (tmp_path / name).write_text("not a picture")
    return tmp_path


def test_a_folder_comes_in_natural_order(folder):
    source = open_source(folder)
    assert (source.stills, source.live, source.length, source.dropped) == (True, False, 5, 0)
    assert [(f.image[0, 0], f.number, f.time) for f in source] == [(n, n, n / 30) for n in range(5)]


def test_a_single_picture_is_a_source(folder):
    source = open_source(folder / "10.bmp")
    assert source.stills and [frame.image[0, 0] for frame in source] == [2]


def test_a_folder_named_like_a_camera_number_is_a_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "01").mkdir()
    with pytest.raises(SourceError, match="01: the folder holds no images"):
        open_source("01")


def test_leaving_a_loop_closes_the_source_unless_a_with_block_holds_it(folder):
    source = open_source(folder)
    for _ in source:
        break
    with pytest.raises(SourceError, match="closed"):
        list(source)
    with open_source(folder) as source:
        assert next(iter(source)).number == 0
        assert [frame.number for frame in source] == [1, 2, 3, 4]
    assert source.closed


@pytest.mark.parametrize("vflip", [False, True])
@pytest.mark.parametrize("hflip", [False, True])
@pytest.mark.parametrize("rotate", [0, 90, 180, 270, -90])
def test_the_picture_is_turned_and_then_flipped(tmp_path, rotate, hflip, vflip):
    Image.fromarray(PICTURE).save(tmp_path / "one.png")
    (frame,) = open_source(tmp_path, rotate=rotate, hflip=hflip, vflip=vflip)
    expected = np.rot90(PICTURE, -rotate // 90)[:: -1 if vflip else 1, :: -1 if hflip else 1]
    np.testing.assert_array_equal(frame.image, expected)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rotate": 45}, "rotate must be"),
        ({"rate": float("nan")}, "rate must be"),
        ({"size": (0, 480)}, "size must be"),
        ({"exposure": "dark"}, "exposure must be"),
        ({"fps": 30}, "fps is not one of"),
        ({"size": (640, 480)}, "size cannot be set for a file"),
    ],
)
def test_settings_are_never_ignored(folder, settings, cause):
    with pytest.raises(InputError, match=cause):
        open_source(folder, **settings)


def test_heavy_libraries_load_only_when_needed(folder):
    program = (
        "import sys, edgegaze.cli.source_options; assert 'numpy' not in sys.modules;"
        "list(edgegaze.open_source(sys.argv[1])); assert not {'av', 'cv2'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program, folder], check=True)
