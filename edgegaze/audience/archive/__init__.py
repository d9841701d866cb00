"""This package counts visits in an archive, which is a recorder's video file or a folder of them.

It works out each file's camera and date, and which parts of the footage are still to be watched.

Its modules use these terms:

- A *chunk* is a stretch of one camera's footage, on a fixed grid of time, that is counted as one job.
- The *ledger* is the database's record of the files that were given and the chunks that were counted.
- The *watcher* is the `Watcher` object, which turns one camera's frames into visits.
- *Coverage* is the record of when a camera delivered frames, and whether people could be counted in them.
- A *sketch* is a thumbnail of 8×6 grey levels, by which two cameras' footage is told apart.
- A *survey* here is the search of a folder tree for videos. It is unrelated to the survey of a zone.
- To *watch* footage is to decode it and count its visits. A *visit* is one face's stay in view.
- A *span* is a (start, stop) pair of times in seconds.
- A *label* is the name that a file's path gives its camera. The user may give the camera another name.
- A *fingerprint* is a hash of a file's size and its two ends, by which a file is recognised after a move.
"""
