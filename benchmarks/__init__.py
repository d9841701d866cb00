"""Benchmarks and experiments. Each runs as `python -m benchmarks.NAME`."""
