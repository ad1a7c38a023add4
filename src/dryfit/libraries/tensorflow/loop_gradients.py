"""The gradient of nested version-1 loops, which cannot be built under control dependencies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dryfit.graphs.nodes import ancestors
from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.libraries.tensorflow.bodies import Body, version_1_loops
from dryfit.shapes.checks import Mismatch
from dryfit.sizes import Origin, Place, Size, origin_of, origins_of, traced
from dryfit.sizes.origins import NOTE
from dryfit.values import Bound, Instance, Node, Tensor, Value
from dryfit.values.dtypes import is_float
from dryfit.values.structures import leaves, tensors_in

_LONGEST_HISTORY = 20_000


def _nested_loops(outputs: Sequence[Node], outer: Node | None) -> Iterator[tuple[Node, Node]]:
    """Each version-1 loop that lies inside another, after that other."""
    for node in outputs:
        body: Body | None = node.tags.get("body")
        if body is not None:
            if body.version_1_loop and outer is not None:
                yield outer, node
            yield from _nested_loops(body.nodes(), node if body.version_1_loop else outer)


def _weights(cx: Machine, node: Node) -> list[Tensor]:
    """The trainable weights of the Keras layer that a node calls, if it calls one."""
    layer = node.callee.receiver if isinstance(node.callee, Bound) else None
    if not isinstance(layer, Instance) or layer.cls.lookup("_is_keras_layer") is not True:
        return []
    return tensors_in([cx.get_attribute(layer, "trainable_weights")])


def _depends(cx: Machine, loop: Node, sources: Sequence[Tensor], any_layer: bool) -> bool:
    """Whether floats flow from one of the sources into the loop. Only then is it differentiated."""
    wanted = set(origins_of(sources))
    pending, seen = [*tensors_in(loop.args), *loop.tags["body"].outputs], set()
    while pending:
        tensor = pending.pop()
        if tensor.dtype is not None and not is_float(tensor.dtype):
            continue
        node = tensor.node
        if tensor.origin in wanted:
            return True
        if node is None:
            if any_layer and tensor.extras and tensor.extras.get("trainable") is True:
                return True
            if tensor.origin is not None and wanted & set(tensor.origin.ancestry()):
                return True
        elif node not in seen:
            seen.add(node)
            weights = _weights(cx, node)
            if weights and any_layer:
                return True
            given = [*node.args, *node.kwargs.values(), node.tags.get("stands for"), *weights]
            pending += [
                *tensors_in(given),
                *(node.tags["body"].outputs if "body" in node.tags else ()),
            ]
    return False


def _pointer(place: Place | None, text: str) -> Size:
    return traced(0, Origin(NOTE, place, (), text))


@function("tf.internal.check_nested_loops")
def check_nested_loops(
    cx: Machine, ys: Value, xs: Value, dependencies: Value, block: Value, any_layer: bool = False
) -> None:
    """`block` is an object that was made where the dependencies were set.

    With `any_layer`, the weights of Keras layers are differentiated besides `xs`.
    A dependency without outputs, such as a group, is harmless.
    """
    if not any(
        isinstance(leaf, Tensor) and leaf.kind != "tf.Operation" for leaf in leaves(dependencies)
    ):
        return
    results, loops = tensors_in([ys]), version_1_loops(cx)
    history = [step for start in origins_of(results) for step in start.ancestry(_LONGEST_HISTORY)]
    nodes = [*ancestors(results), *[loops[step] for step in history if step in loops]]
    for outer, inner in _nested_loops(list(dict.fromkeys(nodes)), None):
        if _depends(cx, inner, tensors_in([xs]), any_layer) and cx.profile.has(
            "tf-nested-loop-gradient-fails"
        ):
            opened = origin_of(block)
            raise Mismatch(
                "nested-loop-gradient",
                "the gradient of nested version-1 loops cannot be built under control dependencies",
                _pointer(opened.place if opened else None, "the control dependencies are set here"),
                _pointer(outer.place, "this loop holds another"),
                _pointer(inner.place, "this is the inner loop"),
                notes=["TensorFlow stops with \"'NoneType' object has no attribute 'op'\""],
                advice="build the gradients outside the `with` block and join the updates with "
                "`tf.group`, or reshape and use one flat loop, or enable control flow v2",
                raises="AttributeError",
            )
