"""Loading a set of labelled images by its name."""

from dryfit.intrinsics import export, is_unknown, map_nest, noted, tensor, unknown
from tf.internal import as_arrays, declared, drawn, stacked
from tfds.internal import split_size

from dryfit.libraries.tensorflow.prelude.datasets import Dataset, dataset_of

# The shape of an image, the number of classes, the size of each split, and further features.
SETS = {
    "mnist": ((28, 28, 1), 10, {"train": 60000, "test": 10000}, ()),
    "fashion_mnist": ((28, 28, 1), 10, {"train": 60000, "test": 10000}, ()),
    "kmnist": ((28, 28, 1), 10, {"train": 60000, "test": 10000}, ()),
    "cifar10": ((32, 32, 3), 10, {"train": 50000, "test": 10000}, ("id",)),
    "cifar100": ((32, 32, 3), 100, {"train": 50000, "test": 10000}, ("id", "coarse_label")),
    "svhn_cropped": ((32, 32, 3), 10, {"train": 73257, "test": 26032, "extra": 531131}, ()),
    "horses_or_humans": ((300, 300, 3), 2, {"train": 1027, "test": 256}, ()),
    "rock_paper_scissors": ((300, 300, 3), 3, {"train": 2520, "test": 372}, ()),
    "beans": ((500, 500, 3), 3, {"train": 1034, "validation": 133, "test": 128}, ()),
    "tf_flowers": ((None, None, 3), 5, {"train": 3670}, ()),
    "cats_vs_dogs": ((None, None, 3), 2, {"train": 23262}, ("image/filename",)),
}
STATE = {"mocked": False}


class Description:
    """A part of a set's `info`. What it does not hold is unknown."""

    def __init__(self, **facts):
        for name, fact in facts.items():
            setattr(self, name, fact)


class Builder:
    def __init__(self, name):
        self._name = name
        self._image, self._classes, self._sizes, self._others = SETS[name]
        self.info = Description(
            features={
                "image": Description(shape=self._image),
                "label": Description(num_classes=self._classes),
            },
            splits={key: Description(num_examples=size) for key, size in self._sizes.items()},
        )

    def download_and_prepare(self, **options):
        pass

    def _split(self, split, batch_size, supervised):
        name = self._name
        count = None if is_unknown(split) or STATE["mocked"] else split_size(split, self._sizes)
        if count is not None:
            count = noted(count, f"{name}'s split {split!r} has {count} examples")
        image = declared("uint8", self._image)
        label = tensor((), "int64", top=None if STATE["mocked"] else self._classes - 1)
        static = (image, label)
        if not supervised:
            static = {"image": image, "label": label, **{key: unknown() for key in self._others}}
        dataset = dataset_of(drawn(static), count, static)
        if batch_size == -1:
            return stacked(drawn(static), len(dataset))
        return dataset if batch_size is None else dataset.batch(batch_size)

    def as_dataset(
        self, split=None, batch_size=None, as_supervised=False, decoders=None, **options
    ):
        if decoders is not None:
            return unknown()
        wanted = {key: key for key in self._sizes} if split is None else split
        return map_nest(lambda part: self._split(part, batch_size, as_supervised), wanted)


@export("tfds.builder")
def builder(name, **options):
    if is_unknown(name) or name.partition(":")[0] not in SETS:
        return unknown()
    return Builder(name.partition(":")[0])


@export("tfds.load")
def load(name, split=None, *, with_info=False, **options):
    source = builder(name)
    if is_unknown(source):
        return unknown()
    data = source.as_dataset(split, **options)
    return (data, source.info) if with_info else data


@export("tfds.split_for_jax_process")
def split_for_process(split, **options):
    """A share of the split, whose size depends on the number of processes."""
    return unknown("str")


@export("tfds.as_numpy")
def as_numpy(dataset):
    def converted(part):
        if not is_unknown(part) and isinstance(part, Dataset):
            return part._changed(as_arrays)
        return as_arrays(part)

    return map_nest(converted, dataset)


@export("tfds.testing.mock_data")
def mock_data(*args, **options):
    """Made-up examples stand in for the real ones, in another number."""
    STATE["mocked"] = True
    return unknown()
