"""Searching, following and counting, with rendered heads."""

import av
import cv2
import numpy as np
import pytest

from edgegaze.audience import Camera, Counting, Mask, Observer, Site, Watcher
from edgegaze.audience.processor import VisitProcessor
from edgegaze.audience.visits.clock import Clock
from edgegaze.audience.visits.database import read_runs
from edgegaze.audience.visits.measures import Tally, record_of
from edgegaze.audience.visits.store import VisitStore
from edgegaze.audience.visits.visit import Visit
from edgegaze.errors import InputError
from edgegaze.records import Frame, PlanarColour
from edgegaze.sources.luma import LumaConverter
from edgegaze.synthetic import Scene
from tests.audience.helpers import NOON, draw_faces, sighting

SHAPE = (360, 960)
IMPATIENT = Site(counting=Counting(poster_after=8))


def new_watcher(site=None):
    return Watcher(Observer(site, detector="built-in"))


def watch(picture_at, seconds, *, rate=8, site=None):
    """The finished visits, and the watcher. `picture_at(time)` gives a picture, or faces to draw."""
    watcher, events = new_watcher(site), []
    for time in np.arange(round(seconds * rate)) / rate:
        picture = picture_at(time)
        events += watcher.update(draw_faces(SHAPE, picture) if isinstance(picture, list) else picture, time)
    events += watcher.finish()
    return [event.visit for event in events if event.name == "visit_end"], watcher


def spans(visits):
    return sorted((visit.start, visit.end) for visit in visits)


@pytest.mark.parametrize("rate", [5, 30])
@pytest.mark.parametrize("side", [34, 120])
def test_a_brisk_walker_is_one_visit(rate, side):
    speed = 7 * side if side < 100 else 300
    visits, _ = watch(lambda t: [(1, speed * (t - 1), 150, side)], 6, rate=rate)
    np.testing.assert_allclose(spans(visits), [(1, 1 + 960 / speed)], atol=0.55)


def test_a_second_behind_a_pillar():
    def picture(time):
        image = draw_faces(SHAPE, [(1, 100 + 150 * time, 150, 40)])
        image[:, 400:530] = 60
        return image

    np.testing.assert_allclose(spans(watch(picture, 5)[0]), [(0, 4.9)], atol=0.1)


def test_two_who_cross_keep_their_own_visits():
    def picture(time):
        return [(1, 200 + 100 * time, 150, 40)] * int(time < 4.5) + [(2, 800 - 125 * time, 152, 42)] * int(
            time > 1
        )

    np.testing.assert_allclose(spans(watch(picture, 6)[0]), [(0, 4.4), (1.2, 5.9)], atol=0.3)


def test_one_who_leaves_is_not_one_who_comes():
    def picture(time):
        return [(1, 700 + 200 * time, 150, 40), (2, 960 - 200 * (time - 2.2), 150, 40)]

    assert len(watch(picture, 5)[0]) == 2


def filmed(faces, time):
    """With a sensor's noise, by which someone who stands still differs from a frozen picture."""
    noise = np.random.default_rng(round(100 * time)).integers(0, 2, SHAPE, np.uint8)
    return cv2.subtract(draw_faces(SHAPE, faces), noise)


def test_someone_who_stands_still_is_kept():
    visits, _ = watch(lambda t: filmed([(1, 100 + 100 * min(t, 2), 150, 40)], t), 30, rate=5)
    np.testing.assert_allclose(spans(visits), [(0, 29.8)])


@pytest.mark.parametrize("has_clock", [False, True])
def test_a_frozen_picture_ends_the_visits_and_is_not_watched(tmp_path, caplog, has_clock):
    def picture(time):
        shown = min(time, 8) if time < 30 else time - 30
        image = filmed([(1, 100 + 50 * shown, 150, 40)] * int(not 30 <= time < 32), shown)
        image[:20, :60] = 100 * (int(time) % 2) * has_clock
        return image

    watcher, clock = new_watcher(), Clock(NOON)
    processor = VisitProcessor(watcher, "door", clock, live=False)
    with VisitStore(tmp_path / "v.db", "door", Site(), ["camera"], clock) as store:
        for number in range(4 * 35):
            store.write(None, processor.update(Frame(picture(number / 4), number / 4, number))[0])
        store.write(None, processor.finish()[0])
    ((coverage, visits),) = ((run.coverage, list(visits)) for run, visits in read_runs([tmp_path / "v.db"]))
    assert [(start - NOON, stop - NOON, view) for start, stop, view in sorted(coverage)] == [
        (0, 8, "clear"), (8, 30, "frozen"), (30, 35, "clear"),
    ]  # fmt: skip
    np.testing.assert_allclose([(v.start - NOON, v.dwell) for v in visits], [(0, 8), (32, 2.75)], atol=0.3)
    assert (watcher.posters, caplog.text.count("frozen")) == (0, 1)


@pytest.mark.parametrize(("least", "too_small"), [(12, 1), (40, 1), (6, 0)])
def test_a_speck_is_neither_looking_nor_not(least, too_small):
    site = Site(camera=Camera(min_eye_spacing=least))
    observer, tally = Observer(site, detector="built-in"), Tally()
    for number, spacing in enumerate((8, 14)):
        visit = Visit(0, 0.5)
        for time in range(3):
            visit.see(observer.decide(sighting(None)._replace(eye_spacing=spacing)), time)
        tally.add(record_of(visit, number), ["camera"])
    row = tally.zones["camera"].row()
    assert (row["faces"], row["too_small"], row["watchers"], row["conversion"]) == (
        2,
        too_small,
        2 - too_small,
        1,
    )


def test_the_sweep_finds_a_face_that_came_too_softly_to_be_motion():
    face = draw_faces((360, 640), [(1, 500, 250, 40)]).astype(int) - 40

    def picture(time):
        return np.uint8(108 + face * (time > 1) // 45)

    watcher, found = new_watcher(), []
    for time in np.arange(0, 12, 0.5):
        watcher.update(picture(time), time)
        found += [time] * len(watcher.people)
    assert found and found[0] > 4


def test_a_poster_is_never_told_of_whatever_passes_before_it():
    def picture(time):
        image = draw_faces(SHAPE, [(1, 480, 150, 40), (2, 150 * time, 155, 44)])
        if 9 < time < 12:
            image[:, 400:560] = 50
        return (image * (1 - 0.1 * (time > 5))).astype(np.uint8)

    visits, watcher = watch(picture, 20, site=Site(counting=Counting(poster_after=15)))
    assert (len(visits), watcher.posters) == (1, 1)
    assert visits[0].end < 7


def test_a_poster_is_not_counted_when_the_lights_come_and_go():
    lit = draw_faces(SHAPE, [(1, 480, 150, 40)])
    visits, watcher = watch(lambda t: lit if t % 100 < 60 else lit // 50, 260, rate=2)
    assert (visits, watcher.posters) == ([], 1)


POSTER = draw_faces(SHAPE, [(1, 480, 150, 40)])
SPOTS = np.random.default_rng(0).choice(np.uint8([30, 108]), (45, 120), p=[0.04, 0.96])
WALL = cv2.resize(SPOTS, SHAPE[::-1], interpolation=cv2.INTER_NEAREST)


def test_a_poster_is_not_counted_when_the_camera_is_knocked():
    scene = np.where(POSTER > 40, POSTER, WALL)
    visits, watcher = watch(lambda t: np.roll(scene, 2 * int(t / 2 % 2), axis=0), 12, rate=2, site=IMPATIENT)
    assert (visits, watcher.posters) == ([], 1)


@pytest.mark.parametrize("seen", [4, 60])
@pytest.mark.parametrize("hidden", [50, 150])
def test_a_poster_is_not_counted_for_being_hidden(seen, hidden):
    visits, _ = watch(lambda t: WALL if seen < t < seen + hidden else POSTER, seen + hidden + 20, rate=1)
    assert visits == []


@pytest.mark.parametrize("stop", [Watcher.pause, lambda watcher: []])
def test_nor_for_an_outage_that_ends_the_visits_of_others(stop):
    watcher, events = new_watcher(), []
    for time in np.arange(0, 4, 0.25):
        events += watcher.update(draw_faces(SHAPE, [(1, 480, 150, 40), (2, 100 + 30 * time, 150, 40)]), time)
    events += stop(watcher)
    for time in np.arange(2000, 2004, 0.25):
        events += watcher.update(POSTER, time)
    events += watcher.finish()
    assert [event.name for event in events if "visit" in event.name] == ["visit_start", "visit_end"]
    assert watcher.posters == 1


def test_a_poster_in_a_recording_shorter_than_poster_after():
    visits, watcher = watch(lambda t: POSTER, 20, rate=1)
    assert (visits, watcher.posters) == ([], 1)


def walker(time):
    return draw_faces(SHAPE, [(1, 200 * (time - 1), 150, 40)])


@pytest.mark.parametrize("lit", [0, 1])
def test_a_camera_that_lights_every_other_frame(lit):
    visits, watcher = watch(lambda t: walker(t) * (round(30 * t) % 2 == lit), 3, rate=30)
    np.testing.assert_allclose(spans(visits), [(1.2, 2.9)], atol=0.25)
    assert not watcher.is_dark


def test_a_tenth_of_the_light():
    visits, _ = watch(lambda t: walker(t) // 10, 3)
    np.testing.assert_allclose(spans(visits), [(1.2, 2.9)], atol=0.25)


def test_noise_does_not_use_up_the_search():
    noises = np.random.default_rng(0).normal(0, 12, (5, 720, 1920)).astype(np.float32)

    def picture(time):
        clean = draw_faces((720, 1920), [(1, 1920 - 200 * (time - 1), 600, 40)])
        return cv2.add(clean, noises[round(8 * time) % 5], dtype=cv2.CV_8U)

    np.testing.assert_allclose(spans(watch(picture, 3)[0]), [(1.2, 2.9)], atol=0.25)


def test_the_dark_is_told_of_once(caplog):
    watcher, darks = new_watcher(), []
    for time in range(9):
        watcher.update(np.full(SHAPE, 16, np.uint8) if 2 <= time < 7 else WALL, time)
        darks.append(watcher.is_dark)
    assert darks[:2] + darks[4:] == [False] * 2 + [True] * 3 + [False] * 2
    assert caplog.text.count("too dark to count") == 1


def test_a_crowd_past_the_limit_is_told_of_once(monkeypatch, caplog):
    monkeypatch.setattr("edgegaze.audience.observer.MOST_FACES", 2)
    monkeypatch.setattr("edgegaze.audience.watcher.MOST_FACES", 2)
    visits, watcher = watch(lambda t: [(n, 200 * n + 30 * t, 150, 40) for n in (1, 2, 3)], 3)
    assert (len(visits), watcher.is_crowded) == (2, True)
    assert caplog.text.count("more than 2 faces") == 1


def test_yunet_is_shown_the_colours(yunet):
    colour = cv2.merge([walker(3), *[np.full(SHAPE, 40, np.uint8)] * 2])
    shown, watcher = [], Watcher(observer := Observer())
    observer._detector.detect = lambda image: shown.append(image.ndim) or []
    watcher.update(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), 0, colour.copy)
    assert set(shown) == {3}


def test_a_videos_chroma_gives_yunet_the_colours_of_the_converted_frame(yunet):
    picture = np.full((*SHAPE, 3), (200, 120, 40), np.uint8)
    picture[100:, 400:] = (60, 90, 220)
    frame, converter = (
        av.VideoFrame.from_ndarray(picture, "bgr24").reformat(format="yuv420p"),
        LumaConverter(),
    )
    grey, colour = converter(frame), converter.colour(frame)

    def shown(colour):
        windows, watcher = [], Watcher(observer := Observer())
        observer._detector.detect = lambda image: windows.append(image) or []
        for number in range(40):
            watcher.update(grey, number / 4, colour)
        return windows

    windows = shown(PlanarColour(None, colour.chroma))
    assert len({window.shape for window in windows}) > 1
    for cut, converted in zip(windows, shown(colour.bgr), strict=True):
        assert np.abs(cut.astype(int) - converted).mean() < 10


def test_the_parts_of_a_large_first_frame_are_small_and_leave_out_no_face(yunet):
    shapes, observer = [], Observer()
    detect = observer._detector.detect
    observer._detector.detect = lambda image: shapes.append(image.shape) or detect(image)
    face = cv2.resize(Scene().render((0.5, 0.2))[90:390, 200:440], (60, 75), interpolation=cv2.INTER_AREA)
    wall = np.tile(np.pad(face, [(0, 195), (0, 180)], "edge"), (4, 8))
    (watcher := Watcher(observer)).update(np.roll(wall, (100, 90), (0, 1)), 0)
    assert len(watcher.people) == 32
    assert max(rows * columns for rows, columns, *_ in shapes) < 100_000


def test_a_path_is_no_site():
    with pytest.raises(InputError, match="load_site"):
        Observer("site.toml")


def test_a_poster_is_withdrawn_from_the_records():
    watcher, image, closed = new_watcher(IMPATIENT), draw_faces(SHAPE, [(1, 480, 150, 40)]), []
    for time in np.arange(0, 10, 0.25):
        assert watcher.update(image, time) == []
        closed += watcher.closed
    assert {(visit.number, visit.is_withdrawn) for visit in closed} == {(1, True)}
    assert watcher.open_visits() == watcher.finish() == []


def test_a_poster_counts_only_while_it_is_carried():
    visits, _ = watch(lambda t: [(1, 100 + 50 * (min(t, 2) + max(t - 14, 0)), 150, 40)], 16, site=IMPATIENT)
    np.testing.assert_allclose(spans(visits), [(0, 2), (14.1, 15.9)], atol=0.2)


def test_the_slightest_sway_is_no_poster():
    visits, _ = watch(lambda t: [(1, 480 + int(t) % 2, 150, 40)], 12, site=IMPATIENT)
    np.testing.assert_allclose(spans(visits), [(0, 11.875)])


def test_a_face_too_briefly_still_to_be_a_poster_counts_each_time():
    visits, _ = watch(lambda t: [(1, 480, 150, 40)] * int(t < 3 or t >= 7), 10)
    np.testing.assert_allclose(spans(visits), [(0, 2.9), (7, 9.9)], atol=0.15)


def test_masks():
    site = Site(masks=(Mask(0, 0, 0.5, 1),))
    visits, _ = watch(lambda t: [(1, 100 + 20 * t, 150, 40), (2, 280 + 100 * t, 250, 40)], 4, site=site)
    np.testing.assert_allclose(spans(visits), [(2.1, 3.9)], atol=0.3)


def test_a_visit_ends_though_its_face_stays_under_a_mask():
    watcher, names = new_watcher(Site(masks=(Mask(0.5, 0, 1, 1),))), []
    for time in np.arange(0, 7, 0.125):
        names += [
            event.name for event in watcher.update(draw_faces(SHAPE, [(1, 300 + 60 * time, 150, 40)]), time)
        ]
    assert names[-1] == "visit_end"


def test_yunet_takes_a_change_to_the_smallest_of_frames(yunet):
    watcher = Watcher()
    for number, image in enumerate([POSTER] * 4 + [POSTER[:1, :1]] * 4):
        watcher.update(image, number / 4)
    assert [person.track.misses for person in watcher.people] in ([], [4])


def test_a_change_of_resolution_ends_no_visit():
    def picture(time):
        scale = 2 if 2 < time < 4 else 1
        return draw_faces(
            (360 * scale, 960 * scale), [(1, (100 + 90 * time) * scale, 150 * scale, 40 * scale)]
        )

    np.testing.assert_allclose(spans(watch(picture, 6)[0]), [(0, 5.875)])


def test_a_gap_in_the_frames_ends_the_visits():
    watcher, names = new_watcher(), []
    for time in [*np.arange(0, 1, 0.125), *np.arange(60, 61, 0.125)]:
        names += [
            e.name for e in watcher.update(draw_faces(SHAPE, [(1, 300 + 30 * (time % 1), 150, 40)]), time)
        ]
    assert [name for name in names if "visit" in name] == ["visit_start", "visit_end", "visit_start"]


def test_a_corner_of_a_4k_frame():
    visits, _ = watch(
        lambda t: draw_faces((2160, 3840), [(1, 3700 + 20 * t, 2100, 34)] * int(t > 0)), 1.6, rate=5
    )
    np.testing.assert_allclose(spans(visits), [(0.4, 1.4)], atol=0.21)


def test_an_empty_scene_is_hardly_searched():
    watcher, empty, searched = new_watcher(), np.full((1080, 1920), 40, np.uint8), 0
    schedule = watcher._crowd.plan.schedule.plan
    for time in np.arange(240) / 8:
        watcher.update(empty, time)
        searched += np.sum(
            schedule.tiles["searched_at"][: schedule.schedule["count"][0]] == schedule.schedule["now"]
        )
    assert 1 < searched / schedule.schedule["count"][0] < 5


@pytest.mark.parametrize("shape", [(1, 1), (2, 500), (500, 3), (17, 23)])
def test_odd_frames(shape):
    rng = np.random.default_rng(0)
    assert watch(lambda time: rng.integers(0, 100, shape, np.uint8), 1)[0] == []


@pytest.mark.parametrize(
    ("image", "time"),
    [(np.zeros((9, 9)), 6), (np.zeros((9, 9, 2), np.uint8), 6), (None, 6), (None, 4), (None, float("nan"))],
)
def test_bad_frames(image, time):
    watcher = new_watcher()
    watcher.update(np.zeros((9, 9), np.uint8), 5)
    with pytest.raises(InputError, match="picture must" if time == 6 else "time must"):
        watcher.update(image, time)


def from_a_ceiling(time):
    """A head of hair walks in, stops for ten seconds and leaves, and then the next does."""
    image, moment = draw_faces(SHAPE, []), time % 15
    x = round(np.interp(moment, [0, 2, 12, 14], [-50, 480, 480, 1010]))
    return cv2.circle(cv2.ellipse(image, (x, 180), (25, 50), 0, 0, 360, 190, -1), (x, 180), 22, 30, -1)


def test_a_camera_that_sees_people_and_no_faces_says_so(cli, tmp_path):
    watcher, clock = new_watcher(), Clock(NOON)
    processor = VisitProcessor(watcher, "ceiling", clock, live=False)
    with VisitStore(tmp_path / "v.db", "ceiling", watcher.observer.site, ["camera"], clock) as store:
        for number in range(5 * 90):
            store.write(None, processor.update(Frame(from_a_ceiling(number / 5), number / 5, number))[0])
    assert (processor.view, watcher.movement.seconds > 40) == ("faceless", True)
    assert cli("report", "v.db", "-o", "r.html", "--csv", "h.csv", cwd=tmp_path).returncode == 0
    assert "much movement and hardly a face" in (tmp_path / "r.html").read_text()
    assert ",partly watching," in (tmp_path / "h.csv").read_text()


def test_backs_among_faces_and_an_empty_room_raise_no_doubt():
    def picture(time):
        return [(1, 100 + 150 * time, 150, 40)] if time < 5 else from_a_ceiling(time)

    assert watch(picture, 60, rate=5)[1].movement.seconds == 0
    assert watch(lambda _: [], 20, rate=5)[1].movement.seconds == 0
