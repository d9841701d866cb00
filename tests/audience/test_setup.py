"""Setting a site up by looking: the geometry, a rendered visitor, and the file that is saved."""

import math
import tomllib
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.audience.setup import LATER_PLACES, LENS, PLACES, RATE, ZONES, Session, Visitor
from edgegaze.audience import Mask, Observer, Site, Zone, load_site
from edgegaze.audience.attention.room import bearings
from edgegaze.audience.setup.survey import Survey
from edgegaze.audience.setup.triangulation import Sightline, triangulate
from edgegaze.errors import CalibrationError, InputError, OutputError
from tests.audience.helpers import sighting

POSTER, SCREEN = ZONES.values()


def line(place, target, noise=(0, 0)):
    return Sightline(np.array(place), bearings(np.subtract(target, place)) + noise, 3)


def face(place, target, bias=(4, -3), by_eyes=True):
    direction = line(place, target, bias).axes[0]
    return sighting(None)._replace(
        position=np.array(place), direction=direction, gaze_direction=direction if by_eyes else None
    )


def stand(survey, people):
    """`people` gives the faces in view, for the target that is asked for."""
    survey.begin()
    for time in np.arange(0, 30, 0.125):
        if survey.target:
            survey.see(time, people(LENS if survey.target == "camera" else POSTER))


def test_a_zone_on_a_side_wall_is_found_and_not_taken_for_the_cameras_wall():
    target, places = (-1.5, -0.2, 1.2), [(-0.8, -0.3, 3.2), (0.6, -0.3, 2.8), (0.5, -0.3, 1.8)]
    lines = [line(place, target) for place in places]
    assert triangulate(lines, on_wall=False).point == pytest.approx(target, abs=1e-6)
    with pytest.raises(CalibrationError, match="do not meet on the camera's wall"):
        triangulate(lines, on_wall=True)


@pytest.mark.parametrize(
    ("targets", "on_wall"),
    [
        ([POSTER, SCREEN], True),
        ([SCREEN, POSTER], True),
        ([POSTER, POSTER, (-1, 0.5, 0)], True),
        ([POSTER, SCREEN, POSTER], False),
        ([(-2, -0.3, 0), (0, -0.3, 0), (2, -0.3, 0)], False),  # They meet behind the person.
        ([(-0.8, -0.3, 0), (0, -0.3, 0), (0.8, -0.3, 0)], False),  # They are parallel.
    ],
)
def test_looks_that_do_not_meet_are_refused(targets, on_wall):
    with pytest.raises(CalibrationError, match=r"do not meet|parallel"):
        triangulate(list(map(line, PLACES, targets)), on_wall=on_wall)


def test_honest_looks_are_seldom_refused_and_the_doubt_holds():
    rng, held = np.random.default_rng(0), []
    for _ in range(200):
        try:
            point, doubt = triangulate([line(at, POSTER, rng.normal(0, 3, 2)) for at in PLACES], on_wall=True)
            held.append(math.dist(point, POSTER) < doubt < 0.7)
        except CalibrationError:
            pass
    assert len(held) >= 195 and np.mean(held) >= 0.95


@pytest.mark.parametrize("by_eyes", [True, False])
def test_a_look_at_the_camera_takes_out_the_bias_whoever_else_is_there(by_eyes):
    survey = Survey()
    for place in PLACES:
        stand(
            survey,
            lambda at, place=place: {1: face((1, 0, 3), (4, 0, 0)), 2: face(place, at, by_eyes=by_eyes)},
        )
    assert survey.centre.point == pytest.approx(POSTER, abs=1e-6)
    assert (survey.centre.uncertainty > 0.5) != by_eyes


@pytest.mark.parametrize(
    ("people", "message"),
    [
        (lambda at: {}, "No face"),
        (lambda at: {1: face(PLACES[1], at)._replace(eyes_shut=True)}, "No face"),
        (lambda at: {1: face(PLACES[1], (-2, 0, 0))}, "Look into the lens"),
        (lambda at: {1: face(PLACES[1], at), 2: face(PLACES[2], at)}, "Someone else"),
        (lambda at: {1: face(PLACES[0], at)}, "You stood here before"),
        (lambda at: {at is LENS: face(PLACES[1], at)}, "turned out of view"),
        (lambda at: {1: face(PLACES[1], at, by_eyes=at is LENS)}, "eyes could not be read"),
        (lambda at, rng=np.random.default_rng(0): {1: face(PLACES[1], at, rng.normal(0, 9, 2))}, "wandered"),  # noqa: B008
    ],
)
def test_a_spoilt_look_says_why_and_keeps_the_others(people, message):
    survey = Survey()
    stand(survey, lambda at: {1: face(PLACES[0], at)})
    with pytest.raises(CalibrationError, match=message):
        stand(survey, people)
    assert (len(survey.lines), survey.target) == (1, None)


def test_a_rendered_visitor_sets_up_two_zones_under_an_unknown_tilt(yunet):
    session, zones = Session(Visitor(1)), []
    for name, truth in ZONES.items():
        point, doubt = session.survey([truth] * 3).centre
        assert math.dist(point, truth) < min(0.3, doubt)
        zones.append(Zone(name, *point[:2], 0.6, 0.6, point[2]))
    with pytest.raises(CalibrationError, match="do not meet"):
        session.survey([POSTER, SCREEN])
    session.watcher.finish()
    session.watcher.change(Observer(Site(zones=tuple(zones))))
    session.visitor.head_share = 0.6
    for place in LATER_PLACES:
        for name, truth in ZONES.items():
            assert session.zones_seen(place, truth) == [name] * RATE


FILE = """# Our shop
[camera]
tilt = -10  # roughly

# Left of the door
[[zone]]
name = 'Poster'  # changed on Mondays
x = -1
y = -0.50
width = 1
height = 1

# The mirror
[[mask]]
left = 0
top = 0
right = 0.2
bottom = 1

# Right of the door
[[zone]]
name = "Shelf"
x = 2
y = 0
z = 1
depth = 1
height = 1

# The law says so
[storage]
keep_days = 30
"""
INLINE = 'zone = [{name = "Poster", x = -1, y = -0.5, width = 1, height = 1}, {name = "Shelf", x = 2, y = 0, '
INLINE += "depth = 1, z = 1, height = 1}]  # Ours\nmask = [{left = 0, top = 0, right = 0.2, bottom = 1}]"
NEW = {"name": 'Café "#1"\\', "x": 0.5, "y": 0, "width": 0.6, "height": 0.6}


def editor_of(path, observe=lambda site: site):
    editor = pytest.importorskip("edgegaze.audience.setup.editor").Editor
    return editor(path, load_site(path) if path else Site(), observe)


def save(editor, change):
    draft = editor.message()["tables"]
    change(draft)
    return editor.save(draft, editor.message()["tables"])


def test_saving_changes_only_what_was_changed_and_keeps_each_earlier_file(tmp_path):
    (path := tmp_path / "site.toml").write_text(FILE)
    editor = editor_of(path)
    save(editor, lambda draft: draft["zone"][0].update(x=-1.25))
    assert path.read_text() == FILE.replace("x = -1", "x = -1.25")
    save(editor, lambda draft: draft["zone"].append(NEW))
    assert (tmp_path / "site.toml.1").read_text() == FILE
    assert (tmp_path / "site.toml.2").read_text() == FILE.replace("x = -1", "x = -1.25")


def test_a_new_key_stays_above_the_next_comment(tmp_path):
    (path := tmp_path / "site.toml").write_text(FILE)
    save(editor_of(path), lambda draft: draft["zone"][0].update(z=0.1))
    assert path.read_text() == FILE.replace("\n# The mirror", "z = 0.1\n\n# The mirror")


@pytest.mark.parametrize(
    "text", [FILE, "\ufeff" + FILE.replace("\n", "\r\n"), FILE.rstrip(), INLINE], ids=range(4)
)
@pytest.mark.parametrize("gone", [0, 1])
def test_comments_and_other_keys_survive_any_change(tmp_path, text, gone):
    (path := tmp_path / "site.toml").write_bytes(text.encode())
    before = load_site(path)

    def change(draft):
        del draft["zone"][gone]
        draft["zone"][0]["name"] = "Renamed"
        draft["zone"].append(NEW)
        draft["mask"] = [{"left": 0.5, "top": 0, "right": 1, "bottom": 0.5}]

    site, _ = save(editor_of(path), change)
    zones = replace(before.zones[1 - gone], name="Renamed"), Zone(**NEW)
    assert site == load_site(path) == replace(before, zones=zones, masks=(Mask(0.5, 0, 1, 0.5),))
    saved = path.read_bytes().decode()
    comments = {row[row.index("#") :] for row in text.splitlines() if "#" in row}
    own = [{"# Left of the door", "# changed on Mondays"}, {"# Right of the door"}][gone] | {"# The mirror"}
    assert {comment for comment in comments if comment in saved} == comments - own
    assert saved.count("\r") == saved.count("\n") * ("\r" in text) and saved[0] == text[0]


def test_without_a_configuration_one_is_made_but_none_is_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    editor = editor_of(None)
    assert "--config site.toml" in save(editor, lambda draft: draft["zone"].append(NEW))[1]
    assert tomllib.loads((tmp_path / "site.toml").read_text()) == {"zone": [NEW]}
    assert "not in use" in editor_of(None).message()["warnings"][0]
    with pytest.raises(InputError, match="not in use"):
        save(editor_of(None), lambda draft: None)
    assert save(editor, lambda draft: draft["zone"].clear())[0] == Site()


def test_an_empty_file_is_filled_and_not_kept(tmp_path):
    (path := tmp_path / "site.toml").touch()
    save(editor_of(path), lambda draft: draft["zone"].append(NEW))
    assert [tomllib.loads(each.read_text()) for each in tmp_path.iterdir()] == [{"zone": [NEW]}]


def test_a_draft_that_would_lose_something_is_refused(tmp_path):
    (path := tmp_path / "site.toml").write_text(FILE)
    editor, tables = editor_of(path), editor_of(path).message()["tables"]

    def refuse(site):
        raise InputError("the model knows a zone")

    for attempt, message in [
        (lambda: save(editor, lambda draft: draft["zone"][1].update(name="POSTER")), "is taken"),
        (lambda: save(editor, lambda draft: draft["zone"][0].update(x=None)), "must be a number"),
        (lambda: editor.save([], tables), "a draft has"),
        (lambda: editor.save(tables, None), "a draft has"),
        (lambda: save(editor_of(path, refuse), lambda draft: draft["zone"].clear()), "the model knows"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    path.chmod(0o444)
    with pytest.raises(OutputError, match="read-only"):
        save(editor, lambda draft: draft["zone"].clear())
    path.chmod(0o644)
    assert [each.read_text() for each in tmp_path.iterdir()] == [FILE]
    path.write_text(FILE.replace("tilt = -10", "tilt = -10,"))
    with pytest.raises(InputError, match="not valid TOML"):
        save(editor, lambda draft: None)
    path.write_text(FILE.replace('"Shelf"', "'''\n[Top] shelf'''"))
    with pytest.raises(InputError, match="Edit it by hand"):
        save(editor_of(path), lambda draft: None)


def test_a_draft_is_warned_of_zones_that_are_too_close():
    draft = {"zone": [NEW, NEW | {"name": "Near", "x": 0.7}], "mask": []}
    (warning,) = editor_of(None).check(draft, {"zone": [], "mask": []})["warnings"]
    assert "too close together to tell apart" in warning


@pytest.mark.parametrize(
    ("gone", "start", "stop"), [(0, "# Left of", "# The mirror"), (1, "# Right of", "# The law")]
)
def test_a_removed_zone_takes_its_own_comments_along(tmp_path, gone, start, stop):
    text = FILE.replace("height = 1\n", "height = 1\n# height = 2\n")
    (path := tmp_path / "site.toml").write_text(text)
    save(editor_of(path), lambda draft: draft["zone"].pop(gone))
    assert path.read_text() == text[: text.index(start)] + text[text.index(stop) :]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("x = 2", "x = 3"), "site.toml.1."),
        (("'Poster'", "'Bill'"), "site.toml.1."),
        (("right = 0.2", "right = 0.3"), "site.toml.1."),
        (("y = -0.50", "y = -0.75"), "site.toml.1."),
        (("tilt = -10", "tilt = 0"), "camera.tilt moves every look: find surveyed zones again."),
        (("keep_days = 30", "keep_days = 7"), "[storage] takes effect when watch next starts."),
        (("[camera]", '[camera]\nsource = "usb"'), "the source takes effect when watch next starts."),
    ],
)
def test_a_draft_is_merged_with_an_edit_by_hand(tmp_path, edit, words):
    (path := tmp_path / "site.toml").write_text(FILE)
    editor = editor_of(path)
    path.write_text(FILE.replace(*edit))
    site, told = save(
        editor, lambda draft: (draft["zone"][0].update(x=-1.25), draft["mask"][0].update(top=0.5))
    )
    assert path.read_text() == FILE.replace(*edit).replace("x = -1", "x = -1.25").replace(
        "top = 0", "top = 0.5"
    )
    assert site == load_site(path) and told.endswith(words)


def move(x):
    return lambda draft: draft["zone"][0].update(x=x)


def remove(draft):
    del draft["zone"][0]


def add(**values):
    return lambda draft: draft["zone"].append(NEW | values)


@pytest.mark.parametrize(
    ("mine", "theirs", "clash", "if_mine", "if_theirs"),
    [
        (move(-2), move(-3), "'Poster' has another x there", [-2, 2], [-3, 2]),
        (move(-2), remove, "'Poster' was removed there", [2, -2], [2]),
        (remove, move(-3), "'Poster' was removed here", [2], [-3, 2]),
        (add(x=4), add(x=5), "has another x there", [-1, 2, 4], [-1, 2, 5]),
        (move(-2), move(-2), None, [-2, 2], [-2, 2]),
        (remove, remove, None, [2], [2]),
        (add(), add(), None, [-1, 2, 0.5], [-1, 2, 0.5]),
        (add(), add(name="Other"), None, [-1, 2, 0.5, 0.5], [-1, 2, 0.5, 0.5]),
        (lambda draft: draft["zone"][1].update(x=3), remove, None, [3], [3]),
    ],
)
def test_two_pages_that_began_on_one_file(tmp_path, mine, theirs, clash, if_mine, if_theirs):
    for prefer, expected in (("mine", if_mine), ("theirs", if_theirs)):
        (path := tmp_path / f"{prefer}.toml").write_text(FILE)
        editor = editor_of(path)
        base, draft = editor.message()["tables"], editor.message()["tables"]
        mine(draft)
        save(editor, theirs)
        assert ("base" in editor.check(draft, base)) == (clash is None)
        if clash:
            with pytest.raises(InputError, match=clash):
                editor.save(draft, base)
        editor.save(draft, base, prefer if clash else None)
        assert [zone.x for zone in load_site(path).zones] == expected


def test_the_earlier_file_is_private_since_it_may_hold_a_password(tmp_path):
    (path := tmp_path / "site.toml").write_text('[camera]\nsource = "rtsp://me:hunter2@127.0.0.1/a"\n')
    path.chmod(0o644)
    editor = editor_of(path)
    told = save(editor, add())[1]
    assert (tmp_path / "site.toml.1").stat().st_mode & 0o777 == 0o600
    assert "hunter2" in path.read_text() and "hunter2" not in f"{told}{editor.message()}{editor.site}"
