"""Attention layers."""

from dryfit.intrinsics import as_tensor, axis_of, export, has, is_unknown, unknown
from keras._layers import attend, attend_with_heads, is_list, size_at

from dryfit.libraries.keras.prelude.base import Layer
from dryfit.libraries.keras.prelude.builtin import BuiltIn


@export("keras.layers.Attention")
class Attention(BuiltIn):
    _signature = "use_scale=False, *, score_mode='dot', causal=False"

    def build(self, input_shape):
        if self.use_scale:
            self.scale = self.add_weight(name="scale", shape=())
        if self.score_mode == "concat":
            self.concat_score_weight = self.add_weight(name="concat_score_weight", shape=())

    def call(
        self, inputs, mask=None, training=None, return_attention_scores=False, use_causal_mask=False
    ):
        if not is_list(inputs) or len(inputs) < 2:
            return unknown()
        result = attend(inputs[0], inputs[1], inputs[-1], self.score_mode != "dot")
        return result if return_attention_scores else result[0]


@export("keras.layers.AdditiveAttention")
class AdditiveAttention(Attention):
    _signature = "use_scale=True, *, causal=False"
    score_mode = "add"

    def build(self, input_shape):
        if self.use_scale:
            self.scale = self.add_weight(name="scale", shape=(size_at(input_shape[1], -1),))


class Projection(Layer):
    """Holds the weights that map some axes to others."""

    def __init__(self, name, given, made, use_bias):
        super().__init__(name=name)
        self.kernel = self.add_weight(name="kernel", shape=(*given, *made))
        self.bias = self.add_weight(name="bias", shape=made) if use_bias else None
        self.built = True


@export("keras.layers.MultiHeadAttention")
class MultiHeadAttention(BuiltIn):
    _signature = (
        "num_heads, key_dim, value_dim=None, dropout=0.0, use_bias=True, output_shape=None, "
        "attention_axes=None"
    )
    _widths = None

    def build(self, *shapes, **named):
        """The weights depend on all the arguments of the first call, so they are made there."""

    def _make_weights(self, query, value, key):
        self._widths = query, value, key
        ending = query if self._output_shape is None else self._output_shape
        self._ending = ending if is_list(ending) else (ending,)
        keys = self.num_heads, self.key_dim
        values = self.num_heads, self.key_dim if self.value_dim is None else self.value_dim
        self._query_dense = Projection("query", (query,), keys, self.use_bias)
        self._key_dense = Projection("key", (key,), keys, self.use_bias)
        self._value_dense = Projection("value", (value,), values, self.use_bias)
        self._output_dense = Projection("attention_output", values, self._ending, self.use_bias)

    def call(
        self,
        query,
        value,
        key=None,
        query_mask=None,
        value_mask=None,
        key_mask=None,
        attention_mask=None,
        return_attention_scores=False,
        training=None,
        use_causal_mask=False,
    ):
        if query_mask is not None and attention_mask is None and not has("keras-3-layers"):
            attention_mask = query_mask  # the fourth argument before Keras 3
        query, value = as_tensor(query), as_tensor(value)
        key = value if key is None else as_tensor(key)
        if self._widths is None:
            self._make_weights(axis_of(query, -1), axis_of(value, -1), axis_of(key, -1))
        result = attend_with_heads(self, query, value, key, attention_mask)
        return result if return_attention_scores or is_unknown(result) else result[0]


@export("keras.layers.GroupQueryAttention")
class GroupQueryAttention(MultiHeadAttention):
    _signature = "head_dim, num_query_heads, num_key_value_heads, dropout=0.0, use_bias=True"
    _followed = False
    value_dim = attention_axes = _output_shape = None

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.num_heads, self.key_dim = self.num_query_heads, self.head_dim
