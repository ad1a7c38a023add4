"""Scaled dot-product attention, and the multi-head layer."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.registry import op
from dryfit.libraries.torch.nn_arguments import assumed_batched
from dryfit.shapes.broadcasting import broadcast, broadcast_to
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    require_equal,
    require_rank,
    show,
)
from dryfit.sizes import Size, differ, same
from dryfit.values import Instance, Tensor, Unknown, Value
from dryfit.values.conversions import as_bool, as_size


@op("torch.nn.functional.scaled_dot_product_attention")
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Value = None,
    dropout_p: Value = 0,
    is_causal: Value = False,
    scale: Value = None,
    enable_gqa: Value = False,
) -> Tensor:
    asked, keys, values = query.dims, key.dims, value.dims
    for shape in (asked, keys, values):
        require_rank(shape, 2, None, "attention")

    def widths(a: Size, b: Size) -> Mismatch:
        message = f"the queries {show(asked)} and the keys {show(keys)} must end in the same size"
        return Mismatch("matmul-size", message, b, a)

    def lengths(a: Size, b: Size) -> Mismatch:
        message = f"there are {a} keys in {show(keys)}, but {b} values in {show(values)}"
        return Mismatch("matmul-size", message, b, a)

    require_equal(asked[-1], keys[-1], widths)
    require_equal(keys[-2], values[-2], lengths)
    batches = [asked[:-2], keys[:-2], values[:-2]]
    if enable_gqa is not False and all(batches):
        for shared in (keys[-3], values[-3]):
            if enable_gqa is True and shared != 0 and differ(asked[-3] % shared, 0):
                message = f"{asked[-3]} query heads cannot share {shared} key or value heads"
                raise Mismatch("split-size", message, shared, asked[-3])
        batches = [(*batch[:-1], asked[-3]) for batch in batches]
    batch = broadcast(*batches)
    if isinstance(attn_mask, Tensor) and attn_mask.shape is not None:
        scores = (*batch, asked[-2], keys[-2])
        try:
            broadcast_to(attn_mask.shape, scores)
        except Mismatch as clash:
            message = f"the mask {show(attn_mask.shape)} does not fit scores of {show(scores)}"
            raise Mismatch("broadcast", message, *clash.culprits, attn_mask) from None
    return Tensor((*batch, asked[-2], values[-1]), query.dtype)


def _require_mask(mask: Value, name: str, forms: list[Shape], query: Shape, swapped: Shape) -> None:
    """`swapped` is what the mask would be if the layer read the batch from the other axis."""
    if not isinstance(mask, Tensor) or (shape := mask.shape) is None:
        return

    def fault(*sizes: Size) -> Mismatch:
        needed = " or ".join(map(show, forms))
        message = f"for a query of {show(query)}, {name} must be {needed}, but is {show(shape)}"
        advice = ""
        if len(shape) == len(swapped) and all(map(same, shape, swapped)):
            advice = "the layer takes the batch for the sequence: check its batch_first"
        return Mismatch("layer-input", message, *sizes, mask, advice=advice)

    form = next((form for form in forms if len(form) == len(shape)), None)
    if form is None:
        raise fault()
    for given, size in zip(shape, form, strict=True):
        require_equal(given, size, fault)


def _require_width(shape: Shape, taken: Size, what: str, option: str) -> None:
    def fault(taken: Size, given: Size) -> Mismatch:
        message = f"the attention takes a {what} of width {taken}, but {show(shape)} has {given}"
        advice = f"{option} must be {given}, or the {what} must be projected to {taken}"
        return Mismatch("layer-input", message, taken, given, advice=advice)

    require_equal(taken, shape[-1], fault)


@op("torch.nn.internal.attend")
def attend(
    cx: Machine,
    layer: Instance,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    key_padding_mask: Value = None,
    need_weights: Value = True,
    attn_mask: Value = None,
    average_attn_weights: Value = True,
    is_causal: Value = False,
) -> Value:
    names = ("embed_dim", "kdim", "vdim", "num_heads", "_extra_keys")
    width, key_width, value_width, heads, extra = (
        as_size(cx.get_attribute(layer, n)) for n in names
    )
    unbatched = query.shape is None and query.axes.rank is None
    unbatched = unbatched and 2 in (len(key.shape or ()), len(value.shape or ()))
    asked = query.with_rank(2) if unbatched else assumed_batched(query, 3, "attention", exact=-1)
    require_rank(asked, 2, 3, "the query of an attention layer")
    keys, values = key.with_rank(len(asked)), value.with_rank(len(asked))
    for shape, what in ((keys, "key"), (values, "value")):
        require_rank(shape, len(asked), what=f"for a query of {show(asked)}, the {what}")
    _require_width(asked, width, "query", "embed_dim")
    _require_width(keys, key_width, "key", "kdim")
    _require_width(values, value_width, "value", "vdim")
    output = Tensor((*asked[:-1], width), query.dtype or "float32")
    first = cx.truth(cx.get_attribute(layer, "batch_first"))
    if not isinstance(first, bool):
        return output, Unknown()
    time = int(first and len(asked) == 3)
    batch = asked[1 - time : 2 - time] if len(asked) == 3 else ()

    def unpaired(a: Size, b: Size) -> Mismatch:
        message = f"the key {show(keys)} and the value {show(values)} may differ only in width"
        return Mismatch("layer-input", message, a, b)

    def other_batch(a: Size, b: Size) -> Mismatch:
        message = f"the query {show(asked)} is read as a batch of {a}, but the key {show(keys)} as one of {b}"
        advice = f"make the layer with batch_first={not first}" * same(asked[time], keys[time])
        return Mismatch("layer-input", message, a, b, advice=advice)

    for a, b in zip(keys[:-1], values[:-1], strict=True):
        require_equal(a, b, unpaired)
    if batch:
        require_equal(batch[0], keys[1 - time], other_batch)
    steps = (asked[time], keys[time])
    stacked = (batch[0] * heads if batch else heads, *steps)
    across = (asked[1 - time], keys[1 - time])
    # With the hint that the mask is causal, it may never be looked at.
    if is_causal is False or (need_weights is True or isinstance(key_padding_mask, Tensor)):
        _require_mask(attn_mask, "the attention mask", [steps, stacked], asked, across)
    padding = (*batch, steps[1])
    _require_mask(key_padding_mask, "the padding mask", [padding], asked, padding[::-1])
    try:
        wanted, averaged = as_bool(need_weights), as_bool(average_attn_weights)
    except Undecided:
        return output, Unknown()
    weights = (*batch, *(() if averaged else (heads,)), steps[0], steps[1] + extra)
    return output, Tensor(weights, "float32") if wanted else None
