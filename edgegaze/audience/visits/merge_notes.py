"""This module words the notes on what a merge of runs has left out, and what it may count twice.

A *run* is one start of live counting on a camera, or its recordings as counted with one set of settings. Runs
are *merged* when databases are read for a report, and `duplicates` finds where they overlap. A *source* is
the runs that share a camera's name, a database and a kind (live or recorded).
"""

import math
import os
from collections import Counter
from collections.abc import Iterable

from edgegaze.audience.visits.duplicates import Overlap, Verdict
from edgegaze.audience.visits.stored_runs import StoredRun

_SENTENCES = {
    Verdict.LEFT_OUT: (
        "Faces that are left out: {faces:,} of {run}, from a time in which {other} counted the same people."
    ),
    Verdict.DIFFERENT: (
        "Faces that may be counted twice: {faces:,} of {run}, from a time for which {other} has different "
        "visits. Both are added up. If they are two cameras, give each its own --id, and if they are one, "
        "check the clocks."
    ),
    Verdict.REPEATED: (
        "Faces that seem to be counted twice: {faces:,} of {run}, which match those of {other}. "
        "If one is a copy, give it to watch again with the original's --id and time, and --recount."
    ),
}


def merge_notes(overlaps: Iterable[Overlap], since: float = -math.inf, until: float = math.inf) -> list[str]:
    """Return a sentence for each pair of sources whose overlap has visits from `since` and before `until`.

    Both are Unix times. The runs' databases must still be open.
    """
    faces = Counter[tuple[Verdict, str, str]]()
    for overlap in overlaps:
        key = overlap.verdict, _source(overlap.run), _source(overlap.other)
        faces[key] += sum(since <= start < until for start in overlap.starts())
    return [
        _SENTENCES[verdict].format(run=run, other=other, faces=count)
        for (verdict, run, other), count in faces.items()
        if count
    ]


def _source(run: StoredRun) -> str:
    """Return how a note names a run: by its camera, whether it was live, and its database."""
    kind = "" if run.coverage is None else "recorded" if run.footage else "live"
    place = os.fsencode(run.database.path).decode(errors="backslashreplace")
    details = ", ".join(filter(None, (kind, place and f"in {place}")))
    return f"“{run.camera}” ({details})"
