"""Saving and loading Keras's files: choosing the format, and checking what a load would meet."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from dryfit.interpreter import Machine
from dryfit.libraries.common import keras_layers as keras
from dryfit.libraries.common import object_graphs, saved
from dryfit.libraries.common.files import locate, path_text
from dryfit.libraries.common.tf_saved import STATE_FILE, save_bundle
from dryfit.libraries.keras import weight_layouts, weight_matching
from dryfit.libraries.keras.stored_configs import rebuilt
from dryfit.libraries.keras.weight_matching import Group, Load
from dryfit.libraries.registry import function
from dryfit.libraries.tensorflow import builds_graph
from dryfit.shapes.checks import Mismatch, Undecided
from dryfit.values import DictValue, Function, Instance, ListValue, Unknown, Value, unknown_text
from dryfit.values.containers import read
from dryfit.values.conversions import as_items

_HDF5_ENDINGS = (".h5", ".hdf5", ".keras")
_PATH_ENDINGS = (".weights.h5", ".keras")


class Architecture(NamedTuple):
    """A model that the program saved whole, and what it was like then."""

    model: Instance
    layers: tuple[Instance, ...]
    loss: Value


class SavedModel(NamedTuple):
    """`groups` are keyed by name in a `legacy` file, else by path; `None` if they are unknown."""

    legacy: bool
    groups: Mapping[str, Group] | None
    architecture: Architecture | dict[str, Any] | None = None
    from_keras_1: bool = False


def _read(path: str) -> SavedModel:
    from dryfit.datafiles.keras_files import read_keras_file

    file = read_keras_file(path)
    groups = {
        key if file.legacy else _current_path(key): Group(
            layer.name, tuple([weight.shape for weight in layer.weights])
        )
        for key, layer in file.layers.items()
    }
    is_first = file.legacy and file.keras_version[:2] in ("", "1.")
    return SavedModel(file.legacy, groups, file.config, is_first)


def _current_path(path: str) -> str:
    """Some releases wrote another word for "layers", and Windows's separator."""
    return path.replace("\\", "/").replace("_layer_checkpoint_dependencies", "layers")


def _architecture(cx: Machine, model: Instance) -> Architecture | None:
    """A subclass comes back without its methods or through its own code, so it is left unknown."""
    if not keras.is_built_in(model) or not keras.is_graph_model(cx, model):
        return None
    try:
        return Architecture(model, tuple(keras.layers_of(cx, model)), read(model.cells.get("loss")))
    except Undecided:
        return None


def _groups(cx: Machine, model: Instance, legacy: bool) -> dict[str, Group] | None:
    try:
        if legacy:
            parts = weight_layouts.in_order(cx, model)
            ways = [
                (p.name if isinstance(p.name, str) else f"#{i}", p) for i, p in enumerate(parts)
            ]
        else:
            first = {
                part.layer: (path, part) for path, part in weight_layouts.by_path(cx, model)[::-1]
            }
            ways = list(first.values())[::-1]
    except Undecided:
        return None
    groups = {key: Group(p.name if isinstance(p.name, str) else "", p.shapes) for key, p in ways}
    return groups if len(groups) == len(ways) else None


@function("keras._saving.save")
def save(cx: Machine, model: Value, path: Value, whole: Value, save_format: Value = None) -> None:
    """Save the weights, or the `whole` model."""
    text = path_text(path)
    if text is None or not isinstance(model, Instance) or not isinstance(whole, bool):
        return saved.remember(cx, path, None)
    if save_format not in (None, "tf", "h5", "hdf5", "keras"):
        return saved.remember(cx, path, None)
    is_hdf5 = text.endswith(_HDF5_ENDINGS) or save_format not in (None, "tf")
    if not is_hdf5 and not whole and cx.profile.has("keras-saves-checkpoints"):
        return save_bundle(cx, path, object_graphs.snapshot(cx, model), STATE_FILE)
    ending = ".keras" if whole else ".weights.h5"
    legacy = save_format == "h5" and whole
    legacy = legacy or not (text.endswith(ending) and cx.profile.has("keras-saves-by-path"))
    is_folder = not is_hdf5 and (save_format == "tf" or cx.profile.has("keras-saves-folders"))
    groups = None if is_folder else _groups(cx, model, legacy)
    architecture = _architecture(cx, model) if whole else None
    content = SavedModel(legacy, groups, architecture, cx.profile.has("keras-first-weights"))
    sameness = architecture and (architecture.model, architecture.layers, id(architecture.loss))
    stored = None if groups is None else tuple(groups.items())
    return saved.remember(cx, path, content, (legacy, stored, sameness))


@function("keras._saving.holds_checkpoint")
def holds_checkpoint(cx: Machine, path: Value) -> bool:
    """Whether `load_weights` takes the path for the prefix of a TensorFlow checkpoint."""
    text = path_text(path)
    if (
        text is None
        or text.endswith(_HDF5_ENDINGS)
        or not cx.profile.has("keras-saves-checkpoints")
    ):
        return False
    if locate(cx, text) is not None:
        return locate(cx, text, ".index") is not None
    return not saved.was_saved_as(cx, text, SavedModel)


@function("keras._saving.restore_checkpoint")
def restore_checkpoint(cx: Machine, model: Instance, prefix: Value) -> None:
    object_graphs.restore(cx, model, prefix)


@function("keras._saving.resume_restores")
def resume_restores(cx: Machine) -> None:
    object_graphs.resume(cx)


@function("keras._saving.load_weights")
def load_weights(
    cx: Machine, model: Instance, path: Value, by_name: bool, skip_mismatch: bool
) -> None:
    file = saved.recall(cx, path, SavedModel, _read)
    if file is None or file.groups is None:
        return
    label = saved.label_of(path)
    _require_built(cx, model, label, file)
    if not file.legacy:
        if not skip_mismatch and label.endswith(_PATH_ENDINGS):
            load = Load(label, _advice("skip_mismatch=True"))
            ways = weight_layouts.by_path(cx, model)
            saved.first_of(cx, list(weight_matching.by_path(load, ways, file.groups)), "layer")
        return
    skips_in_order = cx.profile.has("keras-skips-in-order")
    if skip_mismatch and by_name:
        return
    option = (
        "skip_mismatch=True" if by_name or skips_in_order else "by_name=True, skip_mismatch=True"
    )
    load = Load(
        label,
        _advice(option),
        shapes_matter=not (skip_mismatch and skips_in_order),
        is_silent=_takes_any_shape(cx, by_name),
        converts=not skips_in_order,
        only_totals=file.from_keras_1 or cx.profile.has("keras-first-weights"),
    )
    parts = weight_layouts.in_order(cx, model)
    groups = {name: group for name, group in file.groups.items() if name}
    if by_name:
        found = weight_matching.by_name(load, parts, groups)
    else:
        found = weight_matching.in_order(load, parts, list(groups.values()))
    saved.first_of(cx, list(found), "layer")


def _takes_any_shape(cx: Machine, by_name: bool) -> bool:
    if cx.profile.has("keras-first-weights"):
        return cx.profile.has("keras-loads-any-shape")
    return not by_name and builds_graph(cx)


def _advice(option: str) -> str:
    return (
        f"build the layer as it was saved; or, to start it afresh, load with {option} "
        "or with dryfit.kit.restore"
    )


def _require_built(cx: Machine, model: Instance, label: str, file: SavedModel) -> None:
    if cx.in_fragment or model.cls.foreign or cx.get_attribute(model, "_escaped") is not False:
        return
    if cx.get_attribute(model, "built") is not False or not cx.profile.has(
        "keras-loads-only-built"
    ):
        return
    # Code that builds a model in its own way, or trains it, may do more than was followed.
    builder = model.cls.lookup("build")
    if (isinstance(builder, Function) and not builder.module.library) or "history" in model.cells:
        return
    layers = as_items(cx.call_method(model, "_sublayers"))
    if cx.call_method(model, "_layers_known") is not True:
        return  # a layer that is not known may declare the input
    if not layers or any(cx.get_attribute(layer, "built") is not False for layer in layers):
        return
    # Keras 3 asks this only of its own formats, and Keras 2 only of the older one.
    if file.legacy != cx.profile.has("keras-saves-by-attribute"):
        message = f"the model has not been built, so it has no weights to load from {label}"
        advice = "give it an Input, or call it on one batch, before loading"
        raise Mismatch("checkpoint-name", message, model, advice=advice)


def _twin(cx: Machine, architecture: Architecture) -> Value:
    """A model of its own with the same layers, unless the original has changed since."""
    model = architecture.model
    now = _architecture(cx, model)
    if now is None or now.layers != architecture.layers or now.loss is not architecture.loss:
        return Unknown()
    twin = Instance(model.cls, model.origin)
    for name, item in keras.attributes_of(model).items():
        if isinstance(item, ListValue):
            item = ListValue(item.contents, item.kind)
        elif isinstance(item, DictValue):
            item = DictValue(item.entries(), item.kind, item.open)
        twin.cells[name] = item
    return twin


@function("keras._saving.load_model")
def load_model(cx: Machine, path: Value, replaced: Value, compiled: Value) -> Value:
    file = saved.recall(cx, path, SavedModel, _read)
    if file is None or file.architecture is None:
        return Unknown()
    if isinstance(file.architecture, Architecture):
        return _twin(cx, file.architecture)
    if file.from_keras_1 != cx.profile.has("keras-first-weights"):
        return Unknown()
    model = rebuilt(cx, file.architecture, saved.label_of(path), replaced)
    training = file.architecture.get("compile_config")
    loss = training.get("loss") if isinstance(training, dict) else None
    if (
        compiled is True
        and replaced is None
        and isinstance(model, Instance)
        and isinstance(loss, str)
    ):
        cx.call(cx.get_attribute(model, "compile"), (Unknown(), loss))
    return model


@function("keras._saving.to_json")
def to_json(cx: Machine, model: Instance) -> Value:
    text = unknown_text()
    text.memo[Architecture] = _architecture(cx, model)
    return text


@function("keras._saving.from_json")
def from_json(cx: Machine, text: Value, replaced: Value) -> Value:
    import json

    if isinstance(text, Unknown):
        architecture = text.memo.get(Architecture)
        return _twin(cx, architecture) if isinstance(architecture, Architecture) else Unknown()
    try:
        config = json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return Unknown()
    return rebuilt(cx, config, "the JSON text", replaced)
