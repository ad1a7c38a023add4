"""`functools`, `itertools`, `contextlib`, `operator` and tqdm."""

from dryfit.intrinsics import export, new_size, repeated, unknown


@export("functools.partial")
class Partial:
    _wraps_func = True

    def __init__(self, func, /, *args, **keywords):
        self.func, self.args, self.keywords = func, args, keywords

    def __call__(self, /, *args, **keywords):
        return self.func(*self.args, *args, **{**self.keywords, **keywords})


@export("functools.wraps", "six.wraps")
def wraps(wrapped, *args, **kwargs):
    return lambda wrapper: update_wrapper(wrapper, wrapped)


@export("functools.update_wrapper")
def update_wrapper(wrapper, wrapped, *args, **kwargs):
    wrapper.__name__, wrapper.__wrapped__ = getattr(wrapped, "__name__", unknown("str")), wrapped
    return wrapper


@export(
    "functools.{cache,total_ordering}",
    "abc.abstractmethod",
    "typing.{final,override,no_type_check}",
)
def unchanged(definition):
    return definition


@export("functools.lru_cache")
def lru_cache(maxsize=128, typed=False):
    return maxsize if callable(maxsize) else unchanged


@export("six.add_metaclass")
def add_metaclass(metaclass):
    return unchanged


@export("typing.cast")
def cast(kind, value):
    return value


@export("functools.cached_property")
class CachedProperty:
    def __init__(self, compute):
        self.compute = compute

    def __set_name__(self, owner, name):
        self.name = name

    def __get__(self, instance, owner):
        value = self.compute(instance)
        setattr(instance, self.name, value)
        return value


@export("operator.itemgetter")
def itemgetter(*keys):
    return lambda source: source[keys[0]] if len(keys) == 1 else tuple([source[k] for k in keys])


@export("itertools.count")
def count(start=0, step=1):
    while True:
        yield start
        start += step


@export("itertools.cycle")
def cycle(iterable):
    items = list(iterable)
    while True:
        yield from items


@export("itertools.repeat")
def repeat(item, times=None):
    return repeated([(item, new_size("length", 1 << 40) if times is None else times)], "iterator")


@export("itertools.chain")
class chain:
    def __new__(cls, *iterables):
        return cls.from_iterable(iterables)

    @staticmethod
    def from_iterable(iterables):
        return iter([item for iterable in iterables for item in iterable])


@export("itertools.islice")
def islice(iterable, *ends):
    return iter([item for item, _ in zip(iterable, count())][slice(*ends)])


@export("itertools.product")
def product(*iterables, repeat=1):
    rows = [()]
    for iterable in iterables * repeat:
        items = list(iterable)
        rows = [(*row, item) for row in rows for item in items]
    return iter(rows)


@export("itertools.accumulate")
def accumulate(iterable, func=lambda total, item: total + item):
    totals = []
    for item in iterable:
        totals.append(func(totals[-1], item) if totals else item)
    return iter(totals)


@export("itertools.pairwise")
def pairwise(iterable):
    items = list(iterable)
    later = items[1:]
    return zip(items, later)


class _Managed:
    """The interpreter runs a `with` block where the `__generator__` yields."""

    def __init__(self, generator):
        self.__generator__ = generator


@export("contextlib.contextmanager")
def contextmanager(function):
    return lambda *args, **kwargs: _Managed(function(*args, **kwargs))


@export("contextlib.{nullcontext,closing}")
class NullContext:
    def __init__(self, enter_result=None):
        self.enter_result = enter_result

    def __enter__(self):
        return self.enter_result

    def __exit__(self, *details):
        return False


@export("contextlib.suppress")
class Suppress(NullContext):
    def __init__(self, *exceptions):
        super().__init__()
        self.__catches__ = exceptions

    def __exit__(self, *details):
        return True


@export("tqdm.tqdm")
class Progress(NullContext):
    def __init__(self, iterable=None, *args, **settings):
        self.iterable, self.enter_result = iterable, self

    def __iter__(self):
        yield from self.iterable

    def __len__(self):
        return len(self.iterable)

    def update(self, *args, **kwargs):
        return None

    set_description = set_postfix = set_postfix_str = close = refresh = update


@export("tqdm.trange")
def trange(*ends, **settings):
    return Progress(range(*ends))
