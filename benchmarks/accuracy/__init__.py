"""Gaze error from whole frames: `python -m benchmarks.accuracy`."""
