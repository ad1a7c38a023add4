"""The cells of contrib whose state is no plain vector, and the loops from before version 1.0."""

from dryfit.intrinsics import export, unknown
from tf.internal import same_shape, with_channels

from dryfit.libraries.tensorflow.prelude.graph import default_graph
from dryfit.libraries.tensorflow.prelude.graph_cells import (
    LSTMStateTuple,
    RNNCell,
    static_bidirectional_rnn,
    static_rnn,
)


@export("tf1.contrib.rnn.ConvLSTMCell")
class ConvLSTMCell(RNNCell):
    def __init__(
        self,
        conv_ndims,
        input_shape,
        output_channels,
        kernel_shape,
        use_bias=True,
        skip_connection=False,
        **settings,
    ):
        self._rank = conv_ndims + 2
        self._channels = output_channels if skip_connection is False else unknown()
        self.state_size = self.output_size = unknown()
        default_graph()._complete = False

    def __call__(self, inputs, state, scope=None):
        output = with_channels(inputs, self._rank, self._channels)
        return output, LSTMStateTuple(same_shape(output), output)


@export("tf1.contrib.rnn.AttentionCellWrapper")
class AttentionCellWrapper(RNNCell):
    def __init__(self, cell, attn_length, attn_size=None, *settings, **named_settings):
        self.output_size = cell.output_size if attn_size is None else attn_size
        self.state_size = unknown()
        default_graph()._complete = False

    def __call__(self, inputs, state, scope=None):
        return with_channels(inputs, 2, self.output_size), unknown()


@export("tf1.{nn,python.ops.rnn}.rnn")
def early_rnn(cell, inputs, initial_state=None, dtype=None, sequence_length=None, scope=None):
    """Releases of that time differ on whether a state is one tensor or a pair."""
    default_graph()._complete = False
    return static_rnn(cell, inputs, scope=scope)[0], unknown()


@export("tf1.nn.bidirectional_rnn")
def early_bidirectional_rnn(cell_fw, cell_bw, inputs, *settings, scope=None, **named_settings):
    default_graph()._complete = False
    return static_bidirectional_rnn(cell_fw, cell_bw, inputs, scope=scope)[0], unknown(), unknown()
