"""This package has the vision that needs no calibration: images, face detectors, crops and the network.

Its modules use these terms:

- A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
- A *reading* is one run of the gaze networks on a face, and the array of results that it gives.
- A *face size* is the distance that the eyes would be apart in a frontal view.
- A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.
- The *crowd* is the tracker of many faces.
"""
