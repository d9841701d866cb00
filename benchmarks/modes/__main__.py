"""Print the table of the further mode in docs/papers.md: python -m benchmarks.modes

Every cell's settings are chosen among its row's candidates on the development targets.
"""

from itertools import product
from typing import Any

from benchmarks.modes import cases, methods
from benchmarks.papers import eyes
from edgegaze.cli.progress import progress

Row = tuple[str, methods.Method, list[dict[str, Any]]]


def ranks(gaze: tuple[int, ...], positioning: tuple[int, ...]) -> list[dict[str, Any]]:
    """Return `Bilinear`'s settings for every combination of these ranks with two thresholds."""
    names = "gaze_rank", "positioning_rank", "threshold"
    return [dict(zip(names, values, strict=True)) for values in product(gaze, positioning, (1e-2, 1e-4))]


KNOWN = {"known poses": cases.known_poses, "known people": cases.known_people}
COLUMNS = KNOWN | {"new pose": cases.new_pose, "new person": cases.new_person}
APART = methods.told_the_condition
ROWS: list[Row] = [
    ("Bilinear, conditions as positionings", methods.bilinear_as_positionings, ranks((4, 6), (16, 32))),
    ("Bilinear, conditions as gazes", methods.bilinear_as_gazes, ranks((24, 48), (5, 9))),
    ("Trilinear", methods.trilinear, ranks((4, 6), (5, 9))),
    ("Kernel, pooled", methods.kernel, [{}]),
    ("Kernel, pooled, other dimensions", methods.kernel, [{"dimensions": 20}, {"dimensions": 80}]),
    ("Kernel on Trilinear's vectors", methods.kernel_on_modes, [{}]),
]
TOLD_ROWS: list[Row] = [
    ("Bilinear, told the condition", APART(methods.bilinear_as_positionings), ranks((4, 6), (5, 9))),
    ("Kernel, told the condition", APART(methods.kernel), [{}]),
]
BEFORE = {"frontal alone": cases.frontal_alone}
BEFORE_ROWS: list[Row] = [
    ("Bilinear", methods.bilinear_as_positionings, [{}]),
    ("Kernel", methods.kernel, [{}]),
]


def main() -> None:
    """Choose each cell's settings on the development targets, and print its error on the paper's."""
    data = eyes.load()
    development, protocol = cases.cut(data, *cases.DEVELOPMENT), cases.cut(data, *cases.PROTOCOL)
    guessed = eyes.angles(protocol.targets.mean(axis=0), protocol.test_targets).mean()
    print(f"Always answering the middle: {guessed:.2f} degrees")
    for rows, columns in ((BEFORE_ROWS, BEFORE), (ROWS, COLUMNS), (TOLD_ROWS, KNOWN)):
        for name, method, candidates in rows:
            lines = [f"{name}: mean error in degrees"]
            for column, select in progress(columns.items(), name):
                best = candidates[0]
                if len(candidates) > 1:
                    errors = [methods.mean_error(method, select(development), **each) for each in candidates]
                    best = candidates[errors.index(min(errors))]
                error = methods.mean_error(method, select(protocol), **best)
                lines.append(f"  {column:<14}{error:5.2f}  {best or 'default settings'}")
            print(*lines, sep="\n", flush=True)


if __name__ == "__main__":
    main()
