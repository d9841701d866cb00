"""This module provides records, whose named fields kernels and Python can both read and write."""

from typing import Any

import numpy as np

Record = Any
"""The one element of a structured array. Python hands a kernel that array, the record's `base`.

Handing over the record itself works too, but takes microseconds at every call.
"""


def new_record(fields: np.dtype[np.void]) -> Record:
    """Return a record of zeros with the structured dtype `fields`, which are accessed as attributes."""
    return np.zeros(1, fields).view(np.recarray)[0]
