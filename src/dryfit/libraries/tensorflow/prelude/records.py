"""Records in files: writing them, their datasets and their parsers."""

import tensorflow as tf
from dryfit.intrinsics import (
    export,
    fault,
    is_constant,
    is_unknown,
    remember_written,
    same,
    shape_of,
    show,
    tensor,
    unknown,
    written,
)
from tf.internal import common_record, feature_of, is_text, record_tensor, serialized

from dryfit.libraries.tensorflow.prelude.datasets import Dataset, dataset_of


@export("tf.train.{BytesList,FloatList,Int64List}")
class ValueList:
    def __init__(self, value=None):
        self._values = unknown() if value is None else value


@export("tf.train.Feature")
class Feature:
    def __init__(self, bytes_list=None, float_list=None, int64_list=None):
        given = [held for held in (bytes_list, float_list, int64_list) if held is not None]
        self._values = given[0]._values if len(given) == 1 else unknown()


@export("tf.train.Features")
class Features:
    def __init__(self, feature=None):
        known = not is_unknown(feature) and isinstance(feature, dict)
        self._values = {name: held._values for name, held in feature.items()} if known else {}


@export("tf.train.Example")
class Example:
    def __init__(self, features=None):
        self._values = {} if features is None else features._values

    @property
    def features(self):
        """The program may change them through this."""
        self._values = {}
        return unknown()

    def SerializeToString(self, **options):
        return serialized(self._values)


@export("tf.{io,python_io}.TFRecordWriter")
class RecordWriter:
    def __init__(self, path, options=None):
        self._count, self._record = 0, None
        remember_written(path, self)

    def write(self, record):
        self._count += 1
        self._record = common_record(self._record, record)

    def __enter__(self):
        return self

    def close(self, *exception):
        pass

    __exit__ = flush = close


def records_in(filenames):
    """One record, and their number or `None`. Only a single file that was just written is known."""
    if not is_unknown(filenames) and isinstance(filenames, (list, tuple)):
        filenames = filenames[0] if same(len(filenames), 1) else None
    writer = written(filenames)
    if is_unknown(writer) or not isinstance(writer, RecordWriter):
        return tensor((), "string"), None
    count = writer._count
    return record_tensor(writer), count if is_constant(count) and count > 0 else None


@export("tf.{data,contrib.data}.TFRecordDataset")
def written_dataset(filenames, *others, **options):
    dataset = dataset_of(*records_in(filenames))
    return Dataset(dataset._stream, dataset._static, False)


@export("tf.{data,contrib.data}.{TextLineDataset,FixedLengthRecordDataset}")
def record_dataset(*args, **options):
    return written_dataset(None)


@export("tf.data.experimental.CsvDataset")
def csv_dataset(filenames, record_defaults, *others, **options):
    return record_dataset().map(lambda line: tuple(decode_csv(line, record_defaults)))


@export("tf.{data.experimental,contrib.data}.make_csv_dataset")
def make_csv_dataset(
    file_pattern, batch_size, column_names=None, column_defaults=None, label_name=None, **options
):
    """The features are known only where the call names the columns."""
    names, cell = options.get("select_columns") or column_names, tensor(())
    features = unknown()
    if not is_unknown(names) and names is not None and all(map(is_text, names)):
        features = {name: cell for name in names if name != label_name}
    rows = dataset_of(features if label_name is None else (features, cell))
    epochs = options.get("num_epochs")
    return (
        Dataset(rows._stream, rows._static, False).repeat(epochs).batch(batch_size, epochs is None)
    )


@export("tf.{io.decode_csv,decode_csv}")
def decode_csv(records, record_defaults, *others, **options):
    return [feature_of(records, (), None) for _ in record_defaults]


@export("tf.{io.FixedLenFeature,FixedLenFeature}")
class FixedLenFeature:
    def __init__(self, shape, dtype, default_value=None):
        self.shape = shape
        self.dtype = dtype

    def _parsed(self, records, name):
        return feature_of(records, self.shape, self.dtype, False, name)


@export("tf.{io.FixedLenSequenceFeature,FixedLenSequenceFeature}")
class FixedLenSequenceFeature(FixedLenFeature):
    def __init__(self, shape, dtype, allow_missing=False, default_value=None):
        super().__init__(shape, dtype)

    def _parsed(self, records, name):
        return feature_of(records, self.shape, self.dtype, True)


@export("tf.{io.VarLenFeature,VarLenFeature}")
class VarLenFeature:
    def __init__(self, dtype):
        self.dtype = dtype

    def _parsed(self, records, name):
        return tf.sparse.from_dense(feature_of(records, (), self.dtype, True))


@export("tf.{io.parse_single_example,parse_single_example}")
def parse_single_example(serialized, features, *others, **options):
    if shape_of(serialized):
        message = f"this parses one record, but is given {show(shape_of(serialized))} of them"
        fault("rank", message, serialized, advice="parse before batching, or use `parse_example`")
    return parse_example(serialized, features)


@export("tf.{io.parse_example,parse_example}")
def parse_example(serialized, features, *others, **options):
    if is_unknown(features):
        return unknown()
    return {name: feature._parsed(serialized, name) for name, feature in features.items()}
