"""Images on the disk: folders of classes, reading one image, and saving a grid of them."""

from __future__ import annotations

import os

from dryfit.datafiles.folders import files_by_class
from dryfit.interpreter import Machine
from dryfit.libraries.common.files import locate, path_text
from dryfit.libraries.common.pictures import noted, store_image, stored_image, unknown_sides
from dryfit.libraries.registry import constant, function, op
from dryfit.libraries.torchvision.pictures import pillow_image
from dryfit.shapes.checks import Mismatch, Undecided, require_rank, show, unknown_size
from dryfit.sizes import (
    DATA,
    Origin,
    Size,
    below,
    ceil_divide,
    differ,
    minimum,
    origin_of,
    same,
    symbol,
    traced,
)
from dryfit.sizes.origins import NOTE
from dryfit.values import ListValue, Run, Runs, Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_str, as_tensor
from dryfit.values.joins import is_size
from dryfit.values.scalars import text_from

_READ_MODES = {"GRAY": 1, "GRAY_ALPHA": 2, "RGB": 3, "RGB_ALPHA": 4}

constant("torchvision.io.ImageReadMode.UNCHANGED", "UNCHANGED")
for _mode in _READ_MODES:
    constant(f"torchvision.io.ImageReadMode.{_mode}", _mode)


@function("torchvision.internal.folder_samples")
def folder_samples(cx: Machine, root: Value, endings: Value) -> Value:
    """The classes of a folder and its list of (path, label), or `None` if it cannot be read."""
    folder, name = locate(cx, root), path_text(root)
    found = folder and files_by_class(folder, tuple([as_str(end) for end in as_items(endings)]))
    if not found or name is None:
        cx.note(
            f"the folder {name or 'of images'} was not read, so its classes and length are unknown"
        )
        return None
    samples = [(path, label) for label, paths in enumerate(found.values()) for path in paths]

    def sample(position: Size) -> Value:
        if not isinstance(position, int):
            return Unknown(kind="str", data=True), symbol(kind=DATA, high=len(found) - 1)
        path, label = samples[position]
        return os.path.join(name, path), label

    classes = ListValue(found)
    classes.origin = Origin(NOTE, cx.here, (), f"the folder {name} has {len(found)} classes")
    count = noted(cx, len(samples), f"the folder {name} has {len(samples)} images")
    return classes, ListValue(Runs([Run(count, at=sample)]))


@function("torchvision.internal.dataset_picture")
def dataset_picture(height: Value, width: Value, channels: Size | None) -> Value:
    """A Pillow image. Its sides may be `None`."""
    sides = (height, width) if is_size(height) and is_size(width) else unknown_sides()
    image = pillow_image(*sides, channels)
    if channels is not None and image.extras:
        # A grey image has no axis that could remember where its one channel is from.
        image.extras = {"_mode": text_from(str(image.extras["_mode"]), origin_of(channels))}
    return image


@op("torchvision.datasets.{default_loader,pil_loader}")
def load_in_colour(cx: Machine, path: Value) -> Value:
    stored = stored_image(cx, path)
    channels = noted(cx, 3, "the images are loaded in colour, with 3 channels")
    return pillow_image(stored.height, stored.width, channels)


@op("torchvision.io.{read_image,decode_image}", renamed={"input": "path"})
def read_image(
    cx: Machine, path: Value, mode: Value = "UNCHANGED", apply_exif_orientation: Value = False
) -> Value:
    stored = stored_image(cx, path)
    if stored.format == "GIF":
        raise Undecided  # frames get an axis in front
    turned = stored.turned and apply_exif_orientation is not False
    height, width = unknown_sides() if turned else (stored.height, stored.width)
    channels: Size | None = _READ_MODES.get(mode.upper()) if isinstance(mode, str) else None
    if mode == "UNCHANGED" and (kept := stored.channels()) is not None:
        channels = (*kept, traced(1, stored.origin))[0]
    return Tensor((channels or unknown_size(1, "channels"), height, width), "uint8")


@op("torchvision.utils.make_grid")
def make_grid(
    tensor: Value, nrow: Size = 8, padding: Size = 2, *settings: Value, **named: Value
) -> Tensor:
    images = as_tensor(tensor)
    require_rank(images.dims, 2, 4, "a batch of images")
    count, channels, height, width = (1, 1, *images.dims)[-4:]
    if not differ(channels, 1):
        channels = 3 if same(channels, 1) else unknown_size(1, "channels")
    if not differ(count, 1):
        sides = (height, width) if same(count, 1) else (_at_least(height), _at_least(width))
        return Tensor((channels, *sides), images.dtype)
    across = minimum(nrow, count)
    down = ceil_divide(count, across)
    sides = (down * (height + padding) + padding, across * (width + padding) + padding)
    return Tensor((channels, *sides), images.dtype)


def _at_least(side: Size) -> Size:
    return unknown_size(side if isinstance(side, int) else 1)


@function("torchvision.utils.save_image", renamed={"filename": "fp"})
def save_image(cx: Machine, tensor: Value, fp: Value, *settings: Value, **named: Value) -> None:
    store_image(cx, fp, None, False)
    images = as_tensor(tensor)
    if images.shape is not None and below(4, channels := make_grid(images).dims[0]):
        message = f"{show(images.shape)} would be saved as an image of {channels} channels"
        advice = "give it the shape (images, channels, height, width)"
        raise Mismatch("shape-mismatch", message, channels, advice=advice, raises="TypeError")
