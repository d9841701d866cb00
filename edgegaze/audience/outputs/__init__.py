"""This package holds the outputs of `watch`: JSON messages, MQTT topics and annotated pictures.

Its modules use these terms:

- A *visit* is one face's stay in view, and its *dwell* is the length of that stay in seconds.
- A *look* is a stretch of a visit spent looking at one zone. The figures count looks as *glances*.
- The *watcher* is the `Watcher` object, which turns one camera's frames into visits.
- In the figures, a *watcher* is a visit with at least one look, and *conversion* is the watchers' share of
  the faces that were large enough to judge.
- A *poster* is any face that does not move, such as a printed one. It is not counted.
- *Footfall* is the count of passers-by, with or without a visible face, from the Frigate video recorder.
"""
