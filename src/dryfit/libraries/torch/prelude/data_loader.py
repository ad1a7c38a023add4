"""`DataLoader` and the samplers that tell it which items to fetch."""

from dryfit.intrinsics import as_size, export, is_unknown, new_size, noted, repeated, unknown
from torch.utils.data import default_collate
from torch.utils.data.internal import indexed_batches, single_items, streamed_batches

from dryfit.libraries.torch.prelude.data_processes import get_rank, get_world_size
from dryfit.libraries.torch.prelude.data_sets import Dataset, IterableDataset, Subset, any_index


@export("torch.utils.data.Sampler")
class Sampler:
    def __init__(self, data_source=None):
        pass


@export("torch.utils.data.SequentialSampler")
class SequentialSampler(Sampler):
    def __init__(self, data_source):
        self.data_source = data_source

    def __len__(self):
        return len(self.data_source)

    def __iter__(self):
        return iter(range(len(self)))


class Drawing(Sampler):
    """A sampler that draws `len(self)` of `_population()` positions."""

    def __len__(self):
        return as_size(self.num_samples)

    def __iter__(self):
        return repeated([(any_index(self._population()), len(self))], "iterator")


@export("torch.utils.data.RandomSampler")
class RandomSampler(Drawing):
    def __init__(self, data_source, replacement=False, num_samples=None, generator=None):
        self.data_source = data_source
        self.replacement = replacement
        self._num_samples = num_samples

    @property
    def num_samples(self):
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def _population(self):
        return len(self.data_source)


@export("torch.utils.data.WeightedRandomSampler")
class WeightedRandomSampler(Drawing):
    def __init__(self, weights, num_samples, replacement=True, generator=None):
        self.weights = weights
        self.num_samples = num_samples
        self.replacement = replacement

    def _population(self):
        return len(self.weights)


@export("torch.utils.data.SubsetRandomSampler")
class SubsetRandomSampler(Sampler):
    def __init__(self, indices, generator=None):
        self.indices = indices

    def __len__(self):
        return len(self.indices)

    def __iter__(self):
        return repeated([(self.indices[any_index(len(self))], len(self))], "iterator")


@export("torch.utils.data.DistributedSampler")
class DistributedSampler(Drawing):
    """Every rank gets the same number of rows: some are repeated, or with `drop_last` left out."""

    def __init__(
        self, dataset, num_replicas=None, rank=None, shuffle=True, seed=0, drop_last=False
    ):
        self.dataset = dataset
        self.num_replicas = get_world_size() if num_replicas is None else num_replicas
        self.rank = get_rank() if rank is None else rank
        self.shuffle, self.seed, self.drop_last, self.epoch = shuffle, seed, drop_last, 0
        rows, ranks = len(dataset), as_size(self.num_replicas)
        if is_unknown(drop_last):
            share = new_size("length", name="n")
        else:
            share = rows // ranks if drop_last else (rows + ranks - 1) // ranks
        self.num_samples = noted(share, f"each of {ranks} ranks gets {share} of the {rows} rows")
        self.total_size = share * ranks

    def _population(self):
        return len(self.dataset)

    def set_epoch(self, epoch):
        self.epoch = epoch


def _count_batches(rows, size, drop_last):
    if is_unknown(drop_last):
        return new_size("length", name="n")
    size = as_size(size)
    return rows // size if drop_last else (rows + size - 1) // size


def _drops(drop_last):
    """If it is not known, no short batch can be held against the program."""
    return is_unknown(drop_last) or bool(drop_last)


def _is_exactly(value, *classes):
    """A subclass of the user's may do anything else."""
    return not is_unknown(value) and type(value) in classes


@export("torch.utils.data.BatchSampler")
class BatchSampler(Sampler):
    def __init__(self, sampler, batch_size, drop_last):
        self.sampler = sampler
        self.batch_size = batch_size
        self.drop_last = drop_last

    def __len__(self):
        return _count_batches(len(self.sampler), self.batch_size, self.drop_last)

    def __iter__(self):
        indices = list(self.sampler)
        positions, drop = range(len(indices)), _drops(self.drop_last)
        return indexed_batches(indices, positions, self.batch_size, drop, list, True, None)


class Labelled:
    def __init__(self, dataset):
        self.dataset = dataset

    def __getitem__(self, index):
        return self.dataset._labelled_getitem(index, True)


def _with_labels(dataset):
    if is_unknown(dataset) or isinstance(dataset, Dataset) is not True:
        return dataset
    own = type(dataset)._labelled_getitem
    return Labelled(dataset) if own is not None and own is type(dataset).__getitem__ else dataset


def _selection(dataset, sampler):
    """What to fetch from, at which indices, whether in that order, and how many of them if not all."""
    drawn = None
    if _is_exactly(sampler, SubsetRandomSampler):
        return Subset(dataset, sampler.indices), range(len(sampler)), False, None
    if _is_exactly(sampler, SequentialSampler):
        count, ordered = len(sampler), True
    elif _is_exactly(sampler, RandomSampler, WeightedRandomSampler, DistributedSampler):
        count, ordered = sampler._population(), False
        if type(sampler) is not RandomSampler or sampler._num_samples is not None:
            drawn = len(sampler)
    else:
        indices = list(sampler)
        return Subset(dataset, indices), range(len(indices)), True, None
    if _is_exactly(dataset, Subset) and dataset._drawn is dataset.indices:
        whole = dataset.dataset
        return whole, range(len(whole)), False, count if drawn is None else drawn
    return dataset, range(count), ordered, drawn


@export("torch.utils.data.DataLoader")
class DataLoader:
    def __init__(
        self,
        dataset,
        batch_size=1,
        shuffle=None,
        sampler=None,
        batch_sampler=None,
        num_workers=0,
        collate_fn=None,
        pin_memory=False,
        drop_last=False,
        *others,
        **options,
    ):
        self.dataset = dataset
        self.num_workers = num_workers
        self.pin_memory = pin_memory
        self.drop_last = drop_last
        self.collate_fn = default_collate if collate_fn is None else collate_fn
        self._converts = collate_fn
        self._streams = not is_unknown(dataset) and isinstance(dataset, IterableDataset) is True
        if sampler is None:
            shuffled = is_unknown(shuffle) or shuffle
            sampler = RandomSampler(dataset) if shuffled else SequentialSampler(dataset)
        self.sampler = sampler
        self.batch_size = batch_size if batch_sampler is None else None
        if batch_sampler is None and (is_unknown(batch_size) or batch_size is not None):
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        self.batch_sampler = batch_sampler

    def __len__(self):
        return len(self.sampler if self.batch_sampler is None else self.batch_sampler)

    def __runs__(self):
        return self.__iter__()

    def __iter__(self):
        dataset, batches, collate = self.dataset, self.batch_sampler, self.collate_fn
        if is_unknown(batches):
            return unknown()
        if batches is None:
            return single_items(dataset, None if self._streams else self.sampler, self._converts)
        if type(batches) is not BatchSampler:
            return (collate([dataset[index] for index in indices]) for indices in batches)
        size, drop = batches.batch_size, _drops(batches.drop_last)
        if self._streams:
            alone = not is_unknown(self.num_workers) and (self.num_workers <= 1) is True
            return streamed_batches(dataset, size, drop, collate, alone, self)
        source, indices, ordered, drawn = _selection(dataset, batches.sampler)
        if self._converts is None:
            source = _with_labels(source)
        return indexed_batches(source, indices, size, drop, collate, ordered, drawn, self)


@export("torch.utils.data.get_worker_info")
def get_worker_info():
    """Workers are not followed one by one: together they yield what the main process would."""
    return None
