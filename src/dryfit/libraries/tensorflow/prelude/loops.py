"""Maps, scans, folds and `while_loop`. Each is a step that takes an element and a carried state."""

from dryfit.intrinsics import (
    detach,
    differ,
    export,
    fault,
    flatten,
    is_replaying,
    is_symbolic,
    is_tensor,
    is_unknown,
    map_nest,
    real,
    replay,
    same,
    shape_of,
    show,
    unknown,
)
from tf.internal import (
    after_trips,
    builds_graph,
    check_scalar_use,
    converted,
    count_rows,
    elements_of,
    graph_mark,
    is_composite_spec,
    is_nest,
    on_any_trip,
    on_elements,
    outcome,
    record_body,
    require_steady,
    stacked_results,
    stand_ins,
    with_tensors,
)

from dryfit.libraries.tensorflow.prelude.functions import is_spec
from dryfit.libraries.tensorflow.prelude.graph import has_v1_control_flow
from dryfit.libraries.tensorflow.prelude.tensor_arrays import arrays_in
from dryfit.libraries.tensorflow.prelude.tracing import (
    OPEN,
    Scope,
    in_graph,
    is_tracing,
    require_one_truth,
    shapes_are_static,
)

_WHEN = "when the loop runs"


def joins_graph(*operands):
    """Whether control flow on these operands is recorded, to be replayed on what is fed."""
    return is_symbolic(operands) or (builds_graph() and not is_replaying())


def _inputs(elems):
    return real(with_tensors(elems) if is_nest(elems) else converted(elems))


class Loop:
    """`step(elements, state)` gives the next state, and the results that are stacked.

    A `while_loop` also has a `test` of its state, and `invariants` that let shapes change.
    """

    def __init__(self, title, step, test=None, invariants=None, vectorized=False):
        self.title = title
        self.step = step
        self.invariants = invariants
        self.vectorized = vectorized
        self.test = (lambda state: True) if test is None else test
        self.option = None if test is None else "shape_invariants"

    def run(self, elems, state=(), kind="body", steady=True):
        """The last state and the stacked results. A `steady` state must keep its shapes."""
        elems, state = _inputs(elems), real(with_tensors(state))
        rows = count_rows(elems, self.vectorized)
        if joins_graph(elems, state):
            return self._record(elems, state, rows)
        if same(rows, 0) and not in_graph():
            return state, unknown()
        if outcome(self.test(state)) is False and not shapes_are_static():
            return state, unknown()
        scope = Scope(kind, self.title)
        before, elements = on_any_trip(state, self.invariants), elements_of(elems)
        after, results = scope.call(self._trip, elements, before)
        if steady and shapes_are_static():
            require_steady(before, after, self.option)
        last = self._settled(before, after, lambda state: scope.call(self._trip, elements, state))
        return last, stacked_results(results, rows)

    def _trip(self, elements, state):
        after, results = with_tensors(on_elements(self.step, elements, state))
        check_scalar_use(elements, results)
        return after, results

    def _settled(self, before, after, trip):
        """One variable's growth may reach another only on the next trip."""
        state = after_trips(before, after)
        return state if state is before else after_trips(state, trip(state)[0])

    def _record(self, elems, state, rows):
        mark = graph_mark()
        sources = stand_ins(elements_of(elems), elems)
        before = stand_ins(on_any_trip(state, self.invariants, "dynamic"), state)
        going = self.test(before)
        after, results = self._trace(sources, before)
        if shapes_are_static():
            require_steady(before, after, self.option)
        # What the body writes into a TensorArray leaves the loop as one more of its outputs.
        arrays = arrays_in(after)
        outputs = (after, results, [array._element for array in arrays])

        def fed(wanted, elements, state):
            given = zip(flatten((sources, before)), flatten((elements, state)), strict=False)
            return replay(wanted, list(given), _WHEN)

        def trip(elements, state):
            return fed(outputs, elements, state)

        def run(elems, state):
            rows, elements = count_rows(elems, self.vectorized), elements_of(elems)
            if same(rows, 0) or outcome(fed(going, elements, state)) is False:
                return state, map_nest(lambda leaf: unknown(), outputs[1:])
            first = on_any_trip(state)
            after, results, written = on_elements(trip, elements, first)
            last = self._settled(first, after, lambda state: trip(elements, state))
            return last, stacked_results(results, rows), written

        static = (
            after_trips(detach(before), after),
            stacked_results(results, rows),
            detach(outputs[2]),
        )
        last, stacked, written = record_body(
            static,
            run,
            (elems, state),
            (outputs, going),
            mark,
            has_v1_control_flow() is True and not self.vectorized,
        )
        for array, element in zip(arrays, written, strict=True):
            array._element = element
        return last, stacked

    def _trace(self, elements, state):
        if self.vectorized:
            return self._trip(elements, state)
        return Scope("body", self.title).call(self._trip, elements, state)


def map_rows(title, fn, elems):
    loop = Loop(title, lambda elements, state: (state, fn(elements)))
    return loop.run(elems, kind="body" if in_graph() else "rows")[1]


@export("tf.map_fn")
def map_fn(fn, elems, *others, fn_output_signature=None, **options):
    results = map_rows("`map_fn`", fn, elems)
    if is_spec(fn_output_signature):
        _require_declared(fn_output_signature._sizes(), results)
    if any(is_composite_spec(leaf) for leaf in flatten(fn_output_signature)):
        return unknown()
    return results


def _require_declared(sizes, result):
    shape = shape_of(result)
    if sizes is None or shape is None:
        return
    if len(sizes) != len(shape) - 1 or any(map(differ, sizes, shape[1:])):
        message = f"the function returns {show(shape[1:])}, but its signature says {show(sizes)}"
        fault("loop-shape", message, result, advice="declare one row's result, with no batch axis")


@export("tf.vectorized_map")
def vectorized_map(fn, elems, *others, **options):
    """No loop is built, so version 1's limits do not hold. Eagerly, it is a `tf.function`."""
    loop = Loop("`vectorized_map`", lambda elements, state: (state, fn(elements)), vectorized=True)
    return loop.run(elems, kind="body" if in_graph() else "function")[1]


def _first_state(elems, initializer):
    return elements_of(_inputs(elems)) if initializer is None else initializer


@export("tf.scan")
def scan(
    fn,
    elems,
    initializer=None,
    parallel_iterations=10,
    back_prop=True,
    swap_memory=False,
    infer_shape=True,
    reverse=False,
    name=None,
):
    def step(elements, state):
        state = fn(state, elements)
        return state, state

    steady = in_graph() or infer_shape is True
    kind = "body" if in_graph() else "rows"
    return Loop("`scan`", step).run(elems, _first_state(elems, initializer), kind, steady)[1]


@export("tf.{foldl,foldr}")
def fold(fn, elems, initializer=None, *others, **options):
    if is_nest(elems) and not any(map(is_tensor, flatten(elems))):
        return unknown()  # early versions read a list of numbers as one tensor
    elems, state = _inputs(elems), with_tensors(_first_state(elems, initializer))
    if in_graph() or is_symbolic(elems):
        return Loop("the fold", lambda elements, state: (fn(state, elements), ())).run(
            elems, state
        )[0]
    elements = elements_of(elems)
    for _ in range(count_rows(elems) - (initializer is None)):
        state = on_elements(lambda elements, state: fn(state, elements), elements, state)
    return state


@export("tf1.while_loop")
def while_loop_version_1(
    cond,
    body,
    loop_vars,
    shape_invariants=None,
    parallel_iterations=10,
    back_prop=True,
    swap_memory=False,
    name=None,
    maximum_iterations=None,
    return_same_structure=False,
):
    state = while_loop(
        cond, body, loop_vars, shape_invariants, maximum_iterations=maximum_iterations
    )
    if is_unknown(state) or return_same_structure is True or len(flatten(state)) != 1:
        return state
    return state[0] if in_graph() else unknown()


@export("tf.while_loop")
def while_loop(
    cond,
    body,
    loop_vars,
    shape_invariants=None,
    parallel_iterations=10,
    back_prop=True,
    swap_memory=False,
    maximum_iterations=None,
    name=None,
):
    if not is_nest(loop_vars):
        return unknown()

    def goes_on(*state):
        answer = cond(*state)
        require_one_truth(answer)
        return answer

    def advance(state):
        after = body(*state)
        if is_unknown(after):
            return tuple([unknown() for _ in state])
        return _as_tuple(after) if is_nest(after) else (after,)

    state, trips = _as_tuple(loop_vars), 0
    if in_graph() or is_symbolic(real(state)):
        step, test = lambda elements, state: (advance(state), ()), lambda state: goes_on(*state)
        state = Loop("`while_loop`", step, test, shape_invariants).run((), state)[0]
    else:
        while goes_on(*state) and (maximum_iterations is None or trips < maximum_iterations):
            state, trips = advance(state), trips + 1
    return list(state) if isinstance(loop_vars, list) else state


def _as_tuple(state):
    return tuple(state) if isinstance(state, list) else state


@export("tf.Tensor.__trip__")
def check_converted_loop(name, before, after):
    """AutoGraph turns a `for` over a tensor into a `while_loop`."""
    if is_tracing() and shapes_are_static() and not builds_graph():
        require_steady(with_tensors(before), with_tensors(after), "set_loop_options", f"`{name}`")


@export("tf.autograph.experimental.set_loop_options")
def set_loop_options(
    parallel_iterations=None, swap_memory=None, maximum_iterations=None, shape_invariants=None
):
    if shape_invariants is not None:
        for scope in OPEN["scopes"][:1]:
            scope.static = False
