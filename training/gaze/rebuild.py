"""Rebuild all the weights: python -m training.gaze.rebuild FAIRFACE PHOTOGRAPHS TEACHERS UNITYEYES FACEKIT
WORK

Every step leaves its result in WORK, so the same command goes on after a stop.
"""

import argparse
import multiprocessing
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from edgegaze.arrays import Array
from edgegaze.files import replacing
from edgegaze.personal import template
from edgegaze.vision import detector_network, network
from training.gaze import (
    alarms,
    clutter,
    common_faces,
    fairface,
    heads,
    label,
    portraits,
    rendered,
    scanned,
    scenes,
)
from training.gaze.pool import Pool
from training.gaze.stages import Trainer, use_one_thread

SCANNED_PAIRS, SCANNED_HEADS, RENDERED_PEOPLE, CLUTTER = 70_000, 9000, 600, 24_000


def _ensure(work: Path, make: Callable[[], Pool | tuple[Pool, Pool]], *names: str) -> None:
    """Make one pool or two, unless `work` has them."""
    if not Pool.exists(work, *names):
        made = make()
        for pool, name in zip([made] if isinstance(made, Pool) else made, names, strict=True):
            pool.save(work, name)


def _make_pools(paths: argparse.Namespace) -> None:
    """All but the false alarms, for which the detector has to be trained."""
    work, seed, faces = paths.work, paths.seed, paths.fairface
    label.label(faces, paths.teachers, work)
    scenes.label(paths.photographs, work)
    taught = scenes.Scenes.load(work, held_out=False)
    _ensure(work, lambda: fairface.make(faces, work, seed), "real-eyes", "real-faces")
    _ensure(work, lambda: rendered.make(RENDERED_PEOPLE, seed), "rendered-eyes", "rendered-faces")
    eyes = Pool.load(work, "real-eyes")
    _ensure(work, lambda: scanned.make(paths.unityeyes, eyes, SCANNED_PAIRS, seed), "scanned-eyes")
    _ensure(
        work, lambda: heads.make(paths.facekit, faces, work, taught, SCANNED_HEADS, seed), "scanned-faces"
    )
    _ensure(work, lambda: portraits.make(seed), "portrait-faces")
    _ensure(work, lambda: clutter.make(faces, taught, CLUTTER, seed), "clutter-faces")
    _ensure(work, lambda: clutter.rough_faces(faces, work, taught), "rough-faces")


def detector_arrays(trainer: Trainer) -> dict[str, Array]:
    """Train the detector's first network, collect its false alarms, and train the second on them."""
    work, proposals = trainer.work, trainer.proposals()
    _ensure(
        work,
        lambda: alarms.make(proposals, scenes.Scenes.load(work, held_out=False), trainer.seed),
        "alarm-faces",
    )
    return proposals.arrays() | trainer.check()


def _write(path: Path, arrays: Mapping[str, Array]) -> None:
    with replacing(path) as scratch:
        np.savez_compressed(scratch, **arrays)
    print(f"{path}: {sum(array.size for array in arrays.values())} numbers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("fairface", "photographs", "teachers", "unityeyes", "facekit", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--weights", type=Path, default=network.SHIPPED.parent, help="the folder to write to")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    use_one_thread(options.seed)
    _make_pools(options)

    _write(options.weights / template.COMMON_FACES.name, common_faces.make(options.fairface, options.work))
    trainer = Trainer(options.work, options.seed)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other_core:
        detecting = other_core.submit(detector_arrays, trainer)
        teacher = trainer.teacher()
        _write(options.weights / detector_network.SHIPPED.name, detecting.result())
        face = other_core.submit(trainer.face)
        _write(options.weights / network.SHIPPED.name, trainer.eye(teacher) | face.result())


if __name__ == "__main__":
    main()
