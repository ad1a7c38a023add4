"""What the transforms do to one image or mask."""

from __future__ import annotations

from dryfit.libraries.common.pictures import channels_of, picture, sides, unknown_sides
from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import Undecided, unknown_size
from dryfit.sizes import Size
from dryfit.values import Tensor, Value


def _of_one_image(image: Tensor) -> Tensor:
    if len(image.shape or ()) > 3:
        raise Undecided
    return image


@function("albumentations.internal.sides_of")
def sides_of(image: Tensor) -> Value:
    return sides(image) if len(image.shape or "..") > 1 else unknown_sides()


@op("albumentations.internal.with_sides")
def with_sides(image: Tensor, height: Size, width: Size) -> Tensor:
    return picture(height, width, channels_of(_of_one_image(image)), None)


@op("albumentations.internal.as_torch")
def as_torch(image: Tensor, channels_first: bool) -> Tensor:
    if not channels_first:
        result = image.like()
    else:
        channels = channels_of(_of_one_image(image))
        count = unknown_size(1, "channels") if channels is None else (*channels, 1)[0]
        result = Tensor((count, *sides(image)), image.dtype)
    result.kind = "torch.Tensor"
    return result
