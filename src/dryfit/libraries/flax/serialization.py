"""Saving trees of arrays and restoring them. Flax compares their names, and never their shapes."""

from __future__ import annotations

from dryfit.datafiles.arrays import StoredArray
from dryfit.interpreter import Machine
from dryfit.libraries.common.data_files import file_name, read_data
from dryfit.libraries.jax.trees import branch_of
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, show
from dryfit.sizes import Origin, origin_of, origins_of, traced
from dryfit.sizes.origins import NOTE
from dryfit.values import MISSING, DictValue, Instance, Tensor, Unknown, Value
from dryfit.values.containers import read
from dryfit.values.dtypes import dtype_named

_DEEPEST = 40
_SAME_MODEL = "restore into the model that was saved, or take what is there with `msgpack_restore`"


class _Restored(Origin):
    """The origin of a size that was read back from a checkpoint."""

    __slots__ = ()


def is_restored(array: Tensor) -> bool:
    origins = origins_of(array.shape or ())
    return any(isinstance(step, _Restored) for origin in origins for step in origin.lineage())


def _children(cx: Machine, tree: Value) -> tuple[dict[str, Value], bool] | None:
    """A node's children by their names in a checkpoint, and whether those are all."""
    branch = None if tree is None else branch_of(cx, tree)
    if branch is None or not branch.step:
        return None
    return dict(zip(map(str, branch.keys), branch.children, strict=True)), branch.exact


@function("flax.serialization.to_state_dict")
def to_state_dict(cx: Machine, target: Value, depth: int = _DEEPEST) -> Value:
    found = _children(cx, target) if depth else None
    if found is None:
        return target if isinstance(target, Tensor | int | float | str | None) else Unknown()
    entries = [(name, to_state_dict(cx, child, depth - 1)) for name, child in found[0].items()]
    return DictValue(entries, open=not found[1])


def _read_back(cx: Machine, stored: Value, source: str, name: str = "", depth: int = 0) -> Value:
    """What a file or `to_bytes` holds, with sizes that say so."""
    if isinstance(stored, (dict, DictValue)) and depth < _DEEPEST:
        entries = stored.entries() if isinstance(stored, DictValue) else stored.items()
        return DictValue(
            [
                (key, _read_back(cx, item, source, f"{name}/{key}", depth + 1))
                for key, item in entries
            ],
            open=isinstance(stored, DictValue) and stored.open,
        )
    if not isinstance(stored, (StoredArray, Tensor)) or stored.shape is None:
        return None if stored is None else Unknown()
    text = f"{source} holds `{name[1:]}` as {show(stored.shape)}"
    sizes = [traced(n, _Restored(NOTE, cx.here, origins_of([n]), text)) for n in stored.shape]
    array = Tensor(sizes, dtype_named(stored.dtype or ""), kind="np.ndarray")
    array.origin = origin_of(sizes[0]) if sizes else Origin(NOTE, cx.here, (), text)
    return array


def _restored(cx: Machine, target: Value, state: Value, path: tuple[str, ...]) -> Value:
    branch = None if target is None or len(path) > _DEEPEST else branch_of(cx, target)
    if branch is None or not branch.step:
        plain = branch is None and not isinstance(target, Instance)
        return state if plain or target is None else Unknown()
    found = state if isinstance(state, DictValue) else DictValue(open=True)
    children = []
    for key, child in zip(branch.keys, branch.children, strict=True):
        stored = found.get(str(key))
        if stored is MISSING and not found.open:
            held = ", ".join(repr(name) for name, _ in found.entries()[:8]) or "nothing"
            message = f"the checkpoint holds no `{'/'.join((*path, str(key)))}`"
            notes = [f"{'`' + '/'.join(path) + '`' if path else 'it'} holds {held}"]
            raise Mismatch("checkpoint-name", message, child, notes=notes, advice=_SAME_MODEL)
        stored = Unknown() if stored is MISSING else stored
        children.append(_restored(cx, child, stored, (*path, str(key))))
    return branch.rebuild(children)


@function("flax.serialization.from_state_dict")
def from_state_dict(cx: Machine, target: Value, state: Value) -> Value:
    return _restored(cx, target, state, ())


@function("flax.serialization.{to_bytes,msgpack_serialize}", renamed={"pytree": "target"})
def to_bytes(cx: Machine, target: Value, in_place: Value = False) -> Value:
    data = Unknown(kind="bytes")
    data.memo[to_bytes] = to_state_dict(cx, target)
    return data


@function("flax.serialization.msgpack_restore")
def msgpack_restore(cx: Machine, encoded_pytree: Value) -> Value:
    if not isinstance(encoded_pytree, Unknown):
        return Unknown()
    if to_bytes in encoded_pytree.memo:
        return _read_back(cx, encoded_pytree.memo[to_bytes], "the checkpoint")
    from dryfit.datafiles.flax_files import read_flax_file

    path = read(encoded_pytree.cells.get("_path"))
    found = read_data(cx, path, read_flax_file)
    return Unknown() if found is None else _read_back(cx, found, file_name(path))


@function("flax.serialization.from_bytes")
def from_bytes(cx: Machine, target: Value, encoded_bytes: Value) -> Value:
    return from_state_dict(cx, target, msgpack_restore(cx, encoded_bytes))


@function("flax.training.checkpoints.restore_checkpoint")
def restore_checkpoint(
    cx: Machine, ckpt_dir: Value, target: Value = None, *settings: Value, **options: Value
) -> Value:
    """Which checkpoint is the latest, and whether there is one, is not known."""
    return from_state_dict(cx, target, Unknown())
