import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from edgegaze.audience.site import Site, Storage
from edgegaze.audience.visits import database
from edgegaze.audience.visits.clock import DAY, Clock
from edgegaze.audience.visits.store import VisitStore
from edgegaze.errors import EdgegazeError, OutputError
from tests.audience.helpers import NOON, Time, sighting, store_visits, visit_of

MONTH = Site(storage=Storage(keep_days=30))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "visits #1?.db"


def stored(*paths):
    return [visit for _, visits in database.read_runs(paths) for visit in visits]


def open_store(path, clock=None, site=None):
    return VisitStore(path, "door", site or Site(), ["camera"], clock or Clock(NOON))


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_a_visit_comes_back(path):
    (visit,) = stored(store_visits(path, [visit_of(1, 10, 4, [("camera", 1.05, 3.05)], decided_by="eyes")]))
    assert visit[:6] == (1, NOON + 10, 4, 2, "eyes", True)
    assert visit.looks == (("camera", pytest.approx(1.05), pytest.approx(2), "eyes", None),)
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_first_schema_is_still_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(Path(__file__).with_name("schema-1.sql").read_text())
    store_visits(tmp_path / "old.db", [visit_of(1, 60, 1)])
    assert [(visit.dwell, len(visit.looks)) for visit in stored(tmp_path / "old.db")] == [(4, 1), (1, 0)]


KILLED = """
import os, sys
from tests.audience.test_store import *
with open_store(sys.argv[1]) as store:
    visit = visit_of(2, 0, 0, finished=False)
    for step in range(1, 198):
        visit.see(sighting("camera" if step % 40 < 30 else None), step / 10)
        store.update(step / 10, [visit_of(1, 15, 2)] * (step == 197), [visit])
    # The cache is so small that this unfinished transaction reaches the file.
    store._writer.connection.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM visits;"
        "UPDATE runs SET version = zeroblob(1000000)")
    os.kill(os.getpid(), 9)
"""


def test_a_kill_in_mid_write_loses_no_finished_visit_and_little_of_an_open_one(path):
    assert (
        subprocess.run([sys.executable, "-c", KILLED, path], cwd=Path(__file__).parents[2]).returncode == -9
    )
    assert Path(f"{path}-journal").exists()
    finished, cut_short = stored(path)
    assert finished.finished and not cut_short.finished
    assert cut_short.dwell > 19.7 - 2.2
    assert [round(look.seconds) for look in cut_short.looks] == [3, 3, 3, 3, 2]


def fill(store, full):
    store._writer.connection.execute(f"PRAGMA max_page_count = {1 if full else 10**6}")


def test_visits_wait_out_a_full_disk(path, caplog):
    with open_store(path) as store:
        fill(store, True)
        for time in (0, 3):
            store.update(time, [visit_of(1000 * time + n, 0, 0) for n in range(1, 301)], [])
        assert stored(path) == []
        fill(store, False)
        store.update(6, [], [])
        assert len(stored(path)) == 600
    assert caplog.text.count("disk is full") == 1


def test_a_disk_that_stays_full_is_an_error_and_harms_nothing(path):
    store_visits(path, [visit_of(1, 0, 1)])
    with pytest.raises(OutputError, match="full: the last 300 visits"), open_store(path) as store:
        fill(store, True)
        store.update(0, [visit_of(n, 0, 0) for n in range(1, 301)], [])
    assert len(stored(path)) == 1


def test_a_reader_only_delays_the_visits(path):
    with open_store(path) as store, closing(sqlite3.connect(path)) as reader:
        reader.executescript("BEGIN; SELECT * FROM visits")
        store.update(0, [visit_of(1, 0, 1)], [])
    assert len(stored(path)) == 1


def test_a_withdrawn_visit_goes_with_its_looks(path):
    visit = visit_of(1, 0, 3, [("camera", 0, 2)], finished=False)
    with open_store(path) as store:
        store.update(3, [], [visit])
        assert sql(path, "SELECT count(*) FROM looks") == [(1,)]
        visit.finish()
        visit.is_withdrawn = True
        store.update(3.1, [visit], [])
    assert sql(path, "SELECT 1 FROM looks") == stored(path) == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: sql(store_visits(path, []), "PRAGMA user_version = 4"), "by a newer edgegaze"),
        (lambda path: sql(path, "CREATE TABLE visits (a)"), "another program's database"),
        (lambda path: path.write_text("camera,zone\n" * 50), "not a database"),
        (lambda path: path.write_bytes(store_visits(path, []).read_bytes()[:5000]), "malformed"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_alone(path, spoil, message):
    spoil(path)
    before = path.read_bytes()
    for use in (stored, lambda path: store_visits(path, [])):
        with pytest.raises(EdgegazeError, match=message):
            use(path)
    assert path.read_bytes() == before


def test_a_missing_folder(tmp_path):
    with pytest.raises(OutputError, match="No such file or directory"):
        store_visits(tmp_path / "no" / "visits.db", [])


def test_copies_of_a_database_count_each_visit_once(path, tmp_path):
    visit = visit_of(2, 5, 1, finished=False)
    with open_store(path) as store:
        store.update(6, [visit_of(1, 0, 1)], [visit])
        (tmp_path / "copy.db").write_bytes(path.read_bytes())
        visit.see(sighting(None), 8)
        store.update(8, [], [visit])
    assert [visit.dwell for visit in stored(tmp_path / "copy.db", path, path)] == [1, 3]


def test_retention_erases_this_cameras_old_visits(path):
    for camera, days in (("door", 40), ("till", 40), ("door", 20)):
        visit = visit_of(1, 0, 2, [(f"{camera}-{days}", 0, 2)])
        store_visits(path, [visit], camera=camera, start=NOON - days * DAY)
    store_visits(path, [], site=MONTH, clock=Time(NOON).clock())
    assert [visit.looks[0].zone for visit in stored(path)] == ["till-40", "door-20"]
    assert b"door-40" not in path.read_bytes()


@pytest.mark.parametrize("boot", [0, NOON - 90 * DAY, NOON + 3600])
def test_setting_the_clock_after_a_boot_corrects_the_visits(path, boot):
    time = Time(boot)
    clock = time.clock()
    with open_store(path, clock, MONTH) as store:
        store.update(10, [visit_of(1, 5, 2)], [visit_of(2, 8, 2, finished=False)])
        time.offset, time.elapsed = NOON, 20
        store.note_jump(20, clock.follow(20))
        store.update(20, [visit_of(2, 8, 12)], [])
    assert [(visit.start, visit.dwell) for visit in stored(path)] == [(NOON + 5, 2), (NOON + 8, 12)]


def test_a_late_jump_moves_and_deletes_nothing(path):
    time = Time(NOON)
    clock = time.clock()
    with open_store(path, clock, MONTH) as store:
        store.update(10, [visit_of(1, 5, 2)], [])
        time.offset, time.elapsed = NOON + 100 * DAY, 2 * DAY
        store.note_jump(2 * DAY, clock.follow(2 * DAY))
        store.update(2 * DAY, [visit_of(2, 2 * DAY - 5, 2)], [])
    assert [visit.start - NOON for visit in stored(path)] == [5, 102 * DAY - 5]


def test_a_wrong_clock_at_boot_deletes_nothing(path):
    store_visits(path, [visit_of(1, 0, 1)], start=100)
    store_visits(path, [visit_of(1, 0, 1)])
    for now in (NOON + DAY, NOON + 9000 * DAY):
        store_visits(path, [], site=MONTH, clock=Time(now).clock())
        assert len(stored(path)) == 2
    store_visits(path, [], site=MONTH, clock=Time(NOON + 31 * DAY).clock())
    assert stored(path) == []


def test_a_cameras_drift_is_no_jump():
    time = Time(NOON)
    clock, time.elapsed = time.clock(), 1000
    assert (clock.follow(990), clock.unix(990)) == (0, NOON + 1000)
