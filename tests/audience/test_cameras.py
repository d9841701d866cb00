"""Several cameras in one process: what they share, and that none is held up by another."""

import csv
import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import pytest

from edgegaze.audience import Observer, Watcher
from edgegaze.audience.overload import Overload
from edgegaze.audience.processor import VisitProcessor
from edgegaze.audience.visits.clock import Clock
from edgegaze.audience.visits.database import read_runs
from edgegaze.audience.visits.store import VisitStore
from edgegaze.audience.watching import CameraRun, WatchOutputs
from edgegaze.records import Frame
from edgegaze.sources import Source
from edgegaze.sources.feed import Capture
from edgegaze.sources.live import LiveSource
from edgegaze.synthetic import Head, Person, Scene
from tests.audience.frigate import FakeFrigate
from tests.audience.helpers import DETECTOR, NOON, Time, visit_of
from tests.audience.test_commands import film
from tests.services import HOST, free_port, mosquitto, wait_until
from tests.sinks.camera import MjpegCamera

LOCK_TIMEOUT = 180
DARK = np.zeros((48, 64), np.uint8)


def swaying(seed=0):
    face = Scene(Person(seed), size=(200, 150)).render((0.5, 0), Head(distance=0.5))
    return [np.roll(face, abs(step), axis=1) for step in range(-8, 8)]


def write_sites(folder, **sources):
    for name, source in sources.items():
        (folder / f"{name}.toml").write_text(f'[camera]\nid = "{name}"\nsource = "{source}"\n')
    return [f"{name}.toml" for name in sources]


def select(path, query):
    with closing(sqlite3.connect(path, timeout=30)) as database:
        has_tables = database.execute("PRAGMA user_version").fetchone()[0]
        return database.execute(query).fetchall() if has_tables else []


@contextmanager
def watching(folder, *arguments, **environment):
    command = [sys.executable, "-m", "edgegaze", "watch", *arguments, "--detector", DETECTOR]
    with (
        (folder / "out").open("w") as out,
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, stdout=out, stderr=log, env=os.environ | environment
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def test_cameras_that_are_down_hang_or_send_rubbish_hold_up_no_other(tmp_path):
    path, pictures = tmp_path / "v.db", swaying()
    visited = "SELECT DISTINCT camera FROM visits JOIN runs ON run = id ORDER BY 1"
    with (
        mosquitto(tmp_path) as broker,
        FakeFrigate(broker.port) as heard,
        MjpegCamera(pictures, rate=8) as door,
        MjpegCamera(pictures, rate=8)._server as late,
    ):
        # `late` accepts connections and answers none, and the broker's port speaks no HTTP.
        sites = write_sites(
            tmp_path,
            dead=f"rtsp://me:${{DEAD_PASSWORD}}@{HOST}:{free_port()}/a",
            late=f"http://{HOST}:{late.server_port}/camera",
            rubbish=f"http://me:hunter2@{HOST}:{broker.port}/a",
            door=door.address,
        )
        with (tmp_path / "dead.toml").open("a") as file:
            file.write('[footfall]\ncamera = "street"\n')
        heard.start("street")
        options = "--db", path, "--mqtt", f"mqtt://{HOST}:{broker.port}"
        with watching(tmp_path, *sites, *options, DEAD_PASSWORD="hunter2") as process:
            assert wait_until(lambda: select(path, visited), LOCK_TIMEOUT) == [("door",)]
            heard.tell("new", "a")
            wait_until(lambda: select(path, "SELECT camera FROM passers") == [("dead",)], LOCK_TIMEOUT)
            threading.Thread(target=late.serve_forever, args=(0.05,), daemon=True).start()
            wait_until(lambda: select(path, visited) == [("door",), ("late",)], LOCK_TIMEOUT)
            wait_until(lambda: select(path, "SELECT 1 FROM footfall WHERE stop > start + 5"), LOCK_TIMEOUT)
            process.send_signal(signal.SIGTERM)
            assert process.wait(LOCK_TIMEOUT) == 0
        late.shutdown()
        for topic in ("sites/dead", "dead", "late", "rubbish", "door"):
            wait_until(lambda topic=topic: heard.on(f"edgegaze/{topic}/status") == ["online", "offline"])
    assert broker.log.read_text().count(" as edgegaze") == 1
    lines = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    summaries = {line["camera"]: line for line in lines if line["event"] == "summary"}
    assert {name: line["faces"] > 0 for name, line in summaries.items()} == {
        "dead": False, "late": True, "rubbish": False, "door": True,
    }  # fmt: skip
    assert summaries["dead"]["passers_by"] == 1
    assert {line["camera"] for line in lines if line["event"] == "visit_end"} == {"door", "late"}
    views = {run.camera: {each.view for each in run.coverage} for run, _ in read_runs([path])}
    assert views["dead"] == views["rubbish"] == {"none"} and "clear" in views["door"] & views["late"]
    log = (tmp_path / "log").read_text()
    assert f"edgegaze: dead: rtsp://{HOST}" in log and "edgegaze: rubbish: http://" in log
    assert "hunter2" not in f"{log}{lines}{heard.messages}{path.read_bytes()}"
    devices = [json.loads(text) for topic, text in heard.messages if topic.endswith("/config")]
    assert {tuple(each["topic"] for each in device["availability"]) for device in devices} == {
        (f"edgegaze/{name}/status", "edgegaze/sites/dead/status") for name in summaries
    }


class Played(Source):
    """A live source that plays (picture, time, number) as fast as they are taken."""

    live = True

    def __init__(self, frames):
        super().__init__("played")
        self._frames = iter(frames)

    def _read(self):
        return Frame(*next(self._frames))


def count(path, camera, frames):
    run = CameraRun(camera, Observer(detector=DETECTOR), WatchOutputs(path, quiet=True), live=True)
    run.count(Played(frames), stopped=lambda: False)


def test_cameras_in_threads_count_exactly_as_each_does_alone(tmp_path):
    films = {f"c{seed}": [(each, n / 8, n) for n, each in enumerate(swaying(seed))] for seed in range(3)}
    for camera, frames in films.items():
        count(tmp_path / "alone.db", camera, frames)
    with ThreadPoolExecutor(len(films)) as threads:
        list(threads.map(lambda camera: count(tmp_path / "together.db", camera, films[camera]), films))
    alone, together = (
        {
            run.camera: [visit._replace(start=0) for visit in visits]
            for run, visits in read_runs([tmp_path / name])
        }
        for name in ("alone.db", "together.db")
    )
    assert together == alone and all(alone.values())


def test_sixteen_cameras_never_find_each_other_in_the_way_of_the_database(tmp_path, monkeypatch):
    monkeypatch.setattr("edgegaze.audience.visits.store.LOCK_TIMEOUT", 0)
    site = Observer(detector=DETECTOR).site

    def store_some(camera):
        with VisitStore(tmp_path / "v.db", str(camera), site, ["camera"], Clock(NOON)) as store:
            for number in range(1, 4):
                store.update(number, [visit_of(number, number, 1 + camera)], [])
                assert store.problem is None

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(store_some, range(16)))
    assert select(tmp_path / "v.db", "SELECT count(*) FROM visits") == [(48,)]


@pytest.mark.parametrize(
    ("gap", "step", "is_overloaded"),
    [(1, 25, True), (0.4, 10, True), (0.2, 5, False), (1, 1, False), (60, 9, False)],
    ids=["one a second", "too few", "enough", "a slow camera", "outages"],
)
def test_a_machine_is_overloaded_when_it_drops_frames_that_visits_need(gap, step, is_overloaded):
    overload = Overload()
    changes = sum(overload.update(Frame(DARK, gap * n, step * n)) for n in range(50))
    assert overload.is_overloaded == changes == is_overloaded
    for n in range(200):
        overload.update(Frame(DARK, gap * 50 + n / 10, step * 50 + n))
    assert not overload.is_overloaded


def test_coverage_and_the_report_say_when_the_machine_could_not_keep_up(cli, tmp_path):
    observer, time = Observer(detector=DETECTOR), Time(NOON)
    clock = time.clock()
    processor, wall = (
        VisitProcessor(Watcher(observer), "door", clock, live=True),
        np.full((48, 64), 120, np.uint8),
    )
    with VisitStore(tmp_path / "v.db", "door", observer.site, ["camera"], clock) as store:
        for second in range(121):
            time.elapsed = second
            store.write(None, processor.update(Frame(wall, second, 25 * second))[0])
    result = cli("report", "v.db", "-o", "r.html", "--csv", "h.csv", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    row = next(csv.DictReader((tmp_path / "h.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (row["coverage"], row["watched_minutes"], row["overloaded_minutes"]) == (
        "partly watching",
        "2.0",
        "2.0",
    )
    assert "the machine could not keep up" in (tmp_path / "r.html").read_text()


def test_a_picture_that_cannot_be_used_is_no_coverage_and_does_not_end_a_live_run():
    processor = VisitProcessor(Watcher(Observer(detector=DETECTOR)), "door", Clock(), live=True)
    pictures = np.zeros((2, 20_000), np.uint8), DARK
    assert [processor.update(Frame(each, n, n))[0].view for n, each in enumerate(pictures)] == [None, "dark"]


def test_a_camera_that_may_be_down_outlasts_any_fault_and_counts_time_from_its_opening(caplog):
    class Feed:
        name, rate, faults = "door", None, iter([IndexError("rtsp://me:hunter2@nvr")])

        def captures(self, stop):
            for fault in self.faults:
                raise fault
            while not stop.wait(0.05):
                yield Capture(lambda: DARK, 0, source._first_time + 7)

    with LiveSource(Feed(), may_be_down=True) as source:
        assert next(iter(source)).time == pytest.approx(7)
    assert "door: unreadable: IndexError" in caplog.text and "hunter2" not in caplog.text


def test_one_site_file_is_as_its_source_with_config(cli, tmp_path):
    (tmp_path / "shop").mkdir()
    film(tmp_path / "shop" / "clip.mp4", swaying()[8][::-1], 2)
    (tmp_path / "shop" / "a.toml").write_text('[camera]\nid = "door"\nsource = "clip.mp4"\nvflip = true\n')
    results = [
        cli("watch", *arguments, "--quiet", "--detector", DETECTOR, cwd=tmp_path).stdout
        for arguments in (["shop/a.toml"], ["shop/clip.mp4", "--vflip", "--id", "door"])
    ]
    assert results[0] == results[1] and json.loads(results[0])["faces"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("door.toml Door.toml", "door.toml and Door.toml are both the camera 'Door'"),
        ("door.toml clip.toml", "clip.toml: camera.source must be picamera, usb or an address"),
        ("door.toml usb", "one source or folder, or else a .toml site file for each camera"),
        ("door.toml -c till.toml", "--config goes with a source"),
        ("door.toml till.toml --rotate 90", "--rotate is for one camera: set camera.rotate in"),
        ("door.toml till.toml --video a.mp4", "--video is for one camera: give one site file"),
        ("door.toml till.toml --db other.db", "another program's database"),
    ],
)
def test_refusals(cli, tmp_path, arguments, message):
    with MjpegCamera([DARK]) as camera, closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE recipes (name)")
        write_sites(tmp_path, door=camera.address, till=camera.address, clip="rtsp//me:hunter2@nvr")
        if "Door" in arguments:
            write_sites(tmp_path, Door=camera.address)
        result = cli("watch", *arguments.split(), "--detector", DETECTOR, cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and message in line and "hunter2" not in line


def test_collect_turns_the_picture_as_the_site_file_says(cli, tmp_path):
    film(tmp_path / "clip.mp4", swaying()[8][::-1], 4)
    (tmp_path / "a.toml").write_text("camera.vflip = true")
    options = "-c", "a.toml", "-o", "site", "--pictures", 1, "--pause", 0.5, "--detector", DETECTOR
    result = cli("collect", "clip.mp4", *options, cwd=tmp_path)
    assert result.returncode == 0 and "photographs" in result.stdout, result.stderr
