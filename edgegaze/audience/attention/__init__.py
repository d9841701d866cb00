"""This package works out which way a face looks in the room, and at which zone.

Its modules use these terms:

- A *site* is one camera and the zones around it, as site.toml describes them.
- A *zone* is a named box in the room that people may look at, such as a screen or a shelf.
- A *site model* is an optional model that scores each zone from anyone's eyes, fitted to labelled pictures
  taken at one site.
"""
