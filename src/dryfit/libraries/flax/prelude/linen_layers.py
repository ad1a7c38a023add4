"""Linen's layers. Each asks for parameters whose shapes follow from its input.

Fields are listed as far as they are likely to be given by position, or decide a shape.
"""

import jax.numpy as jnp
from dryfit.intrinsics import as_tensor, export, is_tensor, is_unknown, unknown
from flax.internal import (
    as_tuple,
    convolve,
    convolve_transposed,
    leave_open,
    look_up,
    new_weight,
    normalized,
    per_group,
    project,
    sizes_at,
    weight,
)
from flax.linen import dot_product_attention

from dryfit.libraries.flax.prelude.decoding import require_one_step
from dryfit.libraries.flax.prelude.linen_module import Module


def dense(module, prefix, inputs, features, use_bias=True, axis=-1):
    """A dense layer whose parameters' names start with the prefix."""
    kernel = weight(module, prefix + "kernel", (*sizes_at(inputs, axis), *features))
    if use_bias:
        weight(module, prefix + "bias", features)
    return project(inputs, kernel, axis)


@export("flax.linen.Dense")
class Dense(Module):
    features: int
    use_bias: bool = True
    dtype: type = None

    def __call__(self, inputs):
        return dense(self, "", inputs, (self.features,), self.use_bias)


@export("flax.linen.DenseGeneral")
class DenseGeneral(Module):
    features: tuple
    axis: tuple = -1
    batch_dims: tuple = ()
    use_bias: bool = True
    dtype: type = None

    def __call__(self, inputs):
        axis = unknown() if self.batch_dims else self.axis
        return dense(self, "", inputs, as_tuple(self.features), self.use_bias, axis)


@export("flax.linen.Einsum")
class Einsum(Module):
    shape: tuple
    einsum_str: str = None
    use_bias: bool = True

    def __call__(self, inputs, einsum_str=None):
        kernel = weight(self, "kernel", self.shape)
        if self.use_bias:
            weight(self, "bias", unknown())
        return jnp.einsum(einsum_str or self.einsum_str, inputs, kernel)


@export("flax.linen.Conv")
class Conv(Module):
    features: int
    kernel_size: tuple
    strides: tuple = 1
    padding: str = "SAME"
    input_dilation: tuple = 1
    kernel_dilation: tuple = 1
    feature_group_count: int = 1
    use_bias: bool = True

    def __call__(self, inputs):
        groups = self.feature_group_count
        taken = per_group(sizes_at(inputs, -1)[0], groups)
        kernel = weight(self, "kernel", (*as_tuple(self.kernel_size), taken, self.features))
        if self.use_bias:
            weight(self, "bias", (self.features,))
        dilations = self.input_dilation, self.kernel_dilation
        return convolve(inputs, kernel, self.strides, self.padding, *dilations, groups)


@export("flax.linen.ConvTranspose")
class ConvTranspose(Module):
    features: int
    kernel_size: tuple
    strides: tuple = None
    padding: str = "SAME"
    kernel_dilation: tuple = None
    use_bias: bool = True
    transpose_kernel = False

    def __call__(self, inputs):
        channels, swapped = (*sizes_at(inputs, -1), self.features), self.transpose_kernel
        channels = channels[::-1] if swapped else channels
        kernel = weight(self, "kernel", (*as_tuple(self.kernel_size), *channels))
        if self.use_bias:
            weight(self, "bias", (self.features,))
        return convolve_transposed(
            inputs, kernel, self.strides, self.padding, self.kernel_dilation, swapped
        )


@export("flax.linen.Embed")
class Embed(Module):
    num_embeddings: int
    features: int
    dtype: type = None

    def setup(self):
        self.embedding = weight(self, "embedding", (self.num_embeddings, self.features))

    def __call__(self, inputs):
        return look_up(self.embedding, inputs)

    def attend(self, query):
        return project(query, self.embedding.T)


@export("flax.linen.Dropout")
class Dropout(Module):
    rate: float
    broadcast_dims: tuple = ()
    deterministic: bool = None

    def __call__(self, inputs, deterministic=None, rng=None):
        return inputs if is_tensor(inputs) else as_tensor(inputs, "jax.Array")


@export("flax.linen.PReLU")
class PReLU(Module):
    def __call__(self, inputs):
        weight(self, "negative_slope", ())
        return normalized(inputs)


@export("flax.linen.{SpectralNorm,WeightNorm}")
class Rescaled(Module):
    layer_instance: Module

    def __call__(self, *args, update_stats=None, **kwargs):
        leave_open(self)
        return self.layer_instance(*args, **kwargs)


class Normalization(Module):
    use_bias = use_scale = True
    feature_axes = -1

    def __call__(self, x, *, mask=None):
        return self._scaled(x, sizes_at(x, self.feature_axes))

    def _scaled(self, x, features):
        if self.use_scale:
            weight(self, "scale", features)
        if self.use_bias:
            weight(self, "bias", features)
        return normalized(x)


@export("flax.linen.LayerNorm")
class LayerNorm(Normalization):
    epsilon: float = 1e-6


@export("flax.linen.InstanceNorm")
class InstanceNorm(Normalization):
    epsilon: float = 1e-6


@export("flax.linen.RMSNorm")
class RMSNorm(Normalization):
    epsilon: float = 1e-6
    use_bias = False


@export("flax.linen.GroupNorm")
class GroupNorm(Normalization):
    num_groups: int = 32
    group_size: int = None

    def __call__(self, x, *, mask=None):
        features = sizes_at(x, -1)
        per_group(features[0], self.num_groups if self.group_size is None else self.group_size)
        return self._scaled(x, features)


@export("flax.linen.BatchNorm")
class BatchNorm(Normalization):
    use_running_average: bool = None
    axis: int = -1

    def __call__(self, x, use_running_average=None, *, mask=None):
        features = sizes_at(x, self.axis)
        self.variable("batch_stats", "mean", new_weight, features)
        self.variable("batch_stats", "var", new_weight, features)
        return self._scaled(x, features)


@export("flax.linen.MultiHeadDotProductAttention")
class MultiHeadDotProductAttention(Module):
    num_heads: int
    dtype: type = None
    param_dtype: type = None
    qkv_features: int = None
    out_features: int = None
    use_bias = True
    decode = normalize_qk = False
    attention_fn = None

    def __call__(
        self, inputs_q, inputs_k=None, inputs_v=None, *, inputs_kv=None, mask=None, **rest
    ):
        keys = _first_given(inputs_kv, inputs_k, inputs_q)
        return self._attend(inputs_q, keys, _first_given(inputs_v, keys), mask)

    def _attend(self, queries, keys, values, mask):
        width = sizes_at(queries, -1)[0]
        inner = _first_given(self.qkv_features, width)
        heads = (self.num_heads, per_group(inner, self.num_heads, "features"))
        query = dense(self, "query/", queries, heads, self.use_bias)
        key = dense(self, "key/", keys, heads, self.use_bias)
        value = dense(self, "value/", values, heads, self.use_bias)
        if self.normalize_qk:
            weight(self, "query_ln/scale", heads[1:])
            weight(self, "key_ln/scale", heads[1:])
        if self.decode:
            require_one_step(query, self.get_variable("cache", "cached_key"))
            # The keys are then those of all the steps so far.
            self.variable("cache", "cached_key", jnp.zeros_like, key)
            self.variable("cache", "cached_value", jnp.zeros_like, value)
            self.variable("cache", "cache_index", jnp.zeros, (), int)
        elif self.attention_fn is None:
            query = dot_product_attention(query, key, value, mask=mask)
        made = (_first_given(self.out_features, width),)
        return dense(self, "out/", query, made, self.use_bias, (-2, -1))


def _first_given(*values):
    for value in values:
        if is_unknown(value) or value is not None:
            return value
    return None


@export("flax.linen.MultiHeadAttention")
class MultiHeadAttention(MultiHeadDotProductAttention):
    pass


@export("flax.linen.SelfAttention")
class SelfAttention(MultiHeadDotProductAttention):
    def __call__(self, inputs_q, mask=None, deterministic=None, **rest):
        return self._attend(inputs_q, inputs_q, inputs_q, mask)
