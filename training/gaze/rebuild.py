"""Rebuild all the weights: python -m training.gaze.rebuild SOURCES... WORK

Every step leaves its result in WORK, so the same command goes on after a stop.
"""

import argparse
import multiprocessing
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from math import ceil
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

POOL_SIZES = 70_000, 9000, 600, 24_000
"""How many are made of pairs of scanned eyes, scanned heads, rendered people, and patches without a face."""


def _ensure(work: Path, make: Callable[[], Pool | tuple[Pool, Pool]], *names: str) -> None:
    """Save the pool or the two pools that `make` returns under `names`, unless `work` has them already."""
    if not Pool.exists(work, *names):
        made = make()
        for pool, name in zip([made] if isinstance(made, Pool) else made, names, strict=True):
            pool.save(work, name)


def _make_pools(paths: argparse.Namespace) -> None:
    """Make every pool of training patches but the false alarms, which need a trained detector."""
    pairs, head_count, people, patches = (ceil(paths.length * size) for size in POOL_SIZES)
    work, seed, faces = paths.work, paths.seed, paths.fairface
    label.label(faces, paths.teachers, work)
    scenes.label(paths.photographs, work)
    taught = scenes.Scenes.load(work, held_out=False)
    _ensure(work, lambda: fairface.make(faces, work, seed), "real-eyes", "real-faces")
    _ensure(work, lambda: rendered.make(people, seed), "rendered-eyes", "rendered-faces")
    eyes = Pool.load(work, "real-eyes")
    _ensure(work, lambda: scanned.make(paths.unityeyes, eyes, pairs, seed), "scanned-eyes")
    _ensure(work, lambda: heads.make(paths.facekit, faces, work, taught, head_count, seed), "scanned-faces")
    _ensure(work, lambda: portraits.make(seed), "portrait-faces")
    _ensure(work, lambda: clutter.make(faces, taught, patches, seed), "clutter-faces")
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
    """Replace the weights file at `path` with these `arrays`."""
    with replacing(path) as scratch:
        np.savez_compressed(scratch, **arrays)
    print(f"{path}: {sum(array.size for array in arrays.values())} numbers")


def main() -> None:
    """Make the pools, train the networks on two cores, and write the three weights files."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("fairface", "photographs", "teachers", "unityeyes", "facekit", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--weights", type=Path, default=network.SHIPPED.parent, help="the folder to write to")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--length", type=float, default=1.0, help="a factor on the steps and the rendered pools, for a trial"
    )
    options = parser.parse_args()
    if options.length < 1 and options.weights == parser.get_default("weights"):
        parser.error("a trial must not replace the shipped weights: name another folder with --weights")
    for folder in (options.work, options.weights):
        folder.mkdir(parents=True, exist_ok=True)
    if not (record := options.work / "length.txt").exists():
        record.write_text(str(options.length))
    if float(record.read_text()) != options.length:
        parser.error(f"{options.work} was begun with --length {record.read_text()}: name another folder")
    use_one_thread(options.seed)
    _make_pools(options)

    _write(options.weights / template.COMMON_FACES.name, common_faces.make(options.fairface, options.work))
    trainer = Trainer(options.work, options.seed, options.length)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other_core:
        detecting = other_core.submit(detector_arrays, trainer)
        teacher = trainer.teacher()
        _write(options.weights / detector_network.SHIPPED.name, detecting.result())
        face = other_core.submit(trainer.face)
        _write(options.weights / network.SHIPPED.name, trainer.eye(teacher) | face.result())


if __name__ == "__main__":
    main()
