"""Records in files: their datasets, their parsers, and version 1's readers and batching queues."""

from dryfit.intrinsics import (
    as_tensor,
    detach,
    dtype_of,
    export,
    is_unknown,
    record,
    tensor,
    unknown,
)
from tf.internal import as_element, declared, drawn, feature_of, map_along, row_of, stacked

from dryfit.libraries.tensorflow.prelude.datasets import Dataset, dataset_of


@export("tf.{data,contrib.data}.{TFRecordDataset,TextLineDataset,FixedLengthRecordDataset}")
def record_dataset(*args, **options):
    dataset = dataset_of(tensor((), "string"))
    return Dataset(dataset._stream, dataset._static, False)


@export("tf.data.experimental.CsvDataset")
def csv_dataset(filenames, record_defaults, *others, **options):
    return record_dataset().map(lambda line: tuple(decode_csv(line, record_defaults)))


@export("tf.{io.decode_csv,decode_csv}")
def decode_csv(records, record_defaults, *others, **options):
    return [feature_of(records, (), None) for _ in record_defaults]


@export("tf.{io.FixedLenFeature,FixedLenFeature}")
class FixedLenFeature:
    def __init__(self, shape, dtype, default_value=None):
        self.shape = shape
        self.dtype = dtype

    def _parsed(self, serialized):
        return feature_of(serialized, self.shape, self.dtype)


@export("tf.{io.FixedLenSequenceFeature,FixedLenSequenceFeature}")
class FixedLenSequenceFeature(FixedLenFeature):
    def __init__(self, shape, dtype, allow_missing=False, default_value=None):
        super().__init__(shape, dtype)

    def _parsed(self, serialized):
        return feature_of(serialized, self.shape, self.dtype, True)


@export("tf.{io.parse_example,parse_example,io.parse_single_example,parse_single_example}")
def parse_example(serialized, features, *others, **options):
    if is_unknown(features):
        return unknown()
    return {name: feature._parsed(serialized) for name, feature in features.items()}


@export("tf1.{TFRecordReader,TextLineReader,WholeFileReader,FixedLengthRecordReader}")
class Reader:
    def __init__(self, *args, **options):
        pass

    def read(self, queue, name=None):
        return _dequeued((tensor((), "string"), tensor((), "string")))


def _dequeued(static):
    """Graph tensors that need no feed: a queue fills them."""
    return record(static, drawn, static)


@export("tf1.train.slice_input_producer")
def slice_input_producer(tensor_list, *others, **options):
    return _dequeued([row_of(as_element(detach(as_tensor(item)))) for item in tensor_list])


def _batch(tensors, batch_size, enqueue_many, shapes, smaller):
    if is_unknown(tensors):
        return unknown()
    parts = as_element(detach(tensors if isinstance(tensors, dict) else tuple(tensors)))
    if shapes is not None:
        parts = map_along(lambda part, shape: declared(dtype_of(part), shape), parts, shapes)
    elif enqueue_many:
        parts = row_of(parts)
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
    return _batch(tensors, batch_size, enqueue_many, shapes, allow_smaller_final_batch)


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
