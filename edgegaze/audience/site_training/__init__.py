"""This package collects the pictures for a site model, and fits one to them.

Its modules use these terms:

- A *site* is one camera and the zones around it, as site.toml describes them.
- A *site model* is an optional model that scores each zone from anyone's eyes, fitted to labelled pictures
  taken at one site.
- A *positioning* is one deliberate misplacement of the crop on the eye, used in training.
"""
