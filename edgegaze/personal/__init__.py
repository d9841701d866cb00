"""This package holds a person's model, the trackers that apply it and learn in use, and gaze events.

Its modules use these terms:

- The *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points.
- A *pixel model* estimates one person's gaze directly from the grey levels of their eye crops.
- A *template* is the person's mean face, which is aligned to each frame to place the eye crops.
- The *labels' units* are those of the calibration's targets, such as screen fractions or pixels.
- A crop's *novelty* is its mean squared difference, once normalised, from the nearest calibration example.
- An *anchor* is a sample from the calibration, as opposed to one learnt in use.
- A *top-up* is a short further calibration, usually in other light, that is added to an earlier one.
- A *head pass* is the step of a calibration in which the head turns while the eyes stay on one dot.
- A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
"""
