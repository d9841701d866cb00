"""This package calibrates a person who follows dots on a screen: the steps, the check, and topping up.

Its modules use these terms:

- A *take* is the set of pictures taken of the person looking at one target.
- A *top-up* is a short further calibration, usually in other light, that is added to an earlier one.
- A *head pass* is the step of a calibration in which the head turns while the eyes stay on one dot.
- A *candidate* is a fitted model that has been neither checked nor saved.
- The *check* compares a new model with the earlier one, on targets that neither was fitted to.
"""
