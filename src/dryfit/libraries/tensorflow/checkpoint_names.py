"""Checkpoints that know variables by name: what `Saver` and the checkpoint readers do."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.common import saved
from dryfit.libraries.common.files import locate, path_text, written
from dryfit.libraries.common.tf_saved import (
    STATE_FILE,
    Bundle,
    Stored,
    find_bundle,
    latest_prefix,
    save_bundle,
)
from dryfit.libraries.registry import alias, function
from dryfit.shapes.checks import Mismatch, Undecided, show
from dryfit.sizes import Origin
from dryfit.sizes.origins import NOTE
from dryfit.values import MISSING, DictValue, ListValue, Tensor, Unknown, Value, unknown_text
from dryfit.values.conversions import as_items
from dryfit.values.host import from_host
from dryfit.values.scalars import text_from

# The last word of the names that version 1's optimizers give to their own variables.
_SLOT = re.compile(
    r"(^|/)(beta[12]_power|Adam|Momentum|RMSProp|Adagrad|Adadelta|Ftrl|ExponentialMovingAverage)(_\d+)?$"
)
_PARTITION = re.compile(r"/part_\d+$")
_MOST_LISTED = 6
_BESIDES_SLOTS = "variables besides an optimizer's"

alias("tf.{gfile.DeleteRecursively,io.gfile.rmtree}", "shutil.rmtree")

Named = list[tuple[str | None, Tensor | None]]


def name_of(variable: Value) -> str | None:
    """A variable's name in a checkpoint. The parts of a partitioned variable have none."""
    name = (variable.extras or {}).get("name") if isinstance(variable, Tensor) else None
    if not isinstance(name, str) or _PARTITION.search(plain := name.partition(":")[0]):
        return None
    return text_from(plain, getattr(name, "origin", None))


@function("tf.internal.with_slots")
def with_slots(variables: Value) -> Value:
    """An unknown list: these variables, and others that an optimizer or an average has made."""
    found = Unknown()
    found.memo[_BESIDES_SLOTS] = tuple(as_items(variables))
    return found


@function("tf.internal.lacks_only_slots")
def lacks_only_slots(variables: Value) -> bool:
    return isinstance(variables, Unknown) and _BESIDES_SLOTS in variables.memo


def _named(variables: Value) -> Named:
    """A `var_list` as names and variables, each `None` where it is not known."""
    if isinstance(variables, Unknown):
        variables = variables.memo.get(_BESIDES_SLOTS, variables)
    if isinstance(variables, DictValue) and variables.kind == "dict":
        pairs = variables.entries() + [(None, None)] * variables.open
    elif isinstance(variables, DictValue):
        pairs = [(name_of(item), item) for item, _ in variables.entries()]
        pairs += [(None, None)] * variables.open
    else:
        try:
            pairs = [(name_of(item), item) for item in as_items(variables)]
        except Undecided:
            pairs = [(None, None)]
    return [
        (name if isinstance(name, str) else None, item if isinstance(item, Tensor) else None)
        for name, item in pairs
    ]


@function("tf.internal.numbered_prefix")
def numbered_prefix(prefix: Value, step: Value) -> Value:
    """The prefix of one save. A step that only a run decides is left as a field."""
    text = path_text(prefix)
    if text is None:
        return prefix if step is None else unknown_text()
    return text if step is None else f"{text}-{step if isinstance(step, int) else '{step}'}"


@function("tf.internal.save_named")
def save_named(cx: Machine, prefix: Value, variables: Value, state_file: Value) -> None:
    named = _named(variables)
    stored = {
        name: Stored(None, None) if item is None else Stored(item.shape, item.dtype)
        for name, item in named
        if name is not None
    }
    complete = all(name is not None for name, _ in named)
    vague = frozenset([0] if lacks_only_slots(variables) else [])
    save_bundle(cx, prefix, Bundle(stored, None, vague) if complete else None, state_file)


@function("tf.internal.restore_named")
def restore_named(
    cx: Machine,
    prefix: Value,
    variables: Value,
    reshape: Value = False,
    skip_missing: Value = False,
    resources: Value = False,
) -> None:
    """Variables that are `resources` take whatever shape is stored."""
    bundle = find_bundle(cx, prefix)
    # A Saver translates the names of a checkpoint of objects, by rules that are not modelled.
    if bundle is None or bundle.objects is not None:
        return
    named = [(name, item) for name, item in _named(variables) if name is not None]
    missing = [pair for pair in named if pair[0] not in bundle.variables and skip_missing is False]
    if bundle.vague:
        missing = [pair for pair in missing if _is_trainable(pair[1]) and not _SLOT.search(pair[0])]
    found = []
    if missing:
        first = _missing(prefix, bundle, *missing[0], {name for name, _ in named})
        found = [first] * len(missing)
    for name, item in named if reshape is False else ():
        if name in bundle.variables and (mismatch := _misfit(prefix, bundle, name, item)):
            mismatch.late = resources is not False
            found.append(mismatch)
    saved.first_of(cx, found, "variable")


def _is_trainable(variable: Tensor | None) -> bool:
    return variable is not None and (variable.extras or {}).get("trainable") is True


def _missing(
    prefix: Value, bundle: Bundle, name: str, variable: Tensor | None, claimed: Collection[str] = ()
) -> Mismatch:
    is_slot = bool(_SLOT.search(name))
    free = [n for n in bundle.variables if n not in claimed and bool(_SLOT.search(n)) == is_slot]
    alike = [
        n for n in free if variable is not None and bundle.variables[n].shape == variable.shape
    ]
    twins = [n for n in bundle.variables if _unnumbered(n) == _unnumbered(name) and not is_slot]
    similar = saved.nearest(name, set(twins) & set(alike), alike, free, twins)
    message = f"{saved.label_of(prefix)} has no variable '{name}'"
    culprits: Sequence[Value] = [name, variable]
    notes = []
    advice = "give a var_list without the new variables, and initialise those yourself"
    if is_slot and similar is None:
        advice = (
            "it belongs to the optimizer: make the Saver before the optimizer, or give a var_list"
        )
    elif similar is None:
        notes = [f"it holds {_listed(list(bundle.variables))}"]
    else:
        message += f"; the nearest that it holds is '{similar}'"
        mine, theirs = saved.renamed_parts(name, similar)
        culprits = saved.written_as(mine, name)[:2] or culprits
        change = f"rename '{mine}' to '{theirs}'"
        if not mine or not theirs:
            change = f"remove the scope '{mine}'" if mine else f"add the scope '{theirs}'"
        advice = f"{change}, or map the stored names to the variables in a var_list dictionary"
        if similar in twins:
            notes = [
                "TensorFlow numbers a name that is taken: was the model built twice in one graph?"
            ]
            advice = (
                "build the model once in a fresh graph (tf.reset_default_graph), or name its layers"
            )
        if variable is None:
            advice = change
    return Mismatch(
        "checkpoint-name", message, *culprits, advice=advice, notes=notes, raises="NotFoundError"
    )


def _unnumbered(name: str) -> str:
    return re.sub(r"_\d+\b", "", name)


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join([f"'{name}'" for name in names[:_MOST_LISTED]]) or "nothing"
    return shown + (f" and {len(names) - _MOST_LISTED} more" if names[_MOST_LISTED:] else "")


def _misfit(prefix: Value, bundle: Bundle, name: str, variable: Tensor | None) -> Mismatch | None:
    stored = bundle.variables[name].shape
    if variable is None or variable.shape is None or stored is None:
        return None
    sizes = saved.clash(variable.shape, stored)
    if sizes is None:
        return None
    message = saved.both_shapes(f"'{name}'", variable.shape, saved.label_of(prefix), stored)
    advice = (
        "build it with the stored size, or leave it out of the var_list and initialise it afresh; "
        "dryfit.kit.restore loads what fits"
    )
    return Mismatch("checkpoint-shape", message, *sizes, variable, advice=advice)


@function("tf.train.latest_checkpoint")
def latest_checkpoint(
    cx: Machine, checkpoint_dir: Value, latest_filename: str | None = None
) -> Value:
    return latest_prefix(cx, checkpoint_dir, latest_filename or STATE_FILE) or Unknown()


@function("tf.internal.holds_checkpoint")
def holds_checkpoint(cx: Machine, folder: str) -> bool:
    state = os.path.join(folder, STATE_FILE)
    return written(cx, state) is not MISSING or locate(cx, state) is not None


@function("tf.internal.checkpoint_prefix")
def checkpoint_prefix(cx: Machine, folder_or_prefix: Value) -> Value:
    """The readers take a folder in place of its latest checkpoint."""
    text = path_text(folder_or_prefix)
    if text is None:
        return folder_or_prefix
    is_folder = os.path.isdir(locate(cx, text) or "")
    if is_folder or written(cx, os.path.join(text, STATE_FILE)) is not MISSING:
        return latest_checkpoint(cx, text)
    return folder_or_prefix


def _listable(cx: Machine, prefix: Value) -> Bundle:
    bundle = find_bundle(cx, prefix)
    if bundle is None or bundle.vague:
        raise Undecided
    # The keys of objects that the program itself saved are not the real ones.
    if bundle.objects is not None and written(cx, prefix) is not MISSING:
        raise Undecided
    return bundle


def _shape(cx: Machine, prefix: Value, name: str, stored: Stored) -> Value:
    text = f"{saved.label_of(prefix)} holds '{name}' with shape {show(stored.shape)}"
    if stored.shape is None:
        return Unknown()
    origin = Origin(NOTE, cx.here, (), text)
    return ListValue([from_host(n, origin) if isinstance(n, int) else n for n in stored.shape])


@function("tf.internal.stored_shapes")
def stored_shapes(cx: Machine, prefix: Value) -> Value:
    """Each variable's shape as a list, by name and in the order of the names."""
    variables = _listable(cx, prefix).variables
    return DictValue(
        [(name, _shape(cx, prefix, name, variables[name])) for name in sorted(variables)]
    )


@function("tf.internal.stored_dtype")
def stored_dtype(cx: Machine, prefix: Value, name: str) -> Value:
    """The dtype of a variable that must be there."""
    bundle = _listable(cx, prefix)
    if name not in bundle.variables:
        raise _missing(prefix, bundle, name, None)
    return bundle.variables[name].dtype


@function("tf.internal.assigned_variables")
def assigned_variables(assignment_map: DictValue, variables: Value) -> Value:
    """The variables that `init_from_checkpoint` fills, by their stored names."""
    by_name = {name: item for name, item in _named(variables) if name is not None}
    found: list[tuple[Value, Value]] = []
    for stored, target in assignment_map.entries():
        if isinstance(target, Tensor) or (isinstance(target, str) and target in by_name):
            found.append((stored, by_name[target] if isinstance(target, str) else target))
        elif isinstance(target, str) and isinstance(stored, str) and stored.endswith("/"):
            scope = target[: target.rfind("/") + 1].lstrip("/")
            for name, item in by_name.items():
                if name.startswith(scope):
                    key = stored.lstrip("/") + name.removeprefix(scope)
                    found.append((text_from(key, getattr(stored, "origin", None)), item))
    return DictValue(found)
