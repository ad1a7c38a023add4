"""Layers that pool, pad and resize."""

from dryfit.intrinsics import export, is_unknown
from torch.nn import functional as F
from torch.nn.internal import spread_over

from dryfit.libraries.torch.prelude.nn_module import Module


class MaxPool(Module):
    def __init__(
        self, kernel_size, stride=None, padding=0, dilation=1, return_indices=False, ceil_mode=False
    ):
        self.kernel_size, self.stride = kernel_size, stride_of(stride, kernel_size)
        self.padding, self.dilation = padding, dilation
        self.return_indices, self.ceil_mode = return_indices, ceil_mode

    def forward(self, input):
        window = (self.kernel_size, self.stride, self.padding, self.dilation)
        return type(self)._function(input, *window, self.ceil_mode, self.return_indices)


def stride_of(stride, kernel_size):
    return stride if is_unknown(stride) or stride is not None else kernel_size


class AvgPool(Module):
    def __init__(
        self,
        kernel_size,
        stride=None,
        padding=0,
        ceil_mode=False,
        count_include_pad=True,
        divisor_override=None,
    ):
        self.kernel_size, self.stride = kernel_size, stride_of(stride, kernel_size)
        self.padding, self.ceil_mode = padding, ceil_mode

    def forward(self, input):
        return type(self)._function(
            input, self.kernel_size, self.stride, self.padding, self.ceil_mode
        )


class LPPool(Module):
    def __init__(self, norm_type, kernel_size, stride=None, ceil_mode=False):
        self.kernel_size, self.stride, self.ceil_mode = kernel_size, stride, ceil_mode

    def forward(self, input):
        return type(self)._function(input, 2, self.kernel_size, self.stride, self.ceil_mode)


class AdaptiveAvgPool(Module):
    def __init__(self, output_size):
        self.output_size = output_size

    def forward(self, input):
        return type(self)._function(input, self.output_size)


class AdaptiveMaxPool(Module):
    def __init__(self, output_size, return_indices=False):
        self.output_size, self.return_indices = output_size, return_indices

    def forward(self, input):
        return type(self)._function(input, self.output_size, self.return_indices)


class MaxUnpool(Module):
    def __init__(self, kernel_size, stride=None, padding=0):
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding

    def forward(self, input, indices, output_size=None):
        window = (self.kernel_size, self.stride, self.padding)
        return type(self)._function(input, indices, *window, output_size)


class Padding(Module):
    _mode = "constant"

    def __init__(self, padding, value=0):
        self.padding = spread_over(padding, 2 * self._axes, True)

    def forward(self, input):
        return F.pad(input, self.padding, self._mode)


@export("torch.nn.MaxPool1d")
class MaxPool1d(MaxPool):
    _function = F.max_pool1d


@export("torch.nn.MaxPool2d")
class MaxPool2d(MaxPool):
    _function = F.max_pool2d


@export("torch.nn.MaxPool3d")
class MaxPool3d(MaxPool):
    _function = F.max_pool3d


@export("torch.nn.AvgPool1d")
class AvgPool1d(AvgPool):
    _function = F.avg_pool1d


@export("torch.nn.AvgPool2d")
class AvgPool2d(AvgPool):
    _function = F.avg_pool2d


@export("torch.nn.AvgPool3d")
class AvgPool3d(AvgPool):
    _function = F.avg_pool3d


@export("torch.nn.LPPool1d")
class LPPool1d(LPPool):
    _function = F.lp_pool1d


@export("torch.nn.LPPool2d")
class LPPool2d(LPPool):
    _function = F.lp_pool2d


@export("torch.nn.LPPool3d")
class LPPool3d(LPPool):
    _function = F.lp_pool3d


@export("torch.nn.AdaptiveAvgPool1d")
class AdaptiveAvgPool1d(AdaptiveAvgPool):
    _function = F.adaptive_avg_pool1d


@export("torch.nn.AdaptiveAvgPool2d")
class AdaptiveAvgPool2d(AdaptiveAvgPool):
    _function = F.adaptive_avg_pool2d


@export("torch.nn.AdaptiveAvgPool3d")
class AdaptiveAvgPool3d(AdaptiveAvgPool):
    _function = F.adaptive_avg_pool3d


@export("torch.nn.AdaptiveMaxPool1d")
class AdaptiveMaxPool1d(AdaptiveMaxPool):
    _function = F.adaptive_max_pool1d


@export("torch.nn.AdaptiveMaxPool2d")
class AdaptiveMaxPool2d(AdaptiveMaxPool):
    _function = F.adaptive_max_pool2d


@export("torch.nn.AdaptiveMaxPool3d")
class AdaptiveMaxPool3d(AdaptiveMaxPool):
    _function = F.adaptive_max_pool3d


@export("torch.nn.MaxUnpool1d")
class MaxUnpool1d(MaxUnpool):
    _function = F.max_unpool1d


@export("torch.nn.MaxUnpool2d")
class MaxUnpool2d(MaxUnpool):
    _function = F.max_unpool2d


@export("torch.nn.MaxUnpool3d")
class MaxUnpool3d(MaxUnpool):
    _function = F.max_unpool3d


@export("torch.nn.ZeroPad1d")
class ZeroPad1d(Padding):
    _axes = 1


@export("torch.nn.ZeroPad2d")
class ZeroPad2d(Padding):
    _axes = 2


@export("torch.nn.ZeroPad3d")
class ZeroPad3d(Padding):
    _axes = 3


@export("torch.nn.ConstantPad1d")
class ConstantPad1d(Padding):
    _axes = 1


@export("torch.nn.ConstantPad2d")
class ConstantPad2d(Padding):
    _axes = 2


@export("torch.nn.ConstantPad3d")
class ConstantPad3d(Padding):
    _axes = 3


@export("torch.nn.ReflectionPad1d")
class ReflectionPad1d(Padding):
    _axes, _mode = 1, "reflect"


@export("torch.nn.ReflectionPad2d")
class ReflectionPad2d(Padding):
    _axes, _mode = 2, "reflect"


@export("torch.nn.ReflectionPad3d")
class ReflectionPad3d(Padding):
    _axes, _mode = 3, "reflect"


@export("torch.nn.ReplicationPad1d")
class ReplicationPad1d(Padding):
    _axes, _mode = 1, "replicate"


@export("torch.nn.ReplicationPad2d")
class ReplicationPad2d(Padding):
    _axes, _mode = 2, "replicate"


@export("torch.nn.ReplicationPad3d")
class ReplicationPad3d(Padding):
    _axes, _mode = 3, "replicate"


@export("torch.nn.CircularPad1d")
class CircularPad1d(Padding):
    _axes, _mode = 1, "circular"


@export("torch.nn.CircularPad2d")
class CircularPad2d(Padding):
    _axes, _mode = 2, "circular"


@export("torch.nn.CircularPad3d")
class CircularPad3d(Padding):
    _axes, _mode = 3, "circular"


@export("torch.nn.Upsample")
class Upsample(Module):
    def __init__(
        self,
        size=None,
        scale_factor=None,
        mode="nearest",
        align_corners=None,
        recompute_scale_factor=None,
    ):
        self.size, self.scale_factor, self.mode = size, scale_factor, mode

    def forward(self, input):
        return F.interpolate(input, self.size, self.scale_factor, self.mode)


@export("torch.nn.UpsamplingNearest2d")
class UpsamplingNearest2d(Upsample):
    pass


@export("torch.nn.UpsamplingBilinear2d")
class UpsamplingBilinear2d(Upsample):
    def __init__(self, size=None, scale_factor=None):
        super().__init__(size, scale_factor, "bilinear")


@export("torch.nn.PixelShuffle")
class PixelShuffle(Module):
    def __init__(self, upscale_factor):
        self.upscale_factor = upscale_factor

    def forward(self, input):
        return F.pixel_shuffle(input, self.upscale_factor)


@export("torch.nn.PixelUnshuffle")
class PixelUnshuffle(Module):
    def __init__(self, downscale_factor):
        self.downscale_factor = downscale_factor

    def forward(self, input):
        return F.pixel_unshuffle(input, self.downscale_factor)


@export("torch.nn.ChannelShuffle")
class ChannelShuffle(Module):
    def __init__(self, groups):
        self.groups = groups

    def forward(self, input):
        return F.channel_shuffle(input, self.groups)


@export("torch.nn.Unfold")
class Unfold(Module):
    def __init__(self, kernel_size, dilation=1, padding=0, stride=1):
        self.kernel_size, self.dilation = kernel_size, dilation
        self.padding, self.stride = padding, stride

    def forward(self, input):
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)


@export("torch.nn.Fold")
class Fold(Module):
    def __init__(self, output_size, kernel_size, dilation=1, padding=0, stride=1):
        self.output_size, self.kernel_size, self.dilation = output_size, kernel_size, dilation
        self.padding, self.stride = padding, stride

    def forward(self, input):
        window = (self.kernel_size, self.dilation, self.padding, self.stride)
        return F.fold(input, self.output_size, *window)
