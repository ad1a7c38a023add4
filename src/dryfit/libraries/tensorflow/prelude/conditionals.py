"""`tf.cond` and its relatives. A graph traces every branch, and runs one."""

import tensorflow as tf
from dryfit.intrinsics import (
    detach,
    either,
    export,
    is_unknown,
    real,
    replay,
    unknown,
)
from tf.internal import choose, graph_mark, outcome, possibly, record_body, with_tensors

from dryfit.libraries.tensorflow.prelude.loops import joins_graph
from dryfit.libraries.tensorflow.prelude.tracing import (
    Scope,
    is_tracing,
    require_one_truth,
)

_WHEN = "when this branch runs"


@export("tf.cond")
def cond(pred, true_fn=None, false_fn=None, name=None):
    pred = real(pred)
    require_one_truth(pred)
    if joins_graph(pred):
        return _record(pred, true_fn, false_fn)
    result = choose(pred, true_fn, false_fn)
    return with_tensors(result) if is_tracing() else result


def _trace(branch, skipped):
    """A branch that never runs fails only if TensorFlow knows as much of its shapes as dryfit."""
    with Scope("body", "`cond`"):
        return with_tensors(possibly(branch) if skipped else branch())


def _record(pred, true_fn, false_fn):
    mark, taken = graph_mark(), outcome(pred)
    yes, no = _trace(true_fn, taken is False), _trace(false_fn, taken is True)

    def run(pred):
        return choose(pred, lambda: replay(yes, [], _WHEN), lambda: replay(no, [], _WHEN))

    static = either(detach(yes), detach(no)) if taken is None else detach(yes if taken else no)
    return record_body(static, run, (pred,), (yes, no), mark)


def _unwrapped(result, strict):
    """Version 1 takes a lone tensor out of its list."""
    if strict is True or is_unknown(result) or not isinstance(result, (list, tuple)):
        return result
    return result[0] if len(result) == 1 else result


@export("tf1.cond")
def cond_version_1(pred, true_fn=None, false_fn=None, strict=False, name=None, fn1=None, fn2=None):
    return _unwrapped(cond(pred, true_fn or fn1, false_fn or fn2), strict)


def _first_true(pairs, default):
    if not pairs or (len(pairs) == 1 and default is None):
        return pairs[0][1]() if pairs else default()
    return cond(pairs[0][0], pairs[0][1], lambda: _first_true(pairs[1:], default))


@export("tf.case")
def case(pred_fn_pairs, default=None, exclusive=False, strict=False, name=None):
    if is_unknown(pred_fn_pairs):
        return unknown()
    pairs = pred_fn_pairs.items() if isinstance(pred_fn_pairs, dict) else pred_fn_pairs
    return _unwrapped(_first_true(list(pairs), default), strict)


@export("tf.switch_case")
def switch_case(branch_index, branch_fns, default=None, name=None):
    if is_unknown(branch_fns):
        return unknown()
    if isinstance(branch_fns, dict):
        numbered = sorted(branch_fns.items(), key=lambda pair: pair[0])
    else:
        numbered = [fn if isinstance(fn, tuple) else (at, fn) for at, fn in enumerate(branch_fns)]
    return _first_true([(tf.equal(branch_index, at), fn) for at, fn in numbered], default)
