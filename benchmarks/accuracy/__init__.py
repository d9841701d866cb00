"""Measure the gaze error from whole frames: `python -m benchmarks.accuracy`."""
