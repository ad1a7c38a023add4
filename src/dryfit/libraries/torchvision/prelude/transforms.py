"""The transforms of both versions. Version 2 takes whole samples too, and has a few of its own."""

from dryfit.intrinsics import (
    export,
    fault,
    is_constant,
    is_tensor,
    is_unknown,
    new_size,
    shape_of,
    tensor,
    unknown,
)
from torch import Tensor, nn
from torchvision.internal import checked_size, crop_box, on_pictures, one_of, random_crop, stretched
from torchvision.transforms import functional
from torchvision.transforms.v2 import functional as second

_INTERPOLATIONS = 6


def _sample(inputs):
    return inputs[0] if len(inputs) == 1 else inputs


class Transform(nn.Module):
    _takes_arrays = False

    def forward(self, *inputs):
        return on_pictures(self._change, _sample(inputs), self._takes_arrays)


@export("torchvision.transforms.Compose")
class Compose(nn.Module):
    def __init__(self, transforms):
        self.transforms = transforms

    def forward(self, *inputs):
        if not is_constant(len(self.transforms)):
            return unknown()
        for step in self.transforms:
            result = step(*inputs)
            inputs = (result,) if len(inputs) == 1 else result
        return _sample(inputs)


@export("torchvision.transforms.RandomOrder")
class RandomOrder(Compose):
    def forward(self, *inputs):
        backwards = Compose(list(self.transforms)[::-1])
        return one_of(super().forward(*inputs), backwards(*inputs))


@export("torchvision.transforms.RandomApply")
class RandomApply(Compose):
    def __init__(self, transforms, p=0.5):
        self.transforms, self.p = transforms, p

    def forward(self, *inputs):
        changed = super().forward(*inputs)
        return changed if (self.p == 1) is True else one_of(changed, _sample(inputs))


@export("torchvision.transforms.RandomChoice")
class RandomChoice(Compose):
    def __init__(self, transforms, p=None):
        self.transforms = transforms

    def forward(self, *inputs):
        return one_of(*[step(*inputs) for step in self.transforms])


@export("torchvision.transforms.Lambda")
class Lambda(nn.Module):
    def __init__(self, lambd, *types):
        self.lambd = lambd

    def forward(self, *inputs):
        return self.lambd(inputs[0]) if len(inputs) == 1 else unknown()


@export("torchvision.transforms.ToTensor")
class ToTensor(nn.Module):
    def forward(self, pic):
        return functional.to_tensor(pic)


@export("torchvision.transforms.v2.ToTensor")
class ToTensorIfNotYet(Transform):
    _takes_arrays = True

    def _change(self, image):
        if is_unknown(image):
            return second.to_image(image)
        return image if isinstance(image, Tensor) else functional.to_tensor(image)


@export("torchvision.transforms.PILToTensor")
class PILToTensor(Transform):
    def _change(self, image):
        return functional.pil_to_tensor(image)


@export("torchvision.transforms.v2.ToImage")
class ToImage(Transform):
    _takes_arrays = True

    def _change(self, image):
        return second.to_image(image)


@export("torchvision.transforms.ToPILImage")
class ToPILImage(Transform):
    _takes_arrays = True

    def __init__(self, mode=None):
        self.mode = mode

    def _change(self, image):
        return functional.to_pil_image(image, self.mode)


@export("torchvision.transforms.ConvertImageDtype", "torchvision.transforms.v2.ToDtype")
class ToDtype(Transform):
    def __init__(self, dtype=None, scale=False):
        self.dtype = dtype

    def _change(self, image):
        return second.to_dtype(image, self.dtype)


@export("torchvision.transforms.Normalize")
class Normalize(Transform):
    def __init__(self, mean, std, inplace=False):
        self.mean, self.std, self.inplace = mean, std, inplace

    def _change(self, image):
        return functional.normalize(image, self.mean, self.std)


@export("torchvision.transforms.v2.Normalize")
class BroadcastingNormalize(Normalize):
    def _change(self, image):
        return second.normalize(image, self.mean, self.std, self.inplace)


@export("torchvision.transforms.Grayscale")
class Grayscale(Transform):
    def __init__(self, num_output_channels=1):
        self.num_output_channels = num_output_channels

    def _change(self, image):
        return functional.rgb_to_grayscale(image, self.num_output_channels)


@export("torchvision.transforms.v2.RGB")
class RGB(Transform):
    def _change(self, image):
        return second.grayscale_to_rgb(image)


class Sized(Transform):
    def __init__(self, size, *settings, **named):
        self.size = checked_size(size)


@export("torchvision.transforms.{Resize,Scale}")
class Resize(Sized):
    def __init__(self, size, interpolation=None, max_size=None, antialias=True):
        if is_constant(interpolation) and interpolation >= _INTERPOLATIONS:
            fault(
                "invalid-size",
                f"{interpolation} is taken for the interpolation, not for the width",
                interpolation,
                advice=f"give both sizes as one pair: Resize(({size}, {interpolation}))",
                raises="KeyError",
            )
        self.size, self.interpolation, self.max_size = checked_size(size), interpolation, max_size

    def _change(self, image):
        return functional.resize(image, self.size, max_size=self.max_size)


@export("torchvision.transforms.CenterCrop")
class CenterCrop(Sized):
    def _change(self, image):
        return functional.center_crop(image, self.size)


@export("torchvision.transforms.{RandomResizedCrop,RandomSizedCrop}")
class RandomResizedCrop(Sized):
    def _change(self, image):
        return stretched(image, self.size)

    @staticmethod
    def get_params(img, scale, ratio):
        return new_size("data"), new_size("data"), new_size("data", 1), new_size("data", 1)


@export("torchvision.transforms.RandomCrop")
class RandomCrop(Sized):
    get_params = staticmethod(crop_box)

    def __init__(self, size, padding=None, pad_if_needed=False, fill=0, padding_mode="constant"):
        self.size, self.padding, self.pad_if_needed = checked_size(size), padding, pad_if_needed

    def _change(self, image):
        return random_crop(image, self.size, self.padding, self.pad_if_needed)


@export("torchvision.transforms.FiveCrop")
class FiveCrop(Sized):
    def _change(self, image):
        return functional.five_crop(image, self.size)


@export("torchvision.transforms.TenCrop")
class TenCrop(Sized):
    def _change(self, image):
        return functional.ten_crop(image, self.size)


@export("torchvision.transforms.Pad")
class Pad(Transform):
    def __init__(self, padding, fill=0, padding_mode="constant"):
        self.padding = padding

    def _change(self, image):
        return functional.pad(image, self.padding)


@export("torchvision.transforms.RandomRotation")
class RandomRotation(Transform):
    def __init__(self, degrees, interpolation=None, expand=False, *settings, **named):
        self.degrees, self.expand = degrees, expand

    def _change(self, image):
        return functional.rotate(image, 0, expand=self.expand)


@export(
    "torchvision.transforms.Random{HorizontalFlip,VerticalFlip,Affine,Perspective,Erasing}",
    "torchvision.transforms.Random{Grayscale,Invert,Posterize,Solarize,AdjustSharpness}",
    "torchvision.transforms.Random{Autocontrast,Equalize}",
    "torchvision.transforms.{ColorJitter,GaussianBlur,ElasticTransform}",
    "torchvision.transforms.{AutoAugment,RandAugment,TrivialAugmentWide,AugMix}",
    "torchvision.transforms.v2.{RandomPhotometricDistort,RandomChannelPermutation,GaussianNoise}",
)
class Augmentation(Transform):
    """Those that change no size."""

    def __init__(self, *settings, **named):
        pass

    def _change(self, image):
        return functional.hflip(image)


@export("torchvision.transforms.v2.{Identity,ToPureTensor}")
class Identity(nn.Module):
    def forward(self, *inputs):
        return _sample(inputs)


@export("torchvision.transforms.v2.{CutMix,MixUp}")
class MixUp(nn.Module):
    """Mixing a batch turns its labels into probabilities."""

    def __init__(self, *, alpha=1.0, num_classes=None, labels_getter="default"):
        self.num_classes = num_classes

    def forward(self, *inputs):
        sample = _sample(inputs)
        if is_unknown(sample) or not isinstance(sample, (tuple, list)) or len(sample) != 2:
            return unknown()
        images, labels = sample
        shape = shape_of(labels) if is_tensor(labels) else None
        if shape is None or len(shape) != 1 or self.num_classes is None:
            return images, unknown()
        return images, tensor((shape[0], self.num_classes), "float32", "torch.Tensor")


@export("torchvision.internal.ImageClassification")
class ImageClassification(nn.Module):
    """The preparation that comes with pretrained weights."""

    def __init__(self, crop_size):
        self.crop_size = [crop_size]
        self.mean, self.std = [unknown("float")] * 3, [unknown("float")] * 3

    def forward(self, img):
        image = second.to_dtype(second.to_image(stretched(img, self.crop_size)))
        return functional.normalize(image, self.mean, self.std)
