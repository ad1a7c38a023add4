"""The datasets that Keras downloads."""

import keras
from dryfit.intrinsics import export, is_constant, new_size, noted, tensor
from keras.internal import ragged_rows


def _array(shape, dtype, top=None):
    return tensor(shape, dtype, "np.ndarray", top=top)


def _counts(name, train, test):
    return (
        noted(train, f"{name} has {train} training samples"),
        noted(test, f"{name} has {test} test samples"),
    )


def _split(name, total, test_split):
    if not isinstance(test_split, (int, float)):
        return new_size("length"), new_size("length")
    train = int(total * (1 - test_split))
    return _counts(name, train, total - train)


def _top(name, classes):
    return noted(classes - 1, f"{name}'s labels go up to {classes - 1}")


@export("keras.datasets.{mnist,fashion_mnist}.load_data")
def load_mnist(path=None):
    side, top = noted(28, "the images are 28 by 28, with no axis for channels"), _top("the set", 10)
    return tuple(
        (_array((count, side, side), "uint8"), _array((count,), "uint8", top))
        for count in _counts("the set", 60000, 10000)
    )


def _load_cifar(name, classes):
    side = noted(32, f"{name}'s images are 32 by 32")
    colours = noted(3, f"{name}'s images have 3 channels")
    first = keras.backend.image_data_format() == "channels_first"
    image = (colours, side, side) if first else (side, side, colours)
    column = noted(1, f"{name}'s labels come as one column")
    return tuple(
        (_array((count, *image), "uint8"), _array((count, column), None, _top(name, classes)))
        for count in _counts(name, 50000, 10000)
    )


@export("keras.datasets.cifar10.load_data")
def load_cifar10():
    return _load_cifar("CIFAR-10", 10)


@export("keras.datasets.cifar100.load_data")
def load_cifar100(label_mode="fine"):
    return _load_cifar("CIFAR-100", 100 if label_mode == "fine" else 20)


def _load_texts(name, counts, classes, words, maxlen):
    if maxlen is not None:
        counts = new_size("length"), new_size("length")
    top = None
    # Every word among the commonest occurs in both parts.
    if is_constant(words) and words <= 20000 and maxlen is None:
        top = noted(words - 1, f"the word numbers go up to {words - 1}", words)
    return tuple(
        (ragged_rows(count, top), _array((count,), "int64", _top(name, classes)))
        for count in counts
    )


@export("keras.datasets.imdb.load_data")
def load_imdb(path=None, num_words=None, skip_top=0, maxlen=None, *others, nb_words=None, **rest):
    words = nb_words if num_words is None else num_words
    return _load_texts("IMDB", _counts("IMDB", 25000, 25000), 2, words, maxlen)


@export("keras.datasets.reuters.load_data")
def load_reuters(path=None, num_words=None, skip_top=0, maxlen=None, test_split=0.2, **rest):
    return _load_texts("Reuters", _split("Reuters", 11228, test_split), 46, None, maxlen)


def _load_table(name, total, columns, dtype, test_split):
    columns = noted(columns, f"{name} has {columns} features")
    return tuple(
        (_array((count, columns), dtype), _array((count,), dtype))
        for count in _split(name, total, test_split)
    )


@export("keras.datasets.boston_housing.load_data")
def load_boston_housing(path=None, test_split=0.2, seed=113):
    return _load_table("Boston housing", 506, 13, "float64", test_split)


@export("keras.datasets.california_housing.load_data")
def load_california_housing(version="large", path=None, test_split=0.2, seed=113):
    total = 600 if version == "small" else 20640
    return _load_table("California housing", total, 8, None, test_split)
