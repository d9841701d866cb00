"""This package serves calibration and the live view to a browser, and gaze on a WebSocket.

It needs the `web` extra.
"""

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8642
