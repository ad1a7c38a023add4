"""The cache of an attention layer that decodes one position at a time."""

from dryfit.intrinsics import differ, fault, is_tensor, shape_of, show


def require_one_step(step, cached):
    """Both are (batch, positions, heads, features)."""
    given, kept = [shape_of(array) if is_tensor(array) else None for array in (step, cached)]
    if given is None or kept is None or len(kept) < 3:
        return
    wanted = (*kept[:-3], 1, *kept[-2:])
    if len(given) != len(wanted) or True in [differ(*two) for two in zip(given, wanted)]:
        message = (
            f"a cache of {show(kept)} takes steps of {show(wanted)}, but this is {show(given)}"
        )
        advice = "decode one position at a time, in the batch that the cache was made for"
        fault("layer-input", message, step, cached, *given, *kept, advice=advice)
