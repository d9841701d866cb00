"""This package turns visit databases into an HTML report and CSV spreadsheets.

Its modules use these terms:

- A *visit* is one face's stay in view, and its *dwell* is the length of that stay in seconds.
- A *look* is a stretch of a visit spent looking at one zone. The figures count looks as *glances*.
- In the figures, a *watcher* is a visit with at least one look, and *conversion* is the watchers' share of
  the faces that were large enough to judge.
- *Coverage* is the record of when a camera delivered frames, and whether people could be counted in them.
- A *run* is one start of `edgegaze watch` on a camera, or its recordings as counted with one set of settings.
- The *digest* holds the databases' figures, added up by camera, zone and hour.
- *Footfall* is the count of passers-by, with or without a visible face, from the Frigate video recorder.
- A *zone* is a place that people may look at, and its *attention* is the seconds for which they did.
- A *span* is a (start, stop) pair of Unix seconds.
"""
