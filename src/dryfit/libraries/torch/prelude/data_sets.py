"""`torch.utils.data`: the datasets that users subclass, and those that combine others."""

from dryfit.intrinsics import (
    axis_of,
    differ,
    either,
    export,
    fault,
    is_constant,
    is_tensor,
    is_unknown,
    new_size,
    noted,
    repeated,
    require_equal,
    shape_of,
    show,
    unknown,
)
from torch.utils.data.internal import row_at


@export("torch.utils.data.Dataset")
class Dataset:
    """A `_labelled_getitem` can give an item that knows the largest label of all items.

    That holds of a batch only if a loader reads the whole dataset, and through this very method.
    """

    _labelled_getitem = None

    def __init__(self, *args, **options):
        pass

    def __add__(self, other):
        return ConcatDataset([self, other])


@export("torch.utils.data.IterableDataset")
class IterableDataset(Dataset):
    def __add__(self, other):
        return ChainDataset([self, other])


def _require_rows(rows, count, what, *culprits):
    require_equal(
        rows,
        count,
        "sample-count",
        f"{what} cannot make one dataset: they have {rows} and {count} rows",
        *culprits,
        advice="give each of them one row per sample, and split all of them alike",
        raises="AssertionError ValueError",
    )


@export("torch.utils.data.TensorDataset")
class TensorDataset(Dataset):
    def __init__(self, *tensors):
        self.tensors = tensors
        shaped = [tensor for tensor in tensors if is_tensor(tensor) and shape_of(tensor) != ()]
        for other in shaped[1:]:
            what = f"tensors of the shapes {show(shaped[0])} and {show(other)}"
            _require_rows(axis_of(shaped[0], 0), axis_of(other, 0), what)

    def __len__(self):
        return len(self.tensors[0])

    def __getitem__(self, index, labelled=False):
        return tuple([row_at(t, index) if labelled else t[index] for t in self.tensors])

    _labelled_getitem = __getitem__


@export("torch.utils.data.StackDataset")
class StackDataset(Dataset):
    def __init__(self, *args, **kwargs):
        self.datasets = args or kwargs
        parts = list(args or kwargs.values())
        self._length = len(parts[0])
        for other in parts[1:]:
            _require_rows(self._length, len(other), "the parts")

    def __len__(self):
        return self._length

    def __getitem__(self, index):
        if isinstance(self.datasets, dict):
            return {name: part[index] for name, part in self.datasets.items()}
        return tuple([part[index] for part in self.datasets])


@export("torch.utils.data.ConcatDataset")
class ConcatDataset(Dataset):
    def __init__(self, datasets):
        self.datasets = list(datasets)
        self.cumulative_sizes = []
        total = 0
        for part in self.datasets:
            total = total + len(part)
            self.cumulative_sizes.append(total)
        self._length = total

    def __len__(self):
        return self._length

    def __getitem__(self, idx):
        if not is_constant(len(self.datasets)):
            return unknown()
        if not is_constant(idx) or not is_constant(self._length):
            return either(*[part[any_index(len(part))] for part in self.datasets])
        if idx < 0:
            idx = idx + self._length
        for part in self.datasets:
            if idx < len(part):
                return part[idx]
            idx = idx - len(part)
        raise IndexError


def any_index(length):
    return new_size("data", 0, length - 1, "i")


@export("torch.utils.data.ChainDataset")
class ChainDataset(IterableDataset):
    def __init__(self, datasets):
        self.datasets = datasets

    def __len__(self):
        return sum([len(part) for part in self.datasets])

    def __iter__(self):
        for part in self.datasets:
            yield from part


@export("torch.utils.data.Subset")
class Subset(Dataset):
    """`_drawn` holds the indices if they were drawn at random, so that every class is among them."""

    _drawn = None

    def __init__(self, dataset, indices):
        self.dataset = dataset
        self.indices = indices

    def __len__(self):
        return len(self.indices)

    def __getitem__(self, idx):
        if not is_unknown(idx) and isinstance(idx, (list, slice)):
            return unknown()
        return self.dataset[self.indices[idx]]


def _lengths(total, fractions):
    """Each part is rounded down, and what that leaves is dealt out in turn."""
    if not is_constant(total) or True in [is_unknown(part) for part in fractions]:
        return [new_size("length", 0, total, "n") for _ in fractions]
    lengths = [int(total * part) for part in fractions]
    left = total - sum(lengths)
    count = len(lengths)
    lengths = [size + (left + count - 1 - index) // count for index, size in enumerate(lengths)]
    return [noted(size, f"this split gives a part {size} of the {total} rows") for size in lengths]


@export("torch.utils.data.random_split")
def random_split(dataset, lengths, generator=None):
    if is_unknown(lengths):
        return unknown()
    total = len(dataset)
    lengths = list(lengths)
    if True in [isinstance(part, float) is True for part in lengths if not is_unknown(part)]:
        lengths = _lengths(total, lengths)
    elif True in [is_unknown(part) for part in lengths]:
        lengths = [new_size("length", 0, total, "n") if is_unknown(n) else n for n in lengths]
    elif differ(sum(lengths), 1) and differ(sum(lengths), total):
        fault(
            "split-size",
            f"the parts add up to {sum(lengths)} rows, but the dataset has {total}",
            *lengths,
            total,
            advice=f"the last length must be what the others leave: {total - sum(lengths[:-1])}",
            raises="ValueError",
        )
    elif is_constant(sum(lengths)) and sum(lengths) == 1:
        lengths = _lengths(total, lengths)
    parts = []
    for length in lengths:
        part = Subset(dataset, repeated([(any_index(total), length)]))
        part._drawn = part.indices
        parts.append(part)
    return parts
