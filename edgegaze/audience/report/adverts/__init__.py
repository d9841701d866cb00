"""This package works out the attention that each advert received, from a signage player's log.

Its modules use these terms:

- A *play* is one showing of an advert, as the player logged it.
- A *screen* is one zone of one camera, with the figures of the adverts that were shown in it.
- A *zone* is a named box in the room that people may look at, such as a screen or a shelf.
- *Coverage* is the record of when a camera delivered frames, and whether people could be counted in them.
"""
