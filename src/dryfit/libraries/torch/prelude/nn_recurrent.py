"""Recurrent layers and cells, and packed sequences."""

from dryfit.intrinsics import (
    axis_of,
    export,
    is_tensor,
    is_unknown,
    new_size,
    shape_of,
    tensor,
    unknown,
)
from torch.nn.internal import (
    no_effect,
    packed_form,
    recur,
    recur_once,
    set_recurrent_weights,
    unpacked_form,
    weight_if,
    weight_of,
)
from torch.nn.utils.rnn import pad_sequence

from dryfit.libraries.torch.prelude.nn_layers import Layer


@export("torch.nn.RNNBase")
class Recurrent(Layer):
    flatten_parameters = no_effect

    def __init__(
        self,
        input_size,
        hidden_size,
        num_layers=1,
        bias=True,
        batch_first=False,
        dropout=0.0,
        bidirectional=False,
        proj_size=0,
        device=None,
        dtype=None,
    ):
        self.input_size, self.hidden_size, self.num_layers = input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.dropout = bias, batch_first, dropout
        self.bidirectional, self.proj_size = bidirectional, proj_size
        set_recurrent_weights(self, self._gates)

    def forward(self, input, hx=None):
        if not is_unknown(input) and isinstance(input, PackedSequence):
            output, state = recur(self, input._padded, hx, False)
            return packed(output), state
        return recur(self, input, hx, self.batch_first)


@export("torch.nn.RNN")
class RNN(Recurrent):
    mode, _gates = "RNN_TANH", 1

    def __init__(self, input_size, hidden_size, num_layers=1, nonlinearity="tanh", *args, **kwargs):
        Recurrent.__init__(self, input_size, hidden_size, num_layers, *args, **kwargs)


@export("torch.nn.GRU")
class GRU(Recurrent):
    mode, _gates = "GRU", 3


@export("torch.nn.LSTM")
class LSTM(Recurrent):
    mode, _gates = "LSTM", 4


@export("torch.nn.RNNCellBase")
class Cell(Layer):
    forward = recur_once

    def __init__(self, input_size, hidden_size, bias=True, *args, **kwargs):
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        rows = self._gates * hidden_size
        self.weight_ih, self.weight_hh = weight_of(rows, input_size), weight_of(rows, hidden_size)
        self.bias_ih, self.bias_hh = weight_if(bias, rows), weight_if(bias, rows)


@export("torch.nn.RNNCell")
class RNNCell(Cell):
    _gates = 1


@export("torch.nn.GRUCell")
class GRUCell(Cell):
    _gates = 3


@export("torch.nn.LSTMCell")
class LSTMCell(Cell):
    _gates = 4


@export("torch.nn.utils.rnn.PackedSequence")
class PackedSequence:
    """`_padded` is the batch as it would be unpacked, time first."""

    def __init__(self, data, batch_sizes=None, sorted_indices=None, unsorted_indices=None):
        self.data, self.batch_sizes = data, batch_sizes
        self.sorted_indices, self.unsorted_indices = sorted_indices, unsorted_indices
        self._padded, rows = unknown(), shape_of(data)
        if rows:
            self._padded = tensor((new_size("data", 1), new_size("data", 1), *rows[1:]), kind=KIND)

    def _fields_in_order(self):
        return (self.data, self.batch_sizes, self.sorted_indices, self.unsorted_indices)

    def __getitem__(self, index):
        return self._fields_in_order()[index]

    def __iter__(self):
        return iter(self._fields_in_order())

    def to(self, *args, **kwargs):
        return self

    cuda = cpu = float = to


KIND = "torch.Tensor"


def packed(padded):
    shape = shape_of(padded)
    data = tensor(shape and (new_size("data", 1), *shape[2:]), kind=KIND)
    sizes = tensor((axis_of(padded, 0),), "int64", KIND)
    result = PackedSequence(data, sizes, unknown(), unknown())
    result._padded = padded
    return result


@export("torch.nn.utils.rnn.pack_padded_sequence")
def pack_padded_sequence(input, lengths, batch_first=False, enforce_sorted=True):
    return packed(packed_form(input, lengths, batch_first))


@export("torch.nn.utils.rnn.pack_sequence")
def pack_sequence(sequences, enforce_sorted=True):
    return packed(pad_sequence(sequences))


@export("torch.nn.utils.rnn.pad_packed_sequence")
def pad_packed_sequence(sequence, batch_first=False, padding_value=0.0, total_length=None):
    padded = unknown() if is_tensor(sequence) else sequence._padded
    return unpacked_form(padded, batch_first, total_length)
