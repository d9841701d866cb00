"""This module stretches, mirrors and rotates a stored picture into the way that it should be seen."""

from typing import NamedTuple

from edgegaze.arrays import Bytes
from edgegaze.errors import SourceError
from edgegaze.sources.settings import SourceOptions
from edgegaze.vision.image_files import MAX_MEGAPIXELS

_NEARLY_SQUARE = 0.01
"""The relative difference under which pixels count as square. Scalers state such pixels to make up for
rounding a size. Raising it leaves more distortion uncorrected."""


class Orientation(NamedTuple):
    """A stretch, then flips, then a transposition. In this order a camera's sensor can do the flips."""

    flip_x: bool = False
    flip_y: bool = False
    transpose: bool = False
    aspect: float | None = None
    """The picture's true width over its height. None takes its pixels to be square."""

    @classmethod
    def asked(cls, settings: SourceOptions) -> "Orientation":
        """Return the orientation for the user's `rotate`, `hflip`, `vflip` and `aspect` settings."""
        turn = (settings.get("rotate") or 0) % 360
        transpose = turn in (90, 270)
        across, down = bool(settings.get("hflip")), bool(settings.get("vflip"))
        if transpose:
            across, down = down, across
        flip_x, flip_y = across != (turn in (180, 270)), down != (turn in (90, 180))
        return cls(flip_x, flip_y, transpose, settings.get("aspect"))

    def apply(self, image: Bytes) -> Bytes:
        """Return an oriented copy of `image`, (h, w) or (h, w, 3), or the image itself if nothing changes.

        Raises a `SourceError` if the stretch would make it larger than `MAX_MEGAPIXELS`.
        """
        if not any(self):
            return image
        import cv2

        if self.aspect:
            image = _stretched(image, self.aspect)
        if self.flip_x or self.flip_y:
            image = cv2.flip(image, -1 if self.flip_x and self.flip_y else int(self.flip_x))  # type: ignore[assignment]
        return cv2.transpose(image) if self.transpose else image  # type: ignore[return-value]


def _stretched(image: Bytes, aspect: float) -> Bytes:
    """Return the image resized to this width over height. One side grows, so that no detail is lost."""
    import cv2

    height, width = image.shape[:2]
    if abs(aspect * height / width - 1) < _NEARLY_SQUARE:
        return image
    size = max(width, round(height * aspect)), max(height, round(width / aspect))
    if size[0] * size[1] > MAX_MEGAPIXELS * 1e6:
        raise SourceError(f"with square pixels the picture would have over {MAX_MEGAPIXELS} megapixels")
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)  # type: ignore[return-value]
