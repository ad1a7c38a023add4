"""Building a model from the configuration that a file stores."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dryfit.interpreter import Machine
from dryfit.libraries.common.keras_layers import is_layer
from dryfit.shapes.checks import Undecided
from dryfit.sizes import Origin
from dryfit.sizes.origins import NOTE
from dryfit.values import Class, DictValue, Instance, ListValue, Unknown, Value
from dryfit.values.host import from_host

# Settings that cannot change a shape.
_IRRELEVANT = ("initializer", "regularizer", "constraint", "dtype", "init", "_config")
_INNER_LAYERS = ("layer", "backward_layer", "cell")
_SHAPE_KEYS = ("batch_shape", "batch_input_shape")
# Layers whose configuration holds code.
_OPAQUE = ("Lambda", "Merge", "TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer")
_MOST_LAYERS = 2000


def rebuilt(cx: Machine, config: Any, label: str, replaced: Value) -> Value:
    """The model, or an unknown value unless all its layers are modelled.

    `replaced` is the program's `custom_objects`, which may give a built-in name another meaning.
    """
    if replaced is not None and not (isinstance(replaced, DictValue) and not replaced.open):
        return Unknown()
    names = [name for name, _ in replaced.entries()] if isinstance(replaced, DictValue) else []
    try:
        return _Builder(cx, label, names).layer(config)
    except (Undecided, LookupError, TypeError, AttributeError, ValueError):
        # The file is data: any part of it may be absent, or of another type.
        cx.note(f"the model in {label} is not followed: it has parts that dryfit does not model")
        return Unknown()


class _Builder:
    def __init__(self, cx: Machine, label: str, replaced: list[Value]) -> None:
        self.cx, self.label, self.replaced = cx, label, replaced
        self.made = 0

    def layer(self, spec: Any) -> Instance:
        name, config = spec["class_name"], spec["config"]
        self.made += 1
        if name in _OPAQUE or name in self.replaced or self.made > _MOST_LAYERS:
            raise Undecided
        if not name.isidentifier() or not (spec.get("module") or "keras").startswith(
            ("keras", "tf_keras")
        ):
            raise Undecided
        if name == "Sequential":
            return self._sequential(config)
        if name in ("Model", "Functional"):
            return self._functional(config)
        settings = {
            key: self._setting(key, value, config)
            for key, value in config.items()
            if not key.endswith(_IRRELEVANT) and key not in _SHAPE_KEYS and value is not None
        }
        return self._make(f"keras.layers.{name}", **settings)

    def _make(self, path: str, /, *args: Value, **settings: Value) -> Instance:
        cls = self.cx.world.resolve(path)
        made = self.cx.call(cls, args, settings) if isinstance(cls, Class) else None
        if not isinstance(made, Instance) or not is_layer(made):
            raise Undecided
        return made

    def _stated(self, value: Any, text: str) -> Value:
        return from_host(_with_tuples(value), Origin(NOTE, self.cx.here, (), text))

    def _setting(self, key: str, value: Any, config: Any) -> Value:
        if key in _INNER_LAYERS:
            return self.layer(value)
        if isinstance(plain := _with_tuples(value), dict):
            raise Undecided
        return self._stated(value, f"'{config.get('name')}' in {self.label} has {key}={plain!r}")

    def _input(self, config: Any) -> Value:
        shape = next(_with_tuples(config[key]) for key in _SHAPE_KEYS if config.get(key))
        # A model built by its first batch stores that batch's size, but does not demand it.
        stated = self._stated(shape[1:], f"the model in {self.label} takes {(None, *shape[1:])}")
        dtype = config.get("input_dtype") or config.get("dtype")
        settings = {"shape": stated, "dtype": dtype if isinstance(dtype, str) else "float32"}
        if "units" not in config:
            settings["name"] = config.get("name")
        return self.cx.call(self.cx.world.resolve("keras.layers.Input"), (), settings)

    def _sequential(self, config: Any) -> Instance:
        specs = config if isinstance(config, list) else config["layers"]
        first = specs[0]["config"]
        is_input = specs[0]["class_name"] == "InputLayer"
        start = self._input(first if is_input else {**first, "name": None})
        layers = [self.layer(spec) for spec in specs[is_input:]]
        name = None if isinstance(config, list) else config.get("name")
        return self._make("keras.models.Sequential", ListValue([start, *layers]), name=name)

    def _functional(self, config: Any) -> Instance:
        # The results of each layer's calls.
        results: dict[str, list[Value]] = {}
        waiting = []
        for spec in config["layers"]:
            name = spec.get("name") or spec["config"]["name"]
            if spec["class_name"] == "InputLayer":
                results[name] = [self._input(spec["config"])]
            else:
                results[name] = []
                waiting.append((name, self.layer(spec), list(spec["inbound_nodes"])))
        offsets = _first_calls(config)

        def tensor(reference: Any) -> Value:
            name, call, position = reference[:3]
            result = results[name][call - offsets.get(name, 0)]
            return result[position] if isinstance(result := _as_tuple(result), tuple) else result

        while any(calls for _, _, calls in waiting):
            before = sum(map(len, results.values()))
            for name, layer, calls in waiting:
                while calls and (arguments := _arguments(calls[0], tensor)) is not None:
                    del calls[0]
                    results[name].append(self.cx.call(layer, *arguments))
            if sum(map(len, results.values())) == before:
                raise Undecided
        ends = [_ends(config[key], tensor) for key in ("input_layers", "output_layers")]
        return self._make("keras.models.Model", *ends, name=config.get("name"))


def _with_tuples(value: Any) -> Any:
    """JSON has no tuples. Keras writes one as a list, or marks it."""
    if isinstance(value, dict) and value.get("class_name") == "__tuple__":
        value = value["items"] if "items" in value else value["config"]["value"]
    return tuple([_with_tuples(item) for item in value]) if isinstance(value, list) else value


def _as_tuple(value: Value) -> Value:
    return value.items if isinstance(value, ListValue) else value


def _is_reference(value: Any) -> bool:
    return isinstance(value, list) and len(value) in (3, 4) and isinstance(value[0], str)


def _first_calls(config: Any) -> dict[str, int]:
    """The number of each layer's first call. For a nested model, some versions start at 1."""
    lowest: dict[str, int] = {}
    queue = [config["output_layers"], *[spec["inbound_nodes"] for spec in config["layers"]]]
    for item in queue:
        if _is_reference(item):
            lowest[item[0]] = min(item[1], lowest.get(item[0], item[1]))
        elif isinstance(item, (list, dict)):
            queue += item.values() if isinstance(item, dict) else item
    return lowest


def _resolved(value: Any, tensor: Callable[[Any], Value]) -> Value:
    """An argument of a stored call, with tensors in place of the references to them."""
    if isinstance(value, dict) and value.get("class_name") == "__keras_tensor__":
        return tensor(value["config"]["keras_history"])
    if _is_reference(value):
        return tensor(value)
    if isinstance(value, list):
        return ListValue([_resolved(item, tensor) for item in value])
    if isinstance(value, dict):
        if "class_name" in value:
            raise Undecided
        return DictValue([(key, _resolved(item, tensor)) for key, item in value.items()])
    return from_host(value)


def _ends(references: Any, tensor: Callable[[Any], Value]) -> Value:
    is_single = isinstance(references, list) and len(references) == 1
    return _resolved(references[0] if is_single else references, tensor)


def _arguments(
    call: Any, tensor: Callable[[Any], Value]
) -> tuple[list[Value], dict[str, Value]] | None:
    """The arguments of a stored call, or `None` while one of them has not been made."""
    try:
        if isinstance(call, dict):
            args, kwargs = [_resolved(arg, tensor) for arg in call["args"]], call["kwargs"]
        else:
            args, kwargs = [_ends(call, tensor)], call[0][3] if len(call[0]) > 3 else {}
        return args, {key: _resolved(value, tensor) for key, value in kwargs.items()}
    except IndexError:
        return None
