"""These kernels crop, resample, normalise and draw grey pictures.

Its modules use these terms:

- A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.
- A *canvas* is scratch space in which part of a frame is shrunk before it is sampled.
"""
