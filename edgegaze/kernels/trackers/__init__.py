"""These kernels track one face or many, and join the other kernels into one call for each frame.

Its modules use these terms:

- A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
- A *reading* is one run of the gaze networks on a face, and the array of results that it gives.
- A *face size* is the distance that the eyes would be apart in a frontal view.
- A *seed* is a rough pair of eye positions from the detector.
- The *crowd* is the tracker of many faces.
- The *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points.
- An *anchor* is a sample from the calibration, as opposed to one learnt in use.
- The *same-person score* runs from 1 for the calibrated person to 0 for anyone else.
- The *field* is the width of the calibration's whole view in this frame's pixels. It differs from the frame's
  width if the frame is cropped.
"""
