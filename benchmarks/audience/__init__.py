"""Measure the audience figures in docs/results.md."""
