"""Prints the tables of docs/results.md. Needs EDGEGAZE_DATA; name tables to print only those.

Each function in `TABLES` yields a heading and then its rows. Names such as `grid` and `desk-a` are
folders of recordings. A refusal is a frame for which the tracker gives no gaze. A blind guess is the mean
error of always answering the targets' centre.
"""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

import edgegaze
from benchmarks.accuracy import acting, blinks, lookalikes, misuse, pursuit, recordings, rendered, turned
from benchmarks.accuracy.recordings import DESKS, Frames
from edgegaze.calibration.evaluation.errors import Evaluation
from edgegaze.errors import CalibrationError
from edgegaze.synthetic import Person, Scene, calibration_shots

DETECTORS = ("built-in", "yunet")
LAPTOPS = ("laptop-a", "laptop-b")
PEOPLE = {"desk-a": 1, "desk-b": 1, "desk-c": 2, "laptop-a": 3, "laptop-b": 3, "grid": 4}
"""A number for the person in each recording, which shows which recordings share a person."""
Row = tuple[str, ...]


@cache
def frames(name: str, part: str) -> Frames:
    """Return the stills of recording `name`, where `part` is "calibration" or "test"."""
    return Frames.read(Path(os.environ["EDGEGAZE_DATA"], name, part))


def model(name: str, detector: str = "built-in", **options: object) -> edgegaze.Model:
    """Return the model of recording `name`, fitted with `edgegaze.fit`'s `options`."""
    return _fitted(name, detector, **options)


@cache
def _fitted(name: str, detector: str, **options: object) -> edgegaze.Model:
    """Fit a model once for each set of arguments. `model` fills in the default detector, so that calls share
    it.
    """
    return edgegaze.fit(*frames(name, "calibration"), detector=detector, **options)


def cell(result: Evaluation) -> str:
    """Format the mean error and the number of frames answered."""
    return f"{result.mean_error or np.nan:.1f} ({result.answered}/{result.frames})"


def desks() -> Iterator[Row]:
    """Tabulate the desk recordings' errors for each way to calibrate, with a blind guess for a refusal."""
    yield "Mean error in pixels (answered)", *(f"`{name}`" for name in DESKS), "Mean"
    ways: dict[str, Callable[[str, Frames], list[edgegaze.Gaze]]] = {
        "Calibrated on 16 stills": lambda name, test: test.track(model(name)),
        "on five stills": lambda name, test: test.track(
            edgegaze.fit(*frames(name, "calibration").five_points(0))
        ),
        "taught the 16 with `learn`": lambda name, test: test.track(
            acting.taught(frames(name, "calibration"))
        ),
        "on 16, and learning in use": lambda name, test: test.learn(model(name)),
        "the same, with one label in ten random": lambda name, test: test.learn(model(name), 0.1),
        "`--method kernel`, on 16": lambda name, test: test.track(model(name, method="kernel")),
    }
    for title, way in ways.items():
        cells, means = [], []
        for name in DESKS:
            gazes = way(name, test := frames(name, "test"))
            means.append(test.error_with_guesses(gazes))
            cells.append(f"{means[-1]:.0f} ({sum(gaze.status == 'ok' for gaze in gazes)}/{len(gazes)})")
        yield title, *cells, f"{np.mean(means):.0f}"


def turned_heads() -> Iterator[Row]:
    """Tabulate the errors in degrees on `turned`, for each of its protocols."""
    yield "`turned`, degrees", "Mean, with 12° for a refusal", "Answered", "Mean of those"
    people = [sitter.errors() for sitter in turned.sitters(Path(os.environ["EDGEGAZE_DATA"], "turned"))]
    for title in people[0]:
        angles = np.concatenate([person[title] for person in people])
        counted = np.nan_to_num(angles, nan=turned.REFUSAL).mean()
        yield (
            title,
            f"{counted:.2f}",
            f"{np.isfinite(angles).sum()}/{len(angles)}",
            f"{np.nanmean(angles):.2f}",
        )


def free_heads() -> Iterator[Row]:
    """Tabulate the errors on the laptop recordings and `pursuit-a`, in which the head moves freely."""
    yield "Mean error in pixels, clipped", "With a blind guess for a refusal", "Answered"
    for name in LAPTOPS:
        gazes = (test := frames(name, "test")).track(model(name))
        yield f"`{name}`", f"{test.error_with_guesses(gazes):.0f}", f"{_answered(gazes)}/{len(gazes)}"
    errors = pursuit.errors(Path(os.environ["EDGEGAZE_DATA"], "pursuit-a"), model("pursuit-a"))
    answered = f"{np.isfinite(errors).sum()}/{len(errors)}"
    yield "`pursuit-a`, over the answered frames alone", f"{np.nanmean(errors):.0f}", answered


def _answered(gazes: list[edgegaze.Gaze]) -> int:
    """Count the gazes whose status is "ok"."""
    return sum(gaze.status == "ok" for gaze in gazes)


def answered() -> Iterator[Row]:
    """Tabulate the share of each recording's frames that is answered with each detector."""
    yield "Frames answered", *DETECTORS
    for name in PEOPLE:
        runs = [frames(name, "test").track(model(name, detector), detector) for detector in DETECTORS]
        yield f"`{name}`", *(f"{_answered(gazes) / len(gazes):.1%}" for gazes in runs)
    folder = Path(os.environ["EDGEGAZE_DATA"])
    errors = [pursuit.errors(folder / "pursuit-a", model("pursuit-a", each), each) for each in DETECTORS]
    yield "`pursuit-a`", *(f"{np.isfinite(each).mean():.1%}" for each in errors)
    sitters = turned.sitters(folder / "turned")
    errors = [
        np.concatenate([np.hstack([*one.errors(each).values()]) for one in sitters]) for each in DETECTORS
    ]
    yield "`turned`", *(f"{np.isfinite(each).mean():.1%}" for each in errors)


def lids() -> Iterator[Row]:
    """Tabulate the blinks that are labelled, found and falsely reported, for each kind of clip."""
    yield "`blinks`", "Blinks", "Found", "Extra events"
    counts = blinks.counts(Path(os.environ["EDGEGAZE_DATA"], "blinks"))
    for title, (asked, found, extra) in (counts | {"All": np.sum([*counts.values()], axis=0)}).items():
        yield title, str(asked), f"{found} ({found / asked:.0%})", f"{extra} ({extra / asked:.0%})"


def clicks() -> Iterator[Row]:
    """Tabulate how the error changes after a model has learnt from misleading clicks."""
    yield "Error over that before (expected error over the real one)", *(f"`{name}`" for name in DESKS)
    for title, teach in misuse.CLICK_PATTERNS.items():
        cells = []
        for name in DESKS:
            test, stranger = frames(name, "test"), frames("desk-a" if name == "desk-c" else "desk-c", "test")
            gazes = test.track(teach(model(name), test, stranger))
            ratio = test.error_with_guesses(gazes) / test.error_with_guesses(test.track(model(name)))
            result = Evaluation.of(gazes, test.targets)
            cells.append(f"{ratio:.2f} ({result.mean_expected_error / result.mean_error:.2f})")
        yield title, *cells


def beyond() -> Iterator[Row]:
    """Tabulate how many looks beside the calibrated area are read as inside it, or refused."""
    yield "The left half as the screen", "Looks 200 to 480 px beyond it", "Read as on it", "Refused"
    for name in LAPTOPS:
        points = misuse.beyond_the_left_half(frames(name, "calibration"), frames(name, "test"))
        yield f"`{name}`", str(len(points)), str((points <= misuse.HALF).sum()), str(np.isnan(points).sum())


def strangers() -> Iterator[Row]:
    """Tabulate how often each recording's person completes a dwell with each recording's model."""
    yield (
        "Stills that complete a dwell, by the model of",
        *(f"`{name}`" for name in PEOPLE),
        "Own clicks learnt",
    )
    for tested, person in PEOPLE.items():
        test = frames(tested, "test")
        shares = (
            f"{acting.completed_dwells(model(name), test):.0%}" + " (own)" * (owner == person)
            for name, owner in PEOPLE.items()
        )
        yield f"`{tested}`", *shares, f"{acting.learnt_share(model(tested), test):.0%}"


def same_room() -> Iterator[Row]:
    """Tabulate how often the same-person test accepts the calibrated person, and others in the same room."""
    yield "`head-pose`", "The owner's pictures", "The nine others'"
    yield "Taken for the calibrated person", *(f"{share:.0%}" for share in lookalikes.accepted_shares())


def slow_video() -> Iterator[Row]:
    """Tabulate the blinks wrongly answered, and the good frames refused, at three frames a second."""
    yield "At 3 frames a second", "Blink frames answered over 2° off", "Good frames refused"
    video = Path(os.environ["EDGEGAZE_DATA"], "grid", "recording.mp4")
    wrong, refused, good = acting.slow_blinks(model("grid"), video)
    yield "`grid`", str(wrong), f"{refused} of {good}"


def bands() -> Iterator[Row]:
    """Tabulate the real error over the expected one, after calibrating on only a band of the screen."""
    yield "`pursuit-a`, calibrated on", "Tested on", "Real error over the expected one", "Answered"
    for pair in (("horizontal", "vertical"), ("vertical", "horizontal")):
        try:
            ratio, answered = acting.outside_a_band(Path(os.environ["EDGEGAZE_DATA"], "pursuit-a"), *pair)
            yield *pair, f"{ratio:.2f}", f"{answered:.0%}"
        except CalibrationError as error:
            yield *pair, f"refused: {error}", ""


def errors() -> Iterator[Row]:
    """Tabulate the errors by detector and method, on the laptops and on `grid` as it is and made harder."""
    yield "Mean error in pixels (answered)", "Default", "Default, with YuNet", "`--method kernel`"
    columns = (("built-in", {}), ("yunet", {}), ("built-in", {"method": "kernel"}))
    test = frames("grid", "test")

    def row(title: str, tested: Frames, name: str = "grid") -> Row:
        """Return the errors on `tested` of recording `name`'s model for each column."""
        return title, *(cell(tested.evaluate(model(name, found, **how), found)) for found, how in columns)

    for name in LAPTOPS:
        yield row(f"`{name}`", frames(name, "test"), name)
    yield row("`grid`", test)
    small, small_test = (
        frames("grid", "calibration").changed(recordings.shrunk),
        test.changed(recordings.shrunk),
    )
    yield (
        "shrunk 6×",
        *(cell(small_test.evaluate(edgegaze.fit(*small, detector=d, **how), d)) for d, how in columns),
    )
    yield row("calibrated at full size, tested shrunk 6×", small_test)
    yield row("shaken", test.changed(recordings.shaken))
    yield row("side-lit", test.changed(recordings.side_lit))


def papers() -> Iterator[Row]:
    """Tabulate the errors of the two papers' methods on `grid`."""
    yield "The papers' methods on `grid`", "Mean error in pixels (answered)"
    test = frames("grid", "test")
    for method in ("min-norm", "bilinear", "pca"):
        yield f"`--method {method}`", cell(test.evaluate(model("grid", method=method)))
    centred = model("grid", method="min-norm", pupil_centred=True)
    yield "`--method min-norm --pupil-centred`", cell(test.evaluate(centred))


def spoilt() -> Iterator[Row]:
    """Tabulate the errors on `grid` with changes of exposure, compression, and one eye covered."""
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
    """Tabulate the errors with a model from the same recording session, another one or another person."""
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
    """Tabulate how well the expected error predicts the real one, and the statuses of mirrored frames."""
    yield "Set", "Expected error over the real one", "Least confident fifth over the rest", "Mirrored frames"
    for name in (*DESKS, *LAPTOPS, "grid"):
        test = frames(name, "test")
        rows = np.array([(gaze.x, gaze.y, gaze.expected_error) for gaze in test.track(model(name))])
        distances = np.linalg.norm(rows[:, :2] - test.targets, axis=1)[np.argsort(-rows[:, 2], kind="stable")]
        distances = distances[np.isfinite(distances)]
        least, rest = distances[: len(distances) // 5].mean(), distances[len(distances) // 5 :].mean()
        mirrored = test.changed(recordings.mirrored).evaluate(model(name))
        statuses = mirrored.refused | ({"ok": mirrored.answered} if mirrored.answered else {})
        counts = ", ".join(f"{count} `{status}`" for status, count in statuses.items())
        yield f"`{name}`", f"{np.nanmean(rows[:, 2]) / distances.mean():.2f}", f"{least / rest:.2f}", counts


def synthetic() -> Iterator[Row]:
    """Tabulate the errors in degrees on four rendered people, calibrated with a still or a moving head."""
    yield "Synthetic, mean error in degrees (answered)", "Still head", "Moving head", "Five other lights"
    results: dict[str, list[list[float]]] = {}
    mirrors = 0
    for seed in (11, 12, 13, 14):
        scene = Scene(Person(seed))
        still = rendered.still_calibration(scene)
        tests = [[rendered.fresh_frames(scene, 100, moving=moving)] for moving in (False, True)]
        targets = tests[0][0].targets[:10]
        tests.append(
            [
                rendered.frames_of(calibration_shots(scene, targets, 1, light=light))
                for light in rendered.OTHER_LIGHTS
            ]
        )
        models = {
            "Default, calibrated still": edgegaze.fit(*still),
            "Default, with the head pass": edgegaze.fit(*still.joined(rendered.short_head_pass(scene))),
            "`kernel`, calibrated still": edgegaze.fit(*still, "kernel"),
            "`kernel`, with the head pass": edgegaze.fit(*still.joined(rendered.head_pass(scene)), "kernel"),
        }
        for title, fitted in models.items():
            for angles, runs in zip(results.setdefault(title, [[], [], []]), tests, strict=True):
                for run in runs:
                    gazes = run.track(fitted)
                    angles += list(scene.degrees([gaze[:2] for gaze in gazes], run.targets))
                    mirrors += sum(gaze.status == "mirrored" for gaze in gazes)
    for title, columns in results.items():
        yield title, *(f"{np.nanmean(a):.2f} ({np.isfinite(a).sum()}/{len(a)})" for a in columns)
    yield f"{mirrors} frames in all were called `mirrored`", "", "", ""


def recording() -> Iterator[Row]:
    """Tabulate the refusals, the losses of the face and the dip after blinks in `grid`'s video."""
    yield "`recording.mp4`", "Answered", "Refused", "Locks lost", "Median dip after a blink, px"
    for title, how in (("Default", {}), ("`--method kernel`", {"method": "kernel"})):
        tracker = edgegaze.Tracker(model("grid", **how))
        source = edgegaze.open_source(Path(os.environ["EDGEGAZE_DATA"], "grid", "recording.mp4"))
        gazes = [tracker.update(frame.image, frame.time) for frame in source]
        result, dip = Evaluation.of(gazes, np.zeros((len(gazes), 2))), recordings.dip_after_blinks(gazes)
        yield (
            title,
            f"{result.answered}/{result.frames}",
            str(result.refused),
            str(tracker.locks_lost),
            f"{dip:.0f}",
        )


TABLES: list[Callable[[], Iterator[Row]]] = [
    turned_heads,
    desks,
    free_heads,
    answered,
    lids,
    clicks,
    beyond,
    strangers,
    same_room,
    slow_video,
    bands,
    errors,
    papers,
    recording,
    spoilt,
    sittings,
    confidence,
    synthetic,
]

if __name__ == "__main__":
    if not os.environ.get("EDGEGAZE_DATA"):
        sys.exit("EDGEGAZE_DATA must name the folder of real recordings")
    if not {*sys.argv[1:]} <= (names := {table.__name__ for table in TABLES}):
        sys.exit(f"the tables are {', '.join(sorted(names))}")
    # Strangers' dwells are held back by the hundred here, and the advice for each would bury the tables.
    logging.getLogger("edgegaze.personal.events").setLevel(logging.ERROR)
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
