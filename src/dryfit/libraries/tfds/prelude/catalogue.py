"""Loading a set by its name. Of one that is not listed here, the examples are unknown."""

from dryfit.intrinsics import export, is_unknown, map_nest, noted, tensor, unknown
from tf.internal import as_arrays, drawn, stacked
from tfds.internal import split_size

from dryfit.libraries.tensorflow.prelude.datasets import Dataset, dataset_of
from dryfit.libraries.tfds.prelude.sets import described

STATE = {"mocked": False}


class Description:
    """A part of a set's `info`. What it does not hold is unknown."""

    def __init__(self, **facts):
        for name, fact in facts.items():
            setattr(self, name, fact)


@export("tfds.decode.SkipDecoding")
class SkipDecoding:
    pass


class Builder:
    def __init__(self, name):
        self._name = name
        self._features, self._keys, self._sizes = described(name)
        self.info = Description(features=self._features, supervised_keys=self._keys)
        if self._sizes is not None:
            splits = {key: Description(num_examples=size) for key, size in self._sizes.items()}
            self.info.splits = splits

    def download_and_prepare(self, **options):
        pass

    def _example(self, supervised, decoders):
        if is_unknown(self._features) or is_unknown(decoders) or is_unknown(supervised):
            return unknown()

        def declaration(name, feature):
            if name in decoders:
                kept = isinstance(decoders[name], SkipDecoding) and name == "image"
                return tensor((), "string") if kept else unknown()
            return unknown() if is_unknown(feature) else feature._declared(STATE["mocked"])

        found = {name: declaration(name, feature) for name, feature in self._features.items()}
        return tuple([found[key] for key in self._keys]) if supervised else found

    def _split(self, split, batch_size, static):
        known = self._sizes is not None and not is_unknown(split) and not STATE["mocked"]
        count = split_size(split, self._sizes) if known else None
        if count is not None:
            count = noted(count, f"{self._name}'s split {split!r} has {count} examples")
        dataset = dataset_of(drawn(static), count, static)
        if is_unknown(batch_size):
            return unknown()
        if batch_size == -1:
            return stacked(drawn(static), len(dataset))
        return dataset if batch_size is None else dataset.batch(batch_size)

    def as_dataset(
        self, split=None, batch_size=None, as_supervised=False, decoders=None, **options
    ):
        if split is None and self._sizes is None:
            return unknown()
        if decoders is not None and (is_unknown(decoders) or not isinstance(decoders, dict)):
            decoders = unknown()
        static = self._example(as_supervised, {} if decoders is None else decoders)
        wanted = {key: key for key in self._sizes} if split is None else split
        return map_nest(lambda part: self._split(part, batch_size, static), wanted)


@export("tfds.builder")
def builder(name, **options):
    # A configuration may change the features.
    return Builder(unknown() if is_unknown(name) or "config" in options else name.partition(":")[0])


@export("tfds.load")
def load(name, split=None, *, with_info=False, builder_kwargs=None, **options):
    source = builder(name if builder_kwargs is None else unknown())
    data = source.as_dataset(split, **options)
    return (data, source.info) if with_info else data


@export("tfds.{split_for_jax_process,core.ReadInstruction}")
def split_for_process(split, *settings, **options):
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
