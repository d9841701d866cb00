"""Prints the tables of docs/results.md. Needs EDGEGAZE_DATA; name tables to print only those."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

import edgegaze
from benchmarks.accuracy import recordings, rendered
from benchmarks.accuracy.recordings import Frames
from edgegaze.calibration.evaluation import Evaluation
from edgegaze.synthetic import Person, Scene

DETECTORS = ("yunet", "cascade")
LAPTOPS = ("laptop-a", "laptop-b")
Row = tuple[str, ...]


@cache
def frames(name: str, part: str) -> Frames:
    return Frames.read(Path(os.environ["EDGEGAZE_DATA"], name, part))


@cache
def model(name: str, detector: str = "yunet", **options: object) -> edgegaze.Model:
    return edgegaze.fit(*frames(name, "calibration"), detector=detector, **options)


def cell(result: Evaluation) -> str:
    return f"{result.mean_error or np.nan:.1f} ({result.answered}/{result.frames})"


def errors() -> Iterator[Row]:
    yield "Mean error in pixels (answered)", "YuNet", "Cascade"
    test = frames("grid", "test")

    def row(title: str, tested: Frames, name: str = "grid", **options: object) -> Row:
        return title, *(cell(tested.evaluate(model(name, found, **options), found)) for found in DETECTORS)

    yield row("`grid`", test)
    small, small_test = (
        frames("grid", "calibration").changed(recordings.shrunk),
        test.changed(recordings.shrunk),
    )
    yield "shrunk 6×", *(cell(small_test.evaluate(edgegaze.fit(*small, detector=d), d)) for d in DETECTORS)
    yield row("calibrated at full size, tested shrunk 6×", small_test)
    yield row("shaken", test.changed(recordings.shaken))
    yield row("side-lit", test.changed(recordings.side_lit))
    for method in ("min-norm", "bilinear", "pca"):
        yield row(f"`--method {method}`", test, method=method)
    yield row("`--method min-norm --pupil-centred`", test, method="min-norm", pupil_centred=True)
    for name in LAPTOPS:
        yield row(f"`{name}`", frames(name, "test"), name)


def spoilt() -> Iterator[Row]:
    yield "`grid`", "Mean error (answered)", "Times the clean error", "Expected error"
    test = frames("grid", "test")
    gazes = test.track(model("grid"))
    clean = Evaluation.of(gazes, test.targets)
    changes = {
        "steps in gain and gamma": recordings.exposure_steps,
        "JPEG quality 30": recordings.jpeg_30,
        "limited-range luma": recordings.limited_range,
    }
    for eye, side in enumerate(("left", "right")):
        for kind, level in (("glare", None), ("a dark patch", 30), ("a skin-grey patch", 130)):
            changes[f"{kind} over the {side} eye"] = recordings.over_eye(gazes, eye, level)
    for title, change in changes.items():
        result = test.changed(change).evaluate(model("grid"))
        ratio = (result.mean_error or np.nan) / clean.mean_error
        yield title, cell(result), f"{ratio:.2f}", f"{result.mean_expected_error or np.nan:.1f}"


def sittings() -> Iterator[Row]:
    yield "Tested on", "Calibrated on", "Mean error (answered)", "Expected error", "Confidence", "Refused"
    for name, other in (LAPTOPS, LAPTOPS[::-1]):
        topped_up = frames(other, "calibration").joined(frames(name, "calibration").five_points())
        models = {
            f"`{name}`": model(name),
            f"`{other}`": model(other),
            f"`{other}` and five points": edgegaze.fit(*topped_up),
            "`grid`, another person": model("grid"),
        }
        for title, calibration in models.items():
            result = frames(name, "test").evaluate(calibration)
            expected, confidence = result.mean_expected_error or np.nan, result.mean_confidence or 0
            yield (
                f"`{name}`",
                title,
                cell(result),
                f"{expected:.0f}",
                f"{confidence:.2f}",
                str(result.refused),
            )


def confidence() -> Iterator[Row]:
    yield "Set", "Least confident fifth", "The rest", "Ratio", "Mirrored frames"
    for name in (*LAPTOPS, "grid"):
        test = frames(name, "test")
        rows = np.array([(gaze.x, gaze.y, gaze.confidence) for gaze in test.track(model(name))])
        distances = np.linalg.norm(rows[:, :2] - test.targets, axis=1)[np.argsort(rows[:, 2], kind="stable")]
        distances = distances[np.isfinite(distances)]
        least, rest = distances[: len(distances) // 5].mean(), distances[len(distances) // 5 :].mean()
        refused = test.changed(recordings.mirrored).evaluate(model(name)).refused
        yield f"`{name}`", f"{least:.1f}", f"{rest:.1f}", f"{least / rest:.2f}", str(refused)


def head() -> Iterator[Row]:
    yield "Synthetic, mean error in degrees (answered)", "Still head", "Moving head"
    results: dict[str, list[list[float]]] = {"still calibration": [[], []], "with the head pass": [[], []]}
    for seed in (11, 12, 13, 14):
        scene = Scene(Person(seed))
        still = rendered.still_calibration(scene)
        tests = [rendered.fresh_frames(scene, 100, moving=moving) for moving in (False, True)]
        for title, calibration in zip(results, (still, still.joined(rendered.head_pass(scene))), strict=True):
            fitted = edgegaze.fit(*calibration)
            for angles, test in zip(results[title], tests, strict=True):
                angles += list(scene.degrees([gaze[:2] for gaze in test.track(fitted)], test.targets))
    for title, columns in results.items():
        yield title, *(f"{np.nanmean(a):.2f} ({np.isfinite(a).sum()}/{len(a)})" for a in columns)


def recording() -> Iterator[Row]:
    yield "`recording.mp4`", "Answered", "Refused", "Locks lost"
    for detector in DETECTORS:
        tracker = edgegaze.Tracker(model("grid", detector), detector)
        source = edgegaze.open_source(Path(os.environ["EDGEGAZE_DATA"], "grid", "recording.mp4"))
        gazes = [tracker.update(frame.image, frame.time) for frame in source]
        result = Evaluation.of(gazes, np.zeros((len(gazes), 2)))
        yield detector, f"{result.answered}/{result.frames}", str(result.refused), str(tracker.locks_lost)


TABLES: list[Callable[[], Iterator[Row]]] = [errors, recording, spoilt, sittings, confidence, head]

if __name__ == "__main__":
    if not os.environ.get("EDGEGAZE_DATA"):
        sys.exit("EDGEGAZE_DATA must name the folder of real recordings")
    for table in TABLES:
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            for number, cells in enumerate(table()):
                print(
                    "|",
                    " | ".join(cells),
                    "|" + ("\n" + "|---" * len(cells) + "|") * (number == 0),
                    flush=True,
                )
            print()
