"""This package holds the Numba kernels, which do the per-frame numerical work.

Kernels read and write arrays, do no I/O, and import nothing from the rest of edgegaze. They cannot allocate,
so each takes a *plan*: a named tuple of its parameters, its scratch space and the arrays for its results.

Its modules use these terms:

- A *reading* is one run of the gaze networks on a face, and the array of results that it gives.
- A *face size* is the distance that the eyes would be apart in a frontal view.
- A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.
"""
