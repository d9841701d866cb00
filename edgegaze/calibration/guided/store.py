"""This module keeps a model file and the samples folder beside it, which change together or not at all.

A *top-up* is a short further calibration, usually in other light, that is added to an earlier one.
"""

import itertools
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edgegaze.arrays import Bytes
from edgegaze.calibration.guided.targets import Point
from edgegaze.calibration.samples import Sample, read_samples, write_samples
from edgegaze.errors import EdgegazeError, InputError, OutputError
from edgegaze.files import LABELS, replacing
from edgegaze.guard import FileKind, guard
from edgegaze.personal.events.regions import is_in_fractions
from edgegaze.personal.model import Model, PixelModel, load, with_pixels


@dataclass(frozen=True)
class Store:
    """The model file at the path `model`, and its samples folder."""

    model: Path

    @property
    def samples(self) -> Path:
        """The samples folder's path: me.samples for me.gaze."""
        return self.model.with_name(f"{self.model.name.removesuffix('.gaze')}.samples")

    def check_writable(self) -> None:
        """Raise an `OutputError` if saving would fail, before the person has sat through a calibration."""
        guard((self.model, FileKind.MODEL))
        if self.model.exists() and not self.model.is_file():
            raise OutputError(f"{self.model}: cannot write: it is not a regular file")
        if os.path.lexists(self.samples) and not self.samples.is_dir():
            raise OutputError(f"{self.samples}: the samples need this name for a folder: move the file away")
        for folder in (self.model.resolve().parent, self.samples.parent, self.samples):
            if folder.exists() and not os.access(folder, os.W_OK | os.X_OK):
                raise OutputError(f"{folder}: cannot write: the folder is read-only")

    def current(self) -> Model | None:
        """Return the saved model, or None if it cannot be loaded or is for crops of one eye."""
        with suppress(EdgegazeError):
            if (model := load(self.model)).eyes == 2:
                return model
        return None

    def earlier(self) -> tuple[PixelModel, list[Sample]]:
        """Return the saved model and the samples that it was fitted to, for a top-up.

        Raises an `EdgegazeError` if either is missing, or if the samples' number or outermost targets are not
        those that the model records. It also refuses a model that was taught rather than fitted to pictures,
        one for crops of one eye, and one whose targets are not in fractions of the screen.
        """
        model = with_pixels(load(self.model), "a top-up")
        if model.eyes != 2 or not is_in_fractions(model.area):
            raise InputError(f"{self.model}: only a face calibrated in screen fractions can be topped up")
        if not (self.samples / LABELS).exists():
            raise InputError(f"{self.model}: a top-up needs the model's samples, in {self.samples}")
        samples = read_samples(self.samples)
        across, down = zip(*(sample.target for sample in samples), strict=True)
        has_edges = set(model.area[::2]) <= set(across) and set(model.area[1::2]) <= set(down)
        if len(samples) != model.report.frames or not has_edges:
            raise InputError(
                f"{self.model} was not fitted to the {len(samples)} samples now in {self.samples}: "
                f"first run edgegaze train {self.samples} -o {self.model}"
            )
        return model, samples

    def save(self, model: Model, pictures: list[tuple[Bytes, Point]], *, add: bool) -> Path | None:
        """Save `model` and its `pictures`, each of which is paired with its target in screen fractions.

        With `add`, the pictures join the earlier samples. Without it they replace them, though the earlier
        pictures stay in the folder and their labels are kept as labels.1.csv and so on.

        Returns the path at which the previous model is kept (me.1.gaze, me.2.gaze, ...), or None if there was
        none. Raises an `OutputError` if writing fails.
        """
        kept = self._keep_copy() if self.model.exists() else None
        try:
            # All that can run out of room comes first. The model then takes its place by a rename.
            with replacing(self.model) as scratch:
                model.save(scratch)
                write_samples(self.samples, pictures, add=add)
        except BaseException:
            if kept:
                kept.unlink()
            raise
        return kept

    def _keep_copy(self) -> Path:
        """Copy the model file to the first free numbered name, and return that path."""
        names = (self.model.with_stem(f"{self.model.stem}.{number}") for number in itertools.count(1))
        copy = next(name for name in names if not os.path.lexists(name))
        with replacing(copy) as scratch:
            scratch.chmod(self.model.stat().st_mode & 0o777 | 0o600)
            shutil.copyfile(self.model, scratch)
        return copy
