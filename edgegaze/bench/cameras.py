"""What `watch` costs, and so how many cameras a machine would carry."""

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

SECONDS, SETTLING_SECONDS = 10.0, 1.0
RENDERED_SECONDS = 4.0
PLACES = (-0.45, 0.0, 0.45)  # Metres from the camera's axis.
DISTANCE = 1.5
TRIAL_CAMERAS = 3
"""How many are opened at once to see what each adds."""
USABLE = 0.8  # Of the cores and of the memory.


@contextmanager
def rendered_video(size: tuple[int, int], rate: float) -> Iterator[Path]:
    """H.264 of three people who move their heads, at about a camera's quality."""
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
    """A source's name, without a password."""
    return public_name(address) if is_address(address) else address


def watching(address: str, options: SourceOptions, detector: str) -> tuple[list[Timing], dict[str, float]]:
    """What one camera costs, and how many like it one `edgegaze watch` would carry on this machine."""
    with open_source(address, **options) as source:
        return _watching(source, detector)


def _megabytes(clip: str, detector: str) -> tuple[float, float]:
    """The peak memory of a `watch` of one camera like the `clip`, and what each further camera adds to
    that."""
    script = [sys.executable, "-m", "edgegaze.bench.further_cameras", clip, detector]
    one, several = (time_program([*script, str(count)]).megabytes for count in (1, TRIAL_CAMERAS))
    whole = launch("watch", clip, "--detector", detector, "--db", f"{clip}.db").megabytes
    return whole, max((several - one) / (TRIAL_CAMERAS - 1), 1.0)


def _watching(source: Source, detector: str) -> tuple[list[Timing], dict[str, float]]:
    """The processor's time includes decoding, in whichever thread. The first second may compile."""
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
    by_memory = 1 + (USABLE * machine.memory_mb - megabytes) / further if machine.memory_mb else float("inf")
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
