"""What torchvision's models share: their common blocks, and how pretrained weights bind them."""

from dryfit.intrinsics import differ, export, fault, is_unknown, noted, unknown
from torch import nn
from torchvision import models
from torchvision.internal import names_weights

IMAGENET_CLASSES = 1000


def is_pretrained(args, options):
    """Takes the arguments that choose weights out of `options`. `None` if they do not say."""
    options.pop("progress", None)
    old, new = options.pop("pretrained", None), options.pop("weights", None)
    return names_weights(args[0] if args else old if new is None else new)


def classes_of(pretrained, options, stored=IMAGENET_CLASSES):
    if "num_classes" not in options:
        return noted(stored, f"this model has {stored} classes, unless its head is replaced")
    count = options["num_classes"]
    if pretrained and differ(count, stored):
        fault(
            "checkpoint-shape",
            f"the pretrained weights are for {stored} classes, not for {count}",
            count,
            advice="load them without num_classes, and then replace the last layer",
            raises="ValueError",
        )
    return count


def builder(model, *design, **settings):
    """A function such as `resnet18`."""

    def build(*args, **options):
        classes = classes_of(is_pretrained(args, options), options)
        return model(*design, **{**settings, **options, "num_classes": classes})

    return build


def colour():
    return noted(3, "this model takes images of 3 channels")


def features(count):
    return noted(count, f"this model gives its head {count} features")


@export("torchvision.models.get_model")
def get_model(name, **options):
    return unknown() if is_unknown(name) else getattr(models, name.lower())(**options)


class Namespace:
    def __getitem__(self, name):
        return unknown() if is_unknown(name) else getattr(models, name)

    def __iter__(self):
        return iter(unknown())


NAMES = export("torchvision.models.__dict__")(Namespace())


def rounded_width(channels, unit=8):
    """The nearest multiple of the unit, but no less than nine tenths."""
    nearest = max(int(channels + unit / 2) // unit, 1) * unit
    return nearest + unit if nearest < 0.9 * channels else nearest


@export("torchvision.ops.Conv2dNormActivation")
class Conv2dNormActivation(nn.Sequential):
    def __init__(
        self,
        in_channels,
        out_channels,
        kernel_size=3,
        stride=1,
        padding=None,
        groups=1,
        norm_layer=nn.BatchNorm2d,
        activation_layer=nn.ReLU,
        dilation=1,
        inplace=True,
        bias=None,
    ):
        if padding is None:
            square = isinstance(kernel_size, int) and isinstance(dilation, int)
            padding = (kernel_size - 1) // 2 * dilation if square else unknown()
        bias = norm_layer is None if bias is None else bias
        conv = nn.Conv2d(
            in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias
        )
        norm = () if norm_layer is None else (norm_layer(out_channels),)
        super().__init__(conv, *norm, *(() if activation_layer is None else (activation_layer(),)))
        self.out_channels = out_channels


@export("torchvision.ops.SqueezeExcitation")
class SqueezeExcitation(nn.Module):
    def __init__(
        self, input_channels, squeeze_channels, activation=nn.ReLU, scale_activation=nn.Sigmoid
    ):
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.fc1 = nn.Conv2d(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2d(squeeze_channels, input_channels, 1)
        self.activation = activation()
        self.scale_activation = scale_activation()

    def forward(self, input):
        return input * self.fc2(self.fc1(self.avgpool(input)))


@export("torchvision.ops.StochasticDepth")
class StochasticDepth(nn.Module):
    def __init__(self, p=0.0, mode="row"):
        pass

    def forward(self, input):
        return input


@export("torchvision.ops.Permute")
class Permute(nn.Module):
    def __init__(self, dims):
        self.dims = dims

    def forward(self, x):
        return x.permute(self.dims)


class Classifier(nn.Module):
    """The many models that are `features`, pooling and a `classifier`."""

    def forward(self, x):
        return self.classifier(self.avgpool(self.features(x)).flatten(1))
