"""This module finds every face in a picture, places it in the room and decides which zone it looks at.

A *site model* is an optional model that scores each zone from anyone's eyes, fitted to labelled pictures
taken at one site.

A *site* is one camera with its *zones*, the named boxes in the room that people may look at. A *mask* is a
rectangle of the picture in which faces are ignored. A *crowd* is the multi-face tracker, a `Crowd`, and its
`plan` holds the arrays in which its kernels keep their state.
"""

import cmath
import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.audience.attention import room, zones
from edgegaze.audience.attention.room import HeadPose
from edgegaze.audience.decisions import TOO_SMALL
from edgegaze.audience.observation import Observation
from edgegaze.audience.site import CAMERA_ZONE, Camera, Site
from edgegaze.audience.site_models.site_model import SiteModel
from edgegaze.errors import InputError
from edgegaze.kernels.trackers.results import DIRECTION, EYES
from edgegaze.vision import images
from edgegaze.vision.crowd import Crowd
from edgegaze.vision.detectors import YuNet, box_centre, open_detector, typical_box
from edgegaze.vision.second_detector import LEAST_YUNET_SCORE

MOST_FACES = 200
"""The most faces that are tracked at once. Raising it costs memory, and time in a large crowd."""
SMALL_FRAME = 300_000
"""Pixels in a frame, below which the search is cheap and so extends to smaller faces. Raising it does that
for larger frames too."""
FINEST_SHARE = 0.55
"""The smallest eye spacing sought in a small frame, as a share of the site's `min_eye_spacing`. Raising it
saves time and misses more small faces."""


class Observer:
    """Finds every face in a picture, and tells which zone each looks at.

    site:     the camera and its zones. Without one, the zones are the model's, or else the camera itself.
    model:    a site model from `load_site_model`, whose scores overrule the geometry for the zones that it
              knows
    detector: `yunet`, the default because it finds more faces in hard scenes, or `built-in`, which needs no
              download

    Raises an `InputError` for an argument of the wrong type, or if the site has zones and the model knows one
    that is not among them.
    """

    def __init__(
        self,
        site: Site | None = None,
        *,
        model: SiteModel | None = None,
        detector: str | None = None,
    ) -> None:
        if not isinstance(site, Site | None) or not isinstance(model, SiteModel | None):
            raise InputError("an observer takes a site from load_site, and a model from load_site_model")
        self.site, self._model = site or Site(), model
        modelled = model.zones if model else []
        has_zones = self.site.zones != (CAMERA_ZONE,)
        if modelled and not has_zones and CAMERA_ZONE.name not in map(str.casefold, modelled):
            self.site = replace(self.site, zones=())
        self._zones = zones.ZoneMap(self.site.zones)
        placed = {name.casefold(): name for name in self._zones.names}
        # `_modelled` holds the model's zones as the site spells them, and `_unplaced` those that the site
        # lacks, which therefore have no position in the room.
        self._modelled = [placed.get(name.casefold(), name) for name in modelled]
        self._unplaced = [name for name in modelled if name.casefold() not in placed]
        if self._unplaced and has_zones:
            raise InputError(
                f"the model knows a zone {self._unplaced[0]!r}, which is no zone.name in the configuration"
            )
        self.zone_names = self._zones.names + self._unplaced
        # A site may search only for large faces to save time. Smaller ones that turn up are still judged.
        stated = min(self.site.camera.min_eye_spacing, Camera().min_eye_spacing)
        self._least_spacing = room.SPACING_SLACK * stated
        self._detector = open_detector(detector or YuNet.name, LEAST_YUNET_SCORE)

    @cached_property
    def _stills(self) -> Crowd:
        """The tracker for `observe`. It takes megabytes, and an observer that serves a video never needs
        it."""
        return self.new_crowd()

    def close_zones(self) -> list[tuple[str, str]]:
        """Return the pairs of zones that even the eyes cannot tell apart at the site's viewing distance."""
        return zones.close_pairs(self.site, zones.EYES)

    def warnings(self) -> list[str]:
        """Return what the user should know about these zones before trusting their figures."""
        return [
            *zones.warnings(self.site),
            *(
                f"zone {name!r} has no place in a configuration, so only those whose eyes can be read "
                "count as its watchers"
                for name in self._unplaced
            ),
        ]

    def observe(self, image: Bytes) -> list[Observation]:
        """Return an observation of each face in a still picture, from left to right, up to 200 of them.

        image: uint8, grey (H, W) or BGR (H, W, 3)

        Raises an `InputError` if `image` is not such a picture.
        """
        image = images.checked(image, "a picture")
        self.fit_search(self._stills, image.shape)
        faces = self.measure(image, self._stills, self._stills.update(image))
        return sorted(map(self.decide, faces.values()), key=lambda face: face.box[0] + face.box[2] / 2)

    def new_crowd(self) -> Crowd:
        """Return a new multi-face tracker that knows this site's masks and has no tracks yet."""
        crowd = Crowd(MOST_FACES, self._detector, self.site.counting.forget_after)
        cells = crowd.plan.schedule.plan.is_masked
        # A cell of the search grid is masked only if it lies wholly under a mask.
        for mask in self.site.masks:
            top, left = math.ceil(mask.top * cells.shape[0]), math.ceil(mask.left * cells.shape[1])
            cells[top : int(mask.bottom * cells.shape[0]), left : int(mask.right * cells.shape[1])] = True
        return crowd

    def fit_search(self, crowd: Crowd, shape: tuple[int, ...]) -> None:
        """Set the smallest eye spacing that `crowd` searches for in pictures of `shape` (height, width).

        It is the site's `min_eye_spacing`, or down to `FINEST_SHARE` of that in frames under `SMALL_FRAME`.
        """
        share = min(max(math.sqrt(shape[0] * shape[1] / SMALL_FRAME), FINEST_SHARE), 1)
        crowd.plan.crowd["smallest"] = share * self.site.camera.min_eye_spacing

    def measure(self, image: Bytes, crowd: Crowd, count: int) -> dict[int, Observation]:
        """Return an observation, without a zone, of each face that a tracker has just read.

        image: the frame, uint8, grey or BGR
        crowd: the tracker that has just been updated with it
        count: the number of faces, as `Crowd.update` returned it

        The keys are the indices of the faces' tracks. Faces under the site's masks are left out.
        """
        plan, site, faces = crowd.plan, self.site, {}
        slots = plan.order[:count]
        tracks = plan.tracks[["centre", "axis", "size", "yaw", "pitch", "evidence"]][slots].tolist()
        gaze_states = plan.looking[["is_by_eyes", "is_shut", "deviation"]][slots].tolist()
        grey = images.grey(image) if self._model and count else image
        for slot, track, gaze_state, result in zip(
            slots.tolist(), tracks, gaze_states, plan.results, strict=False
        ):
            # `centre` is in pixels as x + iy, and the angle of the complex `axis` is the roll. `size` is the
            # frontal eye spacing in pixels. `yaw` and `pitch` are the head's, in radians.
            (centre, axis, size, yaw, pitch, evidence), (is_by_eyes, is_shut, deviations) = track, gaze_state
            box, eyes = typical_box(centre, axis, yaw), tuple(result[EYES : EYES + 4].tolist())
            if site.is_masked(middle := box_centre(box), image.shape):
                continue
            head = HeadPose(math.degrees(yaw), math.degrees(pitch), math.degrees(cmath.phase(axis)), size)
            scores = self._model.scores(grey, np.reshape(eyes, (2, 2)), head) if self._model else None
            named = scores and dict(zip(self._modelled, scores.values(), strict=True))
            view = site.camera, image.shape, middle.real, middle.imag
            shows_eyes = head.shows_eyes(site.counting.eyes_from)
            gaze: dict[str, Any] = {"eyes_shut": shows_eyes and is_shut}
            if shows_eyes and is_by_eyes and not is_shut:
                # From here on, `yaw` and `pitch` are the gaze's, in degrees.
                (yaw, pitch), deviations = (
                    result[DIRECTION : DIRECTION + 2].tolist(),
                    tuple(deviations.tolist()),
                )
                gaze = {
                    "gaze_yaw": yaw,
                    "gaze_pitch": pitch,
                    "gaze_direction": room.locate(*view, HeadPose(yaw, pitch, 0, size))[1],
                    "gaze_sigma": math.hypot(*deviations) / math.sqrt(2),
                    "gaze_deviations": deviations,
                }
            faces[slot] = Observation(
                box, *head, *room.locate(*view, head), named, evidence=evidence, eyes=eyes, **gaze
            )
        return faces

    def decide(self, seen: Observation, current: str | None = None) -> Observation:
        """Return the observation `seen` with its `zone`, `rival` and `decided_by` filled in.

        A site model's scores come first, then the gaze, then the head's direction. `current` is the zone that
        this face looked at a moment ago, which is favoured so that the answer does not flicker.
        """
        choice, decided_by = zones.Choice(None), "eyes"
        if seen.gaze_direction is not None:
            choice = self._zones.choose(seen.position, seen.gaze_direction, current, seen.gaze_deviations)
        elif seen.eye_spacing < self._least_spacing:
            decided_by = TOO_SMALL
        elif not seen.eyes_shut:
            decided_by = "head"
            if abs(seen.yaw) <= zones.MAX_YAW:
                choice = self._zones.choose(seen.position, seen.direction, current, zones.HEAD)
        if seen.zone_scores is not None:
            zone = zones.choose_by_scores(seen.zone_scores, current)
            # A site model cannot rule out a zone that it was never shown.
            if zone is not None or choice.zone is None or choice.zone in seen.zone_scores:
                return seen._replace(zone=zone, decided_by="eyes")
        return seen._replace(zone=choice.zone, rival=choice.rival, decided_by=decided_by)
