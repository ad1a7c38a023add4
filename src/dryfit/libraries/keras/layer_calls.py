"""What happens around a layer's `call`: conversion, building, the input check and recording."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dryfit.graphs.nodes import detach
from dryfit.interpreter import Machine
from dryfit.interpreter.natives import recorded, substituted
from dryfit.libraries.intrinsics.reporting import quietly
from dryfit.libraries.keras.pinned_sizes import blaming_flattening, mark_flattened
from dryfit.libraries.registry import constant, function
from dryfit.shapes.checks import Mismatch, Pattern, Undecided, counted, require_equal, show
from dryfit.sizes import DYNAMIC, Origin, Place, Size, Sym, differ, origins_of, symbol, traced
from dryfit.sizes.origins import NOTE
from dryfit.values import (
    MISSING,
    Bound,
    DictValue,
    Function,
    Instance,
    ListValue,
    OpenShape,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.containers import read
from dryfit.values.conversions import as_items, as_pattern, as_tensor, static_size
from dryfit.values.structures import leaves, map_leaves, map_tensors, tensors_in
from dryfit.values.tensors import ShapeTuple, shape_tuple

_STATED = "_keras_shape"
_RETRACED = "retraced"
_RANKS_ONLY = "ranks only"
constant("keras._engine.RETRACED", _RETRACED)
constant("keras._engine.RANKS_ONLY", _RANKS_ONLY)


def title(layer: Value) -> str:
    """A layer or a model, as a message names it."""
    return f"the {layer.cls.name}" if isinstance(layer, Instance) else "the model"


@function("keras._engine.overrides")
def overrides(layer: Instance, name: str) -> bool:
    """Whether the method of this name is the user's own."""
    method = read(layer.cells[name]) if name in layer.cells else layer.cls.lookup(name)
    method = method.function if isinstance(method, Bound) else method
    return method is not MISSING and not (isinstance(method, Function) and method.module.library)


def _definition(method: Value) -> tuple[Function | None, bool]:
    """The function behind a method, even under `tf.function`, and whether it is bound."""
    bound = False
    while not isinstance(method, Function):
        if isinstance(method, Bound):
            method, bound = method.function, True
        elif isinstance(method, Instance) and "__wrapped__" in method.cells:
            method = read(method.cells["__wrapped__"])
        else:
            return None, bound
    return method, bound


def parameters_of(method: Value) -> tuple[list[str], bool]:
    """The parameters that a caller may name, and whether any other keyword is taken too."""
    found, bound = _definition(method)
    if found is None:
        return [], True
    spec = found.node.args
    names = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)]
    return names[bound:], spec.kwarg is not None


def converted(nest: Value, unknowns: bool) -> Value:
    """The nest with tensors in place of arrays, and perhaps of unknown values."""

    def convert(leaf: Value) -> Value:
        if (isinstance(leaf, Instance) and "__tensor__" in leaf.cells) or (
            unknowns and isinstance(leaf, Unknown)
        ):
            leaf = as_tensor(leaf)
        if isinstance(leaf, Tensor) and not leaf.kind.startswith("tf."):
            leaf = leaf.copy()
            leaf.kind = "tf.Tensor"
            leaf.dtype = "float32" if leaf.dtype == "float64" else leaf.dtype
        return leaf

    if isinstance(nest, Tensor) and nest.kind == "tf.Tensor":
        return nest
    return map_leaves(convert, nest)


def stated_shape(value: Value) -> Value:
    """The shape that its layer claims for a symbolic tensor, if that is not its real one."""
    return (value.extras or {}).get(_STATED) if isinstance(value, Tensor) else None


@function("keras._engine.static_shapes")
def static_shapes(nest: Value) -> Value:
    """The shapes that `build` is told, and that `output_shape` shows."""

    def static(leaf: Value) -> Value:
        if not isinstance(leaf, Tensor):
            return Unknown() if isinstance(leaf, Unknown) else None
        if (stated := stated_shape(leaf)) is not None:
            return stated
        if leaf.shape is None:
            return OpenShape(leaf.axes)
        return shape_tuple([static_size(size) for size in leaf.shape], leaf, "tf.TensorShape")

    return map_leaves(static, nest)


def _is_shape(value: Value) -> bool:
    if isinstance(value, ShapeTuple):
        return True
    items = value if isinstance(value, tuple) else getattr(value, "items", None)
    return items is not None and not all(
        isinstance(item, (tuple, ListValue, DictValue, OpenShape)) for item in items
    )


@function("keras._engine.tensors_shaped")
def tensors_shaped(cx: Machine, shapes: Value) -> Value:
    """A tensor for a static shape, or a nest of them for a nest of shapes."""
    if isinstance(shapes, DictValue):
        return DictValue([(key, tensors_shaped(cx, item)) for key, item in shapes.entries()])
    if isinstance(shapes, (tuple, ListValue)) and not _is_shape(shapes):
        return ListValue([tensors_shaped(cx, item) for item in as_items(shapes)])
    try:
        sizes = [symbol("None", DYNAMIC) if s is None else s for s in as_pattern(shapes)]
    except Undecided:
        return cx.stamp(Tensor(None, "float32"), "tf.Tensor")
    return cx.stamp(Tensor(sizes, "float32"), "tf.Tensor")


def _build(cx: Machine, layer: Instance, args: Sequence[Value], kwargs: dict[str, Value]) -> None:
    wanted, _ = parameters_of(cx.get_attribute(layer, "build"))
    shapes = [static_shapes(args[0])]
    if overrides(layer, "build") and len(wanted) != 1:
        # Keras 3 matches `query_shape` with the argument `query`.
        names, _ = parameters_of(cx.get_attribute(layer, "call"))
        given = {**dict(zip(names, args, strict=False)), **kwargs}
        named = [static_shapes(given.get(name.removesuffix("_shape"))) for name in wanted]
        shapes = named if named and named[0] is not None else shapes[: len(wanted)]
    cx.call_method(layer, "_build_once", *shapes)


def _check_spec(layer: Instance, spec: Instance, tensor: Tensor) -> None:
    shape = tensor.shape
    if shape is None:
        return
    ndim, low, high, axes, pattern = [
        read(spec.cells.get(name)) for name in ("ndim", "min_ndim", "max_ndim", "axes", "shape")
    ]
    if read(spec.cells.get("allow_last_axis_squeeze")):
        return
    rank = len(shape)
    for limit, words, fits in (
        (ndim, "", rank.__eq__),
        (low, "at least ", rank.__ge__),
        (high, "at most ", rank.__le__),
    ):
        if isinstance(limit, int) and not fits(int(limit)):
            needs = f"{words}{counted(limit, 'axis', 'axes')}"
            message = f"{title(layer)} needs {needs}, but is given {show(shape)}"
            raise Mismatch("layer-input", message, tensor)
    wanted = axes.entries() if isinstance(axes, DictValue) else []
    if isinstance(pattern, tuple):
        wanted += list(enumerate(pattern))[1:]
    for axis, size in wanted:
        if isinstance(axis, int) and -rank <= axis < rank and isinstance(size, (int, Sym)):

            def fault(given: Size, built: Size, axis: int = axis) -> Mismatch:
                where = "the last axis" if axis in (-1, rank - 1) else f"axis {axis}"
                message = (
                    f"{title(layer)} was built for {built} on {where}, but is given {show(shape)}"
                )
                return Mismatch("layer-input", message, given, built)

            require_equal(shape[axis], size, fault)


def _check_input(cx: Machine, layer: Instance, inputs: Value) -> None:
    specs, given = leaves(read(layer.cells.get("input_spec"))), leaves(inputs)
    for spec, tensor in zip(specs, given, strict=False) if len(specs) == len(given) else ():
        if isinstance(spec, Instance) and isinstance(tensor, Tensor):
            try:
                _check_spec(layer, spec, tensor)
            except Mismatch as mismatch:
                cx.fail(mismatch, [tensor], "tf.Tensor")


@contextmanager
def _mode(cx: Machine, **settings: Value) -> Iterator[None]:
    """Settings that last for one call, so that there is nothing for a branch to undo."""
    state = cx.state("keras")
    outer = {name: state.get(name) for name in settings}
    state.update(settings)
    try:
        yield
    finally:
        state.update(outer)


def _invoke(cx: Machine, layer: Instance, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
    """Run `call` with the `training` of the layers around, and a mask if there may be one."""
    method = cx.get_attribute(layer, "call")
    names, takes_any = parameters_of(method)
    state, kwargs = cx.state("keras"), dict(kwargs)
    passed = dict(zip(names, args, strict=False))
    training = passed.get("training", kwargs.pop("training", None))
    training = state.get("training") if training is None else training
    mask = kwargs.pop("mask", None)
    if mask is None and read(state.get("masks")) is not None:
        mask = Unknown("mask")
    found, _ = _definition(method)
    defaults = {} if found is None else found.defaults
    own = overrides(layer, "call")
    for name, value in (("training", training), ("mask", mask)):
        if name in passed or not (name in names or (takes_any and own and name == "training")):
            continue
        if value is not None or (name in names and name not in defaults):
            kwargs[name] = value
    if not own and not takes_any:
        kwargs = {name: value for name, value in kwargs.items() if name in names}
    with _mode(cx, training=training):
        return cx.call(method, args, kwargs)


def _claims(cx: Machine, layer: Instance, inputs: Value) -> Value:
    """Tensors of the shapes that a layer says it gives. Their sizes lead to where it says so."""
    claims = tensors_shaped(cx, cx.call_method(layer, "_stated_shape", static_shapes(inputs)))
    method = layer.cls.lookup("compute_output_shape")
    if isinstance(method, Function) and not method.module.library:
        body = method.node.body
        place = Place(method.module.path, body[-1] if isinstance(body, list) else body)
        says = "`compute_output_shape` says {}, and Keras takes its word"
    elif layer.cls.place is not None and not layer.cls.module.library:
        place = layer.cls.place
        says = "this class has no `compute_output_shape`, so Keras takes it to give {}"
    else:
        return claims

    def noted(claim: Tensor) -> Tensor:
        if claim.shape is None:
            return claim
        text = says.format(show(claim.shape))
        sizes = [traced(s, Origin(NOTE, place, origins_of([s]), text)) for s in claim.shape[1:]]
        result = Tensor((*claim.shape[:1], *sizes), claim.dtype, kind=claim.kind)
        result.origin = claim.origin
        return result

    return map_tensors(noted, claims)


def _stated(cx: Machine, result: Value, stated: Value) -> Value:
    """Outputs that remember the shapes that their layer claims for them."""
    claims = iter(leaves(stated))

    def claimed(leaf: Value) -> Value:
        claim = next(claims, None)
        if not isinstance(claim, Tensor) or claim.shape is None:
            return leaf
        if not isinstance(leaf, Tensor) or leaf.shape is None:
            return claim
        pattern: Pattern = tuple([static_size(size) for size in claim.shape])
        if len(pattern) == len(leaf.shape) and not any(map(differ, claim.shape, leaf.shape)):
            pairs = zip(leaf.shape, claim.shape, strict=True)
            known = leaf.rearranged([b if static_size(a) is None else a for a, b in pairs])
            return cx.stamp(known, "tf.Tensor", [leaf])
        leaf = leaf.copy()
        leaf.extras = {_STATED: shape_tuple(pattern, claim)}
        return leaf

    return map_leaves(claimed, result)


def _refuse_several(cx: Machine, layer: Instance, inputs: Value) -> None:
    tensors = tensors_in([inputs])
    if len(tensors) > 1 and all(t.shape for t in tensors) and not overrides(layer, "call"):
        message = f"{title(layer)} takes one tensor, but is given a list of {len(tensors)}"
        advice = "pick one or merge them; with return_state=True a layer gives its states too"
        cx.fail(Mismatch("layer-input", message, *tensors[:2], advice=advice), (), "tf.Tensor")


def _run(
    cx: Machine, layer: Instance, args: list[Value], kwargs: dict[str, Value], symbolic: bool
) -> Value:
    if isinstance(args[0], (tuple, ListValue)) and layer.cls.lookup("_one_input") is True:
        _refuse_several(cx, layer, args[0])
    if cx.get_attribute(layer, "built") is not True:
        _check_input(cx, layer, args[0])
        _build(cx, layer, args, kwargs)
    _check_input(cx, layer, args[0])
    states = symbolic and cx.call_method(layer, "_states_shape") is True
    if states and cx.profile.has("keras-stated-shape-replaces-call"):
        return _claims(cx, layer, args[0])
    result = _invoke(cx, layer, args, kwargs)
    if states and cx.profile.has("keras-keeps-stated-shapes"):
        return _stated(cx, result, _claims(cx, layer, args[0]))
    if symbolic and any(stated_shape(leaf) is not None for leaf in leaves(args[0])):
        # A wrong claim is passed on: each later layer states its shape from the claim before it.
        claimed = tensors_shaped(cx, static_shapes(args[0]))
        return _stated(cx, result, quietly(cx, cx.get_attribute(layer, "call"), claimed))
    if layer.cls.lookup("_pins_size") is True:
        return mark_flattened(layer, args[0], result)
    return result


@function("keras._engine.call_layer")
def call_layer(cx: Machine, layer: Instance, positional: Value, keywords: DictValue) -> Value:
    """A call on symbolic tensors runs on detached ones, and becomes one node of the graph."""
    args = list(as_items(positional))
    kwargs = {str(name): value for name, value in keywords.entries()}
    if not args:
        names, _ = parameters_of(cx.get_attribute(layer, "call"))
        first = next((name for name in (*names[:1], "inputs", "x") if name in kwargs), None)
        if first is None:
            raise Undecided
        args = [kwargs.pop(first)]
    if keywords.open:
        kwargs["**"] = Unknown()
    if cx.replay is not None:
        args, kwargs = substituted(cx, args, kwargs)
    args[0] = converted(
        args[0], layer.cls.lookup("_takes_unknown") is not True and not overrides(layer, "call")
    )
    sources = [tensor for tensor in tensors_in((*args, *kwargs.values())) if tensor.node]
    with blaming_flattening(cx):
        if not sources:
            return _run(cx, layer, args, kwargs, False)
        plain = {name: detach(value) for name, value in kwargs.items()}
        with _mode(cx, symbolic=True):
            result = _run(cx, layer, [detach(arg) for arg in args], plain, True)
    if isinstance(result, Unknown):
        return result
    result = recorded(cx, cx.get_attribute(layer, "_call_again"), args, kwargs, sources, result)
    cx.call_method(layer, "_note_call", args[0], result)
    return result


@function("keras._engine.in_mode")
def in_mode(cx: Machine, training: Value, vague: Value, action: Value, *args: Value) -> Value:
    """Call with the `training` that layers inherit. If `vague`, Keras traces without the sizes."""
    with _mode(cx, training=training, vague=vague):
        return cx.call(action, args)


def sees_sizes(cx: Machine) -> bool:
    """Whether the checks that Keras makes while tracing have sizes to compare."""
    state = cx.state("keras")
    if state.get("symbolic") and cx.profile.has("keras-symbolic-calls-skip-checks"):
        return False
    return state.get("vague") in (None, False)


def sees_only_ranks(cx: Machine) -> bool:
    return bool(cx.state("keras").get("vague") == _RANKS_ONLY)


@contextmanager
def first_trace(cx: Machine) -> Iterator[bool]:
    """Whether sizes are hidden only by an earlier trace. If so, they show while this lasts."""
    vague = cx.state("keras").get("vague")
    with _mode(cx, vague=False if vague == _RETRACED else vague):
        yield vague == _RETRACED


@function("keras._engine.has_unknown_base")
def has_unknown_base(layer: Instance) -> bool:
    return bool(layer.cls.foreign)


@function("keras._engine.masks_in_use")
def masks_in_use(cx: Machine) -> None:
    """Masks are not followed: once a layer makes one, any layer may be given one."""
    cx.state("keras").put("masks", True)


@function("keras._engine.counted_call")
def counted_call(cx: Machine, layer: Value, inputs: Value) -> Value:
    """A call that a Sequential makes for the program, counted as one of the program's operations."""
    place, result = cx.here, cx.call(layer, (inputs,))
    cx.tally.observe(place, (inputs,), result, True)
    return result


@function("keras._engine.keywords_for")
def keywords_for(callee: Value, keywords: DictValue) -> Value:
    """Those of the keywords that a function names."""
    names, _ = parameters_of(callee)
    return DictValue([pair for pair in keywords.entries() if pair[0] in names], open=keywords.open)
