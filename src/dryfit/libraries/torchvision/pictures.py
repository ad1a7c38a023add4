"""What a transform is given: a Pillow image, a tensor that ends in rows and columns, or either."""

from __future__ import annotations

from typing import NamedTuple

from dryfit.libraries.common import pictures
from dryfit.libraries.registry import function, lineage
from dryfit.shapes.checks import Undecided, require_rank, unknown_size
from dryfit.sizes import Size, settled
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.joins import join_all
from dryfit.values.tensors import OpenAxes

PILLOW = "PIL.Picture"
TENSOR = "torch.Tensor"
_MODES: dict[Size, str] = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


class Picture(NamedTuple):
    """`channels` is `None` if it is not known, and `source` if even the kind of image is not."""

    height: Size
    width: Size
    channels: Size | None
    source: Tensor | None = None

    @property
    def is_tensor(self) -> bool:
        return self.source is not None and self.source.kind != PILLOW

    def require_planes(self, what: str) -> None:
        """Demand that a tensor has an axis of channels."""
        if self.is_tensor and self.source is not None and self.source.shape is not None:
            require_rank(self.source.shape, 3, None, f"an image for {what}")

    def channel_count(self) -> Size:
        return unknown_size(1, "channels") if self.channels is None else self.channels

    def value(self) -> Value:
        """The image itself, of the kind that it was read from."""
        source = self.source
        if source is None:
            either = Unknown()
            either.memo[Picture] = self
            return either
        if self.is_tensor:
            return self.planes(source.shape, source.dtype)
        channels = pictures.channels_of(source)
        if self.channels is not None and (channels is None or (*channels, 1)[0] != self.channels):
            return pillow_image(self.height, self.width, self.channels)
        result = pictures.picture(self.height, self.width, channels, source.dtype)
        result.kind, result.extras = PILLOW, source.extras
        return result

    def planes(self, like: tuple[Size, ...] | None, dtype: str | None) -> Tensor:
        """A tensor of this image with the leading axes of a shape."""
        if like is None:
            known = {-2: self.height, -1: self.width}
            known |= {} if self.channels is None else {-3: self.channels}
            return Tensor(None, dtype, axes=OpenAxes(known))
        channels = () if len(like) < 3 else (self.channel_count(),)
        return Tensor((*like[:-3], *channels, self.height, self.width), dtype)


def pillow_image(height: Size, width: Size, channels: Size | None, mode: str = "") -> Tensor:
    """Without a `mode`, it has the usual one for its channels."""
    count = None if channels is None else settled(channels)
    if not isinstance(count, int):
        result = pictures.picture(height, width, None, None)
    else:
        mode = mode or _MODES.get(count, "")
        dtype = "uint8" if mode in _MODES.values() else None
        result = pictures.picture(height, width, () if count == 1 else (count,), dtype)
    result.kind, result.extras = PILLOW, {"_mode": mode}
    return result


def is_tensor(value: Value) -> bool:
    return isinstance(value, Tensor) and TENSOR in lineage(value.kind)


def as_picture(value: Value) -> Picture:
    if type(value) is Unknown and not value.kind:
        known = value.memo.setdefault(Picture, Picture(*pictures.unknown_sides(), None))
        assert isinstance(known, Picture)
        return known
    if isinstance(value, Tensor) and value.kind == PILLOW:
        channels = pictures.channels_of(value)
        return Picture(
            *pictures.sides(value), None if channels is None else (*channels, 1)[0], value
        )
    if not isinstance(value, Tensor) or not is_tensor(value):
        raise Undecided
    shape, axes = value.shape, value.axes
    if shape is None:
        return Picture(axes.axis(-2), axes.axis(-1), axes.sizes.get(-3), value)
    if len(shape) < 2:
        raise Undecided
    return Picture(shape[-2], shape[-1], shape[-3] if len(shape) > 2 else 1, value)


@function("torchvision.internal.one_of")
def one_of(*options: Value) -> Value:
    """What stands for any of these. Images of one size keep all that is known of them."""
    try:
        found = [as_picture(option) for option in options]
    except Undecided:
        return join_all(options)
    forms = {(*picture[:3], picture.source and picture.source.kind) for picture in found}
    return options[0] if len(forms) == 1 else join_all(options)
