"""This module exports the whole tracker as a C library, and calls one from Python to check and time it.

A *state* is the block of memory, allocated by the caller, in which the library keeps one tracker. A model of
*ready-cut eyes* takes pictures that are already crops of one eye.
"""

import ctypes
import os
import shlex
import shutil
import subprocess
from math import inf, isnan, nan
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edgegaze import __version__
from edgegaze.arrays import Bytes
from edgegaze.errors import ModelError, SetupError
from edgegaze.exporters.contract import filled
from edgegaze.exporters.machine_code import host_cpu, object_code
from edgegaze.exporters.memory import PLAN_OFFSET, differences_at, fresh_plan
from edgegaze.files import PathLike, replacing
from edgegaze.guard import LIBRARY_MARK
from edgegaze.kernels.imaging.sampling import MAX_SIDE
from edgegaze.kernels.support.jit import aligned
from edgegaze.kernels.trackers.finding import MOST_SEEDS
from edgegaze.kernels.trackers.results import NUMBER
from edgegaze.personal.model import Model
from edgegaze.personal.multi_tracker import MOST_FACES
from edgegaze.personal.tracker import Tracker
from edgegaze.records import Caution, Gaze, Status
from edgegaze.synthetic import Scene, performance

TOLERANCE = 1e-3
"""The largest difference from edgegaze that is accepted, as a share of each number's size, or of 1 if that is
more. Raising it lets less exact libraries be written."""
_RESULT = np.dtype([("numbers", np.float32, NUMBER), ("codes", np.int32, 4)])
"""The C library's result for one face. `numbers` has the floats of `Gaze` in its order, with four for `eyes`.
`codes` has the face's number (0 for none), the indices of the status and the caution, and `looking`.
"""


class Library:
    """One tracker state in the exported shared library at `path`, called through ctypes.

    The attribute `c` has the raw C functions, and `state` is the state's address.
    """

    def __init__(self, path: PathLike) -> None:
        self.c = c = ctypes.CDLL(os.path.abspath(path))
        pointer, whole = ctypes.c_void_p, ctypes.c_int
        c.edgegaze_reset.argtypes, c.edgegaze_seed.argtypes = [pointer], [pointer, pointer]
        c.edgegaze_update.argtypes = [pointer, pointer, whole, whole, whole, ctypes.c_double, pointer]
        c.edgegaze_update_all.argtypes = [*c.edgegaze_update.argtypes, whole]
        c.edgegaze_learn.argtypes, c.edgegaze_forget.argtypes = (
            [pointer, ctypes.c_float, ctypes.c_float],
            [pointer],
        )
        c.edgegaze_save.argtypes = c.edgegaze_load.argtypes = [pointer, pointer, ctypes.c_size_t]
        c.edgegaze_save.restype = ctypes.c_size_t
        self._block = aligned(np.zeros(c.edgegaze_state_size(), np.uint8))
        self._result = np.zeros(MOST_FACES, _RESULT)
        self.state, self._out = self._block.ctypes.data, self._result.ctypes.data
        self.reset()

    def reset(self) -> None:
        """Return the state to what it was when the library was exported."""
        self.c.edgegaze_reset(self.state)

    def seed(self, *eyes: float) -> None:
        """Offer rough `eyes` for the next frame: pixel x and y of the picture's left eye, then its right."""
        self.c.edgegaze_seed(self.state, (ctypes.c_float * 4)(*eyes))

    def learn(self, x: float, y: float) -> bool:
        """Learn that the last frame looked at (`x`, `y`), in the targets' units, as `Tracker.learn` does.

        Returns whether the frame was used as a calibration sample.
        """
        return bool(self.c.edgegaze_learn(self.state, x, y))

    def forget(self) -> None:
        """Undo all that was learnt or loaded, which leaves the exported model's calibration, if any."""
        self.c.edgegaze_forget(self.state)

    def save(self) -> bytes:
        """Return the calibration as bytes for `load`."""
        buffer = ctypes.create_string_buffer(self.c.edgegaze_save(self.state, None, 0))
        self.c.edgegaze_save(self.state, buffer, len(buffer))
        return buffer.raw

    def load(self, saved: bytes) -> int:
        """Replace the calibration with `saved` bytes. Returns 0, or a negative status if they are refused."""
        return int(self.c.edgegaze_load(self.state, saved, len(saved)))

    def arguments(self, image: Bytes, time: float | None = None) -> tuple[float, ...]:
        """Return the arguments of `edgegaze_update` for a frame. The parameters are those of `update`."""
        sizes = *image.shape[::-1], image.strides[0]
        return self.state, image.ctypes.data, *sizes, nan if time is None else time, self._out

    def update(self, image: Bytes, time: float | None = None) -> Gaze:
        """Track one frame and return its gaze, as `Tracker.update` does.

        image: grey uint8 (H, W), with the pixels of each row adjacent in memory
        time:  seconds, or None for an unrelated still

        Raises a `ValueError` if the library returns a negative status.
        """
        if (error := self.c.edgegaze_update(*self.arguments(image, time))) < 0:
            raise ValueError(f"edgegaze_update returned {error}")
        return self._gaze(0)

    def update_all(self, image: Bytes, time: float | None = None) -> tuple[Gaze, ...]:
        """Return every face's gaze, as `MultiTracker.update` does. Parameters and errors are `update`'s."""
        if (count := self.c.edgegaze_update_all(*self.arguments(image, time), MOST_FACES)) < 0:
            raise ValueError(f"edgegaze_update_all returned {count}")
        return tuple(map(self._gaze, range(count)))

    def _gaze(self, index: int) -> Gaze:
        """Convert the C result at `index` to a `Gaze`."""
        (x, y, *numbers), (face, status, caution, looking) = (part.tolist() for part in self._result[index])
        eyes = None if isnan(numbers[4]) else tuple(numbers[4:8])
        fields = x, y, list(Status)[status], *numbers[:4], list(Caution)[caution], eyes, *numbers[8:]
        return Gaze._make([*fields, face or None, bool(looking)])


def export_library(model: Model | None, path: PathLike, cpu: str | None = None) -> float | None:
    """Write the tracker as a C library, with its header beside it.

    model: the calibration to build in, or None
    path:  a shared library if it ends in .so, and otherwise an object file
    cpu:   LLVM's name of a Pi's processor, such as `cortex-a72`, or None for this machine's

    Returns the library's difference from edgegaze in the unit of `TOLERANCE`, or None if it cannot be linked
    and run here. Raises a `ModelError` for a model of ready-cut eyes or a difference over `TOLERANCE`, and a
    `SetupError` if linking fails or a .so has no compiler to link it.
    """
    if model and model.eyes == 1:
        raise ModelError("a library finds faces, and this model takes ready-cut eyes: export to .onnx or .h")
    path, is_native = Path(path), cpu in (None, host_cpu())
    compiler = shlex.split(os.environ.get("CC") or ("cc" if is_native else "aarch64-linux-gnu-gcc"))
    is_shared, can_link = path.suffix.lower() == ".so", shutil.which(compiler[0])
    if is_shared and not can_link:
        raise SetupError(f"{path}: linking it needs {compiler[0]}: install that, set CC, or write a .o")
    (code, block_size), worst = object_code(model, cpu), None
    with TemporaryDirectory() as scratch:
        if is_shared or (is_native and can_link):
            shared = _link(compiler, code, Path(scratch))
            code = shared.read_bytes() if is_shared else code
            if is_native:
                worst = _checked(model, Library(shared), is_same_code=cpu is None)
    if not (worst is None or worst <= TOLERANCE):
        raise ModelError(f"{path}: not written: the library differs from edgegaze by {worst:.2g}")
    about = "It has no model: it gives anyone's direction, head and eyelids, and a point once it is taught."
    if model:
        about = "It holds a {} model, whose targets lay from ({:g}, {:g}) to ({:g}, {:g}).".format(
            model.method, *model.area
        )
    sizes = {
        "block_size": block_size,
        "max_side": MAX_SIDE,
        "most_seeds": MOST_SEEDS,
        "most_faces": MOST_FACES,
        "most_saved": Tracker(model).learner.most_saved,
    }
    header = filled(
        "library.h.in", mark=LIBRARY_MARK, version=__version__, about=about, cpu=cpu or host_cpu(), **sizes
    )
    with replacing(path) as library_file, replacing(path.with_suffix(".h")) as header_file:
        library_file.write_bytes(code)
        header_file.write_text(header, "ascii")
    return worst


def _link(compiler: list[str], code: bytes, folder: Path) -> Path:
    """Link the object `code` into a shared library in `folder`, and return its path."""
    (folder / "gaze.o").write_bytes(code)
    command = [*compiler, "-shared", "-s", "-o", f"{folder}/gaze.so", f"{folder}/gaze.o", "-lm"]
    if (result := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise SetupError(f"{compiler[0]} cannot link the library: {' '.join(result.stderr.splitlines()[:1])}")
    return folder / "gaze.so"


def difference(ours: Gaze, theirs: Gaze) -> float:
    """Return the largest difference between two gazes' numbers, in the unit of `TOLERANCE`.

    It is infinite if their status, caution, face number or `looking` differ.
    """
    if len({(gaze.status, gaze.caution, gaze.face, bool(gaze.looking)) for gaze in (ours, theirs)}) > 1:
        return inf
    a, b = (np.hstack([*gaze[:2], *gaze[3:7], gaze.eyes or 0, *gaze[9:-2]]) for gaze in (ours, theirs))
    return float(np.where(np.isnan(a) & np.isnan(b), 0, abs(a - b) / np.maximum(abs(a), 1)).max())


def _checked(model: Model | None, library: Library, *, is_same_code: bool) -> float:
    """Return the largest difference between a `library` and edgegaze, in the unit of `TOLERANCE`.

    Their answers to a second of rendered video are compared, and so are their arrays: a real person's model
    may refuse the rendered face, so the answers alone would leave the model unchecked. With `is_same_code` (a
    library compiled for this machine) the worst frame counts, and otherwise the median frame.
    """
    arrays = list(differences_at(library.state + PLAN_OFFSET, fresh_plan(model)))
    tracker, answers = Tracker(model, directions=True), []
    for number, shot in enumerate(performance(Scene(), 1.0, 30.0)):
        ours = tracker.update(shot.image, number / 30)
        for seed in tracker.follower.seeds:
            library.seed(*seed)
        answers.append(difference(ours, library.update(shot.image, number / 30)))
    # Code for a named processor rounds differently, which occasionally tips a frame over a threshold.
    return float(np.max([*arrays, np.max(answers) if is_same_code else np.median(answers)]))
