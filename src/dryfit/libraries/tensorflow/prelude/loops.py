"""Maps, scans, folds and `while_loop`. Each is a step that takes an element and a carried state."""

from dryfit.intrinsics import (
    detach,
    export,
    flatten,
    is_replaying,
    is_symbolic,
    is_unknown,
    real,
    replay,
    same,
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
    is_nest,
    on_any_trip,
    on_elements,
    record_body,
    require_steady,
    stacked_results,
    stand_ins,
    with_tensors,
)

from dryfit.libraries.tensorflow.prelude.graph import has_v1_control_flow
from dryfit.libraries.tensorflow.prelude.tensor_arrays import arrays_in
from dryfit.libraries.tensorflow.prelude.tracing import Scope, in_graph, shapes_are_static

_WHEN = "when the loop runs"


def joins_graph(*operands):
    """Whether control flow on these operands is recorded, to be replayed on what is fed."""
    return is_symbolic(operands) or (builds_graph() and not is_replaying())


def _inputs(elems):
    return real(with_tensors(elems) if is_nest(elems) else converted(elems))


class Loop:
    """`step(elements, state)` gives the next state, and the results that are stacked."""

    def __init__(self, title, step, invariants=None, vectorized=False, takes_invariants=False):
        self.title = title
        self.step = step
        self.invariants = invariants
        self.vectorized = vectorized
        self.takes_invariants = takes_invariants

    def run(self, elems, state=(), kind="body", steady=True):
        """The last state and the stacked results. A `steady` state must keep its shapes."""
        elems, state = _inputs(elems), real(with_tensors(state))
        rows = count_rows(elems, self.vectorized)
        if joins_graph(elems, state):
            return self._record(elems, state, rows)
        if same(rows, 0) and not in_graph():
            return state, unknown()
        scope = Scope(kind, self.title)
        before, elements = on_any_trip(state, self.invariants), elements_of(elems)
        after, results = scope.call(self._trip, elements, before)
        if steady and shapes_are_static():
            require_steady(before, after, self.takes_invariants)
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
        after, results = self._trace(sources, before)
        if shapes_are_static():
            require_steady(before, after, self.takes_invariants)
        # What the body writes into a TensorArray leaves the loop as one more of its outputs.
        arrays = arrays_in(after)
        outputs = (after, results, [array._element for array in arrays])

        def trip(elements, state):
            given = zip(flatten((sources, before)), flatten((elements, state)), strict=False)
            return replay(outputs, list(given), _WHEN)

        def run(elems, state):
            rows, elements, first = (
                count_rows(elems, self.vectorized),
                elements_of(elems),
                on_any_trip(state),
            )
            if same(rows, 0):
                return unknown()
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
            outputs,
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
def map_fn(fn, elems, *others, **options):
    return map_rows("`map_fn`", fn, elems)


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

    def advance(state):
        after = body(*state)
        if is_unknown(after):
            return [unknown() for _ in state]
        return after if is_nest(after) else [after]

    def step(elements, state):
        cond(*state)
        return advance(state), ()

    if in_graph() or is_symbolic(real(loop_vars)):
        return Loop("`while_loop`", step, shape_invariants, takes_invariants=True).run(
            (), loop_vars
        )[0]
    state, trips = loop_vars, 0
    while cond(*state) and (maximum_iterations is None or trips < maximum_iterations):
        state, trips = advance(state), trips + 1
    return state
