"""This package lets an operator describe a site by standing in it and looking at its zones.

Its modules use these terms:

- A *site* is one camera and the zones around it, as site.toml describes them.
- A *zone* is a named box in the room that people may look at, such as a screen or a shelf.
- A *mask* is a rectangle of the picture in which faces are ignored.
- A *survey* locates a zone by triangulating an operator's looks at it from a few standing places.
- A *draft* is a page's unsaved zones and masks, and its *base* is the saved tables that it began as.
"""
