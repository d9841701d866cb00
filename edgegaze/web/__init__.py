"""This package serves calibration and the live view to a browser, and gaze on a WebSocket.

It needs the `web` extra.

Its modules use these terms:

- A *channel* passes JSON messages between one thread and any number of WebSockets.
- The *stage* is the camera and the page together, as a guided calibration uses them.
- A *top-up* is a short further calibration, usually in other light, that is added to an earlier one.
- A *candidate* is a fitted model that has been neither checked nor saved.
"""

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8642
