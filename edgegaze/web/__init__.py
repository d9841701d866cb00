"""Calibration and the live view in a browser, and the WebSocket output. Needs the `web` extra."""

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8642
