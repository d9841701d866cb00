"""Measure exported models on real recordings: their agreement with Numba, and what simpler inputs cost.

EDGEGAZE_DATA=... python -m benchmarks.exports [networks] [frame] [crops]
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import cv2
import numpy as np

import edgegaze
from benchmarks.accuracy.recordings import DESKS, Frames, shaken
from edgegaze.arrays import Array, Bytes, Floats
from edgegaze.bench.tables import Row, markdown
from edgegaze.exporters import export_c, export_network_onnx, export_onnx, onnx_session
from edgegaze.exporters.onnx_file import difference, network_inputs_and_outputs
from edgegaze.exporters.runtime import open_session
from edgegaze.personal.model import Model
from edgegaze.records import Caution
from edgegaze.sources.images import read_image
from edgegaze.vision.detectors import YuNet
from edgegaze.vision.images import grey

PROGRAMS = Path(__file__).parent.parent / "export"
MODELS: dict[str, dict[str, Any]] = {
    "kernel": {"method": "kernel"},
    "min-norm": {"method": "min-norm"},
    "min-norm, pupil-centred": {"method": "min-norm", "pupil_centred": True},
}
"""The options of `edgegaze.fit` for each model that `crops` measures, by its title."""
EYE_ERRORS = (0.01, 0.03)
"""Standard deviations of the noise that is added to each eye coordinate, in distances between the eyes."""


class Tracked(NamedTuple):
    """The tracker's inputs and answers in the N frames that it answered from all the model's eyes.

    `numbers` (N,) are the frames' indices. `crops` and `heads` are the exported model's inputs `crops` and
    `head`. `eyes` (N, 4) holds each eye's x and y in image pixels, and `points` (N, 2) is the gaze.
    """

    numbers: Array
    crops: Floats
    heads: Floats
    eyes: Array
    points: Array

    @classmethod
    def of(cls, model: Model, images: Iterable[Bytes]) -> "Tracked":
        """Track `images` as stills with `model`, and collect the frames that qualify."""
        tracker, rows = edgegaze.Tracker(model), []
        for number, image in enumerate(images):
            gaze = tracker.update(image)
            # The one-eye caution gives way to that for a head out of range, so either may mean one eye.
            if gaze.status == "ok" and gaze.caution not in (Caution.ONE_EYE, Caution.HEAD_OUT_OF_RANGE):
                head = tracker.head_offsets().astype(np.float32)
                rows.append((number, tracker.crops.copy(), head, gaze.eyes, gaze[:2]))
        return cls(*map(np.array, zip(*rows, strict=True)))


def compile_program(model: Model, folder: Path, *flags: str) -> Path:
    """Export `model` as a C header in `folder`, compile `run_header.c` with it, and return the program's
    path.
    """
    export_c(model, folder / "me.h")
    program = folder / "run_header"
    command = ["cc", "-std=c99", "-O2", *flags, f"-I{folder}", f"{PROGRAMS}/run_header.c", f"-o{program}"]
    subprocess.run(command, check=True)
    return program


def c_gaze(program: Path, crops: Floats, heads: Floats | None = None) -> Array:
    """Return the gaze (N, 2) that the compiled `program` gives for N frames' crops and, if given, head
    offsets.
    """
    rows = crops.reshape(len(crops), -1)
    rows, options = (rows, []) if heads is None else (np.hstack([rows, heads]), ["--head"])
    text = " ".join(map(str, rows.ravel().tolist()))
    answers = subprocess.run([program, *options], input=text, capture_output=True, text=True, check=True)
    return np.array(answers.stdout.split(), float).reshape(-1, 2)


def measure(model: Model, test: Frames, folder: Path) -> dict[str, str]:
    """Export `model` to `folder`. Return its agreement with Numba and its errors on `test`, by title."""
    from export.run_onnx import ExportedModel

    tracked, session = Tracked.of(model, test.images), onnx_session(model)
    targets = test.targets[tracked.numbers]

    def error(points: Any) -> str:
        """Format the mean distance from `points` (N, 2) to their targets."""
        return f"{np.linalg.norm(points - targets, axis=1).mean():.1f}"

    points = session.run(None, {"crops": tracked.crops, "head": tracked.heads})[0]
    row = {
        "frames": f"{len(targets)} of {len(test.targets)}",
        "self-check": f"{export_onnx(model, folder / 'me.onnx'):.1e}",
        "ONNX - Numba": f"{difference(model, points, tracked.points):.1e}",
    }
    if model.method == "min-norm":
        from_c = c_gaze(compile_program(model, folder), tracked.crops, tracked.heads)
        row["C - Numba"] = f"{difference(model, from_c, tracked.points):.1e}"
    row["error"] = error(points)
    row["without head"] = error(session.run(None, {"crops": tracked.crops})[0])
    if not model.crop.pupil_centred:
        program, images = ExportedModel(str(folder / "me.onnx")), test.of(tracked.numbers).images
        distances = np.linalg.norm(tracked.eyes[:, 2:] - tracked.eyes[:, :2], axis=1, keepdims=True)
        noise = np.random.default_rng(0).normal(size=tracked.eyes.shape) * distances
        for spread in (0, *EYE_ERRORS):
            answers = list(map(program.gaze, images, tracked.eyes + spread * noise))
            row[f"run_onnx.py, eyes off by {spread:.0%}"] = error(answers)
    return row


def from_frames(model: Model, test: Frames) -> list[str]:
    """Return three cells: the tracker's mean error, the whole-frame ONNX graph's, and their ratio.

    The graph starts afresh in each frame from YuNet's eye points. An unanswered frame counts as the mean
    error of always answering the targets' centre.
    """
    session, detector, points = onnx_session(model, "frame"), YuNet(), np.full(test.targets.shape, np.nan)
    for point, image in zip(points, map(grey, test.images), strict=True):
        if face := max(detector.detect(image), key=lambda face: face.box[2], default=None):
            point[:] = session.run(["gaze"], {"frame": image, "eyes": face.points[:2].astype(np.float32)})[0]
    guess = np.linalg.norm(test.targets - test.targets.mean(axis=0), axis=1).mean()
    cells, means = [], []
    for answers in (np.array([gaze[:2] for gaze in test.track(model)]), points):
        errors = np.linalg.norm(answers - test.targets, axis=1)
        means.append(np.nan_to_num(errors, nan=guess).mean())
        cells.append(f"{means[-1]:.1f} ({np.isfinite(errors).mean():.0%})")
    return [*cells, f"{means[1] / means[0]:.2f}×"]


def network_calls(images: Iterable[Bytes]) -> list[tuple[dict[str, Floats], dict[str, Floats]]]:
    """Return the networks' inputs and outputs, by name, for each picture that the tracker answers."""
    tracker = edgegaze.Tracker()
    plan = tracker.follower.finding.network
    return [network_inputs_and_outputs(plan) for image in images if tracker.update(image).status == "ok"]


def quantised(plain: Path, examples: list[dict[str, Floats]], *, keeps_ends: bool) -> Any:
    """Quantise the ONNX file `plain` to 8 bits, print both sizes, and return a session of the result.

    `examples` are the inputs that set the ranges. With `keeps_ends`, the small layers after each network's
    features stay floats.
    """
    import onnx
    from onnxruntime import quantization

    graph = onnx.load(plain).graph
    flat = {node.output[0] for node in graph.node if node.op_type == "Flatten"}
    large = [node.name for node in graph.node if node.op_type == "Conv" or flat & {*node.input}]
    reader, small = SimpleNamespace(get_next=partial(next, iter(examples), None)), plain.with_stem("small")
    chosen = large if keeps_ends else None
    # With signed weights, ONNX Runtime's sums saturate on an x86 processor that lacks VNNI.
    unsigned = dict.fromkeys(("activation_type", "weight_type"), quantization.QuantType.QUInt8)
    quantization.quantize_static(plain, small, reader, per_channel=True, nodes_to_quantize=chosen, **unsigned)
    print(f"{plain.stat().st_size / 1000:.0f} KB, and {small.stat().st_size / 1000:.0f} KB in 8 bits")
    return open_session(small.read_bytes())


def networks(data: Path) -> None:
    """Print how far the exported networks differ from Numba, in floats and in 8 bits.

    The 8-bit ranges are set on other people than those in the test.
    """
    others = map(read_image, sorted(data.glob("head-pose/*.jpg"))[::8])
    examples = [inputs for inputs, _ in network_calls(others)]
    with tempfile.TemporaryDirectory() as folder:
        export_network_onnx(None, plain := Path(folder, "plain.onnx"))
        exact, opencv = open_session(plain.read_bytes()), cv2.dnn.readNetFromONNX(str(plain))
        sessions = [quantised(plain, examples, keeps_ends=keeps_ends) for keeps_ends in (False, True)]
    rows: list[Row] = [
        ("Recording", "ONNX Runtime", "cv2.dnn", "8 bits: gaze", "head", "Float ends: gaze", "head")
    ]
    for recording in ("grid", *DESKS):
        worst, costs = [], []
        for inputs, outputs in network_calls(Frames.read(data / recording / "test").images):
            for name, crops in inputs.items():
                opencv.setInput(crops, name)
            names, (face, eyes, _) = list(outputs), outputs.values()
            for run in exact.run(names, inputs), opencv.forward(names):
                worst.append(max(abs(a - outputs[name]).max() for a, name in zip(run, names, strict=True)))
            for rough_face, rough_eyes, _ in (session.run(names, inputs) for session in sessions):
                gaze = ((rough_eyes - eyes)[:, :2] * [[1, 1], [-1, 1]]).mean(axis=0)
                costs += np.hypot(*gaze), np.hypot(*(rough_face - face)[0, :2])
        differences = (f"{value:.0e}" for value in np.reshape(worst, (-1, 2)).max(axis=0))
        degrees = (f"{value:.2f}°" for value in np.degrees(costs).reshape(-1, 4).mean(axis=0))
        rows.append((f"`{recording}`", *differences, *degrees))
    print(markdown(rows))


def frame(data: Path) -> None:
    """Print the error of the ONNX graph that takes a whole frame, beside the tracker's."""
    rows: list[Row] = [("Recording", "Tracker (answered)", "Graph (answered)", "Ratio")]
    for recording in ("grid", "desk-a", "desk-b", "desk-c"):
        calibration, test = (Frames.read(data / recording / part) for part in ("calibration", "test"))
        model = edgegaze.fit(*calibration)
        rows.append((f"`{recording}`", *from_frames(model, test)))
        if recording == "grid":
            rows.append(("`grid`, shaken", *from_frames(model, test.changed(shaken))))
    print(markdown(rows))


def crops(data: Path) -> None:
    """Print the agreement and the errors of the exports that take eye crops, for each of `MODELS`."""
    for recording in ("grid", "laptop-a", "laptop-b"):
        calibration, test = (Frames.read(data / recording / part) for part in ("calibration", "test"))
        for name, options in MODELS.items():
            with tempfile.TemporaryDirectory() as folder:
                row = measure(edgegaze.fit(*calibration, **options), test, Path(folder))
            print(f"{recording}, {name}", *(f"{key}: {row[key]}" for key in row), sep=" | ", flush=True)


def main() -> None:
    """Run the parts that the command line names, or all of them."""
    parts = {"networks": networks, "frame": frame, "crops": crops}
    if not os.environ.get("EDGEGAZE_DATA") or not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name](Path(os.environ["EDGEGAZE_DATA"]))


if __name__ == "__main__":
    main()
