"""A recorder's folder: the same visits however it is cut, shared or interrupted, and none of them twice."""

import json
import logging
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, timedelta, timezone
from itertools import chain, repeat
from unittest.mock import Mock

import av
import cv2
import numpy as np
import pytest

from benchmarks.audience.footage import cut, named, record
from edgegaze.audience import Site, Zone
from edgegaze.audience.archive import counting
from edgegaze.audience.archive.counting import watch_archive
from edgegaze.audience.archive.intake import Intake
from edgegaze.audience.archive.ledger import Ledger
from edgegaze.audience.archive.request import Method, Request
from edgegaze.audience.site import Storage
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY
from edgegaze.audience.visits.database import read_runs
from edgegaze.audience.watching import WatchOutputs
from edgegaze.errors import EdgegazeError
from edgegaze.sources.segment import Segment
from tests.audience.helpers import NOON, Time, cover, store_visits, visit_of
from tests.audience.recorder import RATE, convert, film, pictures, stored, watch, watched
from tests.audience.test_merging import merged
from tests.services import HOST, Subscriber, mosquitto, wait_until

SECONDS = 30
START = NOON + 163
"""So that chunks change 17 s in."""
VISITS = [(1, 4.5), (9, 13), (17, 22), (26, 29)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """whole/ has one file, and cut/ has it in ten."""
    folder = tmp_path_factory.mktemp("archive")
    cut(film(folder / "whole" / named(START), SECONDS, VISITS), folder / "cut", START, 3)
    return folder


def starts(found):
    return [visit.start for _, visit in found]


def copies(folder, target, part=slice(None)):
    target.mkdir(parents=True, exist_ok=True)
    for path in sorted((folder / "cut").iterdir())[part]:
        shutil.copy(path, target)
    return target


@pytest.fixture(scope="module")
def expected(folder):
    return watch(folder / "whole" / named(START), folder / "whole.db")


@pytest.fixture
def db(folder, expected, tmp_path, caplog):
    """It has the whole recording already."""
    caplog.set_level(logging.INFO, "edgegaze")
    return shutil.copy(folder / "whole.db", tmp_path / "v.db")


def test_the_whole_recording(folder, expected):
    assert [camera for camera, _ in expected] == ["door"] * 4
    found = [(visit.start - START, visit.start + visit.dwell - START) for _, visit in expected]
    assert np.allclose(found, VISITS, atol=1)
    assert np.allclose(watched(folder / "whole.db"), [(START, START + SECONDS)], rtol=0, atol=0.001)


@pytest.mark.parametrize("suffix", [".mkv", ".ts"])
def test_in_ten_segments(folder, expected, tmp_path, capfd, suffix):
    assert (
        len(cut(folder / "whole" / named(START), tmp_path, START, 3, f"door/%Y-%m-%d/%H-%M-%S{suffix}")) == 10
    )
    assert watch(tmp_path, tmp_path / "v.db") == expected
    *events, summary = map(json.loads, capfd.readouterr().out.splitlines())
    starts = [(event["visit"], event["time"]) for event in events if event["event"] == "visit_start"]
    assert starts == [(visit.number, round(visit.start - START, 3)) for _, visit in expected]
    assert (summary["faces"], summary["frames"], summary["seconds"]) == (4, RATE * SECONDS, SECONDS)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_skipping_gives_the_same_frames_and_times(tmp_path, name):
    path = record(tmp_path / name, np.random.default_rng(0).integers(0, 256, (100, 32, 32), np.uint8), 30, 1)

    def frames(offset):
        with Segment(path, {}) as measured:
            assert measured.measure().seconds * 30 == 100
        with Segment(path, {}) as segment:
            if offset:
                segment.skip_to(offset)
            return [(segment.time_of(frame.time), frame.image.tobytes()) for frame in segment]

    whole = frames(0)
    assert frames(2.5) == whole[60:] and frames(0.5) == whole


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("before", range(9, 13))
def test_pictures_that_are_reordered_across_a_gap_keep_their_times(tmp_path, suffix, before):
    times = [number / RATE + 600 * (number >= before) for number in range(6 * RATE)]
    path = record((tmp_path / "a").with_suffix(suffix), pictures(6, []), RATE, 6, times)
    with Segment(path, {}) as segment:
        assert segment.measure() == (606, [pytest.approx((before / RATE, 600 + before / RATE))])


def test_twice(folder, expected, db, caplog):
    assert watch(folder / "whole", db) == watch(folder / "cut", db) == expected
    assert caplog.text.count("30 s skipped") == 2


@pytest.mark.parametrize("first", [slice(6), slice(7, None)])
def test_footage_that_comes_later_joins_up(folder, expected, tmp_path, first):
    watch(copies(folder, tmp_path / "shop", first), tmp_path / "v.db")
    found = watch(copies(folder, tmp_path / "shop"), tmp_path / "v.db")
    assert sorted(visit[1:] for _, visit in found) == [visit[1:] for _, visit in expected]


def test_what_the_recorder_has_deleted_stays(folder, expected, tmp_path):
    watch(copies(folder, tmp_path / "shop", slice(8)), tmp_path / "v.db")
    shutil.rmtree(tmp_path / "shop")
    found = watch(copies(folder, tmp_path / "shop", slice(1, None)), tmp_path / "v.db")
    # The search has begun at another moment, and so measures each face afresh in other frames.
    assert found == [
        (camera, visit._replace(distance=pytest.approx(visit.distance, abs=0.011)))
        for camera, visit in expected
    ]


def test_killed_and_resumed_on_two_cores(folder, expected, cli, tmp_path):
    db, later = tmp_path / "v.db", 3 * 3600  # No chunk stays so long, so each copy stands alone.
    for number in range(2):
        cut(folder / "whole" / named(START), tmp_path / "shop", START + number * later, 15)
    command = ["watch", tmp_path / "shop", "--db", db, "--detector", "built-in", "--timezone", "UTC"]
    arguments = [sys.executable, "-m", "edgegaze", *command, "--jobs", "2"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        process.kill()
        process.stdout.read()  # It ends only when the workers have.
    assert 0 < len(stored(db)) < 8
    result = cli(*command, "--jobs", "1")
    assert result.returncode == 0 and "skipped" in result.stderr
    both = [
        visit._replace(number=4 * n + visit.number, start=visit.start + n * later)
        for n in range(2)
        for _, visit in expected
    ]
    assert [visit for _, visit in stored(db)] == both


def test_a_chunk_that_is_stopped_stores_nothing(folder, tmp_path):
    method, answers = Method(None, None, "built-in", {}), chain([False] * 25, repeat(True))
    outputs = WatchOutputs(tmp_path / "v.db")
    watch_archive(
        folder / "whole",
        method,
        outputs,
        Request(time_zone=UTC, jobs=1),
        stopped=answers.__next__,
    )
    assert list(read_runs([outputs.db])) == []


def test_on_two_dask_workers(folder, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {
        "host": HOST,
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": f"{HOST}:0", "dashboard": False},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        assert watch(folder / "cut", tmp_path / "v.db", scheduler=cluster.scheduler_address) == expected


SIGN = Site(zones=(Zone("sign", 0, 0, 1, 1),))


def zones(found):
    return [visit.looks[0].zone for _, visit in found]


def test_new_zones_apply_to_new_footage_and_to_the_old_on_request(folder, expected, tmp_path, caplog):
    caplog.set_level(logging.INFO, "edgegaze")
    shop, db = tmp_path / "shop", tmp_path / "v.db"
    before = watch(copies(folder, shop, slice(5)), db)
    shutil.copy(db, tmp_path / "earlier.db")
    found = watch(copies(folder, shop), db, SIGN)
    assert found[:2] == before and zones(found) == ["camera", "camera", "sign", "sign"]
    assert "15 s skipped, as it is counted with other settings" in caplog.text
    found = watch(shop, db, SIGN, recount=True)
    assert sorted(starts(found)) == starts(expected) and zones(found) == ["sign"] * 4
    assert len(list(read_runs([db]))) == 1
    assert stored(tmp_path / "earlier.db", db) == found


def spoil(db):
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE visits SET distance = 99")


def spoilt(found):
    return [visit.distance == 99 for _, visit in sorted(found, key=lambda each: each[1].start)]


def test_a_recount_with_the_same_settings_replaces_every_visit_every_time(folder, expected, db, caplog):
    for _ in range(2):
        spoil(db)
        assert spoilt(watch(folder / "whole", db)) == [True] * 4
        found = watch(folder / "whole", db, recount=True)
        assert sorted(visit[1:] for _, visit in found) == [visit[1:] for _, visit in expected]
    assert caplog.text.count("30 s was counted already, and is watched again; 30 s to count") == 2


def test_an_interrupted_recount_loses_nothing_and_goes_on(folder, db, monkeypatch):
    spoil(db)
    store, calls = Ledger.store, []
    monkeypatch.setattr(Ledger, "store", lambda *arguments: calls.append(1) or store(*arguments))
    method, request = Method(None, None, "built-in", {}), Request(time_zone=UTC, recount=True, jobs=1)
    watch_archive(folder / "whole", method, WatchOutputs(db), request, stopped=lambda: bool(calls))
    assert spoilt(stored(db)) == [False, False, False, True]
    assert spoilt(watch(folder / "whole", db, recount=True)) == [False] * 4 and len(calls) == 2


def test_a_recount_of_some_files_is_not_taken_for_an_interrupted_one(folder, tmp_path):
    shop, db = copies(folder, tmp_path / "shop"), tmp_path / "v.db"
    watch(shop, db)
    watch(min(shop.iterdir()), db, recount=True)
    spoil(db)
    assert spoilt(watch(shop, db, recount=True)) == [False] * 4


def test_another_zone_or_id_moves_a_folders_files_only_on_request(folder, expected, db, caplog):
    asked = {"name": "gate", "zone": timezone(timedelta(hours=-1))}
    for _ in range(2):
        assert watch(folder / "whole", db, **asked) == expected
    assert caplog.text.count("until you add --recount: 1") == 2
    found = watch(folder / "whole", db, **asked, recount=True)
    assert [(camera, v.start - 3600) for camera, v in found] == [("gate", v.start) for _, v in expected]


def test_deleting_a_file_erases_nothing_though_others_have_its_bytes(folder, tmp_path):
    shop, blank = tmp_path / "shop", sorted((folder / "cut").iterdir())[2]
    shop.mkdir()
    for night in range(3):
        for path in sorted(shop.iterdir())[: night and 1]:
            path.unlink()
        for minute in range(1 + (night == 1)):
            shutil.copy(blank, shop / named(NOON + night * DAY + 60 * minute))
        watch(shop, tmp_path / "v.db")
    assert [start - NOON for start, _ in watched(tmp_path / "v.db")] == [0, DAY, DAY + 60, 2 * DAY]


def test_a_corrected_time_or_name_replaces_the_visits(folder, expected, db, caplog):
    found = watch(folder / "whole" / named(START), db, name="gate", start=START + 3600)
    assert [(camera, visit.start - 3600) for camera, visit in found] == [
        ("gate", v.start) for _, v in expected
    ]
    assert "under another time or camera" in caplog.text
    assert spans.seconds(watched(db)) == pytest.approx(SECONDS)


def test_cameras_are_kept_apart_and_a_renamed_folder_is_known(folder, tmp_path):
    first, _, _, second, *_ = sorted((folder / "cut").iterdir())
    for camera, path in (("door", first), ("till", second)):
        (tmp_path / "shop" / camera).mkdir(parents=True)
        shutil.copy(path, tmp_path / "shop" / camera / "20260301_120000.mp4")
    found = watch(tmp_path / "shop", tmp_path / "v.db")
    assert [camera for camera, _ in found] == ["door", "till"]
    assert watch((tmp_path / "shop" / "till").rename(tmp_path / "counter"), tmp_path / "v.db") == found


@pytest.mark.parametrize("recount", [False, True])
def test_another_cameras_card_at_the_same_path_is_refused_until_it_is_named(tmp_path, recount):
    card, db = tmp_path / "card", tmp_path / "v.db"
    film(card / "20260301_120000.mp4", 4, [(1, 3)])
    first = watch(card, db)
    film(card / "20260301_120000.mp4", 4, [(0, 2)], view=1)
    with pytest.raises(EdgegazeError, match="'card' is stored with other pictures for its time"):
        watch(card, db, SIGN, recount=recount)
    assert stored(db) == first
    assert sorted(camera for camera, _ in watch(card, db, name="till")) == ["card", "till"]


def test_a_later_conversion_adds_nothing_though_the_original_is_gone(tmp_path):
    original = film(tmp_path / "shop" / named(NOON), 12, [(1, 4), (6, 11)])
    found = watch(tmp_path / "shop", tmp_path / "v.db")
    convert(original, original.with_suffix(".mkv"))
    original.unlink()
    assert watch(tmp_path / "shop", tmp_path / "v.db") == found and len(found) == 2


@pytest.mark.parametrize("how", ["cut off", "zeros to its size"])
def test_a_half_copied_file_is_counted_as_far_as_it_goes_and_later_whole(tmp_path, how):
    whole = film(tmp_path / "whole" / named(NOON), 16, [(1, 4), (7, 10), (13, 15)])
    expected = watch(whole, tmp_path / "whole.db")
    (path,) = cut(whole, tmp_path / "shop", NOON, 60, "door_%Y%m%d_%H%M%S.mkv")
    content, db = path.read_bytes(), tmp_path / "v.db"
    half = len(content) // 2
    path.write_bytes(content[:half].ljust(0 if how == "cut off" else len(content), b"\0"))
    for _ in range(2):
        with pytest.raises(EdgegazeError, match="truncated or damaged"):
            watch(path.parent, db)
    assert 4 < spans.seconds(watched(db)) < 12
    path.write_bytes(content)
    assert [visit[1:] for _, visit in watch(path.parent, db)] == [visit[1:] for _, visit in expected]
    assert watched(db) == watched(tmp_path / "whole.db")


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("gap", [20, 36_000])
def test_a_gap_in_a_file_is_not_watched_and_another_file_may_lie_in_it(tmp_path, monkeypatch, suffix, gap):
    monkeypatch.setattr(counting, "watch_chunk", watch_chunk := Mock(wraps=counting.watch_chunk))
    shop, db = tmp_path / "shop", tmp_path / "v.db"
    times = [number / RATE + gap * (number >= 3 * RATE) for number in range(6 * RATE)]
    film((shop / named(NOON + 20)).with_suffix(suffix), 6, [(0, 2), (4, 6)], times=times)
    assert len(watch(shop, db)) == 2 and watch_chunk.call_count <= 2
    film(shop / named(NOON + 30), 3, [(0, 2)])
    for _ in range(2):
        found = watch(shop, db)
    assert sorted(round(start - NOON) for start in starts(found)) == [20, 30, 24 + gap]
    assert np.allclose(np.subtract(watched(db), NOON), [(20, 23), (30, 33), (23 + gap, 26 + gap)], atol=0.01)
    assert watch_chunk.call_count <= 3


def test_a_picture_that_froze_in_an_earlier_chunk_or_night_is_not_watched(tmp_path):
    shop, db = tmp_path / "shop", tmp_path / "v.db"
    moving = list(pictures(3, [(0, 3)]))
    record(shop / named(START - 60), moving + moving[-1:] * 100 * RATE, RATE)
    watch(shop, db)
    record(shop / named(START + 43), moving[-1:] * 30 * RATE + list(pictures(4, [])), RATE)
    ((_, visit),) = watch(shop, db)
    ((run, _),) = read_runs([db])
    clear = spans.union((a - START, b - START) for a, b, view in run.coverage if view != "frozen")
    assert np.allclose(clear, [(-60, -57), (73, 77)], atol=1.1) and visit.dwell < 3


def test_two_databases_add_up_unless_they_hold_one_footage(tmp_path):
    clips = {
        "a": film(tmp_path / "a" / named(NOON), 12, [(0, 3), (7, 10)]),
        "b": film(tmp_path / "b" / named(NOON), 12, [(0, 2), (5, 7), (10, 12)], view=1),
        "mirror": film(tmp_path / "mirror" / named(NOON), 12, [(0, 3), (7, 10)], view=1),
    }
    clips["copy"] = convert(clips["a"], tmp_path / "copy" / named(NOON))
    for name, clip in clips.items():
        watch(clip, tmp_path / f"{name}.db")
    assert merged(tmp_path / "a.db", tmp_path / "copy.db") == (2, ["Faces that are left out: 2"])
    assert merged(tmp_path / "a.db", tmp_path / "b.db") == (5, ["Faces that may be counted twice: 2"])
    assert merged(tmp_path / "a.db", tmp_path / "mirror.db") == (4, ["Faces that may be counted twice: 2"])
    assert merged(tmp_path / "a.db", tmp_path / "." / "a.db") == (2, [])


TWICE = ["Faces that seem to be counted twice: 2"]


@pytest.mark.parametrize("name", [named(NOON, "entrance_%Y%m%d_%H%M%S.mkv"), "undated.mkv"])
def test_a_converted_copy_under_another_name_is_pointed_out_and_can_be_mended(tmp_path, caplog, name):
    original = film(tmp_path / "a" / named(NOON), 12, [(0, 3), (7, 10)])
    copy, db = convert(original, tmp_path / "b" / name), tmp_path / "a.db"
    watch(original, db)
    watch(film(tmp_path / "till_20260301_120000.mp4", 12, [(0, 3), (7, 10)], view=1), db)
    watch(copy, tmp_path / "b.db")
    assert merged(db) == (4, []) and "twice" not in caplog.text
    assert merged(db, tmp_path / "b.db") == (6, TWICE)
    watch(copy, db)
    assert merged(db) == (6, TWICE) and TWICE[0] in caplog.text
    watch(copy, db, name="door", start=NOON, recount=True)
    assert merged(db) == (4, [])


def test_so_do_those_of_videos_without_a_date(tmp_path):
    for name, views in (("a", [0]), ("b", [1, 0])):
        for view in views:
            clip = film(tmp_path / "clip.mp4", 8, [(0, 2), (5, 7)][view:], view=view)
            watch(clip, tmp_path / f"{name}.db")
    assert len(stored(tmp_path / "a.db", tmp_path / "b.db")) == 3


def test_a_dry_run_says_what_a_run_says_first_and_stores_nothing(folder, cli, tmp_path):
    shop, db = copies(folder, tmp_path / "shop", slice(1)), tmp_path / "v.db"
    command = ["watch", shop, "--db", db, "--detector", "built-in", "--timezone", "UTC"]
    watch(shop, db, dry_run=True)
    assert not db.exists()
    watch(shop, db)
    before = db.read_bytes()
    (copies(folder, shop, slice(2)) / named(NOON)).write_bytes(b"no video")
    dry = cli(*command, "--dry-run")
    assert dry.stdout.splitlines() == [
        "door: 2 files, 2026-03-01 12:02:43 to 2026-03-01 12:02:49 UTC, 6 s of footage; 6 s to count",
        f"left out: {shop / named(NOON)}: cannot read the video: it is truncated, damaged or not a video",
    ]
    assert (dry.returncode, db.read_bytes()) == (1, before)
    said = [line.removeprefix("edgegaze: ") for line in cli(*command).stderr.splitlines()]
    assert said[:2] == dry.stdout.splitlines()


def test_what_was_watched_live_is_not_counted_again(folder, tmp_path):
    cover(tmp_path / "v.db", [(0, 24)], [visit_of(1, 4, 5)], start=START)
    assert [round(start - START) for start in starts(watch(folder / "cut", tmp_path / "v.db"))] == [4, 26]


def test_keep_days_counts_from_the_import(folder, tmp_path, caplog):
    site, db = Site(storage=Storage(keep_days=30)), tmp_path / "v.db"
    assert len(watch(copies(folder, tmp_path / "shop", slice(2)), db, site)) == 1
    assert "older than keep_days" in caplog.text
    for days, left in ((29, 1), (31, 0)):
        store_visits(db, [], site=site, clock=Time(time.time() + days * DAY).clock())
        assert len(stored(db)) == left


def test_a_lone_video_without_a_date_is_not_given_todays(folder, tmp_path, caplog):
    first, _, _, second, *_ = sorted((folder / "cut").iterdir())
    clips = [shutil.copy(path, tmp_path / name) for path, name in ((first, "a.mp4"), (second, "b.mp4"))]
    for clip in clips * 2:
        found = watch(clip, tmp_path / "v.db", name="door")
    assert len(found) == 2 and all(visit.start < 10 * DAY for _, visit in found)
    assert "give --start" in caplog.text
    assert len(watch(clips[0], tmp_path / "v.db", name="door", start=NOON)) == 2


def test_bad_files_are_named_and_the_rest_is_counted(folder, tmp_path, caplog):
    caplog.set_level(logging.INFO, "edgegaze")
    shop = copies(folder, tmp_path / "shop", slice(2))
    (shop / named(START - 60)).write_bytes(b"no video")
    with av.open(str(huge := (shop / named(START - 50)).with_suffix(".mkv")), "w") as container:
        stream = container.add_stream("ffv1", RATE, width=17_000, height=2)
        container.mux(
            [
                *stream.encode(av.VideoFrame.from_ndarray(np.zeros((2, 17_000), np.uint8), "gray")),
                *stream.encode(),
            ]
        )
    with pytest.raises(EdgegazeError, match=r"cannot read the video.* in all: 2"):
        watch(shop, tmp_path / "v.db")
    assert f"{huge}: cannot read the video: its frames have a side of over 16384" in caplog.text
    assert len(stored(tmp_path / "v.db")) == 1


def test_a_file_that_has_lost_frames_is_named_and_watched_again_once_it_is_mended(tmp_path, caplog):
    path = film((tmp_path / named(NOON)).with_suffix(".mkv"), 12, [(0, 12)])
    expected, content = watch(path, tmp_path / "whole.db"), path.read_bytes()
    tenth = len(content) // 10
    path.write_bytes(content[: 4 * tenth] + bytes(tenth) + content[5 * tenth :])
    assert watch(tmp_path, tmp_path / "v.db") != expected and f"{path}: lost " in caplog.text
    path.write_bytes(content)
    assert watch(tmp_path, tmp_path / "v.db") == expected


def test_a_picture_that_grows_past_the_limit_stops_only_its_file(tmp_path):
    small, wide = (
        cv2.imencode(".jpg", np.zeros((8, width), np.uint8))[1].tobytes() for width in (64, 17_000)
    )
    for start, content in ((NOON, 8 * small + 8 * wide), (NOON + 10, 8 * small)):
        (tmp_path / named(start)).with_suffix(".mjpeg").write_bytes(content)
    method = Method(None, None, "built-in", {"rate": RATE})
    with pytest.raises(EdgegazeError, match=r"120000\.mjpeg: its frames must have sides of 1 to 16384"):
        watch_archive(tmp_path, method, WatchOutputs(tmp_path / "v.db"), Request(time_zone=UTC, jobs=1))
    assert watched(tmp_path / "v.db") == [(NOON, NOON + 2), (NOON + 10, NOON + 12)]


def test_a_file_that_the_recorder_deletes_meanwhile_stops_nothing(folder, tmp_path, monkeypatch):
    shop = copies(folder, tmp_path / "shop", slice(5))
    monkeypatch.setattr(
        Intake, "enrol", lambda self, enrol=Intake.enrol: (enrol(self), min(shop.iterdir()).unlink())
    )
    with pytest.raises(EdgegazeError, match=named(START)):
        watch(shop, tmp_path / "v.db")
    assert watched(tmp_path / "v.db") == [(START + 3, START + 15)]


def test_the_file_that_is_being_recorded_is_left_for_the_next_run(folder, tmp_path):
    (copies(folder, tmp_path / "shop", slice(2)) / named(time.time())).write_bytes(b"no index yet")
    assert len(watch(tmp_path / "shop", tmp_path / "v.db")) == 1


def test_an_empty_folder(refusal, tmp_path):
    assert "holds no videos" in refusal("watch", tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "neither the name nor the metadata says when it began"),
        (["--video", "seen.mp4"], "--video draws on one recording"),
        (["--size", "640x480"], "size cannot be set"),
    ],
)
def test_refusals(refusal, folder, tmp_path, options, message):
    shutil.copy(folder / "cut" / named(START), tmp_path / "clip.mp4")
    assert message in refusal("watch", ".", "--detector", "built-in", "--db", "v.db", *options, cwd=tmp_path)


def test_a_chunk_that_is_watched_again_adds_only_its_new_visits_to_a_brokers_totals(folder, tmp_path):
    method, request = Method(None, None, "built-in", {}), Request(time_zone=UTC, jobs=1)
    with mosquitto(tmp_path) as broker, Subscriber(broker.port) as heard:
        outputs = WatchOutputs(tmp_path / "v.db", f"mqtt://{HOST}:{broker.port}")
        for files in (2, 5):
            watch_archive(copies(folder, tmp_path / "shop", slice(files)), method, outputs, request)
        wait_until(lambda: heard.on("edgegaze/door/status").count("offline") == 2)
    assert [json.loads(text)["faces"] for text in heard.on("edgegaze/door/counts")] == [0, 1, 0, 1]
