"""Giving each output of a compiled model its targets, its loss and its metrics."""

from dryfit.intrinsics import as_tensor, fault, has, is_constant, is_tensor, is_unknown
from keras._engine import as_compiled, built_in_name, check_compiled, in_order, producer_name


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


def compare(objective, targets, outputs, layer, is_loss):
    if is_unknown(objective) or objective is None:
        return
    if built_in_name(objective) is not None:
        check_compiled(objective, targets, outputs, layer, is_loss)
    elif hasattr(objective, "update_state"):
        objective.update_state(*as_compiled(targets, outputs, False), sample_weight=None)
    elif callable(objective):
        is_function = not hasattr(objective, "_is_keras_loss")
        objective(*as_compiled(targets, outputs, is_function))


def check_objectives(model, y_true, y_pred):
    losses, metrics = model._compiled
    if is_unknown(y_pred) or y_true is None:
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
    if not is_unknown(y_true) and is_tensor(y_true) and count > 1:
        if not is_list(losses) and not is_dictionary(losses) and has("keras-checks-arrays"):
            message = f"the model has {count} outputs, but is given targets for one"
            fault(
                "loss-target", message, y_true, advice="pass a list with an array for each output"
            )
        return
    for index, output in enumerate(outputs):
        targets = share_of(y_true, index, names[index], count)
        if not is_tensor(output) or not (is_tensor(targets) or is_unknown(targets)):
            continue
        targets, layer = as_tensor(targets), model._last_layer(symbolic[index])
        compare(share_of(losses, index, names[index], count), targets, output, layer, True)
        if count == 1 and is_list(metrics):
            for metric in metrics:
                compare(metric, targets, output, layer, False)
