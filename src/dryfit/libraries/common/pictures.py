"""Images as arrays of (rows, columns, ...), and the image files that a program reads and writes."""

from __future__ import annotations

import os
from typing import NamedTuple

from dryfit.datafiles.images import read_image_header
from dryfit.datafiles.reading import UnreadableFile
from dryfit.interpreter import Machine
from dryfit.libraries.common.files import locate, path_text, remember_written, written
from dryfit.shapes.checks import Mismatch, Shape, Undecided, show, unknown_size
from dryfit.sizes import Origin, Size, Sym, differ, origins_of, same, settled, traced
from dryfit.sizes.origins import DERIVED, NOTE
from dryfit.values import MISSING, Tensor, Unknown, Value
from dryfit.values.conversions import as_shape, as_sizes
from dryfit.values.tensors import OpenAxes

# What follows the rows and columns in the array of each of Pillow's modes.
CHANNELS: dict[str, Shape] = {
    **dict.fromkeys(("1", "L", "P", "I", "F", "I;16"), ()),
    **dict.fromkeys(("LA", "PA"), (2,)),
    **dict.fromkeys(("RGB", "YCbCr", "HSV", "LAB"), (3,)),
    **dict.fromkeys(("RGBA", "RGBX", "CMYK"), (4,)),
}
_PLAIN_MODES: dict[Shape | None, str] = {(): "L", (3,): "RGB", (4,): "RGBA"}
_LEAST_SIDE = 5
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP"}


def picture(height: Size, width: Size, channels: Shape | None, dtype: str | None) -> Tensor:
    """`channels` is empty for a grey image, and `None` if even the rank is unknown."""
    if channels is None:
        return Tensor(None, dtype, axes=OpenAxes({0: height, 1: width}))
    return Tensor((height, width, *channels), dtype)


def unknown_sides() -> tuple[Size, Size]:
    return unknown_size(1, "height"), unknown_size(1, "width")


def _unseen_sides() -> tuple[Size, Size]:
    """A file that cannot be read is taken to hold more rows and columns than an image has channels."""
    return unknown_size(_LEAST_SIDE, "height"), unknown_size(_LEAST_SIDE, "width")


def sides(image: Tensor) -> tuple[Size, Size]:
    shape = image.shape
    if shape is None:
        return image.axes.axis(0), image.axes.axis(1)
    if len(shape) < 2:
        raise Undecided
    return shape[0], shape[1]


def channels_of(image: Tensor) -> Shape | None:
    return None if image.shape is None else image.shape[2:]


def noted(cx: Machine, size: Size, text: str, *causes: Value) -> Size:
    return traced(size, Origin(NOTE, cx.here, origins_of((size, *causes)), text))


def width_first(cx: Machine, size: Value, raises: str = "TypeError") -> tuple[Size, Size]:
    """The rows and columns that a size of (width, height) stands for."""
    if not isinstance(size, Unknown) and len(given := as_shape(size)) != 2:
        message = f"an image's size is (width, height), but {show(given)} is given"
        advice = "leave the channels out of the size" if len(given) == 3 else ""
        raise Mismatch("rank", message, size, advice=advice, raises=raises)
    width, height = as_sizes(size, 2)
    if not differ(width, height):
        return height, width
    text = f"this size is (width, height), so the image has {height} rows and {width} columns"
    return noted(cx, height, text), noted(cx, width, text)


def scaled(size: Size, factor: Value) -> Size:
    """A length times a factor, rounded half to even."""
    length = settled(size)
    if isinstance(factor, (int, Sym)):
        return size * factor
    if isinstance(factor, float) and isinstance(length, int):
        return traced(round(length * factor), Origin(DERIVED, None, origins_of((size, factor))))
    if isinstance(factor, float) and factor.is_integer():
        return size * int(factor)
    return unknown_size(1)


def require_channels(
    image: Tensor, allowed: tuple[int, ...], what: str, advice: str = "", raises: str = ""
) -> None:
    """Demand one of these lengths of the last axis. An array of two axes has one channel."""
    shape = image.shape
    if shape is None or len(shape) < 2:
        return
    count = shape[-1] if len(shape) > 2 else 1
    if all(differ(count, option) for option in allowed):
        *others, last = map(str, allowed)
        options = f"{', '.join(others)} or {last}" if others else last
        noun = "channel" if allowed == (1,) else "channels"
        message = f"{what} needs {options} {noun}, but {show(shape)} has {count}"
        if len(shape) == 3 and any(same(shape[0], option) for option in allowed):
            advice = "if the channels come first, move them last with transpose(1, 2, 0)"
        raise Mismatch("shape-mismatch", message, count, advice=advice, raises=raises)


class StoredImage(NamedTuple):
    """An image file. The fields are those of its header, and empty where they are unknown."""

    height: Size
    width: Size
    mode: str = ""
    format: str = ""
    turned: bool = False
    plain: bool = False
    origin: Origin | None = None

    def channels(self) -> Shape | None:
        """What follows the rows and columns, where all libraries agree on it."""
        if not self.plain or self.mode not in _PLAIN_MODES.values():
            return None
        return tuple([traced(count, self.origin) for count in CHANNELS[self.mode]])


def stored_image(cx: Machine, path: Value) -> StoredImage:
    """What a path holds when the program reads it."""
    content, name = written(cx, path), path_text(path)
    if "overwritten" in cx.state("images"):
        return StoredImage(*unknown_sides())
    if name is None:
        return StoredImage(*(unknown_sides() if cx.state("images") else _unseen_sides()))
    if isinstance(content, Tensor) and content.kind == "PIL.File":
        mode = _PLAIN_MODES.get(channels_of(content), "")
        return StoredImage(*sides(content), mode, _format(name), plain=bool(mode))
    if content is not MISSING or cx.options.get("no_data"):
        return StoredImage(*unknown_sides())
    try:
        if (found := locate(cx, path)) is None:
            raise UnreadableFile(name, "it does not exist")
        header = read_image_header(found)
    except UnreadableFile as error:
        cx.note(f"cannot read {name}: {error.reason}, so the image's size is unknown")
        return StoredImage(*_unseen_sides())
    text = f"{name} is {header.width} wide and {header.height} high, in mode {header.mode}"
    origin = Origin(NOTE, cx.here, (), text)
    if header.turned and header.format not in ("JPEG", "MPO"):
        # Releases differ on whether they turn the other formats.
        return StoredImage(*unknown_sides(), header.mode, header.format, False, header.plain)
    height, width = traced(header.height, origin), traced(header.width, origin)
    return StoredImage(height, width, *header[2:], origin)


def _format(name: str) -> str:
    return _FORMATS.get(os.path.splitext(name)[1].lower(), "")


def store_image(cx: Machine, path: Value, image: Tensor | None, keeps_channels: bool) -> None:
    """The program writes an image file. `None` is an image of unknown size."""
    name = path_text(path)
    if name is None:
        # Any image may have changed, but what is known of checkpoints and tables still holds.
        cx.state("images").put("overwritten", True)
        return
    cx.state("images").put("written", True)
    content: Value = Unknown()
    if image is not None and _format(name) and image.shape and len(image.shape) in (2, 3):
        channels = channels_of(image)
        kept = channels in ((), (3,)) or (channels == (4,) and _format(name) == "PNG")
        content = picture(*sides(image), channels if kept and keeps_channels else None, None)
        content.kind = "PIL.File"
    remember_written(cx, path, content)


def read_array(cx: Machine, path: Value, mode: str | None = None) -> Tensor:
    """An image file as imageio and the libraries built on it read it, perhaps into a given mode."""
    stored = stored_image(cx, path)
    if stored.format and not stored.plain:
        return Tensor(None)  # frames may get an axis in front
    # Releases differ on whether they turn a photo upright, and an unseen TIFF may start with its bands.
    vague = stored.turned or not stored.format
    height, width = unknown_sides() if vague else (stored.height, stored.width)
    channels = stored.channels() if mode is None else CHANNELS.get(mode)
    in_bytes = mode in _PLAIN_MODES.values() if mode else stored.format == "JPEG"
    return picture(height, width, channels, "uint8" if in_bytes else None)
