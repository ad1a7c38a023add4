"""Version 1's summaries, which a run computes like any other fetch."""

from dryfit.intrinsics import export, is_tensor, tensor, unknown
from tf.internal import after, builds_graph, image_summary, scalar_summary

from dryfit.libraries.tensorflow.prelude.graph import default_graph


def _collected(make, value, settings):
    """Without `tensor`, this is the function of version 2, which writes at once."""
    if not builds_graph() or not is_tensor(value):
        return unknown()
    summary = make(value)
    if not settings:
        default_graph().get_collection_ref("summaries").append(summary)
    return summary


@export("tf1.summary.scalar")
def scalar(name, tensor=None, *settings, **named_settings):
    return _collected(scalar_summary, tensor, settings or named_settings)


@export("tf1.summary.image")
def image(name, tensor=None, max_outputs=3, *settings, **named_settings):
    return _collected(image_summary, tensor, settings or named_settings)


@export("tf1.summary.merge")
def merge(inputs, collections=None, name=None):
    return after(tensor((), "string"), inputs)


@export("tf1.summary.merge_all")
def merge_all(*settings, **named_settings):
    found = default_graph().get_collection_ref("summaries")
    return unknown() if settings or named_settings or not found else merge(list(found))
