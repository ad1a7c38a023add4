"""The names of the rules. They are public: a name, once released, keeps its meaning."""

RULES = {
    "axis": "An axis does not exist, or cannot be squeezed.",
    "broadcast": "Two shapes cannot be broadcast together.",
    "checkpoint-name": "A checkpoint and a model disagree about which variables exist.",
    "checkpoint-shape": "A stored or assigned weight has another shape than the variable.",
    "concat-size": "Tensors that are joined or stacked differ where they must agree.",
    "conv-channels": "A convolution's kernel does not suit its input's channels.",
    "feed-shape": "A value does not fit the placeholder or signature that receives it.",
    "index": "An index or a mask does not fit the tensor.",
    "invalid-size": "A size is negative, or None where a number is needed.",
    "label-range": "A label is beyond the number of classes.",
    "last-batch": "Code needs a full batch, but the last one or a replica's share is smaller.",
    "layer-input": "A layer or model is given an input that it was not built for.",
    "loop-shape": "A graph loop or conditional changes a shape that must stay the same.",
    "loss-target": "Labels do not fit the outputs under the chosen loss or metric.",
    "mapped-scalar": "A mapped function that was meant for vectors is given scalars.",
    "matmul-size": "The inner sizes of a product differ.",
    "nested-loop-gradient": "Nested version-1 loops are differentiated under control dependencies.",
    "pinned-input-size": "A model declared for one image size is given another.",
    "ragged-batch": "Elements of different shapes are put into one batch or array.",
    "rank": "A tensor has the wrong number of axes.",
    "replica-mean": "Means taken per replica give uneven shares the same weight.",
    "reshape-size": "A reshape would change the number of values.",
    "sample-count": "Inputs and labels have different numbers of rows.",
    "shape-assertion": "An assertion about shapes fails.",
    "shape-mismatch": "Shapes that must agree do not.",
    "shape-unpack": "A shape or a tensor is unpacked into the wrong number of names.",
    "silent-broadcast": "Broadcasting makes a table where pairs were meant.",
    "single-unit-softmax": "A softmax over one unit always gives 1.",
    "skip-connection-size": "An odd size was rounded down, so a skip connection no longer fits.",
    "split-size": "An axis cannot be split as requested.",
    "tensor-initializer": "A tensor is passed where an initializer is needed.",
    "transposed-conv-channels": "A transposed convolution's kernel does not suit its channels.",
    "transposed-conv-size": "A transposed convolution cannot produce the requested size.",
    "unused-ignore": "An ignore comment silences nothing, or names no rule.",
    "variable-in-loop": "A variable is created inside a mapped function or a graph loop.",
    "variable-sharing": "A shared variable is requested with another shape, or cannot be shared.",
    "window-size": "A kernel, pool or crop is larger than its input.",
}


def unknown_rule(name: str) -> str:
    """The complaint about a name that is no rule's."""
    from difflib import get_close_matches

    hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, RULES, 1))
    return f"there is no rule {name!r}{hint}"
