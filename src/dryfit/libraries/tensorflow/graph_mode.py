"""What the prelude of the default graph needs natively: its mode, and what is known of it."""

from __future__ import annotations

import re

from dryfit.interpreter import Machine
from dryfit.libraries import tensorflow
from dryfit.libraries.catalog import Catalog
from dryfit.libraries.registry import alias, function
from dryfit.shapes.checks import Undecided
from dryfit.sizes import origin_of
from dryfit.values import (
    DictValue,
    External,
    Instance,
    ListValue,
    Module,
    Tensor,
    Unknown,
    Value,
    unknown_text,
)
from dryfit.values.containers import read
from dryfit.values.conversions import as_items, as_str
from dryfit.values.scalars import text_from

# A call of TensorFlow that is not modelled can make variables only if its name holds one of these.
_MAY_HOLD_VARIABLES = re.compile(
    r"contrib|slim|layers|keras|rnn|Cell|[vV]ariable|scope|Optimizer|import_|saved_model|column|templ"
)

alias("tf1.app.run", "absl.app.run")
alias(
    "tf1.{app.flags,flags}.{FLAGS,DEFINE_integer,DEFINE_float,DEFINE_string,DEFINE_enum,"
    "DEFINE_bool,DEFINE_boolean,DEFINE_list}",
    "absl.flags.*",
)


@function("tf.internal.builds_graph")
def builds_graph(cx: Machine) -> bool:
    return tensorflow.builds_graph(cx)


@function("tf.internal.swap_graph_mode")
def swap_graph_mode(cx: Machine, mode: Value) -> Value:
    """Set the mode, and give the one before. `None` is the version's default."""
    state = cx.state("tensorflow")
    before = read(state.get("graph_mode"))
    state.put("graph_mode", mode)
    return before


@function("tf.internal.leave_unmentioned")
def leave_unmentioned(thing: Instance) -> None:
    """Keep an object out of explanations, where the place that made it would tell nothing."""
    thing.origin = None


@function("tf.internal.is_text")
def is_text(*values: Value) -> bool:
    """Whether all are strings whose characters are known."""
    return all(isinstance(value, str) for value in values)


@function("tf.internal.unused_name")
def unused_name(taken: Value, name: Value, mark: Value = True) -> Value:
    """`name`, or it with the first free number. `taken` counts the requests for each."""
    if not isinstance(name, str) or not isinstance(taken, DictValue) or taken.open:
        return unknown_text()
    key = name.lower()
    count = taken.get(key) if key in taken.cells else 0
    if not isinstance(count, int):
        return unknown_text()
    number = count
    while number and f"{key}_{number}" in taken.cells:
        number += 1
    unique = text_from(f"{name}_{number}", origin_of(name)) if number else name
    if mark:
        taken.cells.put(unique.lower(), 1)
        taken.cells.put(key, count + 1)
    return unique


@function("tf.internal.enter_variable")
def enter_variable(cx: Machine, graph: Instance, variable: Tensor, collections: Value) -> bool:
    """List a variable by its name and in its collections. False if any of that is unknown."""
    extras = variable.extras or {}
    name, trainable = extras.get("name"), extras.get("trainable")
    keys = ["variables"] if collections is None else list(as_items(collections))
    if not isinstance(name, str) or not isinstance(trainable, int):
        return False
    if trainable and "trainable_variables" not in keys:
        keys.append("trainable_variables")
    cx.set_item(read(graph.cells["_tensors"]), name, variable)
    for key in keys:
        members = cx.call_method(read(graph.cells["_collections"]), "setdefault", key, ListValue())
        cx.call_method(members, "append", variable)
    return True


@function("tf.internal.names_match")
def names_match(cx: Machine, members: Value, scope: str) -> Value:
    """The members of a collection whose names begin as `scope` does, unless that is a pattern."""
    if set(scope) & set("*+?[](){}|^$\\"):
        raise Undecided
    named = [(item, as_str(cx.get_attribute(item, "name"))) for item in as_items(members)]
    return ListValue([item for item, name in named if re.match(scope, name)])


@function("tf.internal.all_followed")
def all_followed(cx: Machine) -> bool:
    """Whether no code that dryfit could not follow, and no Keras layer, can have made variables."""
    world = cx.world
    if cx.in_fragment or not isinstance(world, Catalog):
        return False
    # A fault ends its library call before that has made its variables.
    if any(not fault.warning for fault in cx.faults):
        return False
    if any(name.startswith("keras.layers.") for name in world.used):
        return False
    missed = [name for names in cx.tally.unknown.values() for name in names.values()]
    if any(_MAY_HOLD_VARIABLES.search(name) or not world.makes_tensors(name) for name in missed):
        return False
    return all(_is_whole(cx, module) for module in cx.importer.modules.values())


def _is_whole(cx: Machine, module: Value) -> bool:
    """Whether a module of the user's needs no name or import that is absent."""
    if not isinstance(module, Module) or any(type(v) is Unknown for v in module.undefined.values()):
        return False
    names = [*module.cells.values(), *module.star_imports]
    imported = [value.name.partition(".")[0] for value in names if isinstance(value, External)]
    return all(map(cx.world.is_library, imported))


@function("tf.internal.called_back")
def called_back(cx: Machine) -> bool:
    """Whether a framework has called the user's code. Its model may do so too often."""
    frame, in_user_code = cx.frame, False
    while frame.parent is not None:
        if frame.library and in_user_code and cx.world.makes_tensors(frame.module.name):
            return True
        in_user_code = in_user_code or not frame.library
        frame = frame.parent
    return False
