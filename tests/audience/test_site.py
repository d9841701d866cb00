import re
from pathlib import Path

import pytest

from edgegaze.audience import Camera, Mask, Site, Zone, load_site
from edgegaze.errors import InputError

ZONE = '[[zone]]\nname = "Café"\nx = -1.5\ny = 0\nwidth = 1\nheight = 0.5\n'
TEXT = f'[camera]\nid = "door"\ntilt = -10\n{ZONE}[[mask]]\nleft = 0\ntop = 0\nright = 0.2\nbottom = 1\n'


def load(tmp_path, content):
    path = tmp_path / "site.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_site(path)


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), TEXT.replace("é", "e\u0301 ")])
def test_a_file_as_editors_save_it(tmp_path, text):
    expected = Site(Camera("door", tilt=-10), (Zone("Café", -1.5, 0, 1, 0.5),), (Mask(0, 0, 0.2, 1),))
    assert load(tmp_path, text) == expected


def test_a_zone_on_a_side_wall_needs_no_width(tmp_path):
    text = ZONE.replace("width = 1", "z = 1\ndepth = 2")
    assert load(tmp_path, text).zones == (Zone("Café", -1.5, 0, 0, 0.5, 1, 2),)


def test_without_zones_the_camera_is_one(tmp_path):
    assert [zone.name for zone in load(tmp_path, "").zones] == ["camera"]


def test_the_manuals_example_loads(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "audience.md").read_text(encoding="utf-8")
    assert load(tmp_path, re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]).zones[0].name == "Screen"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[camera]\ntlit = 3", "camera.tlit is not a setting: did you mean tilt?"),
        ("[[zones]]", "zones is not a setting: did you mean zone?"),
        ("[zone]\nname = 'a'", "[[zone]], in double brackets"),
        ("camera = 3", "camera must be a table"),
        (ZONE + ZONE.replace("y = 0\n", ""), "zone[2].y is missing"),
        (ZONE.replace("width = 1", ""), "zone[1].width is missing"),
        (ZONE + ZONE.replace("Café", "CAFÉ"), "zone[2].name 'CAFÉ' is taken"),
        (ZONE.replace("Café", "None"), "zone[1].name 'None' means no zone"),
        (ZONE.replace("Café", r"a\u0000"), "zone[1].name must be text"),
        (ZONE.replace("width = 1", "width = 120"), "zone[1].width must be a number from 0 to 50 (metres)"),
        (ZONE.replace("-1.5", '"1.5 m"'), "zone[1].x must be a number"),
        (ZONE.replace("-1.5", "nan"), "zone[1].x must be a number"),
        (ZONE.replace("-1.5", "true"), "zone[1].x must be a number"),
        (ZONE.replace("-1.5", "-1,5"), "x = -1,5"),
        ("[[mask]]\nleft = 0.5\nright = 0.1\ntop = 0\nbottom = 1", "mask[1].right must be greater than left"),
        (ZONE.replace("\n", "\r"), r"[[zone]]\rname"),
        (ZONE.replace("y = ", "y =\xa0"), r"y =\xa00"),
        ("[storage]\nkeep_days = 0", "storage.keep_days must be a number from 1"),
        ("".join(ZONE.replace("Café", f"z{n}") for n in range(33)), "33 zones"),
        (TEXT.encode("utf-16"), "save it as UTF-8"),
        (b"#" * 200_000, "larger than"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"site\.toml: .*{re.escape(message)}"):
        load(tmp_path, content)
