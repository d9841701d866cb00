"""These kernels crop, resample, normalise and draw grey pictures."""
