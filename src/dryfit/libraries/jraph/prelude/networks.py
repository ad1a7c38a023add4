"""Networks over graphs. Each hands the user's functions one row for each edge, node or graph."""

import jax
import jax.numpy as jnp
from dryfit.intrinsics import export, tensor

from dryfit.libraries.jraph.prelude.graphs import GraphsTuple, rows_of, with_rows


@export("jraph.segment_{sum,mean,variance,max,min,max_or_constant,min_or_constant}")
def by_segment(data, segment_ids, num_segments=None, *settings, **options):
    return jax.ops.segment_sum(data, segment_ids, num_segments)


@export("jraph.segment_softmax")
def segment_softmax(logits, segment_ids, num_segments=None, *settings, **options):
    return logits / by_segment(logits, segment_ids, num_segments)[segment_ids]


@export("jraph.segment_normalize")
def segment_normalize(data, segment_ids, num_segments=None, *settings, **options):
    return segment_softmax(data, segment_ids, num_segments)


@export("jraph.concatenated_args")
def concatenated_args(update=None, *, axis=-1):
    if update is None:
        return lambda update: concatenated_args(update, axis=axis)
    return lambda *args, **kwargs: update(jnp.concatenate(jax.tree.leaves((args, kwargs)), axis))


def _pooled(pool, features, targets, count):
    return jax.tree.map(lambda leaf: pool(leaf, targets, count), features)


def _owners(count):
    """For each node or edge, the number of its graph."""
    return tensor((count,), "int32", "jax.Array")


@export("jraph.GraphNetwork")
class GraphNetwork:
    def __init__(
        self,
        update_edge_fn,
        update_node_fn,
        update_global_fn=None,
        aggregate_edges_for_nodes_fn=by_segment,
        aggregate_nodes_for_globals_fn=by_segment,
        aggregate_edges_for_globals_fn=by_segment,
        attention_logit_fn=None,
        attention_normalize_fn=segment_softmax,
        attention_reduce_fn=None,
    ):
        self._updates = update_edge_fn, update_node_fn, update_global_fn
        self._edges_to_nodes = aggregate_edges_for_nodes_fn
        self._to_graphs = aggregate_nodes_for_globals_fn, aggregate_edges_for_globals_fn
        self._attention = attention_logit_fn, attention_reduce_fn

    def __call__(self, graph):
        nodes, edges, whole = graph.nodes, graph.edges, graph.globals
        node_count, edge_count = rows_of(nodes), rows_of(graph.senders)
        of_edge, of_node, of_graph = self._updates
        ends = with_rows(nodes, edge_count)
        context = ends, ends, with_rows(whole, edge_count)
        if of_edge is not None:
            edges = of_edge(edges, *context)
        score, weigh = self._attention
        if score is not None:
            edges = weigh(edges, score(edges, *context))
        if of_node is not None:
            sent = _pooled(self._edges_to_nodes, edges, graph.senders, node_count)
            received = _pooled(self._edges_to_nodes, edges, graph.receivers, node_count)
            nodes = of_node(nodes, sent, received, with_rows(whole, node_count))
        if of_graph is not None:
            count = rows_of(graph.n_node)
            all_nodes = _pooled(self._to_graphs[0], nodes, _owners(node_count), count)
            all_edges = _pooled(self._to_graphs[1], edges, _owners(edge_count), count)
            whole = of_graph(all_nodes, all_edges, whole)
        return _with_features(graph, nodes, edges, whole)


def _with_features(graph, nodes, edges, whole):
    return GraphsTuple(
        nodes, edges, graph.receivers, graph.senders, whole, graph.n_node, graph.n_edge
    )


def _changed(change, features):
    return features if change is None else change(features)


@export("jraph.GraphMapFeatures")
def map_features(embed_edge_fn=None, embed_node_fn=None, embed_global_fn=None):
    return lambda graph: _with_features(
        graph,
        _changed(embed_node_fn, graph.nodes),
        _changed(embed_edge_fn, graph.edges),
        _changed(embed_global_fn, graph.globals),
    )


@export("jraph.InteractionNetwork")
def interaction_network(
    update_edge_fn,
    update_node_fn,
    aggregate_edges_for_nodes_fn=by_segment,
    include_sent_messages_in_node_update=False,
):
    def of_node(nodes, sent, received, whole):
        messages = (sent, received) if include_sent_messages_in_node_update else (received,)
        return update_node_fn(nodes, *messages)

    return GraphNetwork(
        lambda *given: update_edge_fn(*given[:3]), of_node, None, aggregate_edges_for_nodes_fn
    )


@export("jraph.GraphConvolution")
def graph_convolution(
    update_node_fn,
    aggregate_nodes_fn=by_segment,
    add_self_edges=False,
    symmetric_normalization=True,
):
    def convolve(graph):
        nodes = update_node_fn(graph.nodes)
        count = rows_of(nodes)
        if symmetric_normalization:  # each node is scaled by its degree
            nodes = jax.tree.map(lambda leaf: leaf * jnp.ones((count, 1)), nodes)
        links = rows_of(graph.senders) + (count if add_self_edges else 0)
        nodes = _pooled(aggregate_nodes_fn, with_rows(nodes, links), _owners(links), count)
        return _with_features(graph, nodes, graph.edges, graph.globals)

    return convolve
