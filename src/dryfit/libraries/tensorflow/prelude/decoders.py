"""The decoders of `tf.contrib.seq2seq` and of its forerunner."""

from collections import namedtuple

import tensorflow as tf
from dryfit.intrinsics import as_tensor, export, is_unknown, unknown
from tf.internal import decoded_steps, first_step, is_users_function

from dryfit.libraries.tensorflow.prelude.graph import default_graph
from dryfit.libraries.tensorflow.prelude.graph_cells import static_rnn
from dryfit.libraries.tensorflow.prelude.scopes import variable_scope

_Output = namedtuple("BasicDecoderOutput", ("rnn_output", "sample_id"))


@export("tf1.contrib.seq2seq.TrainingHelper")
class TrainingHelper:
    def __init__(self, inputs, sequence_length, time_major=False, name=None):
        nested = not is_unknown(inputs) and isinstance(inputs, (tuple, list, dict))
        self._step = unknown() if nested else first_step(as_tensor(inputs), time_major)


@export("tf1.contrib.seq2seq.{Greedy,Sample}EmbeddingHelper")
class EmbeddingHelper:
    def __init__(self, embedding, start_tokens, end_token, *settings, **named_settings):
        if is_users_function(embedding):
            self._step = embedding(as_tensor(start_tokens))
        else:
            self._step = tf.nn.embedding_lookup(embedding, start_tokens)


@export("tf1.contrib.seq2seq.BasicDecoder")
class BasicDecoder:
    def __init__(self, cell, helper, initial_state, output_layer=None):
        self._cell, self._helper, self._state = cell, helper, initial_state
        self._output_layer = output_layer


@export("tf1.contrib.seq2seq.dynamic_decode")
def dynamic_decode(decoder, output_time_major=False, *settings, scope=None, **named_settings):
    """The first step stands for all. How many there are depends on the data."""
    default_graph()._complete = False
    if is_unknown(decoder) or not isinstance(decoder, BasicDecoder):
        return unknown()
    with variable_scope(scope, "decoder"):
        output, state = decoder._cell(decoder._helper._step, decoder._state)
        if decoder._output_layer is not None:
            output = decoder._output_layer(output)
    scores = decoded_steps(output, output_time_major)
    result = _Output(scores, tf.argmax(scores, -1, output_type="int32"))
    return result, state, tf.argmax(output, -1, output_type="int32")


@export("tf1.{contrib.legacy_seq2seq,nn.seq2seq}.rnn_decoder")
def rnn_decoder(decoder_inputs, initial_state, cell, loop_function=None, scope=None):
    return static_rnn(cell, decoder_inputs, initial_state, scope=scope or "rnn_decoder")
