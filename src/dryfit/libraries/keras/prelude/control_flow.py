"""Keras's loops and conditionals, which are TensorFlow's under other names."""

from dryfit.intrinsics import export, tensor
from tf.internal import is_nest, with_tensors

from dryfit.libraries.tensorflow.prelude.conditionals import cond, switch_case
from dryfit.libraries.tensorflow.prelude.loops import (
    Loop,
    fold,
    map_rows,
    vectorized_map,
    while_loop,
)


@export("keras.backend.map_fn")
def map_fn(fn, elems, name=None, dtype=None):
    return map_rows("`map_fn`", fn, elems)


@export("keras.backend.{foldl,foldr}")
def fold_rows(fn, elems, initializer=None, name=None):
    return fold(fn, elems, initializer)


@export("keras.ops.map")
def map_elements(f, xs):
    return map_rows("`ops.map`", f, xs)


@export("keras.ops.vectorized_map")
def map_at_once(function, elements):
    return vectorized_map(function, elements)


@export("keras.ops.scan")
def scan(f, init, xs=None, length=None, reverse=False, unroll=1):
    def step(elements, state):
        state, result = f(state, None if xs is None else elements)
        return state, result

    return Loop("`ops.scan`", step).run(tensor((length,)) if xs is None else xs, init, steady=False)


@export("keras.ops.cond")
def choose(pred, true_fn, false_fn):
    return cond(pred, true_fn, false_fn)


@export("keras.ops.switch")
def switch(index, branches, *operands):
    return switch_case(index, [lambda branch=branch: branch(*operands) for branch in branches])


@export("keras.ops.while_loop")
def repeat_while(cond, body, loop_vars, maximum_iterations=None):
    if is_nest(loop_vars) and not isinstance(loop_vars, dict):
        return while_loop(
            cond, body, with_tensors(loop_vars), maximum_iterations=maximum_iterations
        )
    state = (with_tensors(loop_vars),)
    return while_loop(cond, lambda one: (body(one),), state, maximum_iterations=maximum_iterations)[
        0
    ]


@export("keras.ops.fori_loop")
def count_up(lower, upper, body_fun, init_val):
    return while_loop(
        lambda index, value: index < upper,
        lambda index, value: (index + 1, body_fun(index, value)),
        (lower, init_val),
    )[1]
