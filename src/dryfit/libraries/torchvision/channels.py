"""The transforms that convert an image, or that change or depend on its channels."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common import pictures
from dryfit.libraries.registry import function, op
from dryfit.libraries.torchvision.pictures import (
    PILLOW,
    Picture,
    as_picture,
    is_tensor,
    pillow_image,
)
from dryfit.shapes.checks import Mismatch, Undecided, counted, require_equal, require_rank, show
from dryfit.sizes import Size, below, differ, same
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conversions import as_dtype, as_tensor
from dryfit.values.structures import leaves, map_leaves

_F = "torchvision.transforms.functional."
_SECOND = "torchvision.transforms.v2.functional."
_FIRST = {"inpt": "img", "pic": "img", "tensor": "img", "image": "img"}


def _is_array(value: Value) -> bool:
    return isinstance(value, Tensor) and value.kind == "np.ndarray"


def _from_array(array: Tensor) -> Picture:
    """An array has its channels last."""
    shape = array.shape
    if shape is None:
        return Picture(*pictures.sides(array), None)
    require_rank(shape, 2, 3, "an image")
    return Picture(shape[0], shape[1], (*shape, 1)[2])


def _planes(cx: Machine, img: Value, dtype: str | None) -> Tensor:
    picture = _from_array(img) if isinstance(img, Tensor) and _is_array(img) else as_picture(img)
    if picture.is_tensor:
        raise Undecided
    channels = picture.channel_count()
    if isinstance(img, Tensor) and img.shape is not None and len(img.shape) == 2:
        mode = (img.extras or {}).get("_mode")
        channels = pictures.noted(cx, 1, "a grey image gets 1 channel", mode, img)
    return Tensor((channels, picture.height, picture.width), dtype)


@op(_F + "to_tensor", renamed=_FIRST)
def to_tensor(cx: Machine, img: Value) -> Value:
    """Only bytes become floats."""
    dtype = img.dtype if isinstance(img, Tensor) else None
    return _planes(cx, img, "float32" if dtype == "uint8" else None if dtype == "bool" else dtype)


@op(_F + "pil_to_tensor", renamed=_FIRST)
def pil_to_tensor(cx: Machine, img: Value) -> Value:
    return _planes(cx, img, img.dtype if isinstance(img, Tensor) else None)


@op(_SECOND + "to_image", renamed=_FIRST)
def to_image(cx: Machine, img: Value) -> Value:
    if isinstance(img, Unknown):
        return as_picture(img).planes(None, None)
    if isinstance(img, Tensor) and is_tensor(img):
        return Tensor((1, *img.shape), img.dtype) if img.shape and len(img.shape) == 2 else img
    if isinstance(img, Tensor) and len(img.shape or ()) not in (0, 2, 3):
        raise Undecided
    return pil_to_tensor(cx, img)


@op(_F + "to_pil_image", renamed=_FIRST)
def to_pil_image(img: Value, mode: Value = None) -> Value:
    if not isinstance(img, Tensor):
        return pillow_image(*pictures.unknown_sides(), None)
    if img.shape is not None and img.kind != PILLOW:
        require_rank(img.shape, 2, 3, "an image")
    picture = _from_array(img) if _is_array(img) else as_picture(img)
    if picture.channels is not None and below(4, picture.channels):
        place = "last" if _is_array(img) else "first"
        kind = "an array" if _is_array(img) else "a tensor"
        message = f"an image has at most 4 channels, but {show(img.shape)} has {picture.channels}"
        advice = f"the channels of {kind} must come {place}"
        raise Mismatch("shape-mismatch", message, picture.channels, advice=advice)
    plain = img.dtype == "uint8" or (is_tensor(img) and img.dtype == "float32")
    named = mode if isinstance(mode, str) else "" if mode is None and plain else "?"
    result = pillow_image(picture.height, picture.width, picture.channels, named)
    if named == "?":
        result.extras = None
    return result


@op(_F + "convert_image_dtype", _SECOND + "to_dtype", renamed=_FIRST)
def to_dtype(img: Value, dtype: Value = "float32", scale: Value = False) -> Value:
    if not isinstance(img, Tensor) or not is_tensor(img):
        return as_picture(img).value()
    result = img.like()
    result.dtype = as_dtype(dtype)
    return result


def _count_of(numbers: Value) -> Size | None:
    """How many channels a mean or a deviation is given for, if that is certainly more than one."""
    shape = as_tensor(numbers).shape
    if shape is not None and len(shape) > 1:
        raise Undecided
    return shape[0] if shape and differ(shape[0], 1) else None


def _normalized(img: Value, mean: Value, std: Value, grows: bool) -> Value:
    picture = as_picture(img)
    if picture.source is not None and not picture.is_tensor:
        raise Undecided
    picture.require_planes("Normalize")
    channels = picture.channels

    def fault(count: Size, has: Size) -> Mismatch:
        message = f"Normalize has values for {count} channels, but the image has {has}"
        advice = f"give it {counted(has, 'mean')} and {counted(has, 'deviation')}"
        return Mismatch("broadcast", message, count, has, advice=advice)

    for numbers, may_grow in ((mean, grows), (std, False)):
        count = _count_of(numbers)
        if count is None:
            if may_grow and as_tensor(numbers).shape is None and not differ(channels or 1, 1):
                channels = None
        elif channels is None or (may_grow and not differ(channels, 1)):
            channels = count
        else:
            channels = require_equal(count, channels, fault)
    source = picture.source
    like, dtype = (None, None) if source is None else (source.shape, source.dtype)
    return picture._replace(channels=channels).planes(like, dtype)


@op(_F + "normalize", renamed=_FIRST)
def normalize(img: Value, mean: Value, std: Value, inplace: Value = False) -> Value:
    return _normalized(img, mean, std, False)


@op(_SECOND + "normalize", renamed=_FIRST)
def normalize_broadcasting(img: Value, mean: Value, std: Value, inplace: Value = False) -> Value:
    """Version 2 spreads a grey image over as many channels as there are means."""
    return _normalized(img, mean, std, inplace is not True)


@op(_F + "{rgb_to_grayscale,to_grayscale}", renamed=_FIRST)
def to_grayscale(img: Value, num_output_channels: Size = 1) -> Value:
    picture = as_picture(img)
    has = picture.channels
    if picture.is_tensor and has is not None and not (same(has, 1) or same(has, 3)):
        # The two versions differ on other tensors.
        return picture._replace(channels=None).value()
    if picture.is_tensor and not same(num_output_channels, 1) and not (has and same(has, 3)):
        # Only version 2 spreads a grey tensor over 3 channels.
        return picture._replace(channels=None).value()
    if picture.source is not None and not picture.is_tensor:
        return pillow_image(picture.height, picture.width, num_output_channels)
    return picture._replace(channels=num_output_channels).value()


@op(_SECOND + "grayscale_to_rgb", renamed=_FIRST)
def grayscale_to_rgb(img: Value) -> Value:
    picture = as_picture(img)
    known = picture.source is not None and (not picture.is_tensor or picture.channels in (1, 3))
    picture.require_planes("RGB")
    return picture._replace(channels=3 if known else None).value()


@function("torchvision.internal.on_pictures")
def on_pictures(cx: Machine, change: Value, sample: Value, takes_arrays: bool) -> Value:
    """A sample with its images changed. Of several tensors, only the first counts as an image."""
    if isinstance(sample, (Tensor, Unknown)):
        return cx.call(change, (sample,))
    parts = leaves(sample)
    pillow = any(isinstance(part, Tensor) and part.kind == PILLOW for part in parts)
    tensors = [part for part in parts if is_tensor(part)]
    unseen = any(type(part) is Unknown and not part.kind for part in parts)

    def changed(part: Value) -> Value:
        if (isinstance(part, Tensor) and part.kind == PILLOW) or (_is_array(part) and takes_arrays):
            return cx.call(change, (part,))
        if type(part) is Unknown and not part.kind:
            return Unknown()
        if not is_tensor(part) or pillow:
            return part
        # A tensor here may stand for an image or a mask that was marked as one.
        return cx.call(change, (part,)) if part is tensors[0] and not unseen else Unknown()

    return map_leaves(changed, sample)
