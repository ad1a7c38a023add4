"""A module's `state_dict`, and how one that is loaded differs from it."""

from __future__ import annotations

from typing import NamedTuple

from dryfit.interpreter import Machine
from dryfit.libraries.common import saved
from dryfit.libraries.registry import function
from dryfit.libraries.torch.nn_members import (
    BUFFER,
    CHILD,
    MORE,
    PARAMETER,
    VAGUE,
    dotted,
    is_module,
    members,
    setting,
)
from dryfit.shapes.checks import Mismatch, counted, show
from dryfit.sizes import differ
from dryfit.values import MISSING, DictValue, Function, Instance, Tensor, Unknown, Value
from dryfit.values.containers import read

# Methods with which a class decides for itself what is saved and loaded.
_CUSTOM = ("_load_from_state_dict", "_save_to_state_dict", "get_extra_state", "set_extra_state")
# Batch normalisation does without this buffer, for the sake of old files.
_OPTIONAL = "num_batches_tracked"
_WRAPPERS = {"module.": "DataParallel or DistributedDataParallel", "_orig_mod.": "torch.compile"}


class _State(NamedTuple):
    """`vague` holds the names under which a module may have further entries; "" is the whole."""

    tensors: dict[str, Value]
    owners: dict[str, Instance]
    vague: list[str]


class _StateDict(DictValue):
    """An open state dictionary that knows where it is open, for as long as it is not changed."""

    __slots__ = ("original", "vague")
    original: dict[object, Value]
    vague: list[str]


def _is_custom(module: Instance, inner: bool) -> bool:
    if "_state_is_hooked" in module.cells or "_escaped" in module.cells:
        return True
    names = (*_CUSTOM, "state_dict") if inner else _CUSTOM
    return any(isinstance(module.cls.lookup(name), Function) for name in names)


def _state(module: Instance) -> _State:
    state = _State({}, {}, [])

    def walk(current: Instance, path: str, above: tuple[Instance, ...]) -> None:
        if current in above or _is_custom(current, bool(above)):
            state.vague.append(path)
            return
        found = members(current)
        state.owners[path] = current
        for role in (PARAMETER, BUFFER, VAGUE, CHILD):
            for name, _, value in [member for member in found if member.role == role]:
                if role == VAGUE:
                    state.vague.append(path if name == MORE else dotted(path, name))
                elif role != CHILD:
                    state.tensors[dotted(path, name)] = value
                elif isinstance(value, Instance):
                    walk(value, dotted(path, name), (*above, current))

    walk(module, "", ())
    return state


def has_tied_weights(module: Value) -> bool:
    tensors = _state(module).tensors.values() if isinstance(module, Instance) else ()
    return len(set(map(id, tensors))) < len(tensors)


def _detached(value: Value) -> Value:
    if not isinstance(value, Tensor):
        return value
    twin = value.copy()
    twin.kind = "torch.Tensor"
    return twin


@function("torch.nn.internal.state_of")
def state_of(cx: Machine, module: Instance, *, prefix: str = "", keep_vars: Value = False) -> Value:
    state = _state(module)
    entries = [(prefix + name, _detached(value)) for name, value in state.tensors.items()]
    result = _StateDict(entries, open=bool(state.vague))
    result.original, result.vague = dict(result.cells), [""] if prefix else state.vague
    return result


def _open_under(stored: DictValue) -> list[str]:
    if not stored.open:
        return []
    unchanged = isinstance(stored, _StateDict) and stored.original == stored.cells
    return stored.vague if isinstance(stored, _StateDict) and unchanged else [""]


def _is_under(name: str, paths: list[str]) -> bool:
    return any(not path or name == path or name.startswith(path + ".") for path in paths)


def _shape_faults(state: _State, stored: dict[str, Value]) -> list[Mismatch]:
    faults = []
    for name, mine in state.tensors.items():
        theirs, owner = stored.get(name), state.owners[name.rpartition(".")[0]]
        if not (isinstance(mine, Tensor) and isinstance(theirs, Tensor)):
            continue
        if mine.shape is None or theirs.shape is None or setting(owner, "_uninitialized") is True:
            continue
        if mine.shape == () and len(theirs.shape) == 1:
            continue  # a vector's first element is taken for a scalar
        if (sizes := saved.clash(mine.shape, theirs.shape)) is not None:
            message = saved.both_shapes(repr(name), mine.shape, "the checkpoint", theirs.shape)
            advice = f"make it {show(theirs.shape)}"
            pairs = zip(mine.shape, theirs.shape, strict=False)
            if len(clashes := {pair for pair in pairs if differ(*pair)}) == 1:
                advice = "the checkpoint was made with {1} in place of {0}".format(*clashes.pop())
            advice += "; to train this layer anew, drop its keys and pass strict=False"
            faults.append(Mismatch("checkpoint-shape", message, *sizes, owner, advice=advice))
    return faults


def _may_exist(state: _State, name: str) -> bool:
    """Whether an entry that the model seems to lack may be one that was not recognised."""
    path, _, last = name.rpartition(".")
    owner = state.owners.get(path)
    held = MISSING if owner is None else read(owner.cells.get(last, MISSING))
    # A tensor that looks plain may be a parameter: `to` gives the same one if nothing has to move.
    plain = isinstance(held, Tensor) and owner is not None and f"<buffer {last}>" not in owner.cells
    return plain or isinstance(held, Unknown) or _is_under(name, state.vague)


def _prefix_advice(mine: list[str], theirs: list[str]) -> str:
    """Advice for names that differ by what a wrapper or an outer model puts before them."""
    for longer, shorter, stored in ((theirs, mine, True), (mine, theirs, False)):
        for name in longer if shorter else ():
            prefix = name.removesuffix(shorter[0])
            if (
                prefix != name
                and prefix.endswith(".")
                and {prefix + n for n in shorter} <= {*longer}
            ):
                why = f", from {_WRAPPERS[prefix]}" if prefix in _WRAPPERS else ""
                if stored:
                    return f"the checkpoint's keys start with {prefix!r}{why}: remove that prefix"
                return f"the model's keys start with {prefix!r}{why}: load into its .{prefix[:-1]}"
    return ""


def _name_advice(
    state: _State, stored: dict[str, Value], missing: list[str], extra: list[str]
) -> str:
    for key, value in stored.items():
        if isinstance(value, DictValue) and any(name in value.cells for name in missing):
            return f"the weights are one level down: load checkpoint[{key!r}]"
    needed = [
        [name for name in names if not name.endswith(_OPTIONAL)] for names in (missing, extra)
    ]
    if advice := _prefix_advice(*needed):
        return advice
    if missing and (near := saved.nearest(missing[0], extra[:500])) is not None:
        return f"the nearest name in the checkpoint is {near!r}: rename the layer or the key"
    return "build the model as it was when saved, or pass strict=False to load only what matches"


def _name_fault(
    state: _State, stored: dict[str, Value], missing: list[str], extra: list[str]
) -> Mismatch:
    name = (missing or extra)[0]
    message = (
        f"the checkpoint lacks {name!r}" if missing else f"the model has no place for {name!r}"
    )
    notes = [f"{counted(len(missing), 'key')} missing, {len(extra)} unexpected"]
    path = name
    while (path := path.rpartition(".")[0]) and path not in state.owners:
        pass
    culprits = [state.owners.get(path), stored[extra[0]] if extra else None]
    advice = _name_advice(state, stored, missing, extra)
    return Mismatch("checkpoint-name", message, *culprits, advice=advice, notes=notes)


@function("torch.nn.internal.load_state")
def load_state(
    cx: Machine, module: Instance, state_dict: Value, strict: Value = True, assign: Value = False
) -> Value:
    result = Unknown("torch.IncompatibleKeys")
    if is_module(state_dict):
        message = "a whole model is given where its weights are needed"
        advice = "pass its state_dict(), or use the loaded model as it is"
        cx.fail(
            Mismatch("checkpoint-name", message, state_dict, advice=advice, raises="TypeError"),
            (),
            "torch.Tensor",
        )
    if not isinstance(state_dict, DictValue):
        return result
    state, unsure = _state(module), _open_under(state_dict)
    stored = {key: value for key, value in state_dict.entries() if isinstance(key, str)}
    absent = [name for name in state.tensors if name not in stored and not name.endswith(_OPTIONAL)]
    missing = [name for name in absent if not _is_under(name, unsure)]
    extra = [name for name in stored if name not in state.tensors and not _may_exist(state, name)]
    faults = _shape_faults(state, stored)
    if faults:
        if len(faults) > 1:
            faults[0].notes = [f"{counted(len(faults), 'weight')} differ in all"]
        if strict is False:
            faults[0].notes = [
                *faults[0].notes,
                "strict=False forgives other names, but no other shape",
            ]
        cx.fail(faults[0], (), "torch.Tensor")
    elif (missing or extra) and cx.truth(strict) is True:
        cx.fail(_name_fault(state, stored, missing, extra), (), "torch.Tensor")
    elif strict is False and missing and missing == absent and len(extra) == len(stored) > 0:
        unmatched = _name_fault(state, stored, missing, extra)
        unmatched.message = "no key of the checkpoint is one of the model's, so nothing is loaded"
        cx.warn(unmatched)
    return result
