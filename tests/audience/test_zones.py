import math

import numpy as np
import pytest

from edgegaze.audience import Camera, Observer, Site, Zone
from edgegaze.audience.attention import room
from edgegaze.audience.attention.room import HeadPose
from edgegaze.audience.attention.zones import EYES, HEAD, ZoneMap, choose_by_scores, close_pairs
from edgegaze.kernels.trackers.looking import gaze_deviations

SHAPE = (1080, 1920)
WALL = [Zone("left", -1.5, 0, 1, 1), Zone("right", 1.5, 0, 1, 1), Zone("floor", 0, -2.2, 1, 0.4)]
HERE = np.array([0, 0, 2.0])


def toward(azimuth):
    return np.array([math.sin(math.radians(azimuth)), 0, -math.cos(math.radians(azimuth))])


def test_a_head_that_faces_the_camera_points_at_it_from_anywhere():
    rng = np.random.default_rng(0)
    for _ in range(50):
        camera = Camera(None, rng.uniform(30, 120), *rng.uniform(-60, 60, 2))
        x, y = rng.uniform(0, 1, 2) * SHAPE[::-1]
        position, direction = room.locate(camera, SHAPE, x, y, HeadPose(0, 0, rng.uniform(-40, 40), 20))
        np.testing.assert_allclose(direction, -position / np.linalg.norm(position), atol=1e-9)


def test_distance_and_sides():
    # 90 degrees make a focal length of 960 px, at which 63 mm span 20.16 px from 3 m. At the edge, eyes
    # that face the camera span the square root of 2 times that.
    head = HeadPose(45, 0, 0, 20.16 * math.sqrt(2))
    position, direction = room.locate(Camera(field_of_view=90), SHAPE, 1920, 540, head)
    np.testing.assert_allclose(position, [-3, 0, 3], atol=1e-9)
    np.testing.assert_allclose(direction, [0, 0, -1], atol=1e-9)


def test_a_camera_that_looks_down_sees_a_level_head_as_bowed():
    position, direction = room.locate(Camera(tilt=-30), SHAPE, 960, 540, HeadPose(0, -30, 0, 20))
    assert position[1] / position[2] == pytest.approx(-math.tan(math.radians(30)))
    np.testing.assert_allclose(direction, [0, 0, -1], atol=1e-9)


def test_roll_turns_yaw_into_pitch():
    _, direction = room.locate(Camera(), SHAPE, 960, 540, HeadPose(30, 0, 90, 20))
    np.testing.assert_allclose(room.bearings(direction), [0, -30], atol=1e-9)


def test_the_same_direction_meets_other_zones_from_other_places():
    zones = ZoneMap(WALL)
    met = [zones.choose(np.array([x, 0, 2.0]), toward(0)).zone for x in (-1.5, 0, 1.5)]
    assert met == ["left", None, "right"]
    assert zones.choose(HERE, np.array([0, -0.74, -0.67])).zone == "floor"
    assert zones.choose(HERE, toward(180)).zone is None


def test_a_zone_on_a_side_wall_and_one_behind():
    zones = ZoneMap([Zone("side", 2, 0, 0, 1, z=2, depth=2), Zone("back", 0, 0, 3, 1, z=4)])
    assert [zones.choose(HERE, toward(angle)).zone for angle in (70, 110, 160, -160)] == [
        "side", "side", "back", "back",
    ]  # fmt: skip


def test_hysteresis():
    camera = ZoneMap(Site().zones)
    assert camera.choose(HERE, toward(18)).zone is None
    assert camera.choose(HERE, toward(18), "camera").zone == "camera"
    assert camera.choose(HERE, toward(24), "camera").zone is None
    pair = ZoneMap([Zone("a", -0.5, 0, 1, 1), Zone("b", 0.5, 0, 1, 1)])
    assert [pair.choose(HERE, toward(angle), "a").zone for angle in (1, 6)] == ["a", "b"]
    assert [choose_by_scores({"a": 0.45}, current) for current in (None, "a")] == [None, "a"]


def test_zones_too_close_together_depend_on_the_distance():
    zones = (Zone("a", -0.2, 0, 0.3, 0.3), Zone("b", 0.2, 0, 0.3, 0.3), Zone("c", 2, 0, 1, 1))
    assert close_pairs(Site(zones=zones)) == [("a", "b")]
    assert ZoneMap(zones).choose(2 * HERE, toward(-3)) == ("a", "b")
    assert ZoneMap(zones).choose(HERE / 3, toward(-17)) == ("a", None)


def test_the_eyes_are_held_to_a_closer_tolerance_unless_they_are_in_doubt():
    camera = ZoneMap(Site().zones)
    met = [camera.choose(HERE, toward(12), None, each).zone for each in (HEAD, EYES, gaze_deviations(7.0))]
    assert met == ["camera", None, "camera"]


def test_warnings_tell_what_the_eyes_can_still_tell_apart():
    zones = Zone("a", -0.25, 0, 0.1, 0.1), Zone("b", 0.25, 0, 0.1, 0.1), Zone("c", 0.45, 0, 0.1, 0.1)
    observer = Observer(Site(zones=zones), detector="built-in")
    by_head, hopeless = observer.warnings()
    assert "'a' and 'b' are too close together for head direction" in by_head
    assert "'b' and 'c' are too close together to tell apart from 2.5 m, even by the eyes" in hopeless
    assert observer.close_zones() == [("b", "c")]


@pytest.mark.parametrize(
    ("camera", "zone", "is_reached"),
    [
        (Camera(tilt=-20), Zone("sign", 1, -0.8, 1, 1), True),
        (Camera(tilt=-70), Zone("sign", 0, -2.2, 1, 0.5), False),
        (Camera(pan=75), Zone("sign", 2.4, 0, 0.5, 0.5), False),
    ],
)
def test_a_zone_that_the_mounting_leaves_out_of_reach(camera, zone, is_reached):
    warnings = Observer(Site(camera, (zone,)), detector="built-in").warnings()
    assert ["out of the camera's reach" in each for each in warnings] == [True] * (not is_reached)
