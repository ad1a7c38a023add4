"""Recurrent layers, their cells, and the wrappers that run a layer along a sequence."""

from copy import copy

from dryfit.intrinsics import (
    axis_of,
    export,
    fault,
    flatten,
    has,
    is_tensor,
    is_unknown,
    tensor,
    unknown,
)
from keras._engine import overrides
from keras._layers import (
    channels_in,
    concatenate,
    convolve_steps,
    every_step,
    is_list,
    last_step,
    merge_elements,
    one_step,
    open_input,
    require_no_other_states,
    require_same_batch,
    size_at,
    step_cell,
    width_in,
)

from dryfit.libraries.keras.prelude.base import Layer
from dryfit.libraries.keras.prelude.builtin import BuiltIn

_RUNNING = "return_sequences=False, return_state=False, go_backwards=False, stateful=False"
_GATES = "units, activation='tanh', *, use_bias=True, reset_after=None"


class Cell(BuiltIn):
    _signature = _GATES
    _gates = 1
    _state_count = 1

    @property
    def state_size(self):
        return self.units if self._state_count == 1 else [self.units, self.units]

    @property
    def output_size(self):
        return self.units

    def build(self, input_shape):
        self._width = size_at(input_shape, -1)
        width = self.units if self._gates == 1 else self.units * self._gates
        self.kernel = self.add_weight(name="kernel", shape=(self._width, width))
        self.recurrent_kernel = self.add_weight(name="recurrent_kernel", shape=(self.units, width))
        self._add_bias(*self._bias_shape(width))
        if self._gates > 1 and has("keras-1-layers"):
            self._followed = False

    def _bias_shape(self, width):
        return (width,)

    def call(self, inputs, states, training=None):
        output = step_cell(self, inputs, states, self._state_count)
        if is_tensor(states):
            return output, output
        return output, [output] * self._state_count

    def get_initial_state(self, *args, **kwargs):
        return unknown()


@export("keras.layers.SimpleRNNCell")
class SimpleRNNCell(Cell):
    pass


@export("keras.layers.LSTMCell")
class LSTMCell(Cell):
    _gates = 4
    _state_count = 2


@export("keras.layers.GRUCell")
class GRUCell(Cell):
    _gates = 3

    def _bias_shape(self, width):
        after = has("keras-gru-resets-after") if self.reset_after is None else self.reset_after
        return (2, width) if after else (width,)


def _first_states(cell, step):
    """The states that a cell starts from. A size may be a number, a shape, or a list of those."""
    if is_unknown(cell) or overrides(cell, "get_initial_state"):
        return unknown()
    size, batch = cell.state_size, axis_of(step, 0)
    if not is_unknown(size) and isinstance(size, int):
        return [tensor((batch, size), "float32")]
    if is_list(size) and not hasattr(size, "as_list"):
        if all(not is_unknown(item) and isinstance(item, int) for item in size):
            return [tensor((batch, item), "float32") for item in size]
    return unknown()


@export("keras.layers.AbstractRNNCell")
class AbstractRNNCell(Layer):
    pass


@export("keras.layers.StackedRNNCells")
class StackedRNNCells(BuiltIn):
    _signature = "cells"

    def call(self, inputs, states, training=None):
        for cell in self.cells:
            inputs, _ = cell(inputs, _first_states(cell, inputs))
        return inputs, unknown()


class Recurrent(BuiltIn):
    _axes = 1
    _any_step = False
    _is_recurrent = True
    time_major = False

    def build(self, input_shape):
        if self.stateful:
            self._require_fixed_batch(input_shape)
            self._batch = size_at(input_shape, 1 if self.time_major else 0)
        if not self._any_step:
            self.cell._build_for((None, width_in(self, input_shape)))

    def _require_fixed_batch(self, input_shape):
        """Only what an input declares is trusted: a model may know its batch from the data."""
        declared = None if self.time_major else open_input(input_shape, 0)
        if declared is not None:
            message = f"a stateful {type(self).__name__} needs a fixed batch size"
            advice = "declare the batch size with the input"
            fault("layer-input", message, declared, self, advice=advice)

    def call(self, sequences, initial_state=None, mask=None, training=None, constants=None):
        if is_list(sequences):
            if self._any_step:
                return unknown()
            sequences, initial_state = sequences[0], sequences[1:] or initial_state
        if is_unknown(self.cell) or not isinstance(self.cell, Layer) or constants is not None:
            return unknown()
        step = one_step(self, sequences, self._any_step, self.time_major)
        if self.stateful:
            require_same_batch(self, step, self._batch)
        if initial_state is None:
            states = _first_states(self.cell, step)
        else:
            states = [initial_state] if is_tensor(initial_state) else initial_state
            if not self._any_step and not has("keras-3-layers"):
                require_no_other_states(self, states, self.cell._state_count)
        output, states = self.cell(step, states)
        if self._any_step and not is_tensor(output):
            return unknown()
        output = every_step(sequences, output) if self.return_sequences else last_step(output)
        if not self.return_state:
            return output
        return unknown() if is_unknown(states) else [output, *flatten(states)]

    def reset_state(self):
        pass


@export("keras.layers.RNN")
class RNN(Recurrent):
    _signature = "cell, " + _RUNNING + ", unroll=False, *, time_major=False"
    _any_step = True

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        if is_list(self.cell):
            self.cell = StackedRNNCells(self.cell)


class WithOwnCell(Recurrent):
    _signature = _GATES + ", time_major=False, " + _RUNNING

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self._make_cell()

    def _make_cell(self):
        self.cell = self._cell_class(
            self.units, use_bias=self.use_bias, reset_after=self.reset_after
        )


@export("keras.layers.SimpleRNN")
class SimpleRNN(WithOwnCell):
    _cell_class = SimpleRNNCell


@export("keras.layers.LSTM")
class LSTM(WithOwnCell):
    _cell_class = LSTMCell


@export("keras.layers.GRU")
class GRU(WithOwnCell):
    _cell_class = GRUCell


@export("keras.layers.CuDNNLSTM")
class CuDNNLSTM(LSTM):
    _followed = False


@export("keras.layers.CuDNNGRU")
class CuDNNGRU(GRU):
    _followed = False


class ConvLSTMCell(Layer):
    """Holds the weights of a convolutional LSTM."""

    def _add_weights(self, window, channels, filters, use_bias):
        self.kernel = self.add_weight(name="kernel", shape=(*window, channels, filters * 4))
        shape = (*window, filters, filters * 4)
        self.recurrent_kernel = self.add_weight(name="recurrent_kernel", shape=shape)
        self.bias = self.add_weight(name="bias", shape=(filters * 4,)) if use_bias else None
        self.built = True


class ConvLSTM(BuiltIn):
    _signature = (
        "filters, kernel_size, strides=1, padding='valid', data_format=None, dilation_rate=1, "
        "activation='tanh', *, use_bias=True, " + _RUNNING
    )

    def build(self, input_shape):
        self._channels = channels_in(self, input_shape)
        self.cell = ConvLSTMCell()
        self.cell._add_weights(self.kernel_size, self._channels, self.filters, self.use_bias)
        if has("keras-1-layers"):
            self._followed = False

    def call(self, sequences, initial_state=None, mask=None, training=None):
        output = convolve_steps(self, sequences[0] if is_list(sequences) else sequences)
        state = last_step(one_step(self, output, True))
        if not self.return_sequences:
            output = state
        return [output, state, state] if self.return_state else output


@export("keras.layers.ConvLSTM1D")
class ConvLSTM1D(ConvLSTM):
    _axes = 1


@export("keras.layers.ConvLSTM2D")
class ConvLSTM2D(ConvLSTM):
    _axes = 2


@export("keras.layers.ConvLSTM3D")
class ConvLSTM3D(ConvLSTM):
    _axes = 3


@export("keras.layers.Wrapper")
class Wrapper(Layer):
    def __init__(self, layer, **kwargs):
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape=None):
        if input_shape is not None and isinstance(self.layer, Layer):
            self.layer._build_for(input_shape)


@export("keras.layers.TimeDistributed")
class TimeDistributed(Wrapper):
    _knows_its_shape = True

    def build(self, input_shape):
        pass

    def call(self, inputs, training=None, mask=None):
        if not is_tensor(inputs):
            return unknown()
        output = self.layer(one_step(self, inputs, True))
        return every_step(inputs, output) if is_tensor(output) else unknown()


@export("keras.layers.Bidirectional")
class Bidirectional(BuiltIn):
    _signature = "layer, merge_mode='concat', weights=None, backward_layer=None"

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        if not self._followed:
            return
        layer, backward = self.layer, self.backward_layer
        del self.layer, self.backward_layer
        self.forward_layer = self._copy(layer, "forward_")
        self.backward_layer = self._copy(layer, "backward_") if backward is None else backward
        self.return_state, self.return_sequences = layer.return_state, layer.return_sequences

    def _copy(self, layer, prefix):
        if is_unknown(layer) or not isinstance(layer, (WithOwnCell, ConvLSTM)):
            self._followed = False
            return layer
        twin = copy(layer)
        twin.name = prefix + layer.name
        if isinstance(layer, WithOwnCell):
            twin._make_cell()
        return twin

    def call(self, sequences, initial_state=None, mask=None, training=None):
        if is_list(sequences):
            sequences, initial_state = sequences[0], sequences[1:] or initial_state
        first = second = None
        if is_list(initial_state):
            half = len(initial_state) // 2
            if len(initial_state) % 2:
                message = f"{len(initial_state)} states cannot be shared by two directions"
                fault("layer-input", message, self)
            first, second = initial_state[:half], initial_state[half:]
        forward = self.forward_layer(sequences, initial_state=first)
        backward = self.backward_layer(sequences, initial_state=second)
        if is_unknown(forward) or is_unknown(backward) or is_unknown(self.return_state):
            return unknown()
        if not self.return_state:
            merged = self._merged(forward, backward)
            return merged if self.merge_mode is None else merged[0]
        return [*self._merged(forward[0], backward[0]), *forward[1:], *backward[1:]]

    def _merged(self, forward, backward):
        if self.merge_mode is None:
            return [forward, backward]
        if self.merge_mode == "concat":
            return [concatenate([forward, backward], -1)]
        return [merge_elements(self, [forward, backward])]
