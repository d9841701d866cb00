"""Measure a weights file on held-out training data: python -m training.gaze.report WORK [LABELS.csv]

WORK is the training's working folder. With FairFace's table of labels, it also gives the gaze's difference
from the training labels by race, gender and age. Angles are printed in degrees. "spoilt 1" marks crops with
training's augmentation, and "spoilt 0" clean ones.
"""

import argparse
import csv
import warnings
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import conv2d, linear

from edgegaze.arrays import Array
from edgegaze.kernels.networks.network import EYE_OPENNESS, EYE_SHAPE, FACE_SHAPE, SHUT
from edgegaze.kernels.networks.schedule import Layer
from edgegaze.vision.layers import Trunk
from edgegaze.vision.network import SHIPPED, Network
from training.gaze import fairface, relabel
from training.gaze.batches import LEAST_SHARPNESS, Cropper
from training.gaze.crops import FIT, GAZE, HEAD, IS_FACE, OFFSET, OPENNESS, VISIBLE
from training.gaze.pool import MIRROR, Pool
from training.gaze.stages import EYE, FACE, Trainer

MOST = 5000
"""The most rows that are measured in each pool. Raising it gives steadier figures, and takes longer."""
LIDS = Path(__file__).with_name("held_out_lids.csv")
"""Model-labelled: the 360 held-out faces whose eyes the mesh and a teacher find likeliest shut.

Faces that are blurred or turned beyond `MOST_YAW` were not looked at.
"""
MOST_YAW = 0.8
"""Radians of head yaw up to which faces were considered for `LIDS`. It must match that file."""


def _parts(layer: Layer) -> tuple[torch.Tensor, torch.Tensor]:
    """Return a layer's weight and bias as float32 tensors."""
    return torch.tensor(layer.weight).float(), torch.tensor(layer.bias).float()


def _features(trunk: Trunk, maps: torch.Tensor) -> torch.Tensor:
    """Return the `trunk`'s features (N, features) for the crops `maps` (N, 1, h, w)."""
    for layer in trunk.convolutions:
        maps = conv2d(maps, *_parts(layer), layer.stride, 1).relu()
    return linear(maps.flatten(1), *_parts(trunk.dense)).relu()


def read_faces(network: Network, crops: torch.Tensor) -> Array:
    """Return the face network's outputs (N, 7), as in `model.FACE_UNITS`, for `crops` (N, 1, h, w)."""
    return linear(_features(network.face, crops), *_parts(network.face_out)).numpy()


def read_eyes(network: Network, crops: torch.Tensor, heads: torch.Tensor) -> Array:
    """Return the eye network's outputs (N, 7), ordered as in `model.EYE_UNITS`.

    `crops` is (N, 1, h, w), and `heads` (N, 2) has the heads' yaw and pitch in radians.
    """
    hidden = linear(torch.cat([_features(network.eye, crops), heads], dim=1), *_parts(network.eye_hidden))
    return linear(hidden.relu(), *_parts(network.eye_out)).numpy()


def degrees(errors: Array) -> Array:
    """Return the lengths in degrees of `errors` (..., 2), which are yaw and pitch in radians."""
    return np.asarray(np.degrees(np.linalg.norm(errors, axis=-1)))


def slopes(answers: Array, gaze: Array, head: Array) -> str:
    """Return a line of text with the regression slopes of `answers` on the true `gaze` and `head` pose.

    All are (N, 2) in radians, and extreme angles are left out. The slope on the gaze (the gain) should be 1,
    and that on the head (the leak) should be 0.
    """
    usual = (np.abs(gaze) < 0.6).all(axis=1) & (np.abs(head) < 0.5).all(axis=1) & np.isfinite(answers[:, 0])
    parts = []
    for axis, name in enumerate(("yaw", "pitch")):
        causes = np.column_stack([gaze[usual, axis], head[usual, axis], np.ones(usual.sum())])
        gain, leak, _ = np.linalg.lstsq(causes, answers[usual, axis], rcond=None)[0]
        parts.append(f"{name} gain {gain:.2f}, leak {leak:+.2f}")
    return ", ".join(parts)


def report_faces(network: Network, cropper: Cropper) -> None:
    """Print the face network's pose, position and detection errors, per pool, clean and augmented."""
    for name in FACE.shares:
        for harshness in (0, 1):
            crops, given = cropper.faces(
                name, np.arange(min(len(cropper.pools[name].labels), MOST)), harshness
            )
            out, targets = read_faces(network, crops), given.numpy()
            errors, is_face = out[:, :2] - targets[:, :2], targets[:, IS_FACE] == 1
            yaw, pitch = np.degrees(np.nanmean(np.abs(errors[::2]), axis=0))
            turn, nod = np.degrees(np.nanmean(np.abs(errors[::2] - errors[1::2]), axis=0))
            place = np.nanmedian(np.linalg.norm((out - targets)[:, FIT : FIT + 2], axis=1))
            faces, others = ((out[rows, IS_FACE] > 0).mean() for rows in (is_face, ~is_face))
            print(
                f"{name:15} spoilt {harshness}: yaw {yaw:.1f}, pitch {pitch:.1f},"
                f" between two views {turn:.1f} and {nod:.1f}, centre {place:.3f},"
                f" faces taken {faces:.1%}, others taken {others:.1%}"
            )


def report_eyes(network: Network, cropper: Cropper) -> None:
    """Print the eye network's errors in all its outputs, per pool, clean and augmented."""
    for name in EYE.shares:
        for harshness in (0, 1):
            crops, given = cropper.eyes(
                name, np.arange(min(len(cropper.pools[name].labels), MOST)), harshness
            )
            out, targets = read_eyes(network, crops, given[:, HEAD : HEAD + 2]), given.numpy()
            is_open = targets[:, OPENNESS] > 0.5
            errors = np.where(is_open[:, None], out[:, :2] - targets[:, GAZE : GAZE + 2], np.nan)
            first, second = (errors.reshape(-1, 2, 2) * (MIRROR if name == "real-eyes" else 1)).swapaxes(0, 1)
            # A Gaussian error's median length is 1.177 sigma.
            calibration = np.nanmedian(degrees(errors) / np.degrees(1.177 * np.exp(out[:, 2])))
            offsets = np.linalg.norm(out[:, 4:6] - targets[:, OFFSET : OFFSET + 2], axis=1)
            seen = [
                (out[targets[:, VISIBLE] == truth, 6] > 0).sum()
                / max((targets[:, VISIBLE] == truth).sum(), 1)
                for truth in (1, 0)
            ]
            print(
                f"{name:15} spoilt {harshness}: gaze {np.nanmedian(degrees(errors)):.2f},"
                f" within a pair {np.nanmedian(degrees(first - second)) / np.sqrt(2):.2f},"
                f" over expected {calibration:.2f}, centre {np.nanmedian(offsets):.4f},"
                f" openness {np.nanmean(np.abs(out[:, 3] - targets[:, OPENNESS])):.3f},"
                f" shut found {(out[targets[:, OPENNESS] < 0.1, 3] < 0.3).mean():.1%},"
                f" open called shut {(out[is_open, 3] < 0.3).mean():.1%},"
                f" eyes seen {seen[0]:.1%}, others seen {seen[1]:.1%}"
            )
            gaze = targets[:, GAZE : GAZE + 2]
            print(" " * 25, slopes(errors + gaze, gaze, targets[:, HEAD : HEAD + 2]))


def report_lids(outputs: Array, files: Array, mesh: Array, is_sharp: Array) -> None:
    """Print how often shut and open eyes are read as shut, by the labels in `LIDS` and by the mesh's.

    outputs: (N, 2, 7), the eye network's, for the held-out photographs
    files: (N,), the photographs' names
    mesh: (N, 2), their `EYE_LABELS` from MediaPipe's face mesh
    is_sharp: (N,); a sharp, visible eye within `MOST_YAW` that `LIDS` does not list counts as open
    """
    with LIDS.open(newline="") as table:
        judged = dict(csv.reader(table))
    kinds = np.array([[judged.get(file, "")] * 2 for file in files])
    is_read_shut, by_mesh = (
        outputs[..., EYE_OPENNESS] < SHUT,
        mesh["openness"],
    )
    is_clear = mesh["visible"] == 1
    is_passed = (kinds == "") & is_sharp[:, None] & (np.abs(mesh["head"][..., 0]) < MOST_YAW)
    truths = {
        "model-labelled": (kinds == "shut", (kinds == "open") | (is_passed & is_clear)),
        "by the mesh": (is_clear & (by_mesh < 0.1), is_clear & (by_mesh > 0.5)),
    }
    for title, pair in truths.items():
        shut, opened = (f"{is_read_shut[chosen].mean():.1%} of {chosen.sum()}" for chosen in pair)
        print(f"read as shut, {title}: {shut} shut eyes, and {opened} open ones")


def report_groups(outputs: Array, labels: Array, sources: dict[str, Array], table: Path) -> None:
    """Print the median difference in degrees between the gaze and its labels, overall and by group.

    outputs: (N, 2, 7), the eye network's; a face's two eyes are averaged by inverse variance
    labels: (N, 2), the `EYE_LABELS` that training would have had for these faces
    sources: the matching rows of `fairface.SOURCES`
    table: FairFace's CSV file of race, gender and age

    A group's line has its name, its count, its median, and that median's ratio to the overall one.
    """
    weights = np.exp(-2 * outputs[..., 2:3])
    gaze = (outputs[..., :2] * MIRROR * weights).sum(axis=1) / weights.sum(axis=1)
    differences, lookers = degrees(gaze - labels["gaze"][:, 0]), sources["chance"] > 0.8
    whole = np.nanmedian(differences)
    print(f"from the labels: {whole:.2f} over {np.isfinite(differences).sum()} faces")
    print(f"from the camera, for those who seem to look at it: {np.median(degrees(gaze[lookers])):.2f}")
    with table.open(newline="") as file:
        people = {row["file"]: row for row in csv.DictReader(file)}
    for column in ("race", "gender", "age"):
        groups = np.array([people[name][column] for name in sources["files"]])
        for group in np.unique(groups):
            own = differences[(groups == group) & np.isfinite(differences)]
            print(f"{group:16} {len(own):5} {np.median(own):5.1f} {np.median(own) / whole:.2f}")


def main() -> None:
    """Print the whole report for the folder and weights named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("table", type=Path, nargs="?")
    parser.add_argument("--weights", type=Path, default=SHIPPED)
    paths = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # A figure with no rows is printed as nan.
    network = Network(np.load(paths.weights))
    pools = Trainer(paths.work).pools(EYE) | Trainer(paths.work).pools(FACE, is_taught=True)
    mesh = pools["real-eyes"].part(held_out=True).labels
    is_sharp = pools["real-eyes"].sharpness() > LEAST_SHARPNESS
    pools["real-eyes"] = Pool(pools["real-eyes"].patches, np.load(paths.work / relabel.FINAL))
    pools = {name: pool.part(held_out=True) for name, pool in pools.items()}
    faces, eyes, rows = Cropper(pools, FACE_SHAPE, 0), Cropper(pools, EYE_SHAPE, 0), np.arange(len(mesh))
    report_faces(network, faces)
    report_eyes(network, eyes)

    heads = read_faces(network, faces.faces("real-faces", rows, 0)[0][::2])[:, None, :2] * MIRROR
    outputs = read_eyes(
        network, eyes.eyes("real-eyes", rows, 0)[0], torch.tensor(heads).float().flatten(0, 1)
    )
    outputs = outputs.reshape(len(rows), 2, -1)
    sources = {key: array[rows] for key, array in np.load(paths.work / fairface.SOURCES).items()}
    report_lids(outputs, sources["files"], mesh, is_sharp[rows])
    if paths.table:
        report_groups(outputs, pools["real-eyes"].labels, sources, paths.table)


if __name__ == "__main__":
    main()
