"""Taking a dataset's elements one by one: eagerly, or in the runs of a version-1 graph."""

import tensorflow as tf
from dryfit.intrinsics import (
    either,
    export,
    is_constant,
    is_tensor,
    is_unknown,
    map_nest,
    quietly,
    record,
    tensor,
    unknown,
)
from tf.internal import (
    declared,
    drawn,
    elements_at,
    hide_sizes,
    map_along,
    readers_behind,
    require_structure,
    skip_stream,
    stream_items,
)

from dryfit.libraries.tensorflow.prelude.tracing import is_tracing

STATE = {"graph_iterators": False}


def spec_of(static):
    def spec(leaf):
        return tf.TensorSpec(leaf.shape, leaf.dtype) if is_tensor(leaf) else unknown()

    return map_nest(spec, static)


def static_of(specs):
    return map_nest(
        lambda spec: spec if is_unknown(spec) else declared(spec.dtype, spec.shape), specs
    )


def note_reading(dataset):
    """A trace that reads a dataset does not see the sizes that vary."""
    if is_tracing():
        hide_sizes(dataset._stream, dataset._static)


class Iterator:
    def __init__(self, dataset):
        self._dataset = dataset
        self._position = 0

    def __iter__(self):
        return self

    def __runs__(self):
        stream = self._dataset._stream
        note_reading(self._dataset)
        if is_constant(self._position) and self._position > 0:
            stream = skip_stream(stream, self._position)
        return stream_items(stream)

    def _batches(self, limit=None):
        return self._dataset._batches(limit)

    def _take(self, at_end):
        """Amid a summarised loop the last element stands for all, since the first was seen."""
        element = elements_at(self._dataset._stream, self._position, at_end)[-1]
        note_reading(self._dataset)
        self._position += 1
        return element

    def __next__(self):
        return self._take("StopIteration")

    next = __next__

    def get_next(self, name=None):
        return self._take("OutOfRangeError")

    @property
    def element_spec(self):
        return self._dataset.element_spec


@export("tf1.data.Iterator", "tf.contrib.data.Iterator")
class GraphIterator:
    """It is the callee of its outputs' graph node: a call gives the running step's element."""

    def __init__(self, static, dataset=None):
        self._static = static
        self._dataset = self._declared = dataset
        self._position = 0
        self._chosen = None
        STATE["graph_iterators"] = True

    @staticmethod
    def from_structure(output_types, output_shapes=None, shared_name=None, output_classes=None):
        return GraphIterator(map_along(declared, output_types, output_shapes))

    @staticmethod
    def from_string_handle(string_handle, output_types, output_shapes=None, output_classes=None):
        return GraphIterator.from_structure(output_types, output_shapes)

    def _elements(self, position):
        if self._dataset is None or is_unknown(self._dataset):
            return [drawn(self._static)]
        return elements_at(self._dataset._stream, position, "OutOfRangeError")

    def __call__(self):
        return self._elements(0)[0] if self._chosen is None else self._chosen

    def get_next(self, name=None):
        if tf.executing_eagerly() is True and self._dataset is not None:
            self._position += 1
            return self._elements(self._position - 1)[-1]
        return record(self._static, self)

    def __iter__(self):
        return iter(self._dataset)

    def _start(self, dataset):
        self._dataset, self._position = dataset, 0
        if not is_unknown(dataset) and dataset._remake is not None:
            self._dataset = quietly(dataset._remake)

    def make_initializer(self, dataset, name=None):
        if not is_unknown(dataset) and dataset is not None and dataset is not self._declared:
            require_structure(self._static, dataset._static)
        return record(tensor(()), self._start, dataset)

    @property
    def initializer(self):
        return self.make_initializer(self._declared)

    def string_handle(self, name=None):
        return tensor((), "string")

    @property
    def output_shapes(self):
        return map_nest(lambda leaf: leaf.shape, self._static)

    @property
    def output_types(self):
        return map_nest(lambda leaf: leaf.dtype, self._static)


def each_batch(fetches, feeds, run, steps=1):
    """Call `run` for each kind of batch that this step can meet; with `None`, that any can."""
    readers = readers_behind(fetches, feeds) if STATE["graph_iterators"] is True else []
    if is_unknown(readers) or not readers:
        return run()
    options = [reader._elements(None if steps is None else reader._position) for reader in readers]
    results = []
    for index in range(max([len(elements) for elements in options])):
        for reader, elements in zip(readers, options, strict=True):
            reader._chosen = elements[min(index, len(elements) - 1)]
        results.append(run())
    for reader in readers:
        reader._chosen = None
        reader._position += 1
    return either(*results)
