"""Measure the C library on real recordings: agreement, face search, size, and the Pi's objects under qemu.

EDGEGAZE_DATA=... python -m benchmarks.library [agreement] [teaching] [example] [pi]

`pi` needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
"""

import csv
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import edgegaze
from benchmarks.accuracy.recordings import DESKS, Frames
from edgegaze.arrays import Array, Bytes
from edgegaze.bench.subject import moving_frame
from edgegaze.bench.tables import Row, markdown
from edgegaze.exporters.library import Library, export_library
from edgegaze.exporters.onnx_file import difference
from edgegaze.personal.model import Model
from edgegaze.records import Gaze
from edgegaze.vision.images import grey

EXAMPLE = Path(__file__).parent.parent / "export" / "track_pipe.c"
PIS = "cortex-a53", "cortex-a72", "cortex-a76"
HELD_FRAMES = 15
"""Frames for which a still is repeated, to make half a second of video."""
MOVING_FRAMES = 240
"""The length in frames of the video with a moving face."""
COUNTED_FRAMES = 40
"""Frames in which instructions are counted under qemu."""
COMPARED = "Same status", "Median difference, screens", "Largest"
"""The headings of the cells that `_compared` returns."""
Answers = tuple[Sequence[str], Array]
"""Each frame's status and point."""


def build_example(model: Model | None, folder: Path, cpu: str | None = None) -> list[Any]:
    """Build `track_pipe.c` with `model` in `folder`, and return its command, under qemu if `cpu` is given."""
    export_library(model, folder / "libgaze.o", cpu)
    compiler, program = ["aarch64-linux-gnu-gcc", "-static"] if cpu else ["cc"], folder / "track_pipe"
    strict = "-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-pedantic"
    files = f"-I{folder}", EXAMPLE, folder / "libgaze.o", "-lm", "-o", program
    subprocess.run([*compiler, *strict, *files], check=True)
    return ["qemu-aarch64", "-cpu", cpu, program] if cpu else [program]


def run_example(command: list[Any], frames: Array) -> Answers:
    """Run the example program on grey `frames` (N, height, width), and return its answers."""
    command = [*command, "-g", "-r", "30", *map(str, frames.shape[:0:-1])]
    text = subprocess.run(command, input=frames.tobytes(), capture_output=True, check=True).stdout.decode()
    rows = list(csv.DictReader(text.splitlines()))
    return [row["status"] for row in rows], np.array([[row[k] or "nan" for k in "xy"] for row in rows], float)


def side_by_side(model: Model | None, library: Library, images: Iterable[Bytes], is_video: bool) -> list[Any]:
    """Return a pair of the Python tracker's gaze and the library's for each image.

    The library is seeded with the tracker's face detections: in a video only in the first frame, and in
    stills every time.
    """
    tracker, pairs = edgegaze.Tracker(model, directions=True), []
    library.reset()
    for number, image in enumerate(images):
        moment = number / 30 if is_video else None
        ours = tracker.update(image, moment)
        for seed in () if is_video and number else tracker.follower.seeds:
            library.seed(*seed)
        pairs.append((ours, library.update(image, moment)))
    return pairs


def held(tracker: Library | edgegaze.Tracker, image: Bytes, start: int = 0) -> list[Gaze]:
    """Show a still as half a second of video, from frame number `start`, and return each frame's gaze."""
    return [tracker.update(image, (start + number) / 30) for number in range(HELD_FRAMES)]


def _compared(model: Model, first: Answers, second: Answers) -> Row:
    """Return the cells under `COMPARED`: how many statuses agree, and the median and largest difference."""
    same = sum(a == b for a, b in zip(first[0], second[0], strict=True))
    apart = [difference(model, a, b) for a, b in zip(first[1], second[1], strict=True)]
    return f"{same} of {len(apart)}", f"{np.nanmedian(apart):.0e}", f"{np.nanmax(apart):.0e}"


def _answers(gazes: Sequence[Gaze]) -> Answers:
    """Return the statuses and the points (N, 2) of `gazes`."""
    return [gaze.status for gaze in gazes], np.array([gaze[:2] for gaze in gazes])


def _grid(data: Path) -> tuple[Model, list[Bytes], Array]:
    """Return the `grid` recording's model, its video, and the video's start with the face made to move."""
    video = [frame.image.copy() for frame in edgegaze.open_source(data / "grid" / "recording.mp4")]
    shaken = np.array(list(map(moving_frame, video, range(MOVING_FRAMES))))
    return edgegaze.fit(*Frames.read(data / "grid" / "calibration")), video, shaken


def agreement(data: Path, folder: Path) -> None:
    """Print how closely the library matches the Python tracker, and its error when it finds faces itself."""
    alike: list[Row] = [("Recording", *COMPARED)]
    alone: list[Row] = [("Recording", "Tracker, px", "Own search, px", "Ratio", "Answered", "Frames to find")]

    def compare(title: str, model: Model, images: Iterable[Bytes], *, is_video: bool) -> Library:
        """Export `model`, add a row that compares it with the tracker on `images`, and return the library."""
        export_library(model, path := folder / f"{len(alike)}.so")
        library = Library(path)
        results = zip(*side_by_side(model, library, images, is_video), strict=True)
        alike.append((title, *_compared(model, *map(_answers, results))))
        return library

    model, video, shaken = _grid(data)
    compare("`grid`", model, video, is_video=True)
    compare("`grid`, moving", model, shaken, is_video=True)
    for name in DESKS:
        model = edgegaze.fit(*Frames.read(data / name / "calibration"))
        test = Frames.read(data / name / "test").changed(lambda image, _: grey(image))
        library, afresh = compare(f"`{name}`", model, test.images, is_video=False), []
        for image in test.images:
            library.reset()
            afresh.append(held(library, image))
        library.reset()
        joined, tracked = (
            [held(each, image, number * HELD_FRAMES) for number, image in enumerate(test.images)]
            for each in (library, edgegaze.Tracker(model))
        )
        ways = (
            ("each afresh", afresh, test.track(model)),
            ("as one video", joined, [run[-1] for run in tracked]),
        )
        for how, runs, ours in ways:
            last, waits = [run[-1] for run in runs], [1 + sum(not gaze.face for gaze in run) for run in runs]
            before, after = test.error_with_guesses(ours), test.error_with_guesses(last)
            answered = np.mean([gaze.status == "ok" for gaze in last])
            cells = f"{before:.0f}", f"{after:.0f}", f"{after / before:.2f}×", f"{answered:.0%}"
            alone.append((f"`{name}`, {how}", *cells, f"{np.median(waits):.0f}, at most {max(waits)}"))
    print(markdown(alike), markdown(alone), sep="\n\n")


def teaching(data: Path, folder: Path) -> None:
    """Print the error of a library that is taught each desk's 16 stills, and the time of `edgegaze_learn`."""
    export_library(None, folder / "libgaze.so")
    rows: list[Row] = [
        ("Desk", "Taught in C, px", "`fit`, px", "Saves Python's bytes", "16th, ms", "Full store, ms")
    ]
    for name in DESKS:
        dots, test = (
            Frames.read(data / name / part).changed(lambda image, _: grey(image))
            for part in ("calibration", "test")
        )
        library, tracker, seconds = Library(folder / "libgaze.so"), edgegaze.Tracker(), []
        _teach(dots, library, tracker, seconds)
        is_same, sixteenth = (
            tracker.learner is not None and library.save() == tracker.learner.saved(),
            seconds[-1],
        )
        taught = test.error_with_guesses([_both_update(library, tracker, image) for image in test.images])
        fitted = test.error_with_guesses(test.track(edgegaze.fit(*dots)))
        for _ in range(1 + 400 // len(test.images)):
            _teach(test, library, tracker, seconds)
        times = f"{1e3 * sixteenth:.2f}", f"{1e3 * np.median(seconds[-50:]):.1f}"
        rows.append((f"`{name}`", f"{taught:.0f}", f"{fitted:.0f}", str(is_same), *times))
    print(markdown(rows))


def _teach(frames: Frames, library: Library, tracker: edgegaze.Tracker, seconds: list[float]) -> None:
    """Give each still to both as a calibration sample.

    The library's time for each sample that it accepts is appended to `seconds`.
    """
    for image, target in zip(frames.images, frames.targets.tolist(), strict=True):
        _both_update(library, tracker, image)
        tracker.learn(*target)
        start = time.perf_counter()
        if library.learn(*target):
            seconds.append(time.perf_counter() - start)


def _both_update(library: Library, tracker: edgegaze.Tracker, still: Bytes) -> Gaze:
    """Give a still to both, seeding the library with the tracker's faces. Return the library's answer."""
    tracker.update(still)
    for seed in tracker.follower.seeds:
        library.seed(*seed)
    return library.update(still)


def example(data: Path, folder: Path) -> None:
    """Print the library's size, and the example program's peak memory and time to its first answer."""
    model, _, frames = _grid(data)
    export_library(model, folder / "libgaze.so")
    command = [*build_example(model, folder), "-g", "640", "480"]
    start, first = time.perf_counter(), np.inf
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as program:
        for number, frame in enumerate(frames):
            program.stdin.write(frame.tobytes())
            if b",ok," in [program.stdout.readline() for _ in range(1 if number else 2)][-1]:
                first = min(first, time.perf_counter() - start)
        (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{program.pid}/status").read_text())
    print(f"libgaze.so: {(folder / 'libgaze.so').stat().st_size / 1e6:.2f} MB")
    print(f"the example: {int(kibibytes) * 1024 / 1e6:.1f} MB at most; first answer in {1000 * first:.1f} ms")


def instructions(command: list[Any], frames: Array) -> list[int]:
    """Return the instructions that the example executes under qemu for each frame, with its printing.

    qemu lists each block of code once, which gives its length, and logs every execution of it. A frame starts
    at each entry to `edgegaze_update`.
    """
    symbols = subprocess.check_output(["aarch64-linux-gnu-nm", command[-1]]).splitlines()
    entry = next(line.split()[0] for line in symbols if line.endswith(b" edgegaze_update"))
    logging = [*command[:-1], "-d", "in_asm,exec,nochain", command[-1], "-g", *map(str, frames.shape[:0:-1])]
    counts, lengths, listed = [0], dict[bytes, int](), 0
    with tempfile.TemporaryFile() as log:
        subprocess.run(logging, input=frames.tobytes(), stdout=subprocess.DEVNULL, stderr=log, check=True)
        log.seek(0)
        for line in log:
            if line.startswith(b"Trace"):
                address = line.split(b"/")[1]
                counts += [0] * (address == entry)
                lengths[address], listed = listed or lengths[address], 0
                counts[-1] += lengths[address]
            else:
                listed += line.startswith(b"0x")
    return counts[1:]


def pi(data: Path, folder: Path) -> None:
    """Print each emulated Pi processor's agreement with this machine, and its instructions a frame."""
    model, _, frames = _grid(data)
    host = run_example(build_example(model, folder), frames)
    rows: list[Row] = [("Emulated", *COMPARED, "Instructions, following", "Most, searching")]
    for cpu in PIS:
        command = build_example(model, folder, cpu)
        # The first frames go on searching for a better face than the one that they have found.
        counts = instructions(command, frames[:COUNTED_FRAMES])
        following, searching = np.median(counts[COUNTED_FRAMES // 2 :]), max(counts)
        cells = _compared(model, host, run_example(command, frames))
        rows.append((cpu, *cells, f"{following / 1e6:.2f} million", f"{searching / 1e6:.0f} million"))
    print(markdown(rows))


def main() -> None:
    """Run the parts that the command line names, or all of them."""
    parts = {"agreement": agreement, "teaching": teaching, "example": example, "pi": pi}
    if not os.environ.get("EDGEGAZE_DATA") or not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(os.environ["EDGEGAZE_DATA"]), Path(folder))


if __name__ == "__main__":
    main()
