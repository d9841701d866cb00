"""This module groups labels by their target, and gives the error of a blind guess among the targets."""

import numpy as np

from edgegaze.arrays import Array


def target_numbers(targets: Array) -> Array:
    """Return a number (I,) for each of the `targets` (I, 2), counted from 0 and shared by equal ones."""
    return np.unique(targets, axis=0, return_inverse=True)[1].ravel()


def guess_error(targets: Array) -> float:
    """Return the mean error of always answering the centre of the distinct `targets` (I, 2).

    It is in the targets' units, and is the baseline that other errors are compared with.
    """
    different = np.unique(targets, axis=0)
    return float(np.linalg.norm(different - different.mean(axis=0), axis=1).mean())
