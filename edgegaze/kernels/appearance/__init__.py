"""These kernels estimate gaze from the appearance of a calibrated person.

They align the person's face template, crop the eyes, run an estimator, and judge how reliable its answer is.
"""
