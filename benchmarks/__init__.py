"""Benchmarks and experiments. Each runs as `python -m benchmarks.NAME`."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads it as it is imported.
