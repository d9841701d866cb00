"""Looking for a face with the face network alone, which finds some that a detector misses."""

import numpy as np

from edgegaze.kernels.follow import SMALLEST_FACE
from edgegaze.kernels.jit import Array, Bytes, kernel
from edgegaze.kernels.network import FACE_LOGIT, PLACES, UPRIGHT_YAW, NetworkPlan, read_head

LARGEST, SMALLEST = 0.4, 0.08  # Face sizes, as shares of the frame's shorter side.
# The network reaches over this ratio of sizes, and over this many face sizes.
SHRINK, STEP = 1.45, 0.6
UNMISTAKABLE = 7.5  # A logit that the best of a thousand crops of a room does not reach.


@kernel
def sweep(image: Bytes, plan: NetworkPlan, places: Array) -> float:
    """Fill `places` (4,) with the eyes of the likeliest upright face, and return its logit."""
    height, width, reading = image.shape[0], image.shape[1], plan.reading
    best, size = -np.inf, LARGEST * min(height, width)
    while size > max(SMALLEST * min(height, width), SMALLEST_FACE):
        for row in range(1, int(height / (STEP * size))):
            for column in range(1, int(width / (STEP * size))):
                x, y, reading[UPRIGHT_YAW] = STEP * size * column, STEP * size * row, 0.0
                read_head(image, (x - size / 2, y, x + size / 2, y), plan)
                if reading[FACE_LOGIT] > best:
                    best = reading[FACE_LOGIT]
                    for k in range(4):
                        places[k] = reading[PLACES + k]
        size /= SHRINK
    return best
