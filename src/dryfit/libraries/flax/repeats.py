"""A loop over NNX layers that are all alike follows only the first few of them."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.jax.compiled import Signature, carried_over, copied
from dryfit.libraries.registry import constant
from dryfit.shapes.checks import Undecided
from dryfit.values import HEAP, Instance, Native, Tensor, Unknown, Value
from dryfit.values.heap import FACTS, Mark
from dryfit.values.structures import leaves


def _changed_anything(mark: Mark) -> bool:
    written = HEAP.before(mark).values()
    return any(cells.born < mark.clock and cells.role != FACTS for cells, _, _ in written)


def _call(cx: Machine, given: Sequence[Value], kwargs: dict[str, Value]) -> Value:
    layer, method, *args = given
    assert isinstance(layer, Instance)
    if layer.cls.module.library:
        return cx.call(method, args, kwargs)
    # As facts, the results are forgotten where a branch or a trip of a loop is undone.
    known = cx.state("flax.repeats", FACTS)
    site = cx.frame, cx.here.node, layer.cls
    if known.get(site, layer) is layer:
        known.put(site, layer)
        return cx.call(method, args, kwargs)
    signature = Signature()
    try:
        arguments = signature.of((*args, *kwargs.items()))
        signature.frozen += 1
        key = site, arguments, signature.of(layer)
    except Undecided:
        return cx.call(method, args, kwargs)
    if key in known:
        result, first = known[key]
        return carried_over(cx, result, first, signature)
    mark, faults = HEAP.mark(), len(cx.faults)
    result = cx.call(method, args, kwargs)
    plain = all(isinstance(leaf, Tensor | Unknown | None) for leaf in leaves(result))
    if plain and len(cx.faults) == faults and not _changed_anything(mark):
        known.put(key, (copied(cx, result), signature))
    return result


constant("flax.internal.call_or_repeat", Native("flax.internal.call_or_repeat", _call))
