"""The recurrent cells of Linen and NNX, and the layers that run one along a sequence."""

import jax
import jax.numpy as jnp
from dryfit.intrinsics import export, shape_of, unknown
from flax import linen, nnx
from flax.internal import new_weight, project, sizes_at
from jax.internal import scan_along

from dryfit.libraries.flax.prelude.linen_layers import Conv, dense


@export("flax.linen.RNNCellBase")
class CellBase(linen.Module):
    pass


class Cell(CellBase):
    """`_gates` names each gate, and says whether its input's and its state's part have a bias."""

    features: int
    num_feature_axes = 1

    def initialize_carry(self, rng, input_shape):
        return jnp.zeros((*input_shape[:-1], self.features))

    def __call__(self, carry, inputs):
        state = self._step(carry, inputs)
        return state, state

    def _step(self, state, inputs):
        width = sizes_at(state, -1)
        for gate, input_bias, state_bias in self._gates:
            given = dense(self, f"i{gate}/", inputs, width, input_bias)
            kept = dense(self, f"h{gate}/", state, width, state_bias)
        return given + kept


@export("flax.linen.SimpleCell")
class SimpleCell(Cell):
    _gates = (("", True, False),)


@export("flax.linen.GRUCell")
class GRUCell(Cell):
    _gates = (("r", True, False), ("z", True, False), ("n", True, True))


@export("flax.linen.LSTMCell")
class LSTMCell(Cell):
    _gates = (("i", False, True), ("f", False, True), ("g", False, True), ("o", False, True))

    def initialize_carry(self, rng, input_shape):
        state = Cell.initialize_carry(self, rng, input_shape)
        return state, state

    def __call__(self, carry, inputs):
        memory, state = carry
        state = memory * self._step(state, inputs)
        return (state, state), state


@export("flax.linen.OptimizedLSTMCell")
class OptimizedLSTMCell(LSTMCell):
    pass


@export("flax.linen.ConvLSTMCell")
class ConvLSTMCell(LSTMCell):
    kernel_size: tuple
    strides: tuple = None
    padding: str = "SAME"
    use_bias: bool = True

    @property
    def num_feature_axes(self):
        return len(self.kernel_size) + 1

    def _step(self, state, inputs):
        settings = 4 * self.features, self.kernel_size, self.strides, self.padding
        given = Conv(*settings, use_bias=self.use_bias, name="ih", parent=self)(inputs)
        kept = Conv(*settings, use_bias=self.use_bias, name="hh", parent=self)(state)
        return (given + kept)[..., : self.features]


def _setting(layer, options, name):
    return getattr(layer, name) if options.get(name) is None else options[name]


def _at_ends(carry, lengths):
    """Each row's carry is picked by its length, so the lengths are broadcast against the rows."""

    def picked(state):
        if not shape_of(state):
            return state
        return state[None][jnp.zeros(shape_of(lengths), "int32"), jnp.arange(state.shape[0])]

    return carry if not shape_of(lengths) else jax.tree.map(picked, carry)


def _unrolled(layer, inputs, options, start):
    """`start` makes the first carry from the shape of one step's input."""
    cell, shape = layer.cell, shape_of(inputs)
    if shape is None:
        carry = options.get("initial_carry")
        carry = start((1, sizes_at(inputs, -1)[0])) if carry is None else carry
        carry, outputs = unknown(), cell(carry, inputs)[1]
    else:
        axis = 0 if _setting(layer, options, "time_major") else -cell.num_feature_axes - 1
        axis = axis % len(shape)
        carry = options.get("initial_carry")
        carry = start((*shape[:axis], *shape[axis + 1 :])) if carry is None else carry
        carry, outputs = scan_along(cell, carry, inputs, axis, axis)
        if options.get("seq_lengths") is not None and _setting(layer, options, "return_carry"):
            carry = _at_ends(carry, options["seq_lengths"])
    return (carry, outputs) if _setting(layer, options, "return_carry") else outputs


@export("flax.linen.RNN")
class RNN(linen.Module):
    cell: CellBase
    time_major: bool = False
    return_carry: bool = False

    def __call__(self, inputs, **options):
        def start(shape):
            return self.cell.initialize_carry(unknown(), shape)

        return _unrolled(self, inputs, options, start)


def _side_by_side(forward, backward):
    return jnp.concatenate([forward, backward], -1)


def _both_ways(layer, inputs, options):
    starts = options.get("initial_carry") or (None, None)
    shared = {"time_major": _setting(layer, options, "time_major"), "return_carry": True}
    first, forward = layer.forward_rnn(inputs, initial_carry=starts[0], **shared)
    second, backward = layer.backward_rnn(inputs, initial_carry=starts[1], **shared)
    outputs = (layer.merge_fn or _side_by_side)(forward, backward)
    return ((first, second), outputs) if _setting(layer, options, "return_carry") else outputs


@export("flax.linen.Bidirectional")
class Bidirectional(linen.Module):
    forward_rnn: RNN
    backward_rnn: RNN
    merge_fn: object = None
    time_major: bool = False
    return_carry: bool = False

    def __call__(self, inputs, **options):
        return _both_ways(self, inputs, options)


@export("flax.nnx.RNNCellBase")
class GraphCellBase(nnx.Module):
    pass


@export("flax.nnx.{SimpleCell,GRUCell}")
class GraphCell(GraphCellBase):
    """The gates' own layers are left out."""

    _outlined = True
    num_feature_axes = 1

    def __init__(self, in_features, hidden_features, **options):
        self.in_features, self.hidden_features = in_features, hidden_features

    def initialize_carry(self, input_shape, rngs=None, carry_init=None):
        return jnp.zeros((*input_shape[:-1], self.hidden_features))

    def __call__(self, carry, inputs):
        width = self.hidden_features
        given = project(inputs, new_weight((self.in_features, width)))
        state = given + project(carry, new_weight((width, width)))
        return state, state


@export("flax.nnx.{LSTMCell,OptimizedLSTMCell}")
class GraphLSTMCell(GraphCell):
    def initialize_carry(self, input_shape, rngs=None, carry_init=None):
        state = GraphCell.initialize_carry(self, input_shape)
        return state, state

    def __call__(self, carry, inputs):
        memory, state = carry
        state = memory * GraphCell.__call__(self, state, inputs)[0]
        return (state, state), state


@export("flax.nnx.RNN")
class GraphRNN(nnx.Module):
    _outlined = True

    def __init__(self, cell, *, time_major=False, return_carry=False, **options):
        self.cell, self.time_major, self.return_carry = cell, time_major, return_carry

    def __call__(self, inputs, **options):
        def start(shape):
            return self.cell.initialize_carry(shape, nnx.Rngs())

        return _unrolled(self, inputs, options, start)


@export("flax.nnx.Bidirectional")
class GraphBidirectional(nnx.Module):
    _outlined = True

    def __init__(
        self,
        forward_rnn,
        backward_rnn,
        *,
        merge_fn=None,
        time_major=False,
        return_carry=False,
        **rest,
    ):
        self.forward_rnn, self.backward_rnn, self.merge_fn = forward_rnn, backward_rnn, merge_fn
        self.time_major, self.return_carry = time_major, return_carry

    def __call__(self, inputs, **options):
        return _both_ways(self, inputs, options)
