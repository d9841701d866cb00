"""These kernels estimate gaze from the appearance of a calibrated person.

They align the person's face template, crop the eyes, run an estimator, and judge how reliable its answer is.

Its modules use these terms:

- A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
- A *template* is the person's mean face, which is aligned to each frame to place the eye crops.
- A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.
- A crop's *novelty* is its mean squared difference, once normalised, from the nearest calibration example.
- A *blind guess* always answers the centre of the targets. Its mean error is the baseline for other errors.
- The *field* is the width of the calibration's whole view in this frame's pixels. It differs from the frame's
  width if the frame is cropped.
"""
