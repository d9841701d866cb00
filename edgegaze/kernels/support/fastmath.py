"""This module provides arithmetic that the compiler can vectorise.

The C library's log and exp would cost a call for every element. Nothing here checks the arrays' lengths.
"""

import numpy as np

from edgegaze.kernels.support.jit import Floats, inline

f32 = np.float32
LN2 = f32(np.log(2.0))
LOG2_E = f32(1 / np.log(2.0))
ROOT_HALF_BITS = int(f32(0.5**0.5).view(np.int32))


@inline
def log(x: np.float32) -> np.float32:
    """Return the natural logarithm of a positive number, to about 1e-7."""
    # x = m 2^e with m near 1, and log m = 2 atanh t for t = (m - 1) / (m + 1)
    bits = f32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - ROOT_HALF_BITS) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    t = (mantissa - f32(1)) / (mantissa + f32(1))
    square = t * t
    series = f32(2) + square * (f32(2 / 3) + square * (f32(2 / 5) + square * f32(2 / 7)))
    return f32(f32(exponent) * LN2 + t * series)


@inline
def decay(x: np.float32) -> np.float32:
    """Return exp(-x) for x >= 0, to a relative 1e-5. It stops falling at x = 40, short of slow denormals."""
    # exp(-x) = 2^-n exp(r), with n whole and |r| <= ln 2 / 2
    x = x if x < f32(40) else f32(40)
    n = np.int32(x * LOG2_E + f32(0.5))
    r = f32(n) * LN2 - x
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * tail))
    return f32(series * np.int32((127 - n) << 23).view(np.float32))


@inline
def clamp(x: np.float32, low: np.float32, high: np.float32) -> np.float32:
    """Return `x` limited to the range from `low` to `high`. NaN becomes `low`."""
    x = x if x > low else low
    return x if x < high else high


@inline
def length(z: complex) -> float:
    """Return abs(z), without the C library's protection against overflow."""
    return float(np.sqrt(z.real * z.real + z.imag * z.imag))


@inline
def total(a: Floats) -> np.float32:
    """Return the sum of the values in `a` (n,)."""
    result = f32(0)
    for i in range(len(a)):
        result += a[i]
    return result


@inline
def dot(a: Floats, b: Floats) -> np.float32:
    """Return the dot product of `a` (n,) with the first n values of `b`."""
    result = f32(0)
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@inline
def add_rows(weights: Floats, matrix: Floats, out: Floats) -> None:
    """Add `weights` (m,) @ `matrix` (m, n) to `out` (n,).

    It takes four rows at a time, so that `out` is stored a quarter as often.
    """
    rows = matrix.shape[0]
    for row in range(0, rows - 3, 4):
        a, b, c, d = matrix[row], matrix[row + 1], matrix[row + 2], matrix[row + 3]
        wa, wb, wc, wd = weights[row], weights[row + 1], weights[row + 2], weights[row + 3]
        for i in range(len(out)):
            out[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
    for row in range(rows - rows % 4, rows):
        a, wa = matrix[row], weights[row]
        for i in range(len(out)):
            out[i] += wa * a[i]


@inline
def multiply(matrix: Floats, vector: Floats, out: Floats) -> None:
    """Set `out` (m,) to `matrix` (m, n) @ `vector` (n,).

    It takes four rows at a time, so that `vector` is loaded a quarter as often.
    """
    rows = matrix.shape[0]
    for row in range(0, rows - 3, 4):
        a, b, c, d = matrix[row], matrix[row + 1], matrix[row + 2], matrix[row + 3]
        sa = sb = sc = sd = f32(0)
        for i in range(matrix.shape[1]):
            sa += a[i] * vector[i]
            sb += b[i] * vector[i]
            sc += c[i] * vector[i]
            sd += d[i] * vector[i]
        out[row], out[row + 1], out[row + 2], out[row + 3] = sa, sb, sc, sd
    for row in range(rows - rows % 4, rows):
        out[row] = dot(matrix[row], vector)
