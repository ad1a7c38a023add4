"""Layers on graphs, and the record of one graph."""

import torch
from dryfit.intrinsics import as_size, axis_of, export, is_unknown, shape_of, unknown
from torch import nn
from torch.nn.internal import add_member, no_effect
from torch_geometric.internal import edges_in, parameter_names, projected, with_rows

# The ways of combining messages that keep their width.
PLAIN = ("add", "sum", "mean", "max", "min", "mul")


def _is_pair(value):
    return not is_unknown(value) and isinstance(value, (tuple, list))


@export("torch_geometric.nn.MessagePassing")
class MessagePassing(nn.Module):
    reset_parameters = no_effect
    aggregate = message_and_aggregate = None

    def __init__(self, aggr="sum", *, node_dim=-2, **options):
        self._plain = not is_unknown(aggr) and aggr in PLAIN and node_dim == -2
        self._state_is_hooked = True
        add_member(self, None)

    def message(self, x_j):
        return x_j

    def update(self, inputs):
        return inputs

    def propagate(self, edge_index, size=None, **given):
        """Each parameter that ends in `_i` or `_j` gets a row for each edge."""
        names = parameter_names(self.message)
        usual = self.aggregate is None and self.message_and_aggregate is None and size is None
        if self._plain is not True or not usual or is_unknown(names):
            return unknown()
        sources = [given.get(name[:-2]) for name in names if name.endswith(("_i", "_j"))]
        sources = [source for source in sources if source is not None]
        if not sources or any(_is_pair(source) for source in sources):
            return unknown()
        edges = edges_in(edge_index, sources[0])

        def argument(name):
            if name.endswith(("_i", "_j")) and given.get(name[:-2]) is not None:
                return with_rows(given[name[:-2]], edges)
            return given[name] if name in given else unknown()

        messages = self.message(*[argument(name) for name in names])
        combined = with_rows(messages, axis_of(sources[0], -2))
        return self.update(combined, *[argument(name) for name in parameter_names(self.update)[1:]])


class Convolution(MessagePassing):
    """Pairs of inputs, as in bipartite graphs, and subclasses with messages of their own are unknown."""

    message = None

    def __init__(self, in_channels, out_channels, *args, node_dim=None, **options):
        MessagePassing.__init__(self)
        self.in_channels, self.out_channels = in_channels, out_channels
        self._width = as_size(out_channels) if node_dim is None else unknown()

    def _follows(self, x):
        return self.message is None and not _is_pair(x) and len(shape_of(x) or (0, 0)) >= 2

    def forward(self, x, edge_index, *args, return_attention_weights=None, **options):
        if not self._follows(x) or len(args) > 1 or options.get("size") is not None:
            return unknown()
        if is_unknown(self._width) or _is_pair(self.in_channels):
            return unknown()
        result = projected(x, self.in_channels, self._width, "graph convolution")
        edges_in(edge_index, x)
        if return_attention_weights is None:
            return result
        return (result, unknown()) if return_attention_weights is True else unknown()


@export("torch_geometric.nn.{GCNConv,SAGEConv,GraphConv,ChebConv,SGConv,TAGConv}")
class PlainConvolution(Convolution):
    pass


@export("torch_geometric.nn.{GATConv,GATv2Conv,TransformerConv}")
class Attention(Convolution):
    def __init__(self, in_channels, out_channels, heads=1, concat=True, *args, **options):
        Convolution.__init__(self, in_channels, out_channels)
        self.heads, self.concat = heads, concat
        self._width = self._width * as_size(heads) if concat else self._width


@export("torch_geometric.nn.GINConv")
class GINConv(Convolution):
    def __init__(self, nn, *args, aggr="add", **options):
        MessagePassing.__init__(self, aggr, **options)
        self.nn = nn

    def forward(self, x, edge_index, size=None):
        if not self._follows(x) or size is not None or self._plain is not True:
            return unknown()
        edges_in(edge_index, x)
        return self.nn(x)


@export("torch_geometric.nn.EdgeConv")
class EdgeConv(MessagePassing):
    def __init__(self, nn, aggr="max", **options):
        MessagePassing.__init__(self, aggr, **options)
        self.nn = nn

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def message(self, x_i, x_j):
        return self.nn(torch.cat([x_i, x_j], dim=-1))


@export("torch_geometric.nn.Linear")
class Linear(nn.Module):
    reset_parameters = no_effect

    def __init__(self, in_channels, out_channels, *args, **options):
        self.in_channels, self.out_channels = in_channels, out_channels
        self._state_is_hooked = True
        add_member(self, None)

    def forward(self, x):
        return projected(x, self.in_channels, self.out_channels, "Linear layer")


@export("torch_geometric.nn.BatchNorm")
class BatchNorm(nn.Module):
    reset_parameters = no_effect

    def __init__(self, in_channels, *args, allow_single_element=False, **options):
        self.module = nn.BatchNorm1d(in_channels, *args[:4], **options)
        self._lenient = allow_single_element or len(args) > 4

    def forward(self, x):
        return torch.zeros_like(x) if self._lenient else self.module(x)


@export("torch_geometric.data.Data")
class Data:
    def __init__(self, x=None, edge_index=None, edge_attr=None, y=None, pos=None, **more):
        self.x, self.edge_index, self.edge_attr, self.y, self.pos = x, edge_index, edge_attr, y, pos
        vars(self).update(more)

    def to(self, *args, **options):
        return self

    cpu = cuda = to

    def __getitem__(self, name):
        return getattr(self, name)

    def __getattr__(self, name):
        shape = None if self.x is None else shape_of(self.x)
        if name in SIZES and shape is not None and len(shape) == 2:
            return shape[SIZES[name]]
        return unknown()


SIZES = {"num_nodes": 0, "num_features": 1, "num_node_features": 1}
