"""This module keeps whole photographs of people, animals and things, with the faces that YuNet finds.

`pool.py` defines face sizes.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.files import replacing
from edgegaze.vision.detectors import Face, YuNet
from training.gaze.pool import HELD_OUT

KINDS = ("people", "things", "dogs", "cats", "animals")
"""The folders of photographs."""
ANIMALS = KINDS[2:]
LONGEST_SIDE = 640
"""Pixels to which a larger photograph's longer side is shrunk. Raising it keeps more detail, in more
memory."""
LEAST_SCORE = 0.25
"""YuNet's score from which a detection is kept. Raising it keeps fewer false alarms to train on."""
POSSIBLE_SCORE = 0.4
"""YuNet's score above which a detection may be a person's face. Raising it treats more as false alarms."""
SURE_SCORE = 0.75
"""YuNet's score above which a detection is taken for a person's face. Raising it gives fewer, surer faces."""
SURE_BESIDE_ANIMALS = 0.92
"""Replaces `SURE_SCORE` in photographs of animals. YuNet scores many dogs as high as difficult human faces,
but a large human face scores higher still. Raising it takes fewer animals for people."""
ANIMAL_SIZE = 24.0
"""Pixels of face size above which an unsure detection in a photograph of an animal is taken for the animal,
since the people there are mostly small. Raising it treats fewer as false alarms."""
X, Y, SIZE, ROLL, SCORE = range(5)
"""A face's columns: the centre of its crop and its size in pixels, its roll in radians, and YuNet's score."""


class Scene(NamedTuple):
    """One photograph, with YuNet's detections in it."""

    image: Bytes
    """(h, w) grey levels."""
    faces: Floats
    """(N, 5): every detection, with the columns X, Y, SIZE, ROLL and SCORE."""
    kind: str
    """One of `KINDS`."""

    @property
    def is_sure(self) -> Array:
        """A mask (N,) of the `faces` that are surely people's."""
        return self.faces[:, SCORE] > (SURE_BESIDE_ANIMALS if self.kind in ANIMALS else SURE_SCORE)

    @property
    def is_possible(self) -> Array:
        """A mask (N,) of the `faces` that may be people's, and so must not be used as negatives."""
        is_animal = (self.faces[:, SIZE] > ANIMAL_SIZE) & (self.kind in ANIMALS)
        return self.is_sure | ((self.faces[:, SCORE] > POSSIBLE_SCORE) & ~is_animal)


class Scenes(list[Scene]):
    """A list of photographs with their detections."""

    @classmethod
    def load(cls, work: Path, *, held_out: bool) -> "Scenes":
        """Return the held-out scenes that `label` saved in `work`, or else the others.

        A checksum of a photograph's name decides whether it is held out.
        """
        scenes = cls()
        for path in sorted(work.glob("scenes/*/*.npz")):
            if (zlib.crc32(path.stem.encode()) % 100 < 100 * HELD_OUT) == held_out:
                with np.load(path) as arrays:
                    scenes.append(Scene(arrays["image"], arrays["faces"], path.parent.name))
        return scenes

    def background(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        """Return a random square of a photograph without detections, resized to `shape` (rows, columns).

        It never returns if every photograph has a detection.
        """
        while len((scene := self[rng.integers(len(self))]).faces):
            pass
        side = int(min(scene.image.shape) * rng.uniform(0.15, 0.9))
        top, left = rng.integers(np.subtract(scene.image.shape, side))
        return np.float32(cv2.resize(scene.image[top : top + side, left : left + side], shape[::-1]))


def described(face: Face) -> tuple[float, ...]:
    """Return a detected `face` as a row of `Scene.faces`."""
    centre, axis = face.placing()
    return centre.real, centre.imag, abs(axis), np.angle(axis), face.score


def label(photographs: Path, work: Path) -> None:
    """Save each JPEG in the `KINDS` folders of `photographs` under `work`, in grey, with its detections.

    Photographs that are saved already, or cannot be read, are skipped.
    """
    detector = YuNet(LEAST_SCORE)
    for kind in KINDS:
        (folder := work / "scenes" / kind).mkdir(parents=True, exist_ok=True)
        for path in sorted(photographs.glob(f"{kind}/*.jpg")):
            target = folder / f"{path.stem}.npz"
            if target.exists() or (image := cv2.imread(str(path))) is None:
                continue
            scale = min(LONGEST_SIDE / max(image.shape), 1)
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            faces = np.float32([described(face) for face in detector.detect(image)]).reshape(-1, 5)
            with replacing(target) as scratch:
                np.savez(scratch, image=cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), faces=faces)
