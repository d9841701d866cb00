"""This module reads still pictures from files."""

import warnings

import numpy as np

from edgegaze.arrays import Bytes
from edgegaze.errors import SourceError
from edgegaze.files import PathLike

MAX_MEGAPIXELS = 80
"""The largest picture that is decoded, in megapixels. Raising it lets one file take more memory."""
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "GIF")


def read_image(path: PathLike, *, colour: bool = False) -> Bytes:
    """Return the picture at `path` as uint8 luma (height, width), turned upright by its EXIF orientation.

    With `colour`, a colour picture comes as (height, width, 3) in BGR. Raises a `SourceError` if the file is
    unreadable, damaged, too large or of an unsupported format.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with (
            warnings.catch_warnings(action="ignore"),  # Damaged metadata does not matter here.
            Image.open(path, formats=_FORMATS) as picture,
        ):
            if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            if not colour:
                picture.draft("L", None)  # A JPEG then decodes its luma alone.
            upright = ImageOps.exif_transpose(picture)
            if upright.mode == "F":
                raise SourceError(
                    f"{path}: cannot read the image: its pixels are floats: save it with 8 bits"
                )
            if upright.mode.startswith("I"):  # These have 16 bits, which convert() would clip.
                return np.asarray((np.asarray(upright) >> 8).clip(0, 255), np.uint8)
            if colour and upright.mode not in ("1", "L", "LA"):
                return np.array(upright.convert("RGB"))[..., ::-1].copy()
            return np.array(upright.convert("L"))
    except Image.DecompressionBombError:
        cause = f"it has over {MAX_MEGAPIXELS} megapixels: shrink it"
    except UnidentifiedImageError:
        cause = "it is damaged, or not a JPEG, PNG, BMP, PGM, TIFF or WebP file"
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or "it is truncated or damaged"
    raise SourceError(f"{path}: cannot read the image: {cause}")
