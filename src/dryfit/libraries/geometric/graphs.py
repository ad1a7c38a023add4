"""Features of nodes, which lie on the last axis but one, and the edges between them."""

from __future__ import annotations

from dryfit.libraries.common.labels import reach
from dryfit.libraries.registry import function, op
from dryfit.libraries.torch.nn_arguments import last_axes, with_last_axes
from dryfit.shapes.checks import Mismatch, Undecided, counted, require_equal, show
from dryfit.sizes import DATA, Size, at_most, differ, symbol
from dryfit.values import Bound, Function, Tensor, Value


@op("torch_geometric.internal.projected")
def projected(x: Tensor, taken: Size, given: Size, layer: str) -> Tensor:
    """A size that is not above 0 is learnt from the input."""

    def fault(wanted: Size, found: Size) -> Mismatch:
        has = f"{show(x.shape)} has {found}"
        message = f"the {layer} takes {counted(wanted, 'feature')}, but {has}"
        return Mismatch(
            "layer-input", message, wanted, found, advice=f"in_channels must be {found}"
        )

    if at_most(1, taken):
        require_equal(taken, last_axes(x, 1)[0], fault)
    return with_last_axes(x, 1, (given,))


@function("torch_geometric.internal.edges_in")
def edges_in(edge_index: Value, x: Value) -> Size:
    """The number of edges. A matrix of weights in their place is taken to be a sparse one."""
    if not isinstance(edge_index, Tensor) or edge_index.shape is None:
        return symbol("edges", low=1)
    shape = edge_index.shape
    if edge_index.dtype != "int64" or (len(shape) == 2 and not differ(*shape)):
        return shape[1] if len(shape) == 2 and shape[0] == 2 else symbol("edges", low=1)
    if len(shape) != 2 or differ(shape[0], 2):
        message = f"edge_index must be (2, edges), but is {show(shape)}"
        advice = "transpose it, with .t().contiguous()" if shape[1:] == (2,) else ""
        raise Mismatch("layer-input", message, edge_index, advice=advice)
    top = edge_index.top
    if top is not None and isinstance(x, Tensor) and x.shape is not None and len(x.shape) == 2:
        if at_most(x.shape[0], top):
            message = (
                f"the edges name node {reach(top)}, but {show(x.shape)} has {x.shape[0]} nodes"
            )
            raise Mismatch("index", message, top, x.shape[0], advice="nodes are numbered from 0")
    return shape[1]


@op("torch_geometric.internal.with_rows")
def with_rows(x: Tensor, rows: Size) -> Tensor:
    if x.shape is not None and len(x.shape) < 2:
        raise Undecided
    return with_last_axes(x, 2, (rows, last_axes(x, 1)[0]))


@op("torch_geometric.nn.global_{add,mean,max}_pool")
def pool(x: Tensor, batch: Tensor | None, size: Size | None = None) -> Tensor:
    if batch is None:
        if len(x.dims) != 2:
            raise Undecided
        return with_rows(x, 1)
    if x.shape is not None and len(x.shape) == 2 and len(batch.shape or ()) == 1:

        def fault(nodes: Size, entries: Size) -> Mismatch:
            message = f"there are {nodes} nodes, but the batch vector places {entries}"
            return Mismatch("shape-mismatch", message, nodes, entries)

        if differ(batch.dims[0], 1):
            require_equal(x.shape[0], batch.dims[0], fault)
    if size is None:
        last = None if batch.values is None else batch.top
        size = symbol("graphs", DATA, 1) if last is None else last + 1
    return with_rows(x, size)


@function("torch_geometric.internal.parameter_names")
def parameter_names(method: Value) -> tuple[str, ...]:
    """Those of a method, after `self`."""
    if not isinstance(method, Bound) or not isinstance(method.function, Function):
        raise Undecided
    return tuple(parameter.arg for parameter in method.function.node.args.args[1:])
