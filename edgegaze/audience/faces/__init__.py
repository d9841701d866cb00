"""This package checks tracked faces and their picture for movement, darkness and freezing.

Its modules use these terms:

- The *watcher* is the `Watcher` object, which turns one camera's frames into visits.
- An *observation* is what was measured of one face in one picture.
- A *poster* is any face that does not move, such as a printed one. It is not counted.
- A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.
"""
