"""Keras's sources of batches from arrays and texts."""

from dryfit.intrinsics import (
    below,
    differ,
    export,
    fault,
    has,
    is_constant,
    repeated,
    tensor,
    unknown,
)
from tf.internal import as_arrays, as_element, elements_at, row_of, stacked, stream_items

from dryfit.libraries.keras.prelude.base import given
from dryfit.libraries.tensorflow.prelude.datasets import dataset_of


@export("keras.utils.{Sequence,PyDataset}")
class Sequence:
    def __init__(self, workers=1, use_multiprocessing=False, max_queue_size=10):
        self.workers = workers

    def on_epoch_begin(self):
        pass

    def on_epoch_end(self):
        pass

    def __iter__(self):
        for index in range(len(self)):
            yield self[index]

    def _batches(self, limit=None):
        count = len(self)
        if limit is not None and not below(count - 1, limit):
            return [(self[0], limit)]
        if is_constant(count) and count <= 1:
            return [(self[0], 1)] * count
        return [(self[0], count - 1), (self[count - 1], 1)]


class Batches(Sequence):
    """A sequence whose items are the batches of a dataset, as arrays."""

    def __init__(self, dataset):
        self._dataset = dataset._changed(as_arrays)

    def __len__(self):
        return len(self._dataset)

    def __getitem__(self, index):
        position = index + len(self) if below(index, 0) else index
        return elements_at(self._dataset._stream, position, "IndexError")[-1]

    def __iter__(self):
        return stream_items(self._dataset._stream)

    def _batches(self, limit=None):
        return (self._dataset if limit is None else self._dataset.repeat())._batches(limit)


def require_as_many(inputs, labels):
    if differ(len(inputs), len(labels)):
        message = f"there are {len(inputs)} samples but {len(labels)} labels"
        advice = "give one label per sample, and split both arrays alike"
        fault("sample-count", message, len(inputs), len(labels), advice=advice)


def _row(data):
    return row_of(as_element(data))


def _windows(data, length):
    return stacked(_row(data), length)


@export("keras.preprocessing.TimeseriesGenerator")
class TimeseriesGenerator(Batches):
    def __init__(
        self,
        data,
        targets,
        length,
        sampling_rate=1,
        stride=1,
        start_index=0,
        end_index=None,
        shuffle=False,
        reverse=False,
        batch_size=128,
    ):
        require_as_many(data, targets)
        end = len(data) - 1 if end_index is None else end_index
        count = (end - start_index - length) // stride + 1
        if shuffle:
            count = (count + batch_size - 1) // batch_size * batch_size
        element = (_windows(data, (length + sampling_rate - 1) // sampling_rate), _row(targets))
        super().__init__(dataset_of(element, count).batch(batch_size))
        self.length, self.batch_size = length, batch_size


@export("keras.{utils,preprocessing}.timeseries_dataset_from_array")
def timeseries_dataset_from_array(
    data,
    targets,
    sequence_length,
    sequence_stride=1,
    sampling_rate=1,
    batch_size=128,
    shuffle=False,
    seed=None,
    start_index=None,
    end_index=None,
):
    end = len(data) if end_index is None else end_index
    starts = end - (start_index or 0) - (sequence_length - 1) * sampling_rate
    if sampling_rate != 1 and has("timeseries-window-spans-whole-steps"):
        starts -= sampling_rate - 1
    element = _windows(data, sequence_length)
    if given(targets):
        starts = min(starts, len(targets))
        element = (element, _row(targets))
    count = (starts + sequence_stride - 1) // sequence_stride
    dataset = dataset_of(element, count if is_constant(count) else None)
    return dataset if batch_size is None else dataset.batch(batch_size)


@export("keras.preprocessing.Tokenizer")
class Tokenizer:
    def __init__(self, num_words=None, *others, nb_words=None, **options):
        self.num_words = nb_words if num_words is None else num_words
        self.word_index = unknown(data=True)

    def fit_on_texts(self, texts):
        self.word_index = unknown(data=True)

    def texts_to_sequences(self, texts):
        return repeated([(unknown(data=True), len(texts))])

    def texts_to_matrix(self, texts, mode="binary"):
        columns = len(self.word_index) + 1 if self.num_words is None else self.num_words
        return tensor((len(texts), columns), "float64", "np.ndarray")

    def sequences_to_matrix(self, sequences, mode="binary"):
        return self.texts_to_matrix(sequences)
