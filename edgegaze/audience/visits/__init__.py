"""This package defines visits and their measures, and reads and writes the database that keeps them.

Its modules use these terms:

- A *visit* is one face's stay in view, and its *dwell* is the length of that stay in seconds.
- A *look* is a stretch of a visit spent looking at one zone. The figures count looks as *glances*.
- In the figures, a *watcher* is a visit with at least one look, and *conversion* is the watchers' share of
  the faces that were large enough to judge.
- A *run* is one start of `edgegaze watch` on a camera, or its recordings as counted with one set of settings.
- *Coverage* is the record of when a camera delivered frames, and whether people could be counted in them.
- A *sketch* is a thumbnail of 8×6 grey levels, by which two cameras' footage is told apart.
- A *span* is a (start, stop) pair of times in seconds, and a *zone* is a place that people may look at.
- *Footfall* is the count of passers-by, with or without a visible face, from the Frigate video recorder.
- *Schema 1* and *schema 2* are earlier versions of the database's tables.
"""
