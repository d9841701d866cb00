"""Compare edgegaze with other trackers (its peers) on the same frames: `python -m benchmarks.peers`."""
