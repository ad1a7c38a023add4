"""What lets a public training script run in seconds, offline. It runs inside each real framework.

Downloads are replaced by zeros of the real shapes, and long training is cut to its first and last steps.
It must work on Python 3.6.
"""

import builtins
import itertools
import json
import sys
import types

import numpy as np

_IMAGE_SETS = {
    "mnist": (60000, (28, 28), (), 10),
    "fashion_mnist": (60000, (28, 28), (), 10),
    "cifar10": (50000, (32, 32, 3), (1,), 10),
}
_TEXT_SETS = {"imdb": (25000, 25000, 2), "reuters": (8982, 2246, 46)}


def _labels(rows, shape, classes):
    return (np.arange(rows) % classes).astype("uint8").reshape((rows, *shape))


def _image_loader(rows, shape, label_shape, classes):
    def load_data(*args, **kwargs):
        parts = (rows, 10000)
        return tuple(
            (np.zeros((n, *shape), "uint8"), _labels(n, label_shape, classes)) for n in parts
        )

    return load_data


def _text_loader(train, test, classes):
    def texts(rows):
        found = np.empty(rows, object)
        found[:] = [[1] * (3 + row % 5) for row in range(rows)]
        return found

    def load_data(*args, **kwargs):
        return tuple((texts(n), _labels(n, (), classes).astype("int64")) for n in (train, test))

    return load_data


def _replace_mnist_files():
    from tensorflow.contrib.learn.python.learn.datasets import base, mnist

    def rows(file):
        return 60000 if "train" in file.name else 10000

    def fetch(name, folder, url):
        open(name, "w").close()
        return name

    def labels(file, one_hot=False, num_classes=10):
        found = _labels(rows(file), (), 10)
        return np.eye(10)[found] if one_hot else found

    base.maybe_download = fetch
    mnist.extract_images = lambda file: np.zeros((rows(file), 28, 28, 1), "uint8")
    mnist.extract_labels = labels


def _shortened(method, is_training):
    """Arrays of one length keep a full batch and what the last batch would be."""

    def run(self, x=None, y=None, *args, **kwargs):
        groups = [part if isinstance(part, list) else [part] for part in (x, y)]
        arrays = [a for group in groups for a in group if a is not None]
        plain = not args and all(isinstance(a, np.ndarray) and a.ndim for a in arrays)
        if plain and len({len(a) for a in arrays}) == 1 and not kwargs.get("validation_split"):
            batch = kwargs.get("batch_size") or 32
            keep = batch + len(arrays[0]) % batch
            x, y = (
                [a[:keep] for a in p] if isinstance(p, list) else p if p is None else p[:keep]
                for p in (x, y)
            )
        if is_training:
            kwargs["epochs"] = 1
            held = kwargs.get("validation_data")
            if isinstance(held, tuple) and all(isinstance(a, np.ndarray) for a in held):
                if len({len(a) for a in held}) == 1:
                    batch = kwargs.get("batch_size") or 32
                    kwargs["validation_data"] = tuple(a[: batch + len(a) % batch] for a in held)
        return method(self, x, y, *args, **kwargs)

    return run


def first_and_last(iterable):
    if isinstance(iterable, range):
        return iterable if len(iterable) <= 3 else [iterable[0], iterable[1], iterable[-1]]
    return itertools.islice(iterable, 3)


def note_shape(file_name, line, name, value):
    shape = getattr(value, "shape", None)
    if isinstance(value, type) or type(value).__name__ == "Proxy":
        return
    if hasattr(value, "dtype") and shape is not None and getattr(shape, "dims", ()) is not None:
        sizes = shape.as_list() if hasattr(shape, "as_list") else [s and int(s) for s in shape]
        with open("shapes.jsonl", "a") as file:
            file.write(json.dumps([file_name, line, name, sizes]) + "\n")


def provide(name, **members):
    """Stand in for a package that a script uses only to download or to log."""
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)


def install(keras):
    builtins.first_and_last, builtins.note_shape = first_and_last, note_shape
    if "torchvision" in sys.modules:
        import torch_stand_ins

        torch_stand_ins.install()
    if "flax" in sys.modules:
        import flax_stand_ins

        flax_stand_ins.install()
    tensorflow = sys.modules.get("tensorflow")
    if not hasattr(tensorflow, "keras"):
        return
    for module in {keras, tensorflow.keras}:
        for name, facts in _IMAGE_SETS.items():
            getattr(module.datasets, name).load_data = _image_loader(*facts)
        for name, facts in _TEXT_SETS.items():
            getattr(module.datasets, name).load_data = _text_loader(*facts)
    keras.Model.fit = _shortened(keras.Model.fit, True)
    keras.Model.evaluate = _shortened(keras.Model.evaluate, False)
    if hasattr(tensorflow, "contrib"):
        _replace_mnist_files()
