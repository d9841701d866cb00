"""These kernels store calibration samples, fit the personal correction to them, and apply it to frames.

Its modules use these terms:

- The *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points.
- A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
- A *reading* is one run of the gaze networks on a face, and the array of results that it gives.
- The *field* is the width of the calibration's whole view in this frame's pixels. It differs from the frame's
  width if the frame is cropped.
- An *anchor* is a sample from the calibration, as opposed to one learnt in use.
- The *labels' units* are those of the calibration's targets, such as screen fractions or pixels.
- A *top-up* is a short further calibration, usually in other light, that is added to an earlier one.
- A *head pass* is the step of a calibration in which the head turns while the eyes stay on one dot.
- The *same-person score* runs from 1 for the calibrated person to 0 for anyone else.
"""
