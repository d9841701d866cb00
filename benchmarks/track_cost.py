"""Measure what `edgegaze track` to CSV costs beyond decoding, as a ratio of CPU times on one core.

    python -m benchmarks.track_cost [--rounds 5] [--copies 5] [--method network]

Needs EDGEGAZE_DATA. Each program runs on grid's recording and on several copies of it end to end, and the
difference leaves its start-up out. The two programs take turns.
"""

import argparse
import os
import resource
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import av

from edgegaze.bench.tables import markdown
from edgegaze.system.machine import read_machine

DECODE = "import av, sys\nfor _ in av.open(sys.argv[1]).decode(video=0): pass"


def repeat(video: Path, copies: int, path: Path) -> int:
    """Write `copies` of `video` end to end to `path` without encoding them again. Return the number of
    frames.
    """
    with av.open(str(video)) as source, av.open(str(path), "w") as joined:
        original = source.streams.video[0]
        stream, frames = joined.add_stream_from_template(original), 0
        for copy in range(copies):
            source.seek(0)
            for packet in source.demux(original):
                if packet.size:
                    packet.pts += copy * original.duration
                    packet.dts += copy * original.duration
                    packet.stream = stream
                    joined.mux(packet)
                    frames += 1
    return frames


def cpu_seconds(*arguments: str | Path) -> float:
    """Run Python with `arguments`, and return the process's user and system CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    """Time both programs on one core, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--copies", type=int, default=5, help="of the recording, in the long video")
    parser.add_argument("--method", help="by default that of train")
    asked = parser.parse_args()
    if not os.environ.get("EDGEGAZE_DATA") or asked.copies < 2 or asked.rounds < 1:
        sys.exit(__doc__)
    grid, machine = Path(os.environ["EDGEGAZE_DATA"], "grid"), read_machine()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with TemporaryDirectory() as scratch:
        model, rows, short, long = (Path(scratch, name) for name in ("a.gaze", "a.csv", "1.mp4", "n.mp4"))
        frames = repeat(grid / "recording.mp4", asked.copies, long) - repeat(grid / "recording.mp4", 1, short)
        method = ["--method", asked.method] if asked.method else []
        cpu_seconds("-m", "edgegaze", "train", grid / "calibration", "-o", model, *method)
        programs = [("-c", DECODE), ("-m", "edgegaze", "track", "-m", model, "-o", rows)]
        cpu_seconds(*programs[1], short)  # It may have to compile.
        rounds = [
            [
                1e6 * (cpu_seconds(*program, long) - cpu_seconds(*program, short)) / frames
                for program in programs
            ]
            for _ in range(asked.rounds)
        ]
    decoding, tracking = map(median, zip(*rounds, strict=True))
    ratios = [whole / bare for bare, whole in rounds]
    table = [
        ("Measure", "Median"),
        ("Bare PyAV decoding, a frame", f"{decoding:.0f} µs"),
        ("`track` to CSV, a frame", f"{tracking:.0f} µs"),
        ("Their ratio", f"{median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"),
    ]
    print(f"{machine.cpu}, one core, {frames} frames, {asked.rounds} rounds\n\n{markdown(table)}")


if __name__ == "__main__":
    main()
