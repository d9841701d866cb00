"""This module stretches video's limited-range luma, from 16 to 235, to the full range of a byte."""

import numpy as np

from edgegaze.kernels.support.jit import Bytes, kernel


@kernel
def stretch_luma(plane: Bytes, stride: int, out: Bytes) -> None:
    """Convert a limited-range luma plane to grey levels from 0 to 255.

    plane:  (height * stride,) bytes, in rows that may be padded
    stride: bytes from one row to the next
    out:    (height, width) receives the grey levels
    """
    height, width = out.shape
    for y in range(height):
        row, target = plane[y * stride :], out[y]
        for x in range(width):
            level = np.uint8(min(max(row[x], np.uint8(16)), np.uint8(235)) - np.uint8(16))
            # round(level * 255 / 219) = level + round(level * 12 / 73). The casts keep the lanes narrow.
            target[x] = level + np.uint8(np.uint16(level * np.uint16(12) + np.uint16(36)) // np.uint16(73))
