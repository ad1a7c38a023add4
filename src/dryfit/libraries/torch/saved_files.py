"""`torch.save`, `torch.load` and safetensors: what the program wrote, or else what is on the disk."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from dryfit.datafiles.arrays import StoredArray
from dryfit.interpreter import Machine
from dryfit.libraries.common import saved
from dryfit.libraries.common.files import path_text
from dryfit.libraries.registry import function
from dryfit.libraries.stdlib.objects import deep_copy
from dryfit.libraries.torch.saved_states import has_tied_weights, load_state, state_of
from dryfit.sizes import Origin, traced
from dryfit.sizes.origins import NOTE
from dryfit.values import DictValue, Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import Runs, read
from dryfit.values.dtypes import dtype_named

_MOST_VALUES = 50_000
_DEEPEST = 16
_LONGEST_LIST = 512


class _Content:
    """What a file holds: values that the program saved, or with `stored` what a reader found."""

    def __init__(self, value: object, stored: bool = False) -> None:
        self.value, self.stored = value, stored


def _outline(value: Value, seen: set[int]) -> Hashable:
    """Equal for objects that differ at most in the plain numbers and strings that they hold."""
    if isinstance(value, Tensor):
        return value.shape, value.dtype
    if isinstance(value, (DictValue, Instance)) and id(value) not in seen:
        seen.add(id(value))
        parts = tuple([(key, _outline(read(item), seen)) for key, item in value.cells.items()])
        return getattr(value, "cls", None), parts
    if isinstance(value, ListValue) and id(value) not in seen:
        seen.add(id(value))
        kinds = tuple(dict.fromkeys([_outline(run.item, seen) for run in value.runs]))
        return "list", kinds, value.length if any(kinds) else None
    return tuple([_outline(item, seen) for item in value]) if isinstance(value, tuple) else None


def _shared(kept: Value, new: Value, seen: set[int]) -> Value:
    """What two saves of the same outline agree on. `kept` is a private copy, and is changed."""
    if isinstance(kept, (DictValue, Instance)) and isinstance(new, (DictValue, Instance)):
        if id(kept) not in seen:
            seen.add(id(kept))
            for key, item in list(kept.cells.items()):
                kept.cells[key] = _shared(item, read(new.cells.get(key)), seen)
        return kept
    if isinstance(kept, Tensor):
        kept.values = kept.top = None
        return kept
    if isinstance(kept, tuple) and isinstance(new, tuple) and type(kept) is tuple:
        return tuple([_shared(a, b, seen) for a, b in zip(kept, new, strict=True)])
    if isinstance(kept, ListValue) and isinstance(new, ListValue):
        mine, theirs = kept.contents, new.contents
        if isinstance(mine, Runs) or isinstance(theirs, Runs) or len(mine) != len(theirs):
            return Unknown()
        pairs = zip(mine, theirs, strict=True)
        return ListValue(
            [_shared(a, b, seen) if type(a) is type(b) else Unknown() for a, b in pairs]
        )
    return kept if kept is new or kept == new else Unknown()


def _named(f: Value) -> tuple[Value, bool]:
    """The path of what may be an open file, and whether this is the first object that goes through it."""
    if not isinstance(f, Instance) or "_untouched_bytes" not in f.cells:
        return f, True
    first = read(f.cells["_untouched_bytes"]) is True
    f.cells.put("_untouched_bytes", False)
    return read(f.cells["name"]), first


@function("torch.save")
def save(cx: Machine, obj: Value, f: Value, *rest: Value, **options: Value) -> None:
    f, first = _named(f)
    if isinstance(obj, Unknown) or not first:
        saved.remember(cx, f, None)
        return
    identity = ("torch", path_text(f), _outline(obj, set()))
    earlier = cx.state("torch_saves")
    if identity in earlier:
        earlier[identity].value = _shared(earlier[identity].value, obj, set())
    else:
        earlier[identity] = _Content(deep_copy(cx, obj))
    saved.remember(cx, f, earlier[identity], identity)


class _Converter:
    """Abstract values for what a reader found."""

    def __init__(self, cx: Machine, label: str) -> None:
        self.cx, self.label, self.left = cx, label, _MOST_VALUES

    def noted(self, text: str) -> Origin:
        return Origin(NOTE, self.cx.here, (), f"{self.label} holds {text}")

    def value(self, thing: object, name: str = "", depth: int = _DEEPEST) -> Value:
        from dryfit.datafiles.torch_files import pickled_array

        self.left -= 1
        kind = "torch.Tensor"
        if (array := pickled_array(thing)) is not None:
            thing, kind = array, "np.ndarray"
        if isinstance(thing, StoredArray):
            origin = self.noted(f"{name or 'a tensor'} with shape {thing.shape}")
            shape = [traced(size, origin) for size in thing.shape]
            tensor = Tensor(shape, dtype_named(thing.dtype), kind=kind)
            tensor.origin = origin
            return tensor
        if thing is None or isinstance(thing, (bool, float, str)):
            return thing
        if isinstance(thing, int) and abs(thing) < 1 << 63:
            return traced(thing, self.noted(f"{name or 'the number'} = {thing}"))
        if not isinstance(thing, (dict, list, tuple)) or not depth or len(thing) > self.left:
            return Unknown()
        if isinstance(thing, dict):
            keys = [key for key in thing if isinstance(key, (str, int))]
            entries = [(key, self.value(thing[key], str(key)[:200], depth - 1)) for key in keys]
            return DictValue(entries, open=len(keys) < len(thing))
        if len(thing) > _LONGEST_LIST:
            return Unknown()
        items = [self.value(item, name, depth - 1) for item in thing]
        return tuple(items) if isinstance(thing, tuple) else ListValue(items)


def _recalled(cx: Machine, path: Value, reader: Callable[[str], object]) -> Value:
    content = saved.recall(cx, path, _Content, lambda file: _Content(reader(file), stored=True))
    if content is None:
        return Unknown()
    if content.stored:
        return _Converter(cx, saved.label_of(path)).value(content.value)
    return deep_copy(cx, content.value)


@function("torch.load")
def load(cx: Machine, f: Value, *rest: Value, **options: Value) -> Value:
    from dryfit.datafiles.torch_files import read_safetensors, read_torch_file

    f, first = _named(f)
    if not first:
        return Unknown()
    is_safe = (path_text(f) or "").endswith(".safetensors")
    return _recalled(cx, f, read_safetensors if is_safe else read_torch_file)


@function("safetensors.torch.save_file")
def save_file(cx: Machine, tensors: Value, filename: Value, metadata: Value = None) -> None:
    save(cx, tensors, filename)


@function("safetensors.torch.load_file")
def load_file(cx: Machine, filename: Value, device: Value = None, **options: Value) -> Value:
    from dryfit.datafiles.torch_files import read_safetensors

    return _recalled(cx, filename, read_safetensors)


@function("safetensors.torch.save_model")
def save_model(cx: Machine, model: Value, filename: Value, *rest: Value, **options: Value) -> None:
    state = state_of(cx, model) if isinstance(model, Instance) else Unknown()
    # Of weights that are tied, only one name is stored.
    save(cx, Unknown() if has_tied_weights(model) else state, filename)


@function("safetensors.torch.load_model")
def load_model(
    cx: Machine, model: Instance, filename: Value, strict: Value = True, device: Value = None
) -> Value:
    strict = Unknown() if has_tied_weights(model) else strict
    return load_state(cx, model, load_file(cx, filename), strict)
