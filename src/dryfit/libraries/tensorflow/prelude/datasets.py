"""`tf.data.Dataset`: a stream of real elements, and the element as a graph knows it."""

import tensorflow as tf
from dryfit.intrinsics import (
    as_size,
    at,
    either,
    export,
    flatten,
    is_constant,
    is_symbolic,
    is_tensor,
    is_unknown,
    map_nest,
    new_size,
    quietly,
    real,
    shape_of,
    tensor,
    unknown,
)
from tf.internal import (
    as_arrays,
    as_element,
    as_result,
    batch_stream,
    builds_graph,
    call_on,
    chain_streams,
    declared,
    drawn,
    element_count,
    filter_stream,
    first_element,
    flatten_stream,
    generated_stream,
    is_static,
    map_along,
    map_stream,
    padded,
    recount_stream,
    repeat_stream,
    row_count,
    row_of,
    shuffle_stream,
    skip_stream,
    stacked,
    stream_classes,
    stream_items,
    stream_of,
    take_stream,
    zip_streams,
)

from dryfit.libraries.tensorflow.prelude.iterators import (
    GraphIterator,
    Iterator,
    note_reading,
    spec_of,
    static_of,
)


def dataset_of(element, count=None, static=None, endless=False):
    """So many alike elements; `None` if their number is not known."""
    return Dataset(stream_of([(element, count)], endless), element if static is None else static)


def as_dataset(value):
    return dataset_of(unknown()) if is_unknown(value) or not isinstance(value, Dataset) else value


def _real(leaf):
    if not is_unknown(leaf) and isinstance(leaf, Dataset):
        return leaf if leaf._remake is None else leaf._remake()
    return real(leaf)


def _needs_feed(leaf):
    if not is_unknown(leaf) and isinstance(leaf, Dataset):
        return leaf._remake is not None
    return is_symbolic(leaf)


def step(method):
    """A step of a pipeline. One that depends on placeholders is taken again when they are fed."""

    def take(*args, **kwargs):
        result = method(*args, **kwargs)
        if builds_graph() and True in [_needs_feed(leaf) for leaf in flatten((args, kwargs))]:

            def again():
                return method(*map_nest(_real, args), **map_nest(_real, kwargs))

            result._remake = lambda: at(result, "when the iterator is initialised here", again)
        return result

    return take


@export("tf.data.Dataset", "tf.contrib.data.Dataset")
class Dataset:
    """`_counted` says whether TensorFlow itself knows the length."""

    _remake = None

    def __init__(self, stream, static, counted=True):
        self._stream = stream
        self._static = static
        self._counted = counted

    def _with(self, stream, counted=True):
        return Dataset(stream, self._static, self._counted and counted)

    def _batches(self, limit=None):
        return stream_classes(self._stream, limit)

    @property
    def _endless(self):
        return element_count(self._stream) is None

    def _changed(self, change):
        """Each element changed by a function that cannot fail."""
        return Dataset(map_stream(self._stream, change), change(self._static), self._counted)

    def __runs__(self):
        note_reading(self)
        return stream_items(self._stream)

    def __iter__(self):
        return Iterator(self)

    def __len__(self):
        count = element_count(self._stream)
        return new_size("length") if count is None else count

    def __bool__(self):
        return True

    @staticmethod
    @step
    def from_tensor_slices(tensors, name=None):
        element = as_element(tensors)
        count = row_count(element)
        return dataset_of(row_of(element), count)

    @staticmethod
    @step
    def from_tensors(tensors, name=None):
        return dataset_of(as_element(tensors), 1)

    @staticmethod
    @step
    def range(*args, output_type="int64", name=None):
        return dataset_of(tensor((), output_type), len(range(*[as_size(arg) for arg in args])))

    @staticmethod
    def counter(start=0, step=1, dtype="int64", name=None):
        return dataset_of(tensor((), dtype), 1, endless=True)

    @staticmethod
    def random(seed=None, rerandomize_each_iteration=None, name=None):
        return Dataset.counter()

    @staticmethod
    def list_files(file_pattern, shuffle=None, seed=None, name=None):
        return dataset_of(tensor((), "string"))

    @staticmethod
    @step
    def zip(*args, datasets=None, name=None):
        nest = datasets if not args else args[0] if len(args) == 1 else args
        if is_unknown(nest):
            return as_dataset(nest)
        nest = map_nest(as_dataset, tuple(nest) if isinstance(nest, list) else nest)
        stream = zip_streams(map_nest(lambda part: part._stream, nest))
        counted = False not in [part._counted for part in flatten(nest)]
        return Dataset(stream, map_nest(lambda part: part._static, nest), counted)

    @staticmethod
    def from_generator(
        generator,
        output_types=None,
        output_shapes=None,
        args=None,
        output_signature=None,
        name=None,
    ):
        if output_signature is None:
            static = map_along(declared, output_types, output_shapes)
        else:
            static = static_of(output_signature)
        undeclared = output_signature is None and output_shapes is None
        items = generator() if args is None else generator(*[_as_argument(arg) for arg in args])
        return Dataset(generated_stream(items, static, undeclared), static, False)

    @staticmethod
    def sample_from_datasets(datasets, weights=None, seed=None, **options):
        parts = [as_dataset(part) for part in datasets]
        element = either(*[first_element(recount_stream(part._stream, 1)) for part in parts])
        endless = True in [part._endless for part in parts]
        static = either(*[part._static for part in parts])
        return Dataset(stream_of([(element, None)], endless), static, False)

    @step
    def map(self, map_func, num_parallel_calls=None, deterministic=None, **options):
        def change(element):
            return as_result(call_on(map_func, element))

        stream = map_stream(self._stream, change)
        static = first_element(stream) if is_static(self._static) else quietly(change, self._static)
        return Dataset(stream, static, self._counted)

    @step
    def filter(self, predicate, name=None):
        return self._with(filter_stream(self._stream, predicate), False)

    @step
    def batch(self, batch_size, drop_remainder=False, *others, **options):
        stream = batch_stream(self._stream, batch_size, drop_remainder)
        size = batch_size if drop_remainder is True else None
        return Dataset(stream, stacked(self._static, size), self._counted)

    @step
    def padded_batch(
        self, batch_size, padded_shapes=None, padding_values=None, drop_remainder=False, name=None
    ):
        def pad(element):
            return map_along(padded, element, padded_shapes)

        def pad_real(leaf, target):
            return drawn(padded(leaf, target)) if shape_of(leaf) is None else padded(leaf, target)

        stream = map_stream(self._stream, lambda whole: map_along(pad_real, whole, padded_shapes))
        stream_classes(stream)
        even = Dataset(recount_stream(stream, element_count(stream)), pad(self._static))
        even._counted = self._counted
        return even.batch(batch_size, drop_remainder)

    def bucket_by_sequence_length(
        self, element_length_func, bucket_boundaries, bucket_batch_sizes, padded_shapes=None, **rest
    ):
        def pad(element):
            if rest.get("pad_to_bucket_boundary", False) is not False:
                element = map_nest(_of_any_size, element)
            return map_along(padded, element, padded_shapes)

        common = first_element(recount_stream(self._stream, 1))
        call_on(element_length_func, common)
        element = stacked(drawn(pad(common)), new_size("data", 1))
        static = stacked(pad(self._static), None)
        return Dataset(stream_of([(element, None)], self._endless), static, False)

    @step
    def unbatch(self, name=None):
        stream = map_stream(self._stream, lambda e: stream_of([(row_of(e), row_count(e))]))
        return Dataset(flatten_stream(stream), row_of(self._static), False)

    def rebatch(self, batch_size, drop_remainder=False, name=None):
        if isinstance(batch_size, (list, tuple)):
            return unknown()
        return self.unbatch().batch(batch_size, drop_remainder)

    @step
    def window(self, size, shift=None, stride=1, drop_remainder=False, name=None):
        size = as_size(size)
        shift = size if shift is None else as_size(shift)
        element = first_element(recount_stream(self._stream, 1))
        total = element_count(self._stream)

        def windows(length):
            return map_along(
                lambda leaf, static: dataset_of(leaf, length, static), element, self._static
            )

        if total is None:
            pairs = [(windows(size), 1)]
        elif (
            is_constant(total) and is_constant(size) and is_constant(shift) and is_constant(stride)
        ):
            full = max((total - (size - 1) * stride - 1) // shift + 1, 0)
            pairs = [(windows(size), full)]
            short = (total + shift - 1) // shift - full
            if drop_remainder is False and short > 0:
                # Of the windows that grow ever shorter, the first stands for all but the last.
                lengths = [total - full * shift, total - (full + short - 1) * shift]
                first, last = [windows((length + stride - 1) // stride) for length in lengths]
                middle = windows(new_size("data", 1, max(size - 1, 1)))
                pairs += [(first, 1), (middle, short - 2), (last, min(short - 1, 1))]
        else:
            pairs = [(windows(size), None)]
        return Dataset(stream_of(pairs, total is None), windows(size), self._counted)

    def _flat_map(self, map_func, ordered):
        def inner(element):
            return as_dataset(call_on(map_func, element))

        stream = map_stream(self._stream, lambda element: inner(element)._stream)
        static = as_dataset(quietly(inner, self._static))._static
        return Dataset(flatten_stream(stream, ordered), static, False)

    @step
    def flat_map(self, map_func, name=None):
        return self._flat_map(map_func, True)

    @step
    def interleave(self, map_func, *others, **options):
        return self._flat_map(map_func, False)

    @step
    def shuffle(self, buffer_size=None, *others, **options):
        return self._with(shuffle_stream(self._stream))

    @step
    def repeat(self, count=None, name=None):
        # An unknown count is as likely to be None.
        return self._with(repeat_stream(self._stream, None if is_unknown(count) else count))

    @step
    def take(self, count, name=None):
        return self._with(take_stream(self._stream, count))

    @step
    def skip(self, count, name=None):
        return self._with(skip_stream(self._stream, count))

    @step
    def shard(self, num_shards, index, name=None):
        total = element_count(self._stream)
        count = None if total is None else (total - index + num_shards - 1) // num_shards
        return self._with(recount_stream(self._stream, count))

    @step
    def concatenate(self, dataset, name=None):
        other = as_dataset(dataset)
        stream = chain_streams(self._stream, other._stream)
        return Dataset(
            stream, either(self._static, other._static), self._counted and other._counted
        )

    @step
    def enumerate(self, start=0, name=None):
        return self._changed(lambda element: (tensor((), "int64"), element))

    def cache(self, *args, **options):
        return self

    prefetch = with_options = snapshot = cache

    def unique(self, *args, **options):
        return self._with(recount_stream(self._stream, None), False)

    ignore_errors = take_while = unique

    def apply(self, transformation_func):
        return transformation_func(self)

    def reduce(self, initial_state, reduce_func, name=None):
        state = as_element(initial_state)
        for element, _ in self._batches():
            state = as_result(reduce_func(state, element))
        # A state may grow with each element, so that only a scalar's shape is certain.
        return map_nest(lambda leaf: leaf if _is_scalar(leaf) else unknown(), state)

    def get_single_element(self, name=None):
        return first_element(self._stream)

    def as_numpy_iterator(self):
        return Iterator(self._changed(as_arrays))

    def cardinality(self):
        count = element_count(self._stream)
        if not self._counted:
            return tensor((), "int64")
        return tf.constant(-1 if count is None else count, "int64")

    @property
    def element_spec(self):
        return spec_of(self._static)

    @property
    def output_shapes(self):
        return map_nest(lambda leaf: leaf.shape, self._static)

    @property
    def output_types(self):
        return map_nest(lambda leaf: leaf.dtype, self._static)

    def make_one_shot_iterator(self, shared_name=None):
        return GraphIterator(self._static, self)

    make_initializable_iterator = make_one_shot_iterator


def _of_any_size(leaf):
    shape = shape_of(leaf) if is_tensor(leaf) else None
    return unknown() if shape is None else declared(leaf.dtype, [None for _ in shape])


def _is_scalar(leaf):
    return is_tensor(leaf) and shape_of(leaf) == ()


def _as_argument(value):
    """A generator's argument arrives as an array, or as bytes."""
    if is_unknown(value) or isinstance(value, (int, float)):
        return value
    return unknown() if isinstance(value, str) else as_arrays(as_element(value))


@export("tf1.data.{make_one_shot_iterator,make_initializable_iterator}")
def make_iterator(dataset, shared_name=None):
    return as_dataset(dataset).make_one_shot_iterator()


@export("tf1.data.get_output_shapes")
def get_output_shapes(dataset_or_iterator):
    return dataset_or_iterator.output_shapes


@export("tf1.data.get_output_types")
def get_output_types(dataset_or_iterator):
    return dataset_or_iterator.output_types


@export("tf.data.experimental.Counter")
def counter(start=0, step=1, dtype="int64"):
    return Dataset.counter(start, step, dtype)


@export("tf.data.experimental.cardinality")
def cardinality(dataset):
    return dataset.cardinality()


@export("tf.{data.experimental,contrib.data}.get_single_element")
def get_single_element(dataset):
    return dataset.get_single_element()


@export("tf.{data.experimental,contrib.data}.sample_from_datasets")
def sample_from_datasets(datasets, weights=None, seed=None, **options):
    return Dataset.sample_from_datasets(datasets)


@export("tf.{data.experimental,contrib.data}.map_and_batch")
def map_and_batch(map_func, batch_size, num_parallel_batches=None, drop_remainder=False, **options):
    return lambda dataset: dataset.map(map_func).batch(batch_size, drop_remainder)


@export("tf.contrib.data.batch_and_drop_remainder")
def batch_and_drop_remainder(batch_size):
    return lambda dataset: dataset.batch(batch_size, True)


@export("tf.{data.experimental,contrib.data}.shuffle_and_repeat")
def shuffle_and_repeat(buffer_size, count=None, seed=None):
    return lambda dataset: dataset.shuffle(buffer_size).repeat(count)


@export("tf.{data.experimental,contrib.data}.parallel_interleave")
def parallel_interleave(map_func, *others, **options):
    return lambda dataset: dataset.interleave(map_func)


@export("tf.{data.experimental,contrib.data}.bucket_by_sequence_length")
def bucket_by_sequence_length(*args, **options):
    return lambda dataset: dataset.bucket_by_sequence_length(*args, **options)


@export("tf.{data.experimental,contrib.data}.unbatch")
def unbatch():
    return lambda dataset: dataset.unbatch()


@export("tf.{data.experimental,contrib.data}.ignore_errors")
def ignore_errors(log_warning=False):
    return lambda dataset: dataset.ignore_errors()


@export("tf.{data.experimental,contrib.data}.{prefetch_to_device,copy_to_device}")
def move_to_device(*args, **options):
    return lambda dataset: dataset


@export("tf.data.experimental.assert_cardinality")
def assert_cardinality(expected_cardinality):
    return lambda dataset: dataset.take(expected_cardinality)
