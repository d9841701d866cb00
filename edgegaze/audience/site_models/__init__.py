"""This package holds site models, which are fitted to one site from samples taken there.

Its modules use these terms:

- A *site* is one camera and the zones around it, as site.toml describes them.
- A *site model* is an optional model that scores each zone from anyone's eyes, fitted to labelled pictures
  taken at one site.
- A *cell* is one pixel of a resampled crop or grid, as opposed to a pixel of the frame.
"""
