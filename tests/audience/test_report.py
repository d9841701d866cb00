import csv
import re
import time
from datetime import UTC
from html.parser import HTMLParser
from itertools import pairwise

import pytest

from edgegaze.audience import Site, Zone
from edgegaze.audience.report import reporting, wording
from edgegaze.audience.report.digest import Selection
from edgegaze.audience.report.reporting import report
from tests.audience.helpers import NOON, cover, store_visits, visit_of

ODD = '=1+1<script>alert("é")</script>'
SITE = Site(zones=(Zone("sign", -0.2, 0, 0.3, 0.3), Zone(ODD, 0.2, 0, 0.3, 0.3)))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.texts.append(data)


def rows(path, *columns):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    visits = [
        visit_of(1, 60, 6, [("sign", 1, 3), (ODD, 4, 5)], rival=None),
        visit_of(2, 1799, 4),
        visit_of(3, 3600, 4, [("sign", 1, 2)], decided_by="eyes"),
    ]
    return [
        store_visits(folder / "door.db", visits, site=SITE),
        store_visits(folder / "till.db", [visit_of(1, 0, 2)], camera="<b>till", start=NOON + 86400),
    ]


def test_the_page_merges_databases_and_keeps_names_as_text(cli, databases, tmp_path):
    result = cli("report", *databases, databases[0], "--timezone", "UTC", cwd=tmp_path)
    assert "cameras 2, faces seen 4, watchers 2" in result.stdout
    page = Page(tmp_path / "report.html")
    assert "svg" in page.tags and "script" not in page.tags and not page.attributes & {"src", "href"}
    assert "<b>till" in page.texts and ODD in page.texts
    at = page.texts.index("sign")
    assert page.texts[at + 1 : at + 9] == ["3", "2", "67%", "2", "3.0 s", "1.5 s", "5.0 s", "33%"]
    for phrase in (
        "never shows the camera a face",
        "too close together",
        "sign: 3.0 s, 75% of the attention",
    ):
        assert phrase in "".join(page.texts)


def test_spreadsheets_by_local_hour(cli, databases, tmp_path):
    options = ["--timezone", "Asia/Kolkata", "--until", "2026-03-01", "--visits-csv", "visits.csv"]
    assert cli("report", *databases, "-o", "hours.csv", *options, cwd=tmp_path).returncode == 0
    hours = rows(tmp_path / "hours.csv", "zone", "hour", "faces", "conversion", "attention_seconds")
    assert [row for row in hours if row[2]] == [
        ("(all zones)", "2026-03-01T17:00+05:30", "2", "0.5", "3.0"),
        ("sign", "2026-03-01T17:00+05:30", "2", "0.5", "2.0"),
        (f"'{ODD}", "2026-03-01T17:00+05:30", "2", "0.5", "1.0"),
        ("(all zones)", "2026-03-01T18:00+05:30", "1", "1.0", "1.0"),
        ("sign", "2026-03-01T18:00+05:30", "1", "1.0", "1.0"),
        (f"'{ODD}", "2026-03-01T18:00+05:30", "1", "0.0", "0.0"),
    ]
    assert rows(tmp_path / "visits.csv", "visit", "zone", "decided_by") == [
        ("1", "sign", "head"), ("1", f"'{ODD}", "head"), ("2", "", "head"), ("3", "sign", "eyes"),
    ]  # fmt: skip


def test_time_that_is_still_to_come_is_no_outage(refusal, tmp_path):
    now = time.time()
    path = cover(tmp_path / "v.db", [(0, 7192)], [visit_of(1, 5, 1)], start=now - 7200)
    report(
        Selection([path], UTC, now - 7200, now + 30 * 86400), tmp_path / "r.html", tmp_path / "h.csv", None
    )
    assert set(rows(tmp_path / "h.csv", "coverage")) == {("watching",)}
    assert "not watching" not in "".join(Page(tmp_path / "r.html").texts)
    assert "--since has not come yet" in refusal("report", path, "--since", "2999-01-01", cwd=tmp_path)


def test_an_outage_is_one_until_now(tmp_path):
    now = time.time()
    path = cover(tmp_path / "v.db", [(0, 3600)], start=now - 7200)
    report(Selection([path], UTC, until=now + 86400), tmp_path / "r.html", None, None)
    texts = Page(tmp_path / "r.html").texts
    assert any(pair[0] == "not watching" and re.match(r"60\.\d min", pair[1]) for pair in pairwise(texts))


def test_the_hour_that_autumn_repeats_is_two_hours(cli, tmp_path):
    path = store_visits(tmp_path / "v.db", [visit_of(1, 0, 1), visit_of(2, 3600, 1)], start=1_792_887_000)
    cli("report", path, "--csv", tmp_path / "h.csv", "-o", tmp_path / "r.html", "--timezone", "Europe/Paris")
    names = {"Sun 25 Oct, 02:00 UTC+02:00", "Sun 25 Oct, 02:00 UTC+01:00"}
    assert names <= set(Page(tmp_path / "r.html").texts)
    assert rows(tmp_path / "h.csv", "hour")[::2] == [("2026-10-25T02:00+02:00",), ("2026-10-25T02:00+01:00",)]


@pytest.mark.parametrize(
    ("visits", "phrase"), [([], "No face was seen"), ([visit_of(1, 0, 1)], "before the clock was set")]
)
def test_thin_databases(cli, tmp_path, visits, phrase):
    cli("report", store_visits(tmp_path / "v.db", visits, start=50), cwd=tmp_path)
    assert phrase in "".join(Page(tmp_path / "report.html").texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "door.db"], "one of the inputs"),
        (["-o", "till.db"], "must end in .html"),
        (["missing.db"], "missing.db: no such database"),
        (["--since", "01/02/2026"], "--since must be like"),
        (["--timezone", "Mars"], "--timezone must be"),
    ],
)
def test_refusals(refusal, databases, options, message):
    folder = databases[0].parent
    assert message in refusal("report", "door.db", *options, cwd=folder)
    assert sorted(path.name for path in folder.iterdir()) == ["door.db", "till.db"]


def test_the_rows_for_all_zones_add_up_to_the_page(databases, tmp_path):
    line = report(Selection(databases, UTC), tmp_path / "r.html", tmp_path / "h.csv", tmp_path / "v.csv")
    hours = rows(tmp_path / "h.csv", "zone", "faces")
    assert sum(int(faces or 0) for zone, faces in hours if zone == "(all zones)") == 4
    assert len(set(rows(tmp_path / "v.csv", "run", "visit"))) == 4 and "faces seen 4" in line
    texts = Page(tmp_path / "r.html").texts
    assert texts[texts.index("Total") :][2:4] == ["4", "2"]


def test_a_visit_that_comes_during_the_report_is_in_no_output(tmp_path, monkeypatch):
    path, render = store_visits(tmp_path / "v.db", [visit_of(1, 0, 1)]), reporting.render
    monkeypatch.setattr(
        reporting, "render", lambda *found: store_visits(path, [visit_of(1, 9, 1)]) and render(*found)
    )
    report(Selection([path], UTC), tmp_path / "r.html", tmp_path / "h.csv", tmp_path / "v.csv")
    assert len(rows(tmp_path / "v.csv", "visit")) == 1 and rows(tmp_path / "h.csv", "faces") == [("1",)] * 2


def test_faces_too_small_to_judge_are_left_out_of_conversion(tmp_path):
    visits = [visit_of(1, 0, 2, [("camera", 0, 1)]), visit_of(2, 5, 2), visit_of(3, 9, 2, decided_by="none")]
    report(Selection([store_visits(tmp_path / "v.db", visits)], UTC), tmp_path / "r.html", None, None)
    texts = Page(tmp_path / "r.html").texts
    assert texts[texts.index("conversion") - 1] == "50%" and texts[texts.index("camera") :][1:4] == [
        "3",
        "1",
        "50%",
    ]
    assert "nor as not looking: 1." in "".join(texts)


def test_a_column_has_one_unit():
    assert wording.durations([3, 200, None, 0]) == ["0.1 min", "3.3 min", "–", "0.0 min"]


def test_a_period_of_centuries_is_quick_and_small(databases, tmp_path):
    report(Selection(databases, UTC, 4e7, 2e11), tmp_path / "r.html", tmp_path / "h.csv", None)
    assert len(rows(tmp_path / "h.csv", "hour")) < 200 and (tmp_path / "r.html").stat().st_size < 300_000
