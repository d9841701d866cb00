import csv
import os
import random

import numpy as np
import pytest

from edgegaze.calibration import numerals
from edgegaze.calibration.samples import (
    is_site_folder,
    read_samples,
    read_site_samples,
    write_samples,
    write_site_samples,
)
from edgegaze.errors import InputError, OutputError
from edgegaze.sources.images import read_image

PICTURE = np.random.default_rng(0).integers(0, 256, (12, 16), dtype=np.uint8)


@pytest.fixture
def labelled(tmp_path):
    (tmp_path / "day 1").mkdir()
    for name in ("a.jpg", "day 1/é.jpg"):
        (tmp_path / name).touch()

    def write(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return tmp_path

    return write


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "text",
    [
        "file,x,y\na.jpg,0.5,1867\nday 1/é.jpg,-12.25,3\n",
        "\ufefffile,x,y\r\na.jpg,0.5,1867\r\nday 1\\é.jpg,-12.25,3",
        "file,x,y\ra.jpg,.5,1867.\r./day 1/é.jpg,−12.25,+3\r",
        "File;X;Y\na.jpg;0,5;1867\nday 1/é.jpg;-12,25;3\n",
        "sep=;\nfile;x;y\na.jpg;0,5;1.867\nday 1/é.jpg;-12,25;3\n",
        "file\tx\ty\na.jpg\t5E-01\t1\u202f867\nday 1/é.jpg\t-12.25\t3\n",
        'My file, of "gaze,,\n,,\n FILE , x , y ,\n\na.jpg, 0.5, 1867,\n,,,\nday 1/é.jpg, -12.25, 3,\n,,\n',
        '"","y","note","file","x"\n"1","1,867","a,\nb","a.jpg","0.5"\n"2","3","","day 1/é.jpg","-12.25"\n',
        'file,x,y\na.jpg,"0,5",1867\nday 1/é.jpg,"-12,25",3\n',
        "# file,x,y\na.jpg,0.5,1867\n# file,x,y\nday 1/é.jpg,-12.25,3\n",
    ],
)
def test_spreadsheet_forms_read_alike(labelled, text):
    folder = labelled(text)
    expected = [(folder / "a.jpg", (0.5, 1867)), (folder / "day 1" / "é.jpg", (-12.25, 3))]
    assert read_samples(folder) == read_samples(folder / "labels.csv") == expected
    assert not is_site_folder(folder)

    added = write_samples(folder, [(PICTURE, (1.234, -1e-7))], add=True)
    assert read_samples(folder) == [*expected, (added[0].path, (1.234, -1e-7))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("a.jpg,1,2\n", "no header row"),
        ("file,x,y\n", "no rows"),
        ("file,x\na.jpg,1\n", "needs one each of the columns file, x, y, but has file, x"),
        ("file,x,y,X\na.jpg,1,2,3\n", "needs one each"),
        ("file,x,y\n\na.jpg,1\n", "line 3: y is empty"),
        ("file,x,y\na.jpg,0,5,0,25\n", "line 2: more cells than the header"),
        ("file,x,y,,\na.jpg,0,5,0,25\n", "line 2: more cells than the header"),
        ("file,x,y\na.jpg,nan,2\n", "line 2: x is 'nan', not a number"),
        ("file,x,y\na.jpg,1,50%\n", "y is '50%', not a number"),
        ("file,x,y\na.jpg,1,1e999\n", "too large"),
        ("file;x;y\na.jpg;1.867;2\n", "x is '1.867', which may be decimals or thousands"),
        ('file,x,y\na.jpg,"1,867",2\n', "decimals or thousands"),
        ("file,x,y\nb.jpg,1,2\n", "line 2: 'b.jpg': no such image"),
        ("file,x,y\na\0.jpg,1,2\n", "no such image"),
        ("file,x,y\na.jpg,1,2\na.jpg,3,4\n", "line 3: 'a.jpg' has another label on line 2"),
    ],
)
def test_bad_labels_are_named(labelled, text, cause):
    with pytest.raises(InputError, match=rf"labels.csv.*{cause}"):
        read_samples(labelled(text))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_with_the_cure(labelled, encoding):
    with pytest.raises(InputError, match="save it as CSV UTF-8"):
        read_samples(labelled("file,x,y\nday 1/é.jpg,1,2\n", encoding))


def test_what_is_no_samples_folder_is_named(labelled, tmp_path):
    for path, cause in [
        ("gone", "no such folder"),
        ("day 1", "has no labels.csv"),
        ("a.jpg", "are a folder"),
    ]:
        with pytest.raises(InputError, match=f"{path}: .*{cause}"):
            read_samples(tmp_path / path)
    os.truncate(labelled("") / "labels.csv", 33_000_000)
    with pytest.raises(InputError, match="over 32 MB"):
        read_samples(tmp_path)


def test_numbers_survive_spelling():
    draw = random.Random(0)
    for _ in range(2000):
        value = round(draw.uniform(-1, 1) * 10 ** draw.randint(-6, 18), draw.randint(0, 8)) + 0.0
        mark = draw.choice(".,")
        assert numerals.parse(numerals.spell(value, mark), None, point_is_decimal=False) == value


def test_site_labels_with_and_without_people(labelled):
    folder = labelled("file;Zone\na.jpg;None\nday 1/é.jpg; Cafe\u0301  menu\n")
    assert is_site_folder(folder)
    write_site_samples(folder, [(PICTURE, "café menu", "007")], add=True)
    expected = [("none", ""), ("Café menu", ""), ("Café menu", "007")]
    assert [sample[1:] for sample in read_site_samples(folder)] == expected


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    names = ["=1+1", "-left", "@door", "'=quoted", "'plain", 'a,b;"c"']
    write_site_samples(tmp_path, [(PICTURE, name, name) for name in names])
    assert [sample[1:] for sample in read_site_samples(tmp_path)] == [(name, name) for name in names]
    with open(tmp_path / "labels.csv", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@"]


def test_written_samples_are_lossless_and_private(tmp_path):
    folder = tmp_path / "me.samples"
    written = write_samples(folder, [(PICTURE, (0.1, 1 / 3)), (PICTURE[:, ::2], np.float32([2, 3]))])
    assert read_samples(folder) == written
    assert [sample.target for sample in written] == [(0.1, 1 / 3), (2, 3)]
    np.testing.assert_array_equal(read_image(written[1].path), PICTURE[:, ::2])
    assert [path for path in (folder, *folder.iterdir()) if path.stat().st_mode & 0o077] == []


def test_writing_again_keeps_the_earlier_samples(tmp_path):
    sittings = [write_samples(tmp_path, [(PICTURE // n, (n, n))]) for n in (1, 2, 3)]
    assert [read_samples(tmp_path / f"labels{part}.csv") for part in (".1", ".2", "")] == sittings
    np.testing.assert_array_equal(read_image(sittings[0][0].path), PICTURE)


def test_adding_keeps_titles_and_other_columns(labelled):
    text = "Tuesday;;;\nnote;file;y;x\nblinked?;a.jpg;0,5;1\n"
    folder = labelled(text)
    write_samples(folder, [(PICTURE, (0.25, 2))], add=True)
    assert (folder / "labels.csv").read_text() == text + ";00001.png;2;0,25\n"


@pytest.mark.parametrize("add", [False, True])
def test_a_failed_write_leaves_the_folder_as_it_was(tmp_path, monkeypatch, add):
    write_samples(tmp_path, [(PICTURE, (1, 2))])
    before = snapshot(tmp_path)
    for bad in [(PICTURE / 2, (1, 2)), (PICTURE, (np.nan, 2))]:
        with pytest.raises(InputError):
            write_samples(tmp_path, [(PICTURE, (3, 4)), bad], add=add)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    for step in ("fsync", "replace"):
        with monkeypatch.context() as patch, pytest.raises(OutputError, match="No space left"):
            patch.setattr(os, step, full_disk)
            write_samples(tmp_path, [(PICTURE, (3, 4))], add=add)
    assert snapshot(tmp_path) == before


def test_the_two_kinds_are_not_mixed(tmp_path):
    write_samples(tmp_path, [(PICTURE, (1, 2))])
    with pytest.raises(InputError, match="columns file, zone, but has file, x, y"):
        write_site_samples(tmp_path, [(PICTURE, "door", "")], add=True)
