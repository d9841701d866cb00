"""This package fits a personal model to labelled pictures, and measures how accurate that model is.

Its modules use these terms:

- The *labels' units* are those of the calibration's targets, such as screen fractions or pixels.
- The *correction* is the regression, fitted to one person, from the networks' gaze rays to screen points.
- A *pixel model* estimates one person's gaze directly from the grey levels of their eye crops.
- A *template* is the person's mean face, which is aligned to each frame to place the eye crops.
- A *top-up* is a short further calibration, usually in other light, that is added to an earlier one.
- A *head pass* is the step of a calibration in which the head turns while the eyes stay on one dot.
- A *glance* here is a frame in which the eyes were off the target.
- A *view* is the part of one calibration frame around the face, with the face's pose (`align.View`).
- A *variant* is a copy of a frame's eye crops with random positioning, resolution and light.
- A *positioning* is one deliberate misplacement of the crop on the eye, used in training.
- A crop's *novelty* is its mean squared difference, once normalised, from the nearest calibration example.
- A *blind guess* always answers the centre of the targets. Its mean error is the baseline for other errors.
"""
