"""Other trackers beside edgegaze, on the same frames: `python -m benchmarks.peers speed|errors`."""
