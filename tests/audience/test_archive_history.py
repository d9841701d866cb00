"""Whatever befalls a scene's files between runs, the visits are one plain run's, or `watch` says why not."""

import os
import random
import re
import shutil
from contextlib import contextmanager
from itertools import count, pairwise

import pytest

from benchmarks.audience.footage import cut, named, record
from edgegaze.audience.archive.recording import JOIN_SECONDS
from edgegaze.audience.visits.writing import VisitWriter
from edgegaze.errors import InputError
from tests.audience.helpers import NOON, draw_faces
from tests.audience.recorder import RATE, stored, watch, watched

SEEDS = int(os.environ.get("EDGEGAZE_ARCHIVE_SEEDS", 5))
HARD_SEEDS = 63, 112, 116
"""Cut-off pieces pull the next ones early, or a piece lacks only a frame."""
START, SECONDS = NOON + 160, 42
"""So that chunks change in the middle."""
VISITS = [(1, 6), (10, 14), (18, 28), (32, 35), (38, 41)]


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Its key frames are 1.25 s apart, so that most pieces' names are rounded."""
    folder = tmp_path_factory.mktemp("scene")
    images = (
        draw_faces(
            (120, 240),
            [(n, 50 + 14 * (time - a), 60, 40) for n, (a, b) in enumerate(VISITS) if a <= time < b],
        )
        for time in (number / RATE for number in range(RATE * SECONDS))
    )
    whole = record(folder / named(START), images, RATE, 1.25)
    return whole, summed_up(watch(whole, folder / "plain.db")), watched(folder / "plain.db")


def summed_up(found):
    return sorted(
        (camera, round(visit.start, 3), round(visit.dwell, 3), len(visit.looks)) for camera, visit in found
    )


def run(shop, db, killed_at=None):
    """How it ended. A kill comes inside a transaction, after all its writing. The fourth stores a chunk."""
    transaction, numbers = VisitWriter.transaction, count()

    @contextmanager
    def fatal(self):
        with transaction(self) as database:
            yield database
            if next(numbers) == killed_at:
                raise Killed

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(VisitWriter, "transaction", fatal)
        try:
            watch(shop, db)
        except Killed:
            return "killed"
        except InputError as error:
            assert str(shop) in str(error) and re.search("truncated|cannot read", str(error))
            return "failed"
    return "done"


@pytest.mark.parametrize("seed", sorted({*range(SEEDS), *HARD_SEEDS}))
def test_cut_copied_renamed_truncated_and_killed(scene, tmp_path, seed):
    whole, visits, coverage = scene
    assert len(visits) == len(VISITS)
    rng, shop, db = random.Random(seed), tmp_path / "shop", tmp_path / "v.db"
    suffix = rng.choice([".mp4", ".mkv", ".ts"])
    pieces = cut(whole, shop, START, rng.choice([4, 7, 11]), f"door_%Y%m%d_%H%M%S{suffix}")
    late = {path: path.read_bytes() for path in rng.sample(pieces, 3)}
    for path, content in late.items():
        size = int(len(content) * rng.uniform(0.3, 0.98))
        path.write_bytes(content[:size].ljust(rng.choice([size, len(content)]), b"\0"))
        if rng.random() < 0.3:
            path.unlink()

    befallings, endings = ["copy", "rename", "move", "back up", "cut again"], []
    for night, befalling in enumerate(rng.sample(befallings, len(befallings))):
        present = [path for path in sorted(shop.rglob("door_*")) if path not in late]
        path = rng.choice(present)
        match befalling:
            case "copy":
                shutil.copy(path, path.with_stem(f"{path.stem} ({night})"))
            case "rename":
                path.rename(path.with_stem(f"{path.stem}_seen"))
            case "move":
                (shop / "2026-03-01").mkdir(exist_ok=True)
                path.rename(shop / "2026-03-01" / path.name)
            case "back up":
                (shop / "backup").mkdir(exist_ok=True)
                shutil.copyfile(path, shop / "backup" / f"{path.stem}_{night}{path.suffix}")
            case "cut again":
                cut(whole, shop, START, rng.choice([5, 15, 60]), f"door_%Y%m%d_%H%M%S_cut{night}.mkv")
        endings.append(run(shop, db, rng.choice([None, 3, 4] if night else [1, 2, 3])))
        so_far = summed_up(stored(db))
        # After a kill, a visit that now runs on into the next chunk may still have its old end there.
        is_once = all(start + dwell < later for (_, start, dwell, _), (_, later, *_) in pairwise(so_far))
        assert is_once or endings[-1] == "killed"
        # A file that is absent, or a transport stream that is cut off, is a time without footage.
        if endings[-1] == "done" and watched(db) == coverage:
            # Until the file before it has come, a file is placed only by its name, which is rounded.
            rough = [(camera, pytest.approx(start, abs=JOIN_SECONDS, rel=0)) for camera, start, *_ in visits]
            assert [visit[:2] for visit in so_far] == rough
        if night >= 2:
            path, content = late.popitem()
            path.write_bytes(content)

    assert "killed" in endings and run(shop, db) == "done"
    assert (summed_up(stored(db)), watched(db)) == (visits, coverage)
