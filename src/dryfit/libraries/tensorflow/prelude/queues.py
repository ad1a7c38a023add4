"""Version 1's readers and queues."""

from dryfit.intrinsics import (
    as_tensor,
    detach,
    dtype_of,
    export,
    flatten,
    is_unknown,
    record,
    tensor,
    unknown,
)
from tf.internal import (
    as_element,
    declared,
    drawn,
    fixed_record,
    map_along,
    operation,
    require_batchable,
    require_queued,
    row_of,
    stacked,
)

from dryfit.libraries.tensorflow.prelude.records import records_in


@export("tf1.train.string_input_producer")
class FileNames:
    def __init__(self, string_tensor, *settings, **named_settings):
        self._names = string_tensor

    def dequeue(self, name=None):
        return _dequeued(tensor((), "string"))


@export("tf1.{TFRecordReader,TextLineReader,WholeFileReader}")
class Reader:
    def __init__(self, *args, **options):
        pass

    def read(self, queue, name=None):
        names = queue._names if not is_unknown(queue) and isinstance(queue, FileNames) else None
        return _dequeued((tensor((), "string"), records_in(names)[0]))


@export("tf1.FixedLengthRecordReader")
class FixedLengthReader:
    def __init__(self, record_bytes, *settings, **named_settings):
        self._record = fixed_record(record_bytes)

    def read(self, queue, name=None):
        return _dequeued((tensor((), "string"), self._record))


def _dequeued(static):
    """Graph tensors that need no feed: a queue fills them."""
    return record(static, drawn, static)


@export("tf1.train.slice_input_producer")
def slice_input_producer(tensor_list, *others, **options):
    return _dequeued([row_of(as_element(detach(as_tensor(item)))) for item in tensor_list])


def _batch(tensors, batch_size, enqueue_many, shapes, smaller, pads=False):
    if is_unknown(tensors):
        return unknown()
    parts = as_element(detach(tensors if isinstance(tensors, dict) else tuple(tensors)))
    if shapes is not None:
        parts = map_along(lambda part, shape: declared(dtype_of(part), shape), parts, shapes)
    elif enqueue_many:
        parts = row_of(parts)
    if pads is False and shapes is None:
        require_batchable(parts)
    batches = _dequeued(stacked(parts, batch_size if smaller is False else None))
    if isinstance(tensors, dict):
        return batches
    return batches[0] if len(batches) == 1 else list(batches)


@export("tf1.train.batch")
def batch(
    tensors,
    batch_size,
    num_threads=1,
    capacity=32,
    enqueue_many=False,
    shapes=None,
    dynamic_pad=False,
    allow_smaller_final_batch=False,
    **options,
):
    return _batch(tensors, batch_size, enqueue_many, shapes, allow_smaller_final_batch, dynamic_pad)


@export("tf1.train.shuffle_batch")
def shuffle_batch(
    tensors,
    batch_size,
    capacity,
    min_after_dequeue,
    num_threads=1,
    seed=None,
    enqueue_many=False,
    shapes=None,
    allow_smaller_final_batch=False,
    **options,
):
    return _batch(tensors, batch_size, enqueue_many, shapes, allow_smaller_final_batch)


@export("tf.{queue.FIFOQueue,FIFOQueue}")
class Queue:
    def __init__(self, capacity, dtypes, shapes=None, names=None, *others, **options):
        self._parts = None
        if shapes is not None and names is None and not is_unknown(dtypes):
            self._declare(flatten(dtypes), shapes)

    def _declare(self, dtypes, shapes):
        """A lone shape need not be in a list. That form is not followed."""
        if isinstance(shapes, (list, tuple)) and len(shapes) == len(dtypes):
            if all(isinstance(shape, (list, tuple)) for shape in shapes):
                self._parts = [declared(*pair) for pair in zip(dtypes, shapes, strict=True)]

    def _put(self, vals, many):
        if self._parts is None or is_unknown(vals) or isinstance(vals, dict):
            return operation(vals)
        vals = vals if isinstance(vals, (list, tuple)) else [vals]
        if len(vals) != len(self._parts):
            return operation(vals)
        return operation(
            [require_queued(*pair, many) for pair in zip(vals, self._parts, strict=True)]
        )

    def enqueue(self, vals, name=None):
        return self._put(vals, False)

    def enqueue_many(self, vals, name=None):
        return self._put(vals, True)

    def _take(self, change):
        if self._parts is None:
            return unknown()
        parts = _dequeued(change(self._parts))
        return parts[0] if len(parts) == 1 else parts

    def dequeue(self, name=None):
        return self._take(list)

    def dequeue_many(self, n, name=None):
        return self._take(lambda parts: stacked(parts, n))


@export("tf.{queue.RandomShuffleQueue,RandomShuffleQueue}")
class RandomShuffleQueue(Queue):
    def __init__(self, capacity, min_after_dequeue, *others, **options):
        super().__init__(capacity, *others, **options)
