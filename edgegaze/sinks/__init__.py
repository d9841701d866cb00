"""This package writes the tracker's results to tables, videos, BIDS datasets, MQTT, OSC and LSL.

Its modules use these terms:

- A *sink* is an output of `track`, which is given each frame's result.
- A *live* source is a camera or a stream, as opposed to a *recording*, which can be read again.
- A *dwell* is a stay of the gaze on one target that lasts long enough to select it.
- A *region* is a named rectangle of the screen on which the gaze can dwell.
"""
