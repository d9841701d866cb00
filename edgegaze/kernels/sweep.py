"""Looking for faces with the face network alone: it reads a grid of places, from large faces to small."""

import numpy as np

from edgegaze.kernels.follow import SMALLEST_FACE
from edgegaze.kernels.jit import Bytes, kernel
from edgegaze.kernels.network import FACE_LOGIT, UPRIGHT_YAW, NetworkPlan, better_places, read_head
from edgegaze.kernels.state import Record

LARGEST, SMALLEST = 0.4, 0.08  # Face sizes, as shares of the frame's shorter side.
# The network reaches over this ratio of sizes, and over this many face sizes.
SHRINK, STEP = 1.45, 0.6
# The logits that a place must pass, each read where the one before points. Clutter stays under the last.
HURDLES = (1.0, 4.0, 9.0)

SWEEP = np.dtype(
    [
        ("place", int),  # The next to be read. It is 0 again once all have been.
        ("readings", int),  # How many more may be begun.
    ]
)


@kernel
def sweep(image: Bytes, plan: NetworkPlan, progress: Record) -> bool:
    """Go on to the next upright face, and return whether the plan's reading is now of one."""
    height, width, reading = image.shape[0], image.shape[1], plan.reading
    first, size = 0, LARGEST * min(height, width)
    while size > max(SMALLEST * min(height, width), SMALLEST_FACE):
        rows, columns = int(height / (STEP * size)) - 1, int(width / (STEP * size)) - 1
        while progress.place < first + rows * columns:
            if progress.readings <= 0:
                return False
            row, column = divmod(progress.place - first, columns)
            x, y, reading[UPRIGHT_YAW] = STEP * size * (column + 1), STEP * size * (row + 1), 0.0
            places = x - size / 2, y, x + size / 2, y
            progress.place += 1
            for hurdle in HURDLES:
                read_head(image, places, plan)
                places, progress.readings = better_places(plan), progress.readings - 1
                if not reading[FACE_LOGIT] > hurdle:
                    break
            else:
                return True
        first, size = first + rows * columns, size / SHRINK
    progress.place = 0
    return False
