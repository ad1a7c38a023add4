"""NNX's layers. Each makes its parameters when it is built, from the sizes that it is told."""

import jax.numpy as jnp
from dryfit.intrinsics import as_tensor, export, is_tensor, is_unknown, unknown
from flax.internal import (
    as_tuple,
    convolve,
    convolve_transposed,
    look_up,
    new_weight,
    normalized,
    per_group,
    project,
)
from flax.nnx import dot_product_attention

from dryfit.libraries.flax.prelude.decoding import require_one_step
from dryfit.libraries.flax.prelude.nnx_module import BatchStat, Cache, LoRAParam, Module, Param


def _weight(shape, options, wanted=True):
    return Param(new_weight(shape, options.get("dtype"))) if wanted else None


def _given(value, otherwise):
    return value if is_unknown(value) or value is not None else otherwise


@export("flax.nnx.Linear")
class Linear(Module):
    def __init__(self, in_features, out_features, *, use_bias=True, **options):
        self.in_features, self.out_features, self.use_bias = in_features, out_features, use_bias
        self.kernel = _weight((in_features, out_features), options)
        self.bias = _weight((out_features,), options, use_bias)

    def __call__(self, inputs, out_sharding=None):
        return project(inputs, self.kernel)


@export("flax.nnx.LoRA")
class LoRA(Module):
    _outlined = True

    def __init__(self, in_features, lora_rank, out_features, *, base_module=None, **options):
        self.in_features, self.out_features = in_features, out_features
        self.base_module = base_module
        self.lora_a = LoRAParam(new_weight((in_features, lora_rank)))
        self.lora_b = LoRAParam(new_weight((lora_rank, out_features)))

    def __call__(self, x):
        change = project(project(x, self.lora_a), self.lora_b)
        return change if self.base_module is None else change + self.base_module(x)


@export("flax.nnx.LoRALinear")
class LoRALinear(Linear):
    def __init__(self, in_features, out_features, *, lora_rank, **options):
        super().__init__(in_features, out_features, **options)
        self.lora = LoRA(in_features, lora_rank, out_features)


@export("flax.nnx.{SpectralNorm,WeightNorm}")
class Rescaled(Module):
    _outlined = True

    def __init__(self, layer_instance, **options):
        self.layer_instance = layer_instance

    def __call__(self, x, *args, update_stats=None, **kwargs):
        return self.layer_instance(x, *args, **kwargs)


@export("flax.nnx.LinearGeneral")
class LinearGeneral(Module):
    def __init__(self, in_features, out_features, *, axis=-1, use_bias=True, **options):
        self.in_features, self.out_features = as_tuple(in_features), as_tuple(out_features)
        self.axis, batch = axis, (unknown() if "batch_axis" in options else ())
        self.kernel = _weight((*batch, *self.in_features, *self.out_features), options)
        self.bias = _weight((*batch, *self.out_features), options, use_bias)

    def __call__(self, inputs, out_sharding=None):
        return project(inputs, self.kernel, self.axis)


@export("flax.nnx.Einsum")
class Einsum(Module):
    def __init__(self, einsum_str, kernel_shape, bias_shape=None, **options):
        self.einsum_str, self.kernel_shape, self.bias_shape = einsum_str, kernel_shape, bias_shape
        self.kernel = _weight(kernel_shape, options)
        self.bias = _weight(bias_shape, options, bias_shape is not None)

    def __call__(self, inputs, einsum_str=None, out_sharding=None):
        return jnp.einsum(einsum_str or self.einsum_str, inputs, self.kernel.value)


@export("flax.nnx.Conv")
class Conv(Module):
    def __init__(
        self,
        in_features,
        out_features,
        kernel_size,
        strides=1,
        *,
        padding="SAME",
        input_dilation=1,
        kernel_dilation=1,
        feature_group_count=1,
        use_bias=True,
        **options,
    ):
        self.in_features, self.out_features = in_features, out_features
        self.kernel_size, self.strides, self.padding = as_tuple(kernel_size), strides, padding
        self.input_dilation, self.kernel_dilation = input_dilation, kernel_dilation
        self.feature_group_count = groups = feature_group_count
        taken = in_features if groups == 1 else in_features // groups
        self.kernel = _weight((*self.kernel_size, taken, out_features), options)
        self.bias = _weight((out_features,), options, use_bias)

    def __call__(self, inputs, out_sharding=None):
        settings = self.input_dilation, self.kernel_dilation, self.feature_group_count
        return convolve(inputs, self.kernel, self.strides, self.padding, *settings)


@export("flax.nnx.ConvTranspose")
class ConvTranspose(Module):
    def __init__(
        self,
        in_features,
        out_features,
        kernel_size,
        strides=None,
        *,
        padding="SAME",
        kernel_dilation=None,
        use_bias=True,
        transpose_kernel=False,
        **options,
    ):
        self.in_features, self.out_features = in_features, out_features
        self.kernel_size, self.strides, self.padding = as_tuple(kernel_size), strides, padding
        self.kernel_dilation, self.transpose_kernel = kernel_dilation, transpose_kernel
        channels = (out_features, in_features) if transpose_kernel else (in_features, out_features)
        self.kernel = _weight((*self.kernel_size, *channels), options)
        self.bias = _weight((out_features,), options, use_bias)

    def __call__(self, inputs):
        settings = self.strides, self.padding, self.kernel_dilation, self.transpose_kernel
        return convolve_transposed(inputs, self.kernel, *settings)


@export("flax.nnx.Embed")
class Embed(Module):
    def __init__(self, num_embeddings, features, **options):
        self.num_embeddings, self.features = num_embeddings, features
        self.embedding = _weight((num_embeddings, features), options)

    def __call__(self, inputs, out_sharding=None):
        return look_up(self.embedding, inputs)

    def attend(self, query, out_sharding=None):
        return project(query, self.embedding.T)


@export("flax.nnx.Dropout")
class Dropout(Module):
    _outlined = True

    def __init__(self, rate, *, deterministic=False, **options):
        self.rate, self.deterministic = rate, deterministic

    def __call__(self, inputs, **options):
        return inputs if is_tensor(inputs) else as_tensor(inputs, "jax.Array")


@export("flax.nnx.PReLU")
class PReLU(Module):
    def __init__(self, negative_slope_init=0.01, **options):
        self.negative_slope = _weight((), options)

    def __call__(self, inputs):
        return normalized(inputs)


@export("flax.nnx.{LayerNorm,InstanceNorm}")
class LayerNorm(Module):
    def __init__(self, num_features, *, use_bias=True, use_scale=True, feature_axes=-1, **options):
        self.num_features, self.feature_axes = num_features, feature_axes
        self.scale = _weight((num_features,), options, use_scale)
        self.bias = _weight((num_features,), options, use_bias)

    def __call__(self, x, mask=None):
        return normalized(x, _given(self.scale, self.bias), self.feature_axes)


@export("flax.nnx.RMSNorm")
class RMSNorm(LayerNorm):
    def __init__(self, num_features, **options):
        super().__init__(num_features, use_bias=False, **options)


@export("flax.nnx.GroupNorm")
class GroupNorm(LayerNorm):
    def __init__(self, num_features, num_groups=32, group_size=None, **options):
        per_group(num_features, _given(group_size, num_groups))
        super().__init__(num_features, **options)


@export("flax.nnx.BatchNorm")
class BatchNorm(LayerNorm):
    def __init__(self, num_features, *, use_running_average=False, axis=-1, **options):
        super().__init__(num_features, feature_axes=axis, **options)
        self.use_running_average = use_running_average
        self.mean = BatchStat(new_weight((num_features,)))
        self.var = BatchStat(new_weight((num_features,)))

    def __call__(self, x, use_running_average=None, *, mask=None):
        return super().__call__(x)


@export("flax.nnx.MultiHeadAttention")
class MultiHeadAttention(Module):
    _outlined = True

    def __init__(
        self,
        num_heads,
        in_features,
        qkv_features=None,
        out_features=None,
        num_kv_heads=None,
        in_kv_features=None,
        *,
        decode=None,
        attention_fn=None,
        use_bias=True,
        **options,
    ):
        self.num_heads, self.in_features = num_heads, in_features
        self.decode, self._attention = decode, attention_fn
        self.head_dim = per_group(_given(qkv_features, in_features), num_heads, "features")
        heads, shared = (num_heads, self.head_dim), (_given(num_kv_heads, num_heads), self.head_dim)
        self.query = LinearGeneral(in_features, heads, use_bias=use_bias)
        self.key = LinearGeneral(_given(in_kv_features, in_features), shared, use_bias=use_bias)
        self.value = LinearGeneral(_given(in_kv_features, in_features), shared, use_bias=use_bias)
        made = _given(out_features, in_features)
        self.out = LinearGeneral(heads, made, axis=(-2, -1), use_bias=use_bias)

    def init_cache(self, input_shape, dtype=None):
        self.cached_key = Cache(jnp.zeros((*input_shape[:-1], *self.key.out_features)))

    def __call__(self, inputs_q, inputs_k=None, inputs_v=None, *, mask=None, decode=None, **rest):
        keys = _given(inputs_k, inputs_q)
        query, key, value = self.query(inputs_q), self.key(keys), self.value(_given(inputs_v, keys))
        # While decoding, the keys are those of all the steps so far.
        if _given(decode, self.decode):
            require_one_step(key, self.cached_key.value)
        elif self._attention is None:
            query = dot_product_attention(query, key, value, mask=mask)
        return self.out(query)
