"""This package serves the live page of `watch --serve`. Its scripts and styles are in web/static.

Its modules use these terms:

- A *zone* is a named box in the room that people may look at, such as a screen or a shelf.
- A *mask* is a rectangle of the picture in which faces are ignored.
- A *survey* locates a zone by triangulating an operator's looks at it from a few standing places.
- A *draft* is a page's unsaved zones and masks, and its *base* is the saved tables that it began as.
- A *poster* is any face that does not move, such as a printed one. It is not counted.
- In the figures, a *watcher* is a visit with at least one look, and *conversion* is the watchers' share of
  the faces that were large enough to judge.
- A *channel* passes JSON messages between one thread and any number of WebSockets.
"""
