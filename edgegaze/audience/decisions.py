"""The one value of `decided_by` that both perception and the reports need. It imports nothing, as reports
must start without NumPy or OpenCV."""

TOO_SMALL = "none"
"""What decided where a face looked, if it was too small to judge."""
