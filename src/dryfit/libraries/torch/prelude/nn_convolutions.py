"""Convolution and normalisation layers."""

from dryfit.intrinsics import export, is_unknown, shape_of, unknown
from torch.nn import functional as F
from torch.nn.internal import (
    batch_norm,
    convolve,
    convolve_transposed,
    convolve_with,
    instance_norm,
    layer_norm,
    no_effect,
    normalized_sizes,
    require_multiple,
    set_kernel,
    set_statistics,
    set_window,
    weight_if,
)

from dryfit.libraries.torch.prelude.nn_layers import Layer, Lazy


@export("torch.nn._ConvNd")
class Convolution(Layer):
    transposed = False
    forward, _conv_forward = convolve, convolve_with

    def __init__(
        self,
        in_channels,
        out_channels,
        kernel_size,
        stride=1,
        padding=0,
        dilation=1,
        groups=1,
        bias=True,
        padding_mode="zeros",
        device=None,
        dtype=None,
    ):
        self.padding_mode = padding_mode
        set_window(self, self._axes, kernel_size, stride, padding, dilation)
        set_kernel(self, in_channels, out_channels, groups, bias)


@export("torch.nn._ConvTransposeNd")
class TransposedConvolution(Convolution):
    transposed = True
    forward = convolve_transposed

    def __init__(
        self,
        in_channels,
        out_channels,
        kernel_size,
        stride=1,
        padding=0,
        output_padding=0,
        groups=1,
        bias=True,
        dilation=1,
        padding_mode="zeros",
        device=None,
        dtype=None,
    ):
        set_window(self, self._axes, kernel_size, stride, padding, dilation, output_padding)
        set_kernel(self, in_channels, out_channels, groups, bias)


def size_on(input, axis):
    shape = shape_of(input)
    return unknown() if shape is None or not -len(shape) <= axis < len(shape) else shape[axis]


class LazyConvolution(Lazy):
    def __init__(self, *args, **kwargs):
        super().__init__(unknown(), *args, **kwargs)

    def _materialize(self, input):
        channels = size_on(input, -self._axes - 1)
        set_kernel(self, channels, self.out_channels, self.groups, self.bias is not None)


@export("torch.nn._NormBase")
class Statistics(Layer):
    reset_running_stats = no_effect

    def __init__(
        self,
        num_features,
        eps=1e-5,
        momentum=0.1,
        affine=True,
        track_running_stats=True,
        device=None,
        dtype=None,
        *,
        bias=True,
    ):
        self.eps, self.momentum = eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        set_statistics(self, num_features, affine, track_running_stats)
        if bias is not True:
            self.bias = weight_if(affine and bias, num_features)


@export("torch.nn._BatchNorm")
class BatchNorm(Statistics):
    _axes = 0
    forward = batch_norm


@export("torch.nn._InstanceNorm")
class InstanceNorm(Statistics):
    forward = instance_norm

    def __init__(
        self,
        num_features,
        eps=1e-5,
        momentum=0.1,
        affine=False,
        track_running_stats=False,
        *args,
        **kwargs,
    ):
        super().__init__(num_features, eps, momentum, affine, track_running_stats, *args, **kwargs)


class LazyBatchNorm(Lazy):
    def __init__(self, *args, **kwargs):
        super().__init__(unknown(), *args, **kwargs)

    def _materialize(self, input):
        set_statistics(self, size_on(input, 1), self.affine, self.track_running_stats)


class LazyInstanceNorm(LazyBatchNorm):
    def __init__(self, eps=1e-5, momentum=0.1, affine=True, track_running_stats=True, **kwargs):
        super().__init__(eps, momentum, affine, track_running_stats)


@export("torch.nn.Conv1d")
class Conv1d(Convolution):
    _axes = 1


@export("torch.nn.Conv2d")
class Conv2d(Convolution):
    _axes = 2


@export("torch.nn.Conv3d")
class Conv3d(Convolution):
    _axes = 3


@export("torch.nn.LazyConv1d")
class LazyConv1d(LazyConvolution, Conv1d):
    pass


@export("torch.nn.LazyConv2d")
class LazyConv2d(LazyConvolution, Conv2d):
    pass


@export("torch.nn.LazyConv3d")
class LazyConv3d(LazyConvolution, Conv3d):
    pass


@export("torch.nn.ConvTranspose1d")
class ConvTranspose1d(TransposedConvolution):
    _axes = 1


@export("torch.nn.ConvTranspose2d")
class ConvTranspose2d(TransposedConvolution):
    _axes = 2


@export("torch.nn.ConvTranspose3d")
class ConvTranspose3d(TransposedConvolution):
    _axes = 3


@export("torch.nn.LazyConvTranspose1d")
class LazyConvTranspose1d(LazyConvolution, ConvTranspose1d):
    pass


@export("torch.nn.LazyConvTranspose2d")
class LazyConvTranspose2d(LazyConvolution, ConvTranspose2d):
    pass


@export("torch.nn.LazyConvTranspose3d")
class LazyConvTranspose3d(LazyConvolution, ConvTranspose3d):
    pass


@export("torch.nn.BatchNorm1d")
class BatchNorm1d(BatchNorm):
    _axes = 1


@export("torch.nn.BatchNorm2d")
class BatchNorm2d(BatchNorm):
    _axes = 2


@export("torch.nn.BatchNorm3d")
class BatchNorm3d(BatchNorm):
    _axes = 3


@export("torch.nn.LazyBatchNorm1d")
class LazyBatchNorm1d(LazyBatchNorm, BatchNorm1d):
    pass


@export("torch.nn.LazyBatchNorm2d")
class LazyBatchNorm2d(LazyBatchNorm, BatchNorm2d):
    pass


@export("torch.nn.LazyBatchNorm3d")
class LazyBatchNorm3d(LazyBatchNorm, BatchNorm3d):
    pass


@export("torch.nn.InstanceNorm1d")
class InstanceNorm1d(InstanceNorm):
    _axes = 1


@export("torch.nn.InstanceNorm2d")
class InstanceNorm2d(InstanceNorm):
    _axes = 2


@export("torch.nn.InstanceNorm3d")
class InstanceNorm3d(InstanceNorm):
    _axes = 3


@export("torch.nn.LazyInstanceNorm1d")
class LazyInstanceNorm1d(LazyInstanceNorm, InstanceNorm1d):
    pass


@export("torch.nn.LazyInstanceNorm2d")
class LazyInstanceNorm2d(LazyInstanceNorm, InstanceNorm2d):
    pass


@export("torch.nn.LazyInstanceNorm3d")
class LazyInstanceNorm3d(LazyInstanceNorm, InstanceNorm3d):
    pass


@export("torch.nn.SyncBatchNorm")
class SyncBatchNorm(BatchNorm):
    def __init__(
        self,
        num_features,
        eps=1e-5,
        momentum=0.1,
        affine=True,
        track_running_stats=True,
        *args,
        **kwargs,
    ):
        super().__init__(num_features, eps, momentum, affine, track_running_stats)

    @classmethod
    def convert_sync_batchnorm(cls, module, process_group=None):
        if not is_unknown(module):
            for layer in module.modules():
                if isinstance(layer, BatchNorm):
                    layer._axes = 0
        return module


@export("torch.nn.GroupNorm")
class GroupNorm(Layer):
    def __init__(
        self, num_groups, num_channels, eps=1e-5, affine=True, device=None, dtype=None, *, bias=True
    ):
        self.num_groups, self.num_channels = num_groups, num_channels
        self.eps, self.affine = eps, affine
        self.weight = weight_if(affine, num_channels)
        self.bias = weight_if(affine and bias, num_channels)
        require_multiple(num_channels, num_groups, "num_channels", "num_groups", "split-size")

    def forward(self, input):
        return F.group_norm(input, self.num_groups, self.weight)


def weight_like(wanted, sizes):
    return unknown() if is_unknown(sizes) else weight_if(wanted, *sizes)


@export("torch.nn.LayerNorm")
class LayerNorm(Layer):
    forward = layer_norm

    def __init__(
        self,
        normalized_shape,
        eps=1e-5,
        elementwise_affine=True,
        bias=True,
        device=None,
        dtype=None,
    ):
        sizes = self.normalized_shape = normalized_sizes(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self.weight = weight_like(elementwise_affine, sizes)
        self.bias = weight_like(elementwise_affine and bias, sizes)


@export("torch.nn.RMSNorm")
class RMSNorm(Layer):
    forward = layer_norm

    def __init__(
        self, normalized_shape, eps=None, elementwise_affine=True, device=None, dtype=None
    ):
        self.normalized_shape, self.eps = normalized_sizes(normalized_shape), eps
        self.weight = weight_like(elementwise_affine, self.normalized_shape)


@export("torch.nn.LocalResponseNorm")
class LocalResponseNorm(Layer):
    def forward(self, input):
        return F.local_response_norm(input)
