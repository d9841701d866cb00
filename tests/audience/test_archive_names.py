"""Which camera a recorder's file is from and when it began, without any video."""

from datetime import UTC, datetime, timedelta, timezone
from fractions import Fraction
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edgegaze.audience.archive import chunks, dating, layouts, naming, survey, timeline
from edgegaze.audience.archive.intake import Intake
from edgegaze.audience.archive.ledger import Ledger
from edgegaze.audience.archive.recording import Recording
from edgegaze.audience.archive.request import Request
from edgegaze.audience.archive.stamps import name_format
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.writing import VisitWriter
from edgegaze.errors import InputError
from tests.audience.helpers import NOON

PARIS = ZoneInfo("Europe/Paris")


def file(name, seconds=60, created=None, modified=0, content=None):
    times = {"seconds": Fraction(seconds), "created": created, "modified": modified}
    return name, times | {"fingerprint": content or name}


@pytest.fixture
def take(tmp_path, monkeypatch):
    """The intake of a folder `shop` whose files are only described."""
    root = tmp_path / "shop"
    root.mkdir()

    def take(*files, zone=UTC, **asked):
        facts = dict(file(each) if isinstance(each, str) else each for each in files)

        def examine(recording, *_, **__):
            for key, value in (facts[recording.name] | {"gaps": []}).items():
                setattr(recording, key, value)

        monkeypatch.setattr(survey, "videos_in", lambda *_: [root / name for name in facts])
        monkeypatch.setattr(Recording, "examine", examine)
        writer = VisitWriter(None)
        intake = Intake(root, Request(time_zone=zone, **asked), {}, Ledger(writer, "", "", is_named=False))
        intake.take()
        writer.close()
        return intake

    return take


@pytest.fixture
def placed(take):
    def placed(*files, since=NOON, **asked):
        """Seconds after noon, by camera; and the questions."""
        intake = take(*files, **asked)
        starts = {
            camera: [round(float(part.start) - since, 3) for part in timeline.parts_of(found)]
            for camera, found in intake.cameras.items()
        }
        return starts, [each.problem for each in intake.files if each.problem]

    return placed


@pytest.mark.parametrize(
    ("name", "camera", "after"),
    [
        ("door_20260301_130507.mp4", "door", 307),
        ("20260301T120507Z.mkv", "shop", 307),
        ("recordings/till/2026-03-01_13-05-07-250000.mp4", "till", 307.25),
        ("ch01_20260301130507.mp4", "ch01", 307),
        ("out_20260301130507.mp4", "out", 307),
        ("192.168.1.64_02_20260301130507123.mp4", "192.168.1.64_02", 307.123),
        ("NVR_ch3_main_20260301130507_20260301140000.dav", "NVR_ch3", 307),
        ("yard/2026-03-01/001/dav/13/13.05.07-13.15.00[R][0@0][0].dav", "yard 001", 307),
        ("Mp4Record/2026-03-01/RecM01_20260301_130507_131000_6D28808_1A468F9.mp4", "shop", 307),
        ("2026/03/01/Front Door_00_20260301130507.mp4", "Front Door_00", 307),
        ("2026/03/01/13/130507.mp4", "shop", 307),
        ("Store 2024/2026-03-01/door/130507.mp4", "Store 2024 door", 307),
        ("recordings/2026-03-01/12/back_door/05.07.mp4", "back_door", 307),
        ("north/recordings/2026-03-01/12/12/05.07.mp4", "north 12", 307),
        ("Camera1/2026-03-01/13-05-07.mp4", "Camera1", 307),
        ("17-20260301130507.mkv", "shop", 307),
        ("record/20260301/13/05.mp4", "shop", 300),
        ("hall/2026030113/05M07S_1772366707.mp4", "hall", 307),
        ("Door/20260301PM/Door-20260301-130507-1772366707.mp4", "Door", 307),
        ("door.20260301_120507Z.mp4", "door", 307),
        ("2026-03-01 1.05.07 PM cam 2.mov", "cam2", 307),
        ("porte é_2026-03-01T07:05:07-05:00.mp4", "porte é", 307),
        ("door_2026-03-01T07-05-07-0500.mp4", "door", 307),
        ("VID_20260301_130507.mp4", "shop", 307),
        ("door_20260301_1305.mp4", "door", 300),
        ("20260301_130507 (1).ts", "shop", 307),
        ("Gate 3-13-2026, 14.05.07 GMT+2 - 3-13-2026, 14.10.00 GMT+2.mp4", "Gate", 12 * 86400 + 307),
    ],
)
def test_recorders_names(placed, name, camera, after):
    assert placed(name, zone=PARIS) == ({camera: [after]}, [])


@pytest.mark.parametrize(
    ("names", "doubt", "layout", "cameras"),
    [
        (["20260301_120000_door.mp4", "20260301_120200_till.mp4"], layouts.WORDS_AFTER,
         "%Y%m%d_%H%M%S_{camera}", {"door": [0], "till": [120]}),
        (["20260301_120000 person.mp4", "20260301_120200 vehicle.mp4"], layouts.WORDS_AFTER,
         "%Y%m%d_%H%M%S *", {"shop": [0, 120]}),
        (["2026-03-01/01/120000.mp4", "2026-03-01/12/120200.mp4"], layouts.NUMBERED_FOLDER,
         "%Y-%m-%d/{camera}/%H%M%S", {"01": [0], "12": [120]}),
        (["door_20260301_050000-0700.mp4"], layouts.OFFSET_OR_END, "%Y%m%d_%H%M%S%z", {"door": [0]}),
        ([f"seg{n}_20260301_120{n}00.ts" for n in range(3)], naming.COUNTER,
         "seg*_%Y%m%d_%H%M%S.ts", {"shop": [0, 60, 120]}),
        (["door_01-03-2026_120000.mp4"], dating.DAY_OR_MONTH, "%d-%m-%Y_%H%M%S", {"door": [0]}),
        (["260301120000_ab.mp4"], dating.NO_DATE, "%y%m%d%H%M%S_*", {"shop": [0]}),
    ],
)  # fmt: skip
def test_a_doubt_counts_nothing_until_the_layout_is_given(placed, names, doubt, layout, cameras):
    assert placed(*names) == ({}, [doubt] * len(names))
    assert placed(*names, name_format=layout) == (cameras, [])


def test_what_settles_whether_the_day_is_the_month(placed):
    doubtful = "door_01-03-2026_120000.mp4"
    assert placed(doubtful, "door_13-03-2026_120000.mp4")[0] == {"door": [0, 12 * 86400]}
    assert placed(file(doubtful, created=NOON + 2))[0] == {"door": [0]}


@pytest.mark.parametrize(
    "layout", ["%Y%m%d", "%Y%m%d%H%M%M", "%Y%m%d%I%M", "%Y%m%d%H%M%q", "{camera}%Y%m%d%H%M{camera}"]
)
def test_a_layout_that_cannot_be_used(layout):
    with pytest.raises(InputError, match="--name-format needs"):
        name_format(layout)


def test_without_a_date_in_the_name(placed):
    assert placed(file("IMG_0042.mov", created=NOON + 5), file("x.mp4", modified=NOON)) == (
        {"shop": [5]},
        [dating.NO_DATE],
    )
    pieces = [file(f"door{number}.mp4", number, created=NOON) for number in (10, 2, 1)]
    assert placed(*pieces) == ({}, [dating.NO_DATE] * 3)
    assert placed(*pieces, start=NOON + 100)[0] == {"door": [100, 101, 103]}
    assert placed("cam1.mp4", "cam2.mp4", start=NOON)[0] == {"cam1": [0], "cam2": [0]}


@pytest.mark.parametrize("layout", ["20260301_{:04}.mp4", "2026-03-01/{:06}.mp4"])
def test_a_counter_is_not_taken_for_a_time(placed, layout):
    assert placed(*(file(layout.format(number), 300) for number in (1, 2, 3))) == ({}, [dating.NO_DATE] * 3)


def test_the_hours_that_come_twice_or_never(placed):
    change = datetime(2026, 10, 25, 1, tzinfo=UTC).timestamp()
    names = [f"20261025_{clock}00.mp4" for clock in ("0150", "0215", "0240", "0205", "0230", "0255", "0320")]
    starts, _ = placed(*(file(name, 1500) for name in names), zone=PARIS, since=change)
    assert starts == {"shop": list(range(-4200, 4801, 1500))}
    assert placed(names[1], zone=PARIS) == ({}, [dating.TWICE])
    assert placed(file(names[1], modified=change + 960), zone=PARIS, since=change)[0] == {"shop": [900]}
    overwritten = [file(f"20261025_0{hour}0000.mp4", 3600) for hour in (1, 2, 3)]
    assert placed(*overwritten, zone=PARIS)[1] == [dating.TWICE]
    assert placed("20260329_023000.mp4", zone=PARIS) == ({}, [dating.NEVER])
    reolink = [f"RecM02_{summer}20261025_021500_021600_6732828_983366.mp4" for summer in ("DST", "")]
    assert placed(*reolink, zone=PARIS, since=change) == ({"shop": [-2700, 900]}, [])


def test_a_name_that_is_whole_hours_from_the_metadata_is_in_another_zone(placed):
    honest = file("20260301_070000.mp4", created=NOON + 2)
    assert placed(honest, zone=PARIS) == ({}, [dating.WRONG_ZONE.format(6)])
    assert placed(honest, zone=ZoneInfo("America/New_York")) == ({"shop": [0]}, [])
    assert placed(honest, zone=timezone(timedelta(hours=1))) == ({"shop": [-6 * 3600]}, [])
    local_as_utc = file("20260301_130000.mp4", created=NOON + 3600)
    closed_at_its_end = file("20260301_130000.mp4", 7200, created=NOON + 7200)
    assert placed(local_as_utc, zone=PARIS) == placed(closed_at_its_end, zone=PARIS) == ({"shop": [0]}, [])


def test_rounded_names_join_up_and_gaps_stay(placed):
    files = [file(f"20260301_1200{second:02}.mp4", Fraction(13, 2)) for second in (0, 6, 13, 30)]
    assert placed(*files)[0] == {"shop": [0, 6.5, 13, 30]}
    files = [file(f"20260301_1200{second:02}.mp4", Fraction(5, 4)) for second in range(5)]
    assert placed(*files)[0] == {"shop": [0, 1.25, 2.5, 3.75, 5]}


def test_a_name_does_not_depend_on_the_other_files(placed):
    names = ["ch01_20260301_120000.mp4", "02_20260301_120000.mp4", "till/20260301_120000.mp4"]
    names.append("2026-03-01/12/yard/00.00.mp4")
    together = placed(*names, name="north")[0]
    assert list(together) == ["north 02", "north ch01", "north till", "north yard"]
    assert {camera for name in names for camera in placed(name, name="north")[0]} == set(together)
    for name in ("20260301_120000.mp4", "door_20260301_120000.mp4"):
        assert list(placed(name, name="north")[0]) == ["north"]


def test_copies_and_overlaps_count_once(take, placed):
    names = ["door/20260301_120000.mp4", "door/20260301_120000 - Copy.mp4", "backup/door/20260301_120000.mp4"]
    names.append("usb stick/20260301_120000.mp4")
    assert placed(*(file(name, content="same") for name in names)) == ({"door": [0]}, [])
    parts = timeline.parts_of(take("20260301_120000.mp4", "20260301_120050.mp4").cameras["shop"])
    assert [(part.begin - NOON, part.stop - NOON) for part in parts] == [(0, 60), (60, 110)]


def test_a_recorders_cameras_stay_apart_though_they_write_the_same_blank_file(placed):
    files = [file(f"2026-03-01/12/{camera}/00.00.mp4", content="blank") for camera in ("in", "out")]
    assert placed(*files)[0] == {"in": [0], "out": [0]}


def test_exports_are_footage_only_in_a_folder_of_their_own():
    path = Path("/media/exports/door_20260313_130507-20260313_130510_k3x9qa.mp4")
    assert layouts.read_path(path, Path("/media")).layout.skipped
    reading = layouts.read_path(path, path.parent)
    assert (reading.label, reading.layout.skipped) == ("door", "")


def test_chunks_leave_nothing_out_and_hand_over_in_a_lull():
    rng = np.random.default_rng(0)
    for _ in range(50):
        footage = spans.union((NOON + a, NOON + a + b) for a, b in rng.integers(1, 500, (4, 2)) * (3, 1))
        planned = list(chunks.plan(footage))
        assert spans.union(span for chunk in planned for span in chunk.spans) == footage
        assert len({chunk.read_from for chunk in planned}) == len(planned)
    assert chunks.handover([99, 100.2, 101, 105, 107], 106) == 103
