"""A database of schema 1, and the spreadsheets that its release made of it."""

import csv
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC
from pathlib import Path

import pytest

from edgegaze.audience.report.digest import Selection
from edgegaze.audience.visits.database import read_runs
from edgegaze.workflows.reporting import report
from tests.audience.helpers import NOON, store_visits

RELEASED = Path(__file__).with_name("released")


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("is_written_to", [False, True])
def test_it_gives_the_same_results(tmp_path, is_written_to):
    path = shutil.copy(RELEASED / "visits.db", tmp_path)
    if is_written_to:
        store_visits(path, [], start=NOON + 200_000)
    report(Selection([path], UTC), None, tmp_path / "hours.csv", tmp_path / "visits.csv")
    assert rows(tmp_path / "visits.csv") == rows(RELEASED / "visits.csv")
    hours, released = rows(tmp_path / "hours.csv"), rows(RELEASED / "hours.csv")
    of_zones = [{key: row[key] for key in released[0]} for row in hours if row["zone"] != "(all zones)"]
    assert of_zones == released
    assert {(row["coverage"], row["watched_minutes"]) for row in hours if row["faces"]} == {("unknown", "")}


def test_reading_changes_nothing_and_writing_migrates(tmp_path):
    path = Path(shutil.copy(RELEASED / "visits.db", tmp_path))
    report(Selection([path], UTC), tmp_path / "page.html", None, None)
    assert path.read_bytes() == (RELEASED / "visits.db").read_bytes()
    assert "did not store when it was watching" in (tmp_path / "page.html").read_text()
    store_visits(path, [], start=NOON + 200_000)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (3,)
    assert [run.coverage for run, _ in read_runs([path])] == [None, None, None, []]
