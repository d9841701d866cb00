"""This module holds the one value of `decided_by` that both perception and the reports need.

It imports nothing, because reports must start without NumPy or OpenCV.

`decided_by` is the field of an observation or a visit that says what chose its zone: the head or the eyes.
"""

TOO_SMALL = "none"
"""The value of `decided_by` for a face that was too small to tell where it looked."""
