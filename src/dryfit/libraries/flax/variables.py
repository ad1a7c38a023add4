"""A Linen module's parameters and variables. `apply` demands the parameters that `init` would make."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.flax.modules import scope_of
from dryfit.libraries.flax.scopes import Scope, selects
from dryfit.libraries.flax.serialization import is_restored
from dryfit.libraries.jax.tracing import ARRAY, derived_array
from dryfit.libraries.numpy.arguments import new_array
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Undecided, require_equal, show
from dryfit.sizes import Size, origin_of
from dryfit.values import MISSING, DictValue, Instance, Tensor, Unknown, Value
from dryfit.values.containers import read

_SAME_INPUT = "initialise the model with an input like this one; only the batch may differ"
_SHARED = "a layer that is called twice shares its parameters: make a second layer"
_OTHER_MODEL = "build the model with the sizes that it was saved with, or leave that layer out"


def _place(cx: Machine, module: Instance, name: Value) -> Scope:
    scope = scope_of(cx, module)
    for step in name.split("/") if isinstance(name, str) else [name]:
        scope = scope.child(step)
    return scope


def _absent(place: Scope, collection: Value) -> Mismatch:
    run, name = place.run, "/".join(place.path or ())
    assert isinstance(run.variables, DictValue)
    tree = run.variables.get(collection)
    if tree is MISSING:
        held = ", ".join(repr(key) for key, _ in run.variables.entries()) or "nothing"
        message = f"`{name}` needs the collection {collection!r}, but the variables hold {held}"
        advice = f"pass the collections by name, as in `{{{collection!r}: {collection}}}`"
    elif isinstance(tree, DictValue) and collection in tree.cells:
        message = f"the variables hold {collection!r} inside {collection!r}, so `{name}` is missing"
        advice = "`init` gives all the collections already: pass its result as it is"
    else:
        message = f"the collection {collection!r} holds no `{name}`"
        advice = "initialise the same model, along a path that calls this layer"
    return Mismatch("checkpoint-name", message, run.made, advice=advice)


def _require_writable(cx: Machine, place: Scope, collection: Value) -> None:
    if selects(place.run.mutable, collection) is False and place.run.is_judged(cx):
        place.run.trusted = False
        raise _absent(place, collection)


def _require_fit(place: Scope, stored: Tensor, needed: Tensor) -> None:
    name = "/".join(place.path or ())

    def fault(*sizes: Size) -> Mismatch:
        place.run.trusted = False
        rule, advice, verb = "layer-input", _SAME_INPUT, "was initialised as"
        if is_restored(stored):
            rule, advice, verb = "checkpoint-shape", _OTHER_MODEL, "was restored as"
        elif place.run.initializing is not False:
            advice = _SHARED
        message = f"`{name}` {verb} {show(stored.shape)}, but here it must be {show(needed.shape)}"
        return Mismatch(rule, message, *sizes, stored, place.run.made, advice=advice)

    if len(stored.dims) != len(needed.dims):
        raise fault()
    for had, wanted in zip(stored.dims, needed.dims, strict=True):
        require_equal(had, wanted, fault)


@function("flax.internal.parameter")
def parameter(cx: Machine, module: Instance, name: Value, initial: Value) -> Value:
    """The parameter for which the initializer gives this value. It can have no other shape."""
    place = _place(cx, module, name)
    run, stored = place.run, place.stored("params")
    if stored is MISSING:
        _require_writable(cx, place, "params")
        kept = initial
        if isinstance(initial, Tensor):
            kept = initial.like()
            kept.kind, kept.origin = ARRAY, origin_of(run.made)
        place.put(cx, "params", kept)
        return initial
    if place.path is None:
        run.complete = False
    elif isinstance(initial, Tensor) and initial.shape is not None and run.is_judged(cx):
        needed = place.stacked(cx, "params", initial)
        if isinstance(stored, Unknown):
            stored = run.assumed.get(place.path)
            run.assumed.put(place.path, needed)
        if isinstance(stored, Tensor) and isinstance(needed, Tensor) and stored.shape is not None:
            _require_fit(place, stored, needed)
    return place.get(cx, "params") if isinstance(initial, Unknown) else initial


@function("flax.internal.new_weight")
def new_weight(cx: Machine, shape: Value, dtype: Value = None) -> Tensor:
    try:
        made = new_array(shape, "float32" if dtype is None else None)
    except Undecided:
        made = Tensor(None)
    return derived_array(cx, made)


@function("flax.internal.weight")
def weight(cx: Machine, module: Instance, name: Value, shape: Value) -> Value:
    """A parameter of one of Flax's own layers. Slashes in the name stand for layers inside it."""
    return parameter(cx, module, name, new_weight(cx, shape, read(module.cells.get("dtype"))))


@function("flax.internal.declare")
def declare(cx: Machine, module: Instance, collection: Value, name: Value, make: Value) -> None:
    place = _place(cx, module, name)
    if place.path is None:
        place.run.complete = False
    elif place.stored(collection) is MISSING:
        _require_writable(cx, place, collection)
        place.put(cx, collection, cx.call(make))


@function("flax.internal.has_variable")
def has_variable(cx: Machine, module: Instance, collection: Value, name: Value) -> Value:
    found = _place(cx, module, name).stored(collection)
    return Unknown(kind="bool") if isinstance(found, Unknown) else found is not MISSING


@function("flax.internal.get_variable")
def get_variable(
    cx: Machine, module: Instance, collection: Value, name: Value, default: Value = None
) -> Value:
    found = _place(cx, module, name).get(cx, collection)
    return default if found is MISSING else found


@function("flax.internal.put_variable")
def put_variable(
    cx: Machine, module: Instance, collection: Value, name: Value, value: Value
) -> None:
    _place(cx, module, name).put(cx, collection, value)


@function("flax.internal.is_mutable")
def is_mutable(cx: Machine, module: Instance, collection: Value) -> Value:
    answer = selects(scope_of(cx, module).run.mutable, collection)
    return Unknown(kind="bool") if answer is None else answer


@function("flax.internal.is_initializing")
def is_initializing(cx: Machine, module: Instance) -> Value:
    return scope_of(cx, module).run.initializing


@function("flax.internal.variables_of")
def variables_of(cx: Machine, module: Instance) -> Value:
    scope = scope_of(cx, module)
    if not isinstance(scope.run.variables, DictValue):
        return Unknown()
    found = [(name, scope.get(cx, name)) for name, _ in scope.run.variables.entries()]
    return DictValue([entry for entry in found if entry[1] is not MISSING], open=True)
