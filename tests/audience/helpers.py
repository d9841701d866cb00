"""Made-up sightings and visits, and pictures with rendered heads."""

from functools import cache

import cv2
import numpy as np

from edgegaze.audience.observation import Observation
from edgegaze.audience.site import Site
from edgegaze.audience.visits.clock import Clock
from edgegaze.audience.visits.coverage import Covered, Visibility
from edgegaze.audience.visits.store import VisitStore
from edgegaze.audience.visits.visit import Visit
from edgegaze.synthetic import Head, Person, Scene

NOON = 1_772_366_400.0  # 2026-03-01 12:00 UTC
DETECTOR = "built-in"  # The one that needs no download.


def sighting(zone, decided_by="head", rival=None):
    ahead = np.array([0.0, 0, 2])
    return Observation((0, 0, 30, 40), 0, 0, 0, 14, ahead, -ahead / 2, None, zone, rival, decided_by)


def visit_of(number, start, dwell, looks=(), *, rate=10, finished=True, **traits):
    """`looks` are (zone, from, to), in seconds after the start."""
    visit = Visit(start, 0.5)
    visit.number = number
    for after in np.arange(round(dwell * rate) + 1) / rate:
        zone = next((zone for zone, low, high in looks if low <= after < high), None)
        visit.see(sighting(zone, **traits), start + float(after))
    if finished:
        visit.finish()
    return visit


def store_visits(path, visits, *, camera="door", site=None, start=NOON, clock=None):
    site = site or Site()
    with VisitStore(path, camera, site, [zone.name for zone in site.zones], clock or Clock(start)) as store:
        store.update(0, visits, [])
    return path


def cover(path, stretches, visits=(), *, camera="door", site=None, start=NOON):
    """A run with frames in each (from, to) or (from, to, view), in seconds after its start."""
    site = site or Site()
    with VisitStore(path, camera, site, [zone.name for zone in site.zones], Clock(start)) as store:
        store._coverage.unsaved = [Covered(*(*each, Visibility.CLEAR)[:3]) for each in stretches]
        store.update(0, visits, [])
    return path


class Time:
    """A wall clock that can be set, and a steady one that cannot."""

    def __init__(self, wall):
        self.offset, self.elapsed = wall, 0.0

    def clock(self):
        return Clock(wall=lambda: self.offset + self.elapsed, steady=lambda: self.elapsed)


@cache
def sprite(person, side):
    """A head that looks at the camera, whose face is `side` pixels high; its mask; and the face's middle."""
    scene = Scene(Person(person), noise=0)
    eyes = scene.eye_centres(Head())
    spacing = np.ptp(eyes[:, 0])
    middle, scale = np.add(eyes.mean(axis=0), (0, 0.3 * spacing)), side / 2.7 / spacing
    mask = cv2.ellipse(np.zeros((480, 640), np.uint8), (middle, (2.7 * spacing, 3.7 * spacing), 0), 255, -1)
    picture, mask = (
        cv2.resize(layer, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for layer in (scene.render((0.5, 0), Head()), mask)
    )
    return picture, mask > 127, middle * scale


def draw_faces(shape, faces):
    """Each is (person, x, y, side). Later ones lie on top."""
    image = np.full(shape, 40, np.uint8)
    for person, x, y, side in faces:
        picture, mask, middle = sprite(person, side)
        rows, columns = np.nonzero(mask)
        down, across = rows + round(y - middle[1]), columns + round(x - middle[0])
        inside = (down >= 0) & (down < shape[0]) & (across >= 0) & (across < shape[1])
        image[down[inside], across[inside]] = picture[rows[inside], columns[inside]]
    return image
