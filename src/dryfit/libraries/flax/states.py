"""NNX's states, which are nests of plain dictionaries: flattening one, and merging several."""

from __future__ import annotations

from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided
from dryfit.values import DictValue, ListValue, Unknown, Value

_DEEPEST = 40


def _flattened(state: Value, path: tuple[Value, ...]) -> list[Value]:
    if not isinstance(state, DictValue):
        return [(path, state)]
    if state.open or len(path) > _DEEPEST:
        raise Undecided
    keys = sorted([key for key, _ in state.entries()], key=_rank)
    return [entry for key in keys for entry in _flattened(state.get(key), (*path, key))]


def _rank(key: Value) -> tuple[int, str]:
    return (key, "") if isinstance(key, int) else (0, str(key))


@function("flax.nnx.to_flat_state")
def to_flat_state(state: DictValue) -> Value:
    return ListValue(_flattened(state, ()))


@function("flax.nnx.merge_state")
def merge_state(*states: Value) -> Value:
    nests = [state for state in states if isinstance(state, DictValue)]
    if len(nests) < len(states):
        return Unknown() if nests else states[-1]
    keys = dict.fromkeys(key for nest in nests for key, _ in nest.entries())
    entries = [(key, merge_state(*[n.get(key) for n in nests if key in n.cells])) for key in keys]
    return DictValue(entries, open=any(nest.open for nest in nests))
