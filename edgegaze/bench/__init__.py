"""The measurements behind `edgegaze bench`. docs/latency.md says how each is taken."""
