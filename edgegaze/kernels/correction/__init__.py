"""These kernels store calibration samples, fit the personal correction to them, and apply it to frames."""
