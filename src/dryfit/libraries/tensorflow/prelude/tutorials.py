"""The MNIST reader and the vocabulary of TensorFlow 1's tutorials."""

from collections import namedtuple

from dryfit.intrinsics import export, is_unknown, new_size, noted, repeated, tensor, unknown

Datasets = namedtuple("Datasets", ["train", "validation", "test"])


class Digits:
    def __init__(self, count, one_hot, reshape):
        self.num_examples = count
        self._one_hot = one_hot
        side = noted(28, "MNIST's images are 28 by 28 pixels")
        flat = noted(784, "read_data_sets flattens each image to 784 values")
        self._image = (flat,) if reshape else (side, side, 1)
        self._classes = noted(10, "with one_hot=True, each label has 10 columns")
        self.images, self.labels = self.next_batch(count)

    def next_batch(self, batch_size, fake_data=False, shuffle=True):
        """It goes on into the next epoch, so that every batch is full."""
        images = tensor((batch_size, *self._image), None, "np.ndarray")
        if self._one_hot:
            return images, tensor((batch_size, self._classes), "float64", "np.ndarray")
        return images, tensor((batch_size,), "uint8", "np.ndarray", top=9)


@export(
    "tf.examples.tutorials.mnist.{input_data.read_data_sets,read_data_sets}",
    "tf.contrib.learn.{python.learn.datasets,datasets}.mnist.read_data_sets",
)
def read_data_sets(
    train_dir,
    fake_data=False,
    one_hot=False,
    dtype=None,
    reshape=True,
    validation_size=5000,
    **rest,
):
    if fake_data is not False:
        return unknown()
    train = noted(60000 - validation_size, "MNIST has 60000 training images, less the validation's")
    test = noted(10000, "MNIST has 10000 test images")
    return Datasets(*[Digits(count, one_hot, reshape) for count in (train, validation_size, test)])


@export("tf.contrib.learn.datasets.load_dataset")
def load_dataset(name, *settings, **named_settings):
    return read_data_sets(None) if not is_unknown(name) and name == "mnist" else unknown()


@export("tf.contrib.learn.preprocessing.VocabularyProcessor")
class VocabularyProcessor:
    def __init__(self, max_document_length, *settings, **named_settings):
        self.max_document_length = max_document_length

    def fit(self, raw_documents, unused_y=None):
        return self

    def transform(self, raw_documents, unused_y=None):
        listed = not is_unknown(raw_documents) and isinstance(raw_documents, (list, tuple))
        row = tensor((self.max_document_length,), "int64", "np.ndarray")
        return repeated([(row, len(raw_documents) if listed else new_size("length"))], "iterator")

    fit_transform = transform
