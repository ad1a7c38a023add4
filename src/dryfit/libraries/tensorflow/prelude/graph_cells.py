"""Version-1 recurrent cells, and the functions that run one over a sequence."""

from collections import namedtuple

from dryfit.intrinsics import (
    as_tensor,
    axis_of,
    differ,
    export,
    fault,
    flatten,
    has,
    is_tensor,
    is_unknown,
    map_nest,
    tensor,
    unknown,
)
from tf import concat
from tf.internal import (
    batch_of,
    cell_step,
    feature_count,
    first_step,
    is_graph_value,
    over_steps,
    project,
    tag_likelihood,
    zero_state,
)

from dryfit.libraries.tensorflow.prelude.graph import default_graph
from dryfit.libraries.tensorflow.prelude.graph_layers import Layer, weight
from dryfit.libraries.tensorflow.prelude.scopes import variable_scope

_State = namedtuple("LSTMStateTuple", ("c", "h"))
LSTMStateTuple = export("tf1.{nn.rnn_cell,contrib.rnn,python.ops.rnn_cell}.LSTMStateTuple")(_State)


@export("tf1.{nn.rnn_cell,contrib.rnn,python.ops.rnn_cell}.RNNCell")
class RNNCell(Layer):
    def zero_state(self, batch_size, dtype):
        sizes = self.state_size
        if is_unknown(sizes):
            return unknown()
        return map_nest(lambda size: zero_state(batch_size, size), sizes)


class _Cell(RNNCell):
    """`_parts` names each kernel and says how many times the units it makes."""

    def _configure(self, num_units, reuse=None, name=None, **settings):
        Layer.__init__(self, name=name, _reuse=reuse)
        self._units = self.state_size = self.output_size = num_units

    def __call__(self, inputs, state, scope=None):
        if has("tf-cells-own-their-variables"):
            return super().__call__(inputs, state, scope=scope)
        with variable_scope(scope or self._default_name):
            self._build_on(inputs)
            return self.call(inputs, state)

    def _build_on(self, inputs):
        self._features = feature_count(inputs, -1, 2, True)
        own = has("tf-cells-own-their-variables")
        kernel, bias = ("kernel", "bias") if own else ("weights", "biases")
        self._weights = []
        for prefix, times in self._parts:
            shape = [self._features + self.output_size, times * self._units]
            self._weights.append(weight(prefix + kernel, shape, None, "initializer"))
            self._weights.append(weight(prefix + bias, shape[1:], None, "initializer"))

    def _step(self, inputs, state, units):
        return cell_step(inputs, state, self._features, units, self._weights)

    def call(self, inputs, state):
        output = self._step(inputs, state, self._units)
        return output, output


@export("tf1.{nn.rnn_cell,contrib.rnn,python.ops.rnn_cell}.BasicRNNCell")
class BasicRNNCell(_Cell):
    _default_name = "basic_rnn_cell"
    _parts = (("", 1),)

    def __init__(self, num_units, activation=None, *later, **settings):
        self._configure(num_units, **settings)


@export("tf1.{nn.rnn_cell,contrib.rnn,python.ops.rnn_cell}.GRUCell")
class GRUCell(BasicRNNCell):
    _default_name = "gru_cell"
    _parts = (("gates/", 2), ("candidate/", 1))


@export("tf1.{nn.rnn_cell,contrib.rnn,python.ops.rnn_cell}.BasicLSTMCell")
class BasicLSTMCell(_Cell):
    _default_name = "basic_lstm_cell"
    _parts = (("", 4),)

    def __init__(self, num_units, forget_bias=1.0, state_is_tuple=True, *later, **settings):
        self._configure(num_units, **settings)
        self._hold(state_is_tuple, num_units)

    def _hold(self, state_is_tuple, output_size):
        self._paired, self.output_size = state_is_tuple, output_size
        units = self._units
        self.state_size = _State(units, output_size) if state_is_tuple else units + output_size

    def call(self, inputs, state):
        if self._paired:
            memory, output = state
        else:
            memory, output = state[:, : self._units], state[:, self._units :]
        memory = self._step(inputs, memory, self._units)
        output = self._step(inputs, output, self.output_size)
        return output, _State(memory, output) if self._paired else concat([memory, output], 1)


@export("tf1.{nn.rnn_cell,contrib.rnn,python.ops.rnn_cell}.LSTMCell")
class LSTMCell(BasicLSTMCell):
    _default_name = "lstm_cell"

    def __init__(
        self, num_units, use_peepholes=False, *, num_proj=None, state_is_tuple=True, **settings
    ):
        self._configure(num_units, **settings)
        self._hold(state_is_tuple, num_units if num_proj is None else num_proj)
        if use_peepholes or num_proj is not None:
            default_graph()._complete = False


@export(
    "tf1.contrib.rnn.{LSTMBlockCell,LayerNormBasicLSTMCell,IndyLSTMCell}",
    "tf1.contrib.cudnn_rnn.CudnnCompatibleLSTMCell",
)
class OtherLSTMCell(BasicLSTMCell):
    """Its shapes are those of the basic cell, but its variables are not known."""

    def __init__(self, num_units, *settings, **named_settings):
        super().__init__(num_units)
        default_graph()._complete = False

    def __call__(self, inputs, state, scope=None):
        self._features, self._weights = axis_of(inputs, -1), []
        return self.call(inputs, state)


@export(
    "tf1.contrib.rnn.{GRUBlockCell,GRUBlockCellV2,UGRNNCell,IndRNNCell,IndyGRUCell,SRUCell}",
    "tf1.contrib.cudnn_rnn.CudnnCompatibleGRUCell",
)
class OtherPlainCell(OtherLSTMCell):
    """Its state is its output."""

    def __init__(self, num_units, *settings, **named_settings):
        super().__init__(num_units)
        self.state_size = num_units

    call = _Cell.call


@export(
    "tf1.{nn.rnn_cell,contrib.rnn,python.ops.rnn_cell}.DropoutWrapper",
    "tf1.{nn.rnn_cell,contrib.rnn}.DeviceWrapper",
)
class DropoutWrapper(RNNCell):
    def __init__(self, cell, *settings, **named_settings):
        self._cell, self.state_size, self.output_size = cell, cell.state_size, cell.output_size

    def zero_state(self, batch_size, dtype):
        return self._cell.zero_state(batch_size, dtype)

    def __call__(self, inputs, state, scope=None):
        return self._cell(inputs, state, scope=scope)


@export("tf1.{nn.rnn_cell,contrib.rnn,python.ops.rnn_cell}.ResidualWrapper")
class ResidualWrapper(DropoutWrapper):
    def __init__(self, cell):
        super().__init__(cell)

    def __call__(self, inputs, state, scope=None):
        output, state = self._cell(inputs, state, scope=scope)
        return inputs + output, state


@export("tf1.contrib.rnn.OutputProjectionWrapper")
class OutputProjectionWrapper(DropoutWrapper):
    def __init__(self, cell, output_size, activation=None, reuse=None):
        super().__init__(cell)
        self.output_size = output_size
        default_graph()._complete = False

    def __call__(self, inputs, state, scope=None):
        with variable_scope(scope, "output_projection_wrapper"):
            output, state = self._cell(inputs, state)
        return project(output, tensor([self._cell.output_size, self.output_size])), state


def _require_same_width(first, later, stack):
    """One cell that is used for two layers has one kernel for both."""
    taken, given = axis_of(first, -1), axis_of(later, -1)
    if differ(taken, given):
        message = (
            f"the layers share one cell, which is built for {taken} features and then given {given}"
        )
        advice = "make a new cell for each layer, in a list comprehension"
        fault("layer-input", message, stack, taken, given, advice=advice)


@export("tf1.{nn.rnn_cell,contrib.rnn,python.ops.rnn_cell}.MultiRNNCell")
class MultiRNNCell(RNNCell):
    _default_name = "multi_rnn_cell"

    def __init__(self, cells, state_is_tuple=True):
        self._cells, self._paired = cells, state_is_tuple
        self.state_size = tuple([c.state_size for c in cells]) if state_is_tuple else unknown()
        self.output_size = cells[-1].output_size

    def __call__(self, inputs, state, scope=None):
        if has("tf-cells-own-their-variables"):
            return super().__call__(inputs, state, scope=scope)
        with variable_scope(scope or self._default_name):
            return self.call(inputs, state)

    def call(self, inputs, state):
        states, first = [], inputs
        for index, cell in enumerate(self._cells):
            with variable_scope("cell_" + str(index)):
                if index and cell is self._cells[0] and has("tf-cells-own-their-variables"):
                    _require_same_width(first, inputs, self)
                inputs, last = cell(inputs, state[index] if self._paired else unknown())
            states.append(last)
        return inputs, tuple(states) if self._paired else tensor(None)


def _takes_one_tensor(cell):
    return not is_unknown(cell) and type(cell) in (BasicRNNCell, GRUCell, BasicLSTMCell, LSTMCell)


def _start(cell, step, initial_state, dtype):
    return cell.zero_state(batch_of(step), dtype) if initial_state is None else initial_state


@export("tf1.{nn,python.ops.rnn}.dynamic_rnn")
def dynamic_rnn(
    cell,
    inputs,
    sequence_length=None,
    initial_state=None,
    dtype=None,
    parallel_iterations=None,
    swap_memory=False,
    time_major=False,
    scope=None,
):
    nested = not is_unknown(inputs) and isinstance(inputs, (tuple, list, dict))
    if nested and _takes_one_tensor(cell) and len(inputs) > 1 and is_tensor(flatten(inputs)[0]):
        message = "`dynamic_rnn` takes one tensor of (batch, steps, features), not a list of steps"
        fault("rank", message, inputs, advice="pass the tensor as it is, or use `static_rnn`")
    if nested or is_unknown(cell):
        default_graph()._complete = False
        return unknown(), unknown()
    inputs = as_tensor(inputs)
    with variable_scope(scope or "rnn"):
        step = first_step(inputs, time_major)
        output, state = cell(step, _start(cell, step, initial_state, dtype))
    return map_nest(lambda y: over_steps(y, inputs, sequence_length, time_major), output), state


@export("tf1.{nn,contrib.rnn,python.ops.rnn}.static_rnn")
def static_rnn(cell, inputs, initial_state=None, dtype=None, sequence_length=None, scope=None):
    """All steps have one shape, so that the first stands for the others."""
    if is_graph_value(inputs):
        message = "`static_rnn` takes a list with a tensor for each step, not one tensor"
        advice = "pass `tf.unstack(inputs, axis=1)`, or use `dynamic_rnn`"
        fault("rank", message, inputs, advice=advice, raises="TypeError")
    if is_unknown(cell):
        default_graph()._complete = False
        return unknown(), unknown()
    with variable_scope(scope or "rnn"):
        step = inputs[0]
        output, state = cell(step, _start(cell, step, initial_state, dtype))
    return [output] * len(inputs), state


@export("tf1.nn.bidirectional_dynamic_rnn")
def bidirectional_dynamic_rnn(
    cell_fw,
    cell_bw,
    inputs,
    sequence_length=None,
    initial_state_fw=None,
    initial_state_bw=None,
    dtype=None,
    parallel_iterations=None,
    swap_memory=False,
    time_major=False,
    scope=None,
):
    settings = {"dtype": dtype, "time_major": time_major}
    with variable_scope(scope or "bidirectional_rnn"):
        fw = dynamic_rnn(cell_fw, inputs, sequence_length, initial_state_fw, scope="fw", **settings)
        bw = dynamic_rnn(cell_bw, inputs, sequence_length, initial_state_bw, scope="bw", **settings)
    return (fw[0], bw[0]), (fw[1], bw[1])


@export("tf1.{nn,contrib.rnn}.static_bidirectional_rnn")
def static_bidirectional_rnn(
    cell_fw,
    cell_bw,
    inputs,
    initial_state_fw=None,
    initial_state_bw=None,
    dtype=None,
    sequence_length=None,
    scope=None,
):
    with variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, scope="fw")
        backward, state_bw = static_rnn(cell_bw, inputs, initial_state_bw, dtype, scope="bw")
    return [concat([forward[0], backward[0]], 1)] * len(inputs), state_fw, state_bw


@export("tf1.contrib.rnn.stack_bidirectional_dynamic_rnn")
def stack_bidirectional_dynamic_rnn(
    cells_fw, cells_bw, inputs, initial_states_fw=None, initial_states_bw=None, **settings
):
    scope, states_fw, states_bw = settings.pop("scope", None), [], []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for index, cell in enumerate(cells_fw):
            with variable_scope("cell_" + str(index)):
                outputs, states = bidirectional_dynamic_rnn(
                    cell,
                    cells_bw[index],
                    inputs,
                    initial_state_fw=initial_states_fw[index] if initial_states_fw else None,
                    initial_state_bw=initial_states_bw[index] if initial_states_bw else None,
                    **settings,
                )
            inputs = concat(outputs, 2)
            states_fw.append(states[0])
            states_bw.append(states[1])
    return inputs, tuple(states_fw), tuple(states_bw)


@export("tf1.contrib.crf.crf_log_likelihood")
def crf_log_likelihood(inputs, tag_indices, sequence_lengths, transition_params=None):
    default_graph()._complete = False
    return tag_likelihood(inputs, tag_indices, sequence_lengths)
