"""The transforms, which take and give a dictionary with an image and perhaps a mask."""

from albumentations.internal import as_torch, sides_of, with_sides
from dryfit.intrinsics import (
    as_size,
    either,
    export,
    is_constant,
    is_unknown,
    new_size,
    same,
    unknown,
)


def _perhaps(changed, unchanged, p):
    return changed if not is_unknown(p) and p == 1 else either(changed, unchanged)


def _some_sides():
    return new_size(low=1, name="height"), new_size(low=1, name="width")


@export("albumentations.Compose")
class Compose:
    def __init__(self, transforms, *settings, p=1, **named):
        self.transforms, self.p = transforms, p

    def __call__(self, **data):
        if not is_constant(len(self.transforms)):
            return unknown()
        result = data
        for step in self.transforms:
            result = step(**result)
        return _perhaps(result, data, self.p)


@export("albumentations.OneOf")
class OneOf:
    def __init__(self, transforms, p=0.5):
        self.transforms, self.p = transforms, p

    def __call__(self, **data):
        return _perhaps(either(*[step(**data) for step in self.transforms]), data, self.p)


@export(
    "albumentations.{HorizontalFlip,VerticalFlip,ShiftScaleRotate,Normalize,CoarseDropout,CLAHE}",
    "albumentations.{RandomBrightnessContrast,RandomGamma,HueSaturationValue,RGBShift,ColorJitter}",
    "albumentations.{Blur,GaussianBlur,MotionBlur,MedianBlur,GaussNoise,Sharpen,ImageCompression}",
    "albumentations.{ElasticTransform,GridDistortion,OpticalDistortion}",
)
class Transform:
    """By itself it changes no size."""

    p = 1

    def __init__(self, *settings, **named):
        pass

    def _sides(self, height, width):
        return height, width

    def _change(self, image, name):
        return with_sides(image, *self._sides(*sides_of(image)))

    def _target(self, value, name):
        if name not in ("image", "mask"):
            return unknown()
        return _perhaps(self._change(value, name), value, self.p)

    def __call__(self, **data):
        return {name: self._target(value, name) for name, value in data.items()}


@export("albumentations.{Rotate,Affine,Perspective}")
class Warp(Transform):
    def __init__(self, *settings, crop_border=False, fit_output=False, keep_size=True, **named):
        self._keeps = crop_border is False and fit_output is False and keep_size is True

    def _sides(self, height, width):
        return (height, width) if self._keeps else _some_sides()


@export("albumentations.{RandomRotate90,Transpose}")
class Turn(Transform):
    def _sides(self, height, width):
        return (height, width) if same(height, width) else _some_sides()


@export("albumentations.{LongestMaxSize,SmallestMaxSize}")
class InProportion(Transform):
    def _sides(self, height, width):
        return _some_sides()


@export("albumentations.{Resize,RandomCrop,CenterCrop,RandomResizedCrop}")
class Sized(Transform):
    def __init__(self, height=None, width=None, *settings, size=None, p=1, **named):
        if size is None and not is_unknown(height) and isinstance(height, (tuple, list)):
            size = height
        self.height, self.width = (height, width) if size is None else size
        self.p = p

    def _sides(self, height, width):
        return self.height, self.width


@export("albumentations.PadIfNeeded")
class PadIfNeeded(Transform):
    def __init__(self, min_height=1024, min_width=1024, *settings, p=1, **named):
        self.min_height, self.min_width, self.p = min_height, min_width, p

    def _sides(self, height, width):
        if self.min_height is None or self.min_width is None:
            return _some_sides()
        return max(height, as_size(self.min_height)), max(width, as_size(self.min_width))


@export("albumentations.ToTensorV2")
class ToTensorV2(Transform):
    def __init__(self, transpose_mask=False, *settings, **named):
        self.transpose_mask = transpose_mask

    def _change(self, image, name):
        if name == "mask" and self.transpose_mask is not False:
            return unknown()
        return as_torch(image, name == "image")
