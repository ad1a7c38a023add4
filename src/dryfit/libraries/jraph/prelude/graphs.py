"""`GraphsTuple`, and the functions that batch and pad one."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from dryfit.intrinsics import (
    as_size,
    axis_of,
    dtype_of,
    export,
    is_tensor,
    is_unknown,
    new_size,
    repeated,
    runs_of,
    same,
    shape_of,
    tensor,
    unknown,
)


@export("jraph.GraphsTuple")
class GraphsTuple(NamedTuple):
    nodes: object
    edges: object
    receivers: object
    senders: object
    globals: object
    n_node: object
    n_edge: object


def with_rows(features, rows, kind="jax.Array"):
    """The same features for another number of nodes, edges or graphs."""

    def resized(leaf):
        shape = shape_of(leaf) if is_tensor(leaf) else None
        return tensor((rows, *shape[1:]), dtype_of(leaf), kind) if shape else unknown()

    return jax.tree.map(resized, features)


def rows_of(features):
    leaves = jax.tree.leaves(features)
    return axis_of(leaves[0], 0) if leaves else new_size("data")


def _resized(graph, nodes, edges, graphs, kind):
    counts = (nodes, edges, edges, edges, graphs)
    features = [with_rows(graph[index], counts[index], kind) for index in range(5)]
    return GraphsTuple(*features, tensor((graphs,), None, kind), tensor((graphs,), None, kind))


def _joined(graphs, kind):
    runs = [] if is_unknown(graphs) else runs_of(graphs)
    if not runs or True in [is_unknown(graph) for graph, _ in runs]:
        return unknown()
    if False in [same(count, 1) for _, count in runs]:
        return _resized(runs[0][0], new_size("data"), new_size("data"), new_size("data", 1), kind)
    whole = jax.tree.map(lambda *parts: jnp.concatenate(parts), *graphs)
    return jax.tree.map(lambda leaf: with_rows(leaf, axis_of(leaf, 0), kind), whole)


@export("jraph.batch")
def batch(graphs):
    return _joined(graphs, "jax.Array")


@export("jraph.batch_np")
def batch_np(graphs):
    return _joined(graphs, "np.ndarray")


@export("jraph.pad_with_graphs")
def pad_with_graphs(graph, n_node, n_edge, n_graph=2):
    return _resized(graph, as_size(n_node), as_size(n_edge), as_size(n_graph), "np.ndarray")


@export("jraph.unpad_with_graphs")
def unpad_with_graphs(padded_graph):
    sizes = new_size("data"), new_size("data"), new_size("data", 1)
    return _resized(padded_graph, *sizes, "np.ndarray")


@export("jraph.dynamically_batch")
def dynamically_batch(graphs_tuple_iterator, n_node, n_edge, n_graph):
    for graph, _ in runs_of(graphs_tuple_iterator)[:1]:
        padded = pad_with_graphs(graph, n_node, n_edge, n_graph)
        return repeated([(padded, new_size("length", 1))], "iterator")
    return unknown()


def _mask(features):
    return tensor((rows_of(features),), "bool", "jax.Array")


@export("jraph.get_node_padding_mask")
def node_mask(padded_graph):
    return _mask(padded_graph.nodes)


@export("jraph.get_edge_padding_mask")
def edge_mask(padded_graph):
    return _mask(padded_graph.senders)


@export("jraph.get_graph_padding_mask")
def graph_mask(padded_graph):
    return _mask(padded_graph.n_node)


@export("jraph.get_number_of_padding_with_graphs_{graphs,nodes,edges}")
def padding_count(padded_graph):
    return tensor((), "int32", "jax.Array")
