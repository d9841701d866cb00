"""Rebuild the gaze network's weights: python -m training.gaze.rebuild FAIRFACE TEACHERS UNITYEYES WORK

Every step leaves its result in WORK, so the same command goes on after a stop.
"""

import argparse
import multiprocessing
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from math import ceil
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from edgegaze.arrays import Array
from edgegaze.files import replacing
from edgegaze.vision.network import SHIPPED
from training.gaze import clutter, fairface, label, lids, portraits, relabel, rendered, scanned
from training.gaze.model import EYE, TEACHER, EyeNetwork, FaceNetwork
from training.gaze.pool import Pool
from training.gaze.train import train

SCANNED_PAIRS, RENDERED_PEOPLE, CLUTTER_PAIRS = 70_000, 600, 6000


class Course(NamedTuple):
    name: str
    shares: Mapping[str, int]
    """Each pool's pairs in a batch."""
    steps: int
    rate: float
    believed: tuple[float, float] = (0, 0)
    """How much of the photographs' yaw and pitch is then taken from this teacher."""


FACE = Course(
    "face", {"real-faces": 48, "portrait-faces": 4, "rendered-faces": 5, "clutter-faces": 7}, 60_000, 3e-3
)
ROUNDS = (
    Course("teacher-1", {"scanned-eyes": 62, "rendered-eyes": 2}, 11_000, 4e-3, (0.8, 0.6)),
    Course("teacher-2", {"real-eyes": 28, "scanned-eyes": 35, "rendered-eyes": 1}, 8000, 3e-3, (0.7, 0.7)),
)
STUDENT = Course("eye", {"real-eyes": 33, "scanned-eyes": 27, "rendered-eyes": 4}, 90_000, 3e-3)
FINISH = Course("eye-2", {"real-eyes": 40, "scanned-eyes": 20, "rendered-eyes": 4}, 20_000, 1e-3)


class School(NamedTuple):
    """Trains on the pools in `work`, for `length` times as many steps as the courses have."""

    work: Path
    seed: int = 0
    length: float = 1.0

    def face(self) -> dict[str, Array]:
        _prepare(self.seed)
        network = FaceNetwork()
        self._teach(network, FACE, {name: Pool.load(self.work, name) for name in FACE.shares})
        return network.arrays()

    def eye(self) -> dict[str, Array]:
        """The teacher labels the photographs and learns from them in turns. Then the small network learns."""
        _prepare(self.seed)
        pools = {name: Pool.load(self.work, name) for name in (*STUDENT.shares, "real-faces")}
        teacher, (patches, labels) = EyeNetwork(TEACHER), pools["real-eyes"]
        looking = np.load(self.work / fairface.SOURCES)["chance"]
        for course in ROUNDS:
            self._teach(teacher, course, pools)
            readings = relabel.read(teacher, pools)
            labels = relabel.mixed(labels, relabel.gaze_of(readings, labels, looking), course.believed)
            judged = lids.judged(labels, readings.outputs, knows_photographs="real-eyes" in course.shares)
            pools["real-eyes"] = Pool(patches, judged)
        student = EyeNetwork(EYE)
        self._teach(student, STUDENT, pools)
        pools["real-eyes"] = Pool(patches, relabel.with_true_nods(judged))
        np.save(self.work / relabel.FINAL, pools["real-eyes"].labels)
        self._teach(student, FINISH, pools)
        return student.arrays()

    def _teach(self, network: EyeNetwork | FaceNetwork, course: Course, pools: Mapping[str, Pool]) -> None:
        steps, path = ceil(self.length * course.steps), self.work / f"{course.name}.pt"
        train(network, pools, course.shares, steps, course.rate, path, self.seed)


def _prepare(seed: int) -> None:
    """One thread to a process: these networks are too small to share among several."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)


def _face_branch(school: School, photographs: Path) -> dict[str, Array]:
    if not Pool.exists(school.work, "portrait-faces", "clutter-faces"):
        portraits.make(school.seed).save(school.work, "portrait-faces")
        clutter.make(photographs, CLUTTER_PAIRS, school.seed).save(school.work, "clutter-faces")
    return school.face()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("fairface", "teachers", "unityeyes", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--weights", type=Path, default=SHIPPED, help="where to write them")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    work, seed = options.work, options.seed
    work.mkdir(parents=True, exist_ok=True)
    _prepare(seed)

    if not Pool.exists(work, "real-eyes", "real-faces"):
        label.label(options.fairface, options.teachers, work)
        for pool, name in zip(
            fairface.make(options.fairface, work, seed), ("real-eyes", "real-faces"), strict=True
        ):
            pool.save(work, name)
    if not Pool.exists(work, "rendered-eyes", "rendered-faces"):
        for pool, name in zip(
            rendered.make(RENDERED_PEOPLE, seed), ("rendered-eyes", "rendered-faces"), strict=True
        ):
            pool.save(work, name)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other_core:
        face = other_core.submit(_face_branch, School(work, seed), options.fairface)
        if not Pool.exists(work, "scanned-eyes"):
            scanned.make(options.unityeyes, Pool.load(work, "real-eyes"), SCANNED_PAIRS, seed).save(
                work, "scanned-eyes"
            )
        arrays = School(work, seed).eye() | face.result()
    with replacing(options.weights) as scratch:
        np.savez_compressed(scratch, **arrays)
    print(f"{options.weights}: {sum(array.size for array in arrays.values())} numbers")


if __name__ == "__main__":
    main()
