"""The layers of einops, for each framework."""

import einops
import flax
import keras
import torch
from dryfit.intrinsics import export


@export("einops.layers.torch.Rearrange")
class Rearrange(torch.nn.Module):
    def __init__(self, pattern, **axes_lengths):
        super().__init__()
        self.pattern, self.axes_lengths = pattern, axes_lengths

    def forward(self, input):
        return einops.rearrange(input, self.pattern, **self.axes_lengths)


@export("einops.layers.torch.Reduce")
class Reduce(torch.nn.Module):
    def __init__(self, pattern, reduction, **axes_lengths):
        super().__init__()
        self.pattern, self.reduction, self.axes_lengths = pattern, reduction, axes_lengths

    def forward(self, input):
        return einops.reduce(input, self.pattern, self.reduction, **self.axes_lengths)


@export("einops.layers.{keras,tensorflow}.Rearrange")
class KerasRearrange(keras.layers.Layer):
    def __init__(self, pattern, **axes_lengths):
        super().__init__()
        self.pattern, self.axes_lengths = pattern, axes_lengths

    def call(self, inputs):
        return einops.rearrange(inputs, self.pattern, **self.axes_lengths)


@export("einops.layers.{keras,tensorflow}.Reduce")
class KerasReduce(keras.layers.Layer):
    def __init__(self, pattern, reduction, **axes_lengths):
        super().__init__()
        self.pattern, self.reduction, self.axes_lengths = pattern, reduction, axes_lengths

    def call(self, inputs):
        return einops.reduce(inputs, self.pattern, self.reduction, **self.axes_lengths)


@export("einops.layers.flax.Rearrange")
class FlaxRearrange(flax.linen.Module):
    pattern: str
    sizes: dict = None

    def __call__(self, input):
        return einops.rearrange(input, self.pattern, **(self.sizes or {}))


@export("einops.layers.flax.Reduce")
class FlaxReduce(flax.linen.Module):
    pattern: str
    reduction: str
    sizes: dict = None

    def __call__(self, input):
        return einops.reduce(input, self.pattern, self.reduction, **(self.sizes or {}))
