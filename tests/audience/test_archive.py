"""A recorder's folder: the same visits however it is cut, shared or interrupted, and none of them twice."""

import json
import logging
import shutil
import subprocess
import sys
import time
from datetime import UTC
from itertools import chain, repeat

import numpy as np
import pytest

from benchmarks.audience.footage import cut, named, record
from edgegaze.audience import Site, Zone
from edgegaze.audience.archive.counting import watch_archive
from edgegaze.audience.archive.request import Method, Request
from edgegaze.audience.site import Storage
from edgegaze.audience.visits import spans
from edgegaze.audience.visits.clock import DAY
from edgegaze.audience.visits.database import read_runs
from edgegaze.audience.watching import WatchOutputs
from edgegaze.errors import EdgegazeError
from edgegaze.sources.segment import Segment
from edgegaze.synthetic import Head, Scene
from tests.audience.helpers import NOON, Time, cover, store_visits, visit_of
from tests.services import HOST

RATE, SECONDS = 4, 30
START = NOON + 163
"""So that shifts change 17 s in."""
VISITS = [(1, 4.5), (9, 13), (17, 22), (26, 29)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """whole/ has one file, and cut/ has it in ten."""
    folder = tmp_path_factory.mktemp("archive")
    face = Scene(size=(200, 150)).render((0.5, 0), Head(distance=0.5))
    empty = np.full_like(face, face.mean())
    images = (
        np.roll(face, abs(number % 12 - 6), axis=1) if spans.holds(VISITS, number / RATE) else empty
        for number in range(RATE * SECONDS)
    )
    cut(record(folder / "whole" / named(START), images, RATE, 1), folder / "cut", START, 3)
    return folder


def watch(root, db, site=None, name=None, start=None, **asked):
    method = Method(site, None, "cascade", {})
    watch_archive(root, method, WatchOutputs(db), Request(name, UTC, start, **{"jobs": 1} | asked))
    return stored(db)


def stored(*paths):
    return [(run.camera, visit) for run, visits in read_runs(paths) for visit in visits]


def starts(found):
    return [visit.start for _, visit in found]


def watched(path):
    return spans.union((each[:2] for run, _ in read_runs([path]) for each in run.coverage), 0.01)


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
    assert {camera for camera, _ in expected} == {"door"}
    assert [start - START for start in starts(expected)] == pytest.approx(
        [start for start, _ in VISITS], abs=1
    )
    assert np.allclose(watched(folder / "whole.db"), [(START, START + SECONDS)], rtol=0, atol=0.001)


@pytest.mark.parametrize("suffix", [".mkv", ".ts"])
def test_in_ten_segments(folder, expected, tmp_path, capfd, suffix):
    assert (
        len(cut(folder / "whole" / named(START), tmp_path, START, 3, f"door/%Y-%m-%d/%H-%M-%S{suffix}")) == 10
    )
    assert watch(tmp_path, tmp_path / "v.db") == expected
    *events, summary = map(json.loads, capfd.readouterr().out.splitlines())
    starts = [(event["visit"], event["time"]) for event in events if event["event"] == "visit_start"]
    assert sorted(starts) == [(visit.number, round(visit.start - START, 3)) for _, visit in expected]
    assert (summary["faces"], summary["frames"], summary["seconds"]) == (
        len(expected),
        RATE * SECONDS,
        SECONDS,
    )


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_skipping_gives_the_same_frames_and_times(tmp_path, name):
    path = record(tmp_path / name, np.random.default_rng(0).integers(0, 256, (100, 32, 32), np.uint8), 30, 1)

    def frames(offset):
        with Segment(path, {}) as segment:
            assert segment.measure() * 30 == 100
            if offset:
                segment.skip_to(offset)
            return [(segment.time_of(frame.time), frame.image.tobytes()) for frame in segment]

    whole = frames(0)
    assert frames(2.5) == whole[60:] and frames(0.5) == whole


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
    assert found[0] == expected[0] and starts(found) == pytest.approx(starts(expected), abs=1, rel=0)


def test_killed_and_resumed_on_two_cores(folder, expected, cli, tmp_path):
    db, later = tmp_path / "v.db", 3 * 3600  # No shift stays so long, so each copy stands alone.
    for number in range(2):
        cut(folder / "whole" / named(START), tmp_path / "shop", START + number * later, 15)
    command = ["watch", tmp_path / "shop", "--db", db, "--detector", "cascade", "--timezone", "UTC"]
    arguments = [sys.executable, "-m", "edgegaze", *command, "--jobs", "2"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        process.kill()
        process.stdout.read()  # It ends only when the workers have.
    assert 0 < len(stored(db)) < 2 * len(expected)
    result = cli(*command, "--jobs", "1")
    assert result.returncode == 0 and "skipped" in result.stderr
    both = [
        visit._replace(number=len(expected) * n + visit.number, start=visit.start + n * later)
        for n in range(2)
        for _, visit in expected
    ]
    assert [visit for _, visit in stored(db)] == both


def test_a_shift_that_is_stopped_stores_nothing(folder, tmp_path):
    method, answers = Method(None, None, "cascade", {}), chain([False] * 25, repeat(True))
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


def test_other_zones_replace_the_visits(folder, expected, db, caplog):
    found = watch(folder / "whole", db, Site(zones=(Zone("sign", 0, 0, 1, 1),)), recount=True)
    assert [visit.start for _, visit in found] == [visit.start for _, visit in expected]
    assert {look.zone for _, visit in found for look in visit.looks} == {"sign"}
    assert "30 s counted before with other zones" in caplog.text
    assert len(list(read_runs([db]))) == 1
    assert stored(folder / "whole.db", db) == found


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
    assert {camera for camera, _ in found} == {"door", "till"}
    assert watch((tmp_path / "shop" / "till").rename(tmp_path / "counter"), tmp_path / "v.db") == found


def test_another_recorder_with_the_same_names_replaces_nothing(folder, expected, db):
    with pytest.raises(EdgegazeError, match="say with --id whether"):
        watch(folder / "cut", db, Site(zones=(Zone("sign", 0, 0, 1, 1),)), recount=True)
    assert stored(db) == expected


def test_what_was_watched_live_is_not_counted_again(folder, tmp_path):
    cover(tmp_path / "v.db", [(0, 24)], [visit_of(1, 4, 5)], start=START)
    assert [round(start - START) for start in starts(watch(folder / "cut", tmp_path / "v.db"))] == [4, 26]


def test_keep_days_counts_from_the_import(folder, tmp_path, caplog):
    site, db = Site(storage=Storage(keep_days=30)), tmp_path / "v.db"
    assert len(starts(watch(copies(folder, tmp_path / "shop", slice(2)), db, site))) == 1
    assert "older than keep_days" in caplog.text
    for days, left in ((29, 1), (31, 0)):
        store_visits(db, [], site=site, clock=Time(time.time() + days * DAY).clock())
        assert len(starts(stored(db))) == left


def test_a_lone_video_without_a_date_is_not_given_todays(folder, tmp_path, caplog):
    first, _, _, second, *_ = sorted((folder / "cut").iterdir())
    clips = [shutil.copy(path, tmp_path / name) for path, name in ((first, "a.mp4"), (second, "b.mp4"))]
    for clip in clips * 2:
        found = watch(clip, tmp_path / "v.db", name="door")
    assert len(starts(found)) == 2 and all(visit.start < 10 * DAY for _, visit in found)
    assert "give --start" in caplog.text
    assert len(starts(watch(clips[0], tmp_path / "v.db", name="door", start=NOON))) == 2


def test_bad_files_are_named_and_the_rest_is_counted(folder, tmp_path):
    shop = copies(folder, tmp_path / "shop", slice(2))
    (shop / named(START - 60)).write_bytes(b"no video")
    shutil.copy(shop / named(START), shop / "export.mp4")
    with pytest.raises(EdgegazeError, match="cannot read the video"):
        watch(shop, tmp_path / "v.db")
    assert len(starts(stored(tmp_path / "v.db"))) == 1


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
    assert message in refusal("watch", ".", "--detector", "cascade", "--db", "v.db", *options, cwd=tmp_path)
