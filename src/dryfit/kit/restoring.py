"""Loading stored weights into a newly built model by name, all or nothing."""

from __future__ import annotations

import os
import re
from typing import Any

import keras

from dryfit.kit.checkpoints import layouts
from dryfit.kit.checkpoints.files import public_errors, read_tensors
from dryfit.kit.checkpoints.initializer import FromCheckpoint
from dryfit.kit.checkpoints.layouts import Layout, Misfit
from dryfit.kit.checkpoints.matching import Matches, match
from dryfit.kit.checkpoints.renaming import Rename, offers, renumbered
from dryfit.kit.checkpoints.report import Report, refusal
from dryfit.kit.checkpoints.stored import Array, Stored, nearest, segments
from dryfit.kit.checkpoints.targets import Target, automatic_family, find_targets, unbuilt_layers
from dryfit.kit.checkpoints.values import cast

_TRAINING_STATE = re.compile(
    r"(^|[/.])(\w*optimizer|OPTIMIZER_SLOT|OptimizeLoss|keras_api|_?(compile_)?metrics"
    r"|_loss_tracker|seed_generator\w*)[/.]"
    r"|(^|[/.])(global_step|step|epoch|iter|iterations?|save_counter|beta[12]_power|learning_rate"
    r"|num_batches_tracked)(_\d+)?$"
    r"|/(Adam\w*|Momentum|RMSProp|Adagrad|Adadelta|Ftrl|ExponentialMovingAverage"
    r"|biased|local_step)(_\d+)?$"
)
# Without one of these, a layer computes something else than the stored one did.
_ESSENTIAL = {
    "bias", "biases", "gamma", "beta", "weight",
    "moving_mean", "moving_variance", "running_mean", "running_var",
}  # fmt: skip


def restore(
    model: Any,
    path: str | os.PathLike[str],
    rename: Rename = None,
    strict: bool = True,
    *,
    layout: Layout | None = None,
) -> Report:
    """Load a file's tensors into the weights of a built model or layer, by name.

    Args:
        path: A TensorFlow 1 or 2 checkpoint (its prefix, one of its files, or its folder), or an
            `.h5`, `.weights.h5`, `.keras`, `.npz` or safetensors file.
        rename: From names in the file to names in the model: a dict of names or prefixes, or a
            function. `None` as the new name leaves a tensor out.
        strict: Refuse with a `ValueError`, and change nothing, unless every weight is found and
            fits. `False` loads what fits.
        layout: "torch" or "keras", for kernels whose layout the file leaves open.

    Returns:
        A report with the lists `loaded`, `missing`, `unused` and `mismatched`.
    """
    layouts.check_layout(layout)
    targets = _targets(model)
    report = Report(os.fsdecode(path))
    with public_errors():
        tensors = read_tensors(os.path.expanduser(report.path))
        offered, idle = offers(tensors, targets, rename)
        matches = match(targets, renumbered(offered, model))
        values = _read_values(matches, layout, report)
    report.notes += [f"rename has {key!r}, which no name in the file holds" for key in idle]
    left = _sort_leftovers(tensors, matches, report)
    for target in targets:
        if target not in matches.pairs:
            report.missing.append(target.name)
            report.reasons[target.name] = _why_missing(target, matches, left or tensors)
    wanted = {offer.stored for offer in offered}
    dropped = _dropped(model, matches, [stored for stored in left if stored in wanted])
    report.notes += dropped
    if strict and (report.missing or report.mismatched or dropped):
        raise refusal(report, model.name)
    _assign(values)
    report.sources = {t.name: matches.pairs[t].name for t in targets if t in values}
    report.loaded = [target.name for target in targets if target in values]
    return report


def from_checkpoint(
    path: str | os.PathLike[str], name: str, *, layout: Layout | None = None
) -> FromCheckpoint:
    """A Keras initializer that yields the tensor `name` of any file that `restore` reads.

    A model that uses it can be saved, and loads again without the file.
    """
    if not isinstance(name, str):
        raise TypeError(f"name must be the name of a stored tensor, not {type(name).__name__}")
    absolute = os.path.abspath(os.path.expanduser(os.fsdecode(path)))
    initializer = FromCheckpoint(absolute, name, layout)
    initializer.read()  # so that a wrong path or name fails on the line that has it
    return initializer


def _targets(model: Any) -> list[Target]:
    if not isinstance(model, keras.Layer):
        kind = f"{type(model).__module__}.{type(model).__name__}"
        raise TypeError(f"restore takes a Keras 3 model or layer first, not {kind}")
    if not model.weights or (not model.built and unbuilt_layers(model)):
        state = "has no weights" if model.built and not unbuilt_layers(model) else "is not built"
        raise ValueError(
            f"'{model.name}' {state}, so there is nothing to restore into. A model makes its"
            " weights when it is built: begin it with keras.Input, or call it on a batch first"
        )
    return find_targets(model)


def _read_values(matches: Matches, layout: Layout | None, report: Report) -> dict[Target, Array]:
    """Everything is read and checked before anything is assigned."""
    evident = layouts.evident_layout(matches.pairs)
    values = {}
    for target, stored in matches.pairs.items():
        try:
            conversion = layouts.conversion(target, stored, layout, evident)
            value = cast(stored.read(), target.variable.dtype)
        except Misfit as misfit:
            report.mismatched.append(target.name)
            report.reasons[target.name] = f"{stored.name} {misfit}"
            continue
        values[target] = conversion.apply(value) if conversion else value
        if conversion and conversion.flattened:
            report.notes.append(
                f"the rows of {target.name} are reordered, as PyTorch flattens channels first"
            )
    return values


def _sort_leftovers(tensors: list[Stored], matches: Matches, report: Report) -> list[Stored]:
    """List the tensors that no weight took, and return those that are not training state."""
    taken = set(matches.pairs.values())
    left = []
    for stored in tensors:
        if stored in taken:
            continue
        is_weight = segments(stored.name)[-1:] in [(leaf,) for leaf in ("kernel", *_ESSENTIAL)]
        if any(map(_TRAINING_STATE.search, stored.names[:1] if is_weight else stored.names)):
            report.ignored.append(stored.name)
        else:
            report.unused.append(stored.name)
            left.append(stored)
    return left


def _why_missing(target: Target, matches: Matches, others: list[Stored]) -> str:
    if tied := matches.ties.get(target):
        names = ", ".join(stored.name for stored in tied)
        if len(tied) > 1:
            return f"its name is ambiguous: it could be any of {names}"
        return f"its name is ambiguous: {names} could as well be another weight"
    # A tensor of the right size is the likelier one, however it is spelt.
    alike = [stored for stored in others if sorted(stored.shape) == sorted(target.shape)]
    shapes = {stored.name: stored.shape for stored in others}
    close = nearest(target.name, [stored.name for stored in alike])[:2]
    close += [name for name in nearest(target.name, shapes) if name not in close]
    listed = ", ".join(f"{name} {shapes[name]}" for name in close[:3]) or "none"
    reason = f"{target.shape} is not in the file; nearest: {listed}"
    if any(other.layer is target.layer for other in matches.pairs):
        option = {"gamma": "scale", "beta": "center", "bias": "use_bias"}.get(target.variable.name)
        return reason + (f". The stored layer seems to have {option}=False" if option else "")
    if automatic_family(target.layer):
        return reason + ". A default name is matched only if the file has as many of its kind"
    return reason


def _dropped(model: Any, matches: Matches, left: list[Stored]) -> list[str]:
    """Unused tensors that belong to a layer of the model: leaving them out would be an error."""
    owners = {segments(stored.name)[:-1]: t.layer for t, stored in matches.pairs.items()}
    unbuilt = {name: layer for layer, names in unbuilt_layers(model) for name in names}
    found = []
    for stored in left:
        parts = segments(stored.name)
        if parts[:-1] in owners and parts[-1] in _ESSENTIAL and len(parts) > 1:
            layer = owners[parts[:-1]]
            found.append(f"the file has {stored.name}, but '{layer.name}' has no such weight")
        elif len(parts) > 1 and parts[-2] in unbuilt:
            layer = unbuilt[parts[-2]]
            found.append(f"the file has {stored.name}, but '{layer.name}' is not built yet")
    return found


def _assign(values: dict[Target, Array]) -> None:
    """The device can run out of memory halfway, or the user can interrupt."""
    before = []
    try:
        for target, value in values.items():
            before.append((target.variable, target.variable.numpy().copy()))
            # Arrays that view a file's bytes are read-only, which PyTorch warns of.
            target.variable.assign(value.copy())
    except BaseException:
        for variable, value in reversed(before):
            variable.assign(value)
        raise
