"""This module tells the person who was calibrated how it ended and what to do next, in everyday words.

A *check* measures a model's error on dots that it was not fitted to, and an *answer* is the gaze point that
the model gave for one of the check's pictures. A *candidate* is the newly fitted model.
"""

from edgegaze.calibration.guided.check import Check, Comparison, Fault, Verdict
from edgegaze.calibration.guided.procedure import Candidate, EyesNotAtRestError
from edgegaze.calibration.guided.recipe import Recipe
from edgegaze.errors import CalibrationError, EdgegazeError, NoFaceError, OutOfMemoryError
from edgegaze.web.channel import Message

UNCHANGED = "Nothing was saved."
STOPS = {
    "": "You stopped it.",
    "tap": "It stopped because the screen was tapped or clicked. While the dots show, use only your eyes.",
    "hidden": "It stopped because its page was closed or hidden. Keep it in front until the dots end.",
    "resized": "It stopped because the page left full screen or changed size, which moves the dots.",
    "closed": "It stopped because its page was closed or lost the connection.",
}
"""The message for each reason for which a calibration may be cancelled."""
TIPS = (
    "For a better result, light your face from the front, come closer, and look at each dot until it moves."
)
GRADES = (
    (0.07, "Good", "It can tell apart about twelve areas of the screen."),
    (0.12, "Fair", f"It can tell apart about six areas of the screen. {TIPS}"),
    (float("inf"), "Rough", f"It can tell little more than the screen's quarters apart. {TIPS}"),
)
"""Each grade's greatest error in screen fractions, its name, and what it is enough for. Raising a limit
grades more leniently.
"""
FAULTS = {
    Fault.FEW_ANSWERS: "In much of the check your eyes could not be seen. Face the camera with your eyes "
    "open, and tilt it or the lamp away from any glare on your glasses.",
    Fault.LIKE_A_GUESS: "The answers were little better than a guess. If you missed some of the last dots, "
    "check again. Otherwise start again, and look at each dot until it moves.",
}


def why_stopped(reason: str) -> str:
    """Return the message for a calibration that was cancelled for `reason`, a key of `STOPS`."""
    return f"{STOPS.get(reason, STOPS[''])} {UNCHANGED}"


def why_failed(error: EdgegazeError) -> str:
    """Return the message for a calibration that ended in `error`.

    A `CalibrationError` is reworded, because its own text speaks of labels and pictures, which the person has
    never seen.
    """
    if isinstance(error, EyesNotAtRestError):
        cause = (
            "Your eyes did not come to rest on most dots. Sit still, and add light if the picture is grainy."
        )
    elif isinstance(error, OutOfMemoryError):
        cause = "The computer ran out of memory. Close other programs, or choose a shorter calibration."
    elif not isinstance(error, CalibrationError):
        return f"Nothing was saved: {error}."
    elif isinstance(error, NoFaceError):
        cause = (
            "The camera kept losing your face. Stay in the middle of its picture, with light on your face."
        )
    else:
        cause = (
            "Your eyes did not seem to follow the dots. Look straight at each dot until it moves, and make "
            "sure that the camera sees both eyes, without glare."
        )
    return f"{cause} {UNCHANGED}"


def error_of(check: Check) -> str:
    """Return the `check`'s mean error as text: a share of the screen, and degrees if they are known."""
    if not len(check.answers):
        return "no answers"
    return f"{check.error:.1%} of the screen" + ("" if check.degrees is None else f" ({check.degrees:.1f}°)")


def counts_of(check: Check) -> str:
    """Return text that says how many of the `check`'s pictures were answered."""
    rest = "; the others count as guesses" if 0 < len(check.answers) < check.frames else ""
    return f"answered {len(check.answers)} of {check.frames} pictures{rest}"


def result(candidate: Candidate, comparison: Comparison) -> Message:
    """Return what the result view shows of a `candidate`: the verdict, a title, advice and the checks.

    `checks` has the keys `new` and, if there is an earlier model, `earlier`. Each holds the texts `error` and
    `counts`, and `answers` (N, 2, 2): each target and then its answer.
    """
    (new, earlier, moving), verdict = comparison, comparison.verdict
    if verdict == Verdict.NEITHER:
        assert new.fault
        title, sentences = "Not good enough to use", [FAULTS[new.fault]]
    elif verdict == Verdict.EARLIER:
        assert earlier
        grade, use = _grade(earlier)
        title = "Your earlier calibration is kept"
        sentences = [
            f"The new one was not clearly better on the same dots. The earlier one is {grade.lower()}.",
            use,
        ]
    else:
        grade, use = _grade(new)
        title, sentences = f"{grade} calibration", [use]
        if Recipe(candidate.model.method).needs_head_pass and not candidate.model.report.head_moved:
            sentences.append("It saw no head movement, so keep your head still in use.")
    if moving:
        sentences.append(
            f"With the head moving, the new one erred by {moving[0].error:.1%} of the screen, "
            f"and the earlier one by {moving[1].error:.1%}."
        )
    if candidate.is_pass_left_out:
        sentences.append(
            "The head movement was left out, because your eyes went with your head or your face was lost."
        )
    if missed := candidate.left_out + new.missed_targets:
        sentences.append(f"Dots left out for blinks or glances: {missed}.")
    return {
        "verdict": verdict,
        "title": title,
        "advice": " ".join(sentences),
        "checks": {
            name: {
                "error": error_of(check),
                "counts": counts_of(check),
                "answers": check.answers.round(4).tolist(),
            }
            for name, check in (("new", new), ("earlier", earlier))
            if check
        },
    }


def _grade(check: Check) -> tuple[str, str]:
    """Return the name of the check's grade, and the sentences on what it is enough for."""
    return next((grade, use) for limit, grade, use in GRADES if check.error <= limit)
