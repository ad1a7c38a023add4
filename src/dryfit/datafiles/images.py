"""Reading the size and mode of an image from its header. No pixel is decoded."""

from __future__ import annotations

import warnings
from typing import BinaryIO, NamedTuple

from dryfit.datafiles.reading import Malformed, opened

# Naming the formats keeps Pillow's rarer readers away from files that nobody vouches for.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF")
_ORIENTATION = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)


class ImageHeader(NamedTuple):
    """`mode` is Pillow's. `turned` says that the photo is to be shown with its sides exchanged.

    A `plain` image is one frame with no transparent colour: all libraries see the same channels.
    """

    height: int
    width: int
    mode: str
    format: str
    turned: bool
    plain: bool


def read_image_header(path: str) -> ImageHeader:
    with opened(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return _header(file)
        except Exception as error:  # Pillow's readers raise many kinds on damaged files
            raise Malformed("it is damaged, or not an image of a common format") from error


def _header(file: BinaryIO) -> ImageHeader:
    from PIL import Image

    with Image.open(file, formats=_FORMATS) as image:
        # Asked for its tags, a PNG image would decode itself.
        tags = image.getexif() if image.format == "TIFF" else Image.Exif()
        if "exif" in image.info:
            tags.load(image.info["exif"])
        turned = tags.get(_ORIENTATION) in _QUARTER_TURNS
        layered = image.format in ("GIF", "TIFF", "MPO") or getattr(image, "is_animated", False)
        plain = not layered and "transparency" not in image.info
        return ImageHeader(image.height, image.width, image.mode, image.format or "", turned, plain)
