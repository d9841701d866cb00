"""This module measures what `watch` costs, and estimates how many cameras a machine can run.

`watch` is the command that counts the people who look at a camera. It decodes every frame, but *examines*
(looks for faces in) only those that are due. *Figures* are single measured numbers, in a dictionary whose
keys end in their units.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from edgegaze.audience import Observer, Watcher
from edgegaze.bench.frames import timed
from edgegaze.bench.results import Timing
from edgegaze.bench.startup import launch, time_program
from edgegaze.errors import InputError
from edgegaze.sinks.video import VideoWriter
from edgegaze.sources import Source, SourceOptions, open_source
from edgegaze.sources.addresses import is_address, public_name
from edgegaze.synthetic import Bystander, Person, Scene, head_at
from edgegaze.system.machine import read_machine

SECONDS = 10.0
"""The most seconds of video that are timed. Raising it steadies the figures, and takes longer."""
SETTLING_SECONDS = 1.0
"""Seconds of video that are not timed, as kernels may compile. Raising it needs a longer video."""
RENDERED_SECONDS = 4.0
"""The synthetic video's length, in seconds. Raising it times more frames, and takes longer to render."""
PLACES = (-0.45, 0.0, 0.45)
"""Each synthetic person's sideways offset from the camera's axis, in metres."""
DISTANCE = 1.5
"""The synthetic people's distance from the camera, in metres. Raising it makes their faces smaller."""
TRIAL_CAMERAS = 3
"""Cameras that are opened at once to measure the memory that each adds. Raising it averages over more."""
USABLE = 0.8
"""The fraction of the cores and of the memory that cameras may use. Raising it predicts more cameras."""


@contextmanager
def rendered_video(size: tuple[int, int], rate: float) -> Iterator[Path]:
    """Yield the path of a temporary H.264 video of three synthetic people who move their heads.

    `size` is its width and height in pixels, and `rate` its frames a second. Its quality is about a camera's.
    """
    scene = Scene(size=size)
    with TemporaryDirectory() as scratch:
        with VideoWriter(path := Path(scratch, "people.mp4"), rate=rate, quality=26) as video:
            for number in range(round(RENDERED_SECONDS * rate)):
                heads = [head_at(number / rate, True, seed=seed) for seed in range(len(PLACES))]
                first, *rest = (
                    replace(head, x=head.x + x, distance=DISTANCE)
                    for head, x in zip(heads, PLACES, strict=True)
                )
                others = [Bystander(Person(seed=seed), head) for seed, head in enumerate(rest, 1)]
                video.write(scene.render((0.5, 0.0), first, seed=number, others=others), number / rate)
        yield path


def name_of(address: str) -> str:
    """Return the name of the source at `address`, without any password."""
    return public_name(address) if is_address(address) else address


def watching(address: str, options: SourceOptions, detector: str) -> tuple[list[Timing], dict[str, float]]:
    """Measure what watching one camera costs, and how many like it one process could watch here.

    address:  the video or camera
    options:  those of `open_source`
    detector: the face detector's name

    Returns the timing of the examined frames, and figures by name for CPU, memory and the number of cameras.
    Raises an `InputError` if the video is too short.
    """
    with open_source(address, **options) as source:
        return _watching(source, detector)


def _megabytes(clip: str, detector: str) -> tuple[float, float]:
    """Return the peak megabytes of a `watch` of one camera, and the megabytes that each further one adds.

    `clip` is the path of a video that stands in for each camera. Three new processes are run to measure this.
    The second number is at least 1.
    """
    script = [sys.executable, "-m", "edgegaze.bench.further_cameras", clip, detector]
    one, several = (time_program([*script, str(count)]).megabytes for count in (1, TRIAL_CAMERAS))
    whole = launch("watch", clip, "--detector", detector, "--db", f"{clip}.db").megabytes
    return whole, max((several - one) / (TRIAL_CAMERAS - 1), 1.0)


def _watching(source: Source, detector: str) -> tuple[list[Timing], dict[str, float]]:
    """Measure an open source for `watching`. The CPU time includes decoding, in whichever thread."""
    # `start` and `last` are (seconds of video, seconds of CPU time) at the two ends of the timed period.
    watcher, taken, start, last = Watcher(Observer(detector=detector)), [], None, None
    for frame in source:
        is_due = watcher.is_due(frame.time)
        spent, _ = timed(watcher.update, frame.image, frame.time, frame.colour)
        if start and is_due:
            taken.append(spent)
        if not start:
            picture = frame.image.copy()
        last = frame.time, time.process_time()
        start = start or (last if frame.time >= SETTLING_SECONDS else None)
        if frame.time >= SETTLING_SECONDS + SECONDS:
            break
    if not (start and last and taken):
        raise InputError(
            f"{source.name}: timing watch takes {2 * SETTLING_SECONDS:g} seconds of video or more"
        )
    share, machine = (last[1] - start[1]) / (last[0] - start[0]), read_machine()
    with TemporaryDirectory() as scratch:
        with VideoWriter(clip := f"{scratch}/clip.mp4") as video:
            for number in range(10):
                video.write(picture, number / 10)
        megabytes, further = _megabytes(clip, detector)
    memory = 2**20 / 1e6 * (machine.memory_mb or float("inf"))  # The machine's is in binary megabytes.
    by_memory = 1 + (USABLE * memory - megabytes) / further
    size = "{1}x{0}".format(*picture.shape)
    figures = {
        "Watch: one camera, % of a core": round(100 * share, 1),
        "Watch: one camera, MB": round(megabytes),
        "Watch: each further camera in the same process, MB": round(further),
        f"Watch: this machine would carry, cameras of {size}": int(
            max(min(USABLE * machine.cores / share, by_memory), 0)
        ),
    }
    return [Timing.of("Watch", "examined frame", taken, f"{len(watcher.people)} in view at the end")], figures
