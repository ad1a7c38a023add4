"""Giving each output of a compiled model its targets, its loss and its metrics."""

from dryfit.intrinsics import (
    as_tensor,
    fault,
    has,
    is_constant,
    is_tensor,
    is_unknown,
    shape_of,
    show,
)
from keras._engine import (
    as_compiled,
    built_in_name,
    check_compiled,
    in_order,
    producer_name,
    weighted,
)

from dryfit.libraries.keras.prelude.base import given


def is_list(value):
    return not is_unknown(value) and isinstance(value, (list, tuple)) and is_constant(len(value))


def is_dictionary(value):
    return not is_unknown(value) and isinstance(value, dict)


def share_of(choices, index, name, count):
    """The entry for one of `count` outputs, or `None` if there is none or it is not known."""
    if is_dictionary(choices):
        return choices.get(name) if isinstance(name, str) else None
    if is_list(choices):
        return choices[index] if len(choices) == count else None
    return choices


def compare(objective, targets, outputs, ends, is_loss):
    """`ends` are the last layer and its symbolic output. Gives a built-in loss's values."""
    if is_unknown(objective) or objective is None:
        return None
    if built_in_name(objective) is not None:
        return check_compiled(objective, targets, outputs, *ends, is_loss)
    if hasattr(objective, "update_state"):
        objective.update_state(*as_compiled(targets, outputs, False), sample_weight=None)
    elif callable(objective):
        is_function = not hasattr(objective, "_is_keras_loss")
        objective(*as_compiled(targets, outputs, is_function))
    return None


def check_objectives(model, y_true, y_pred, weights, losses, metrics):
    if is_unknown(y_pred) or not given(y_true):
        return
    if is_dictionary(y_pred):
        names, outputs = sorted(y_pred), [y_pred[name] for name in sorted(y_pred)]
        symbolic = [None] * len(outputs)
    else:
        outputs = in_order(y_pred)
        symbolic = in_order(model._output_nest)
        if len(symbolic) != len(outputs):
            symbolic = [None] * len(outputs)
        names = [producer_name(output) for output in symbolic]
    count = len(outputs)
    if not is_dictionary(y_pred):
        y_true = one_for_each(y_true, count, losses)
    if is_tensor(y_true) and count > 1:
        return
    for index, output in enumerate(outputs):
        targets = share_of(y_true, index, names[index], count)
        if not is_tensor(output) or not (is_tensor(targets) or is_unknown(targets)):
            continue
        targets, ends = as_tensor(targets), (model._last_layer(symbolic[index]), symbolic[index])
        values = compare(share_of(losses, index, names[index], count), targets, output, ends, True)
        if is_tensor(values) and is_tensor(weights) and count == 1:
            weighted(values, weights)
        for metric in metrics_of(metrics, index, names[index], count):
            compare(metric, targets, output, ends, False)


def metrics_of(metrics, index, name, count):
    if is_list(metrics) and not (metrics and all(map(is_list, metrics))):
        # Versions disagree on which of several outputs a flat list is meant for.
        return metrics if count == 1 else ()
    own = share_of(metrics, index, name, count)
    return own if is_list(own) else (own,)


def has_loss_for_each(losses, count):
    if is_dictionary(losses):
        losses = list(losses.values())
    if is_list(losses):
        return len(losses) == count and all(map(given, losses))
    return not is_unknown(losses) and losses is not None


def one_for_each(targets, count, losses):
    """The targets of `count` outputs. What has an unknown rank may be a list of arrays."""
    arrays = targets if is_list(targets) else [targets]
    if len(arrays) == count or not has_loss_for_each(losses, count):
        return targets
    if not arrays or not all(is_tensor(array) and shape_of(array) for array in arrays):
        return targets
    if (count == 1 or is_tensor(targets)) and has("keras-repeats-targets"):
        return [arrays[0]] * count
    outputs = "1 output" if count == 1 else f"{count} outputs"
    message = f"the model has {outputs}, but is given targets for {len(arrays)}"
    advice = "pass one array for each output, each holding all the rows"
    return fault("loss-target", message, arrays[0], advice=advice, raises="KeyError")


def check_class_weights(targets):
    shape = shape_of(targets) if is_tensor(targets) else None
    if shape is not None and len(shape) > 2 and not has("keras-weighs-classes-per-step"):
        message = (
            f"class_weight needs one class for each example, but the targets are {show(shape)}"
        )
        advice = "weigh each step or pixel with sample_weight"
        fault("loss-target", message, targets, advice=advice, raises="TypeError")
