"""Templates that rearrange a tensor where it is passed: its batch and channel axes, flattening, order."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import prod

from dryfit.findings.records import Edit
from dryfit.fixes.scene import (
    EVIDENT,
    LIKELY,
    POSSIBLE,
    Argument,
    Candidate,
    Scene,
    arguments,
    candidate,
    items_of,
)
from dryfit.fixes.spelling import (
    before,
    indentation,
    last_name,
    module_alias,
    operand,
    replace,
    sibling,
    tensor_module,
    torch_functional,
    unused_name,
)
from dryfit.shapes.checks import Shape
from dryfit.sizes import Origin, origin_of
from dryfit.source.files import Source
from dryfit.values import Tensor
from dryfit.values.dtypes import is_integer

_RULES = (
    "axis", "broadcast", "concat-size", "conv-channels", "feed-shape", "layer-input", "loss-target",
    "matmul-size", "rank", "shape-mismatch", "shape-unpack", "silent-broadcast", "window-size",
)  # fmt: skip
_PRODUCTS = ("matmul", "dot", "mm", "bmm")
_BATCH_AXIS = "add a batch axis"
_LONGEST_QUOTE = 48
_CHANNELS = (1, 3, 4)
_DECLARING = ("Input", "InputLayer", "placeholder", "TensorSpec")
_SCORES = ("_score", "_report", "confusion_matrix", "from_predictions", "corrcoef")
CURVES = ("roc_curve", "precision_recall_curve")

# A rank, what the change does, and its text with `{x}` for the tensor and `{tf}` for TensorFlow.
_Change = tuple[int, str, str]


def takes_no_batch(scene: Scene) -> bool:
    """Whether an image is shown or results are scored, where a model's layouts mean nothing."""
    name = last_name(scene.fault.place.node)
    return name in ("imshow", *CURVES) or name.endswith(_SCORES)


def propose(scene: Scene) -> Iterator[Candidate]:
    if scene.rule == "skip-connection-size":
        yield from _resized(scene)
    yield from _best_class(scene)
    if scene.rule not in _RULES or takes_no_batch(scene):
        return
    if isinstance(getattr(scene.fault.place.node, "ctx", None), ast.Store):
        yield from _written(scene)
        return
    yield from _one_hot(scene)
    involved = set(scene.history)
    library = {place.node for place in scene.program.calls}
    for depth, place in enumerate(scene.entries):
        given = [a for a in arguments(place) if isinstance(a.value, Tensor) and a.value.shape]
        # Further out, a guess would change what a function or a map is meant to work on.
        guessing = not depth or (place.node in library and "map" not in last_name(place.node))
        for argument in [a for a in given if origin_of(a.value) in involved] or given:
            assert isinstance(argument.value, Tensor)
            alike = [a for a in given if _row_shape(a) == _row_shape(argument)]
            others = [a.value.dims for a in given if a not in alike and isinstance(a.value, Tensor)]
            groups = [[argument.node]]
            if len(alike) > 1 and alike[0] is argument and isinstance(place.node, ast.Call):
                groups.append([a.node for a in alike])
            for rank, title, form in _changes(scene, argument, argument.value, others):
                for group in groups if guessing or rank == EVIDENT else ():
                    yield wrapped(scene.source(place), group, rank + (depth > 1), title, form)
    yield from _swapped(scene)
    for tensor in scene.tensors[:3]:
        others = [other.dims for other in scene.tensors if other is not tensor]
        for cause in _causes(scene, tensor):
            for rank, title, form in _changes(scene, cause, tensor, others):
                if title != _BATCH_AXIS:
                    yield wrapped(scene.source(cause.place), [cause.node], rank + 1, title, form)


def _written(scene: Scene) -> Iterator[Candidate]:
    """A value that is written to a part of an array has an axis of length 1 too many or too few."""
    place = scene.fault.place
    tensors = [tensor for tensor in scene.fault.tensors if isinstance(tensor, Tensor)]
    statement = scene.program.parents.get(place.node)
    if isinstance(statement, ast.Assign) and len(tensors) > 1 and tensors[-1].shape:
        value = Argument(place, statement.value, tensors[-1], None)
        for rank, title, form in _changes(scene, value, tensors[-1], []):
            if "length 1" in title:
                yield wrapped(scene.source(place), [value.node], min(rank, LIKELY), title, form)


def _one_hot(scene: Scene) -> Iterator[Candidate]:
    """Class numbers are fed to a placeholder with a column for each class."""
    place = scene.entries[0]
    for found in arguments(place) if scene.rule == "feed-shape" else ():
        labels = found.value
        if isinstance(labels, Tensor) and len(labels.shape or ()) == 1 and labels.node is None:
            for row in _declared(scene) if is_integer(labels.dtype) else ():
                if len(row) == 1 and row[0] > 1:
                    source = scene.source(place)
                    module, imports = module_alias(source, "numpy", "np")
                    text = f"{module}.eye({row[0]})[{source.text_of(found.node)}]"
                    edit = replace(source, found.node, text)
                    yield candidate(LIKELY, f"make the labels one-hot: `{text}`", edit, *imports)


def _causes(scene: Scene, tensor: Tensor) -> list[Argument]:
    """The expressions that gave a tensor's rows their shape, where one edit serves all its uses."""
    alike = takewhile(
        lambda step: (
            isinstance(step.value, tuple) and step.value[1:] == tensor.dims[1:] and bool(step.value)
        ),
        tensor.origin.lineage() if tensor.origin and tensor.dims else (),
    )
    found = [
        Argument(place, place.node, tensor, None)
        for place in scene.editable(step.place for step in alike)[::-1]
        if isinstance(place.node, (ast.Call, ast.Subscript, ast.BinOp))
        if _is_one_value(scene.program.parents[place.node], place.node)
    ]
    return found[:1] + found[1:][-1:]


def _is_one_value(parent: ast.AST, node: ast.expr) -> bool:
    if isinstance(parent, ast.Assign):
        return parent.value is node and isinstance(parent.targets[0], (ast.Name, ast.Attribute))
    return isinstance(parent, (ast.Return, ast.BinOp, ast.Attribute))


def _row_shape(argument: Argument) -> Shape:
    return argument.value.dims[1:] if isinstance(argument.value, Tensor) else ()


def wrapped(
    source: Source, nodes: Sequence[ast.expr], rank: int, title: str, form: str
) -> Candidate:
    module, imports = tensor_module(source) if "{tf}" in form else ("", ())
    spell = operand if form.startswith("{x}") else Source.text_of
    edits = [replace(source, node, form.format(x=spell(source, node), tf=module)) for node in nodes]
    shown = " ".join(edits[0].text.split())
    if len(shown) > _LONGEST_QUOTE:
        shown = form.format(x="(...)" if spell is operand else "...", tf=module)
    return candidate(rank, f"{title}: `{shown}`", *edits, *imports)


def _changes(
    scene: Scene, argument: Argument, tensor: Tensor, others: list[Shape]
) -> Iterator[_Change]:
    shape, kind = tensor.dims, tensor.kind.partition(".")[0]
    if kind not in ("np", "tf", "torch", "jax"):
        return
    declared = [found for found in _declared(scene) if list(shape[1:]) != found]
    # Without two sizes to blame, the ranks differ.
    by_rank = LIKELY if len(scene.sizes) < 2 or scene.rule == "silent-broadcast" else POSSIBLE + 1
    in_step = any(other[:1] == shape[:1] for other in others)
    if not in_step or len(shape) == 1:
        one_row = list(shape) in declared or isinstance(argument.node, ast.Subscript)
        one_row = one_row and not in_step
        yield EVIDENT if one_row else by_rank + 1, _BATCH_AXIS, _inserted(kind, 0)
    peers = [other.dims for other in scene.tensors if other.dims != shape]
    for axis in dict.fromkeys([len(shape), 1]):
        grown = (*shape[:axis], 1, *shape[axis:])
        evident = list(grown[1:]) in declared or grown in others
        usual = (axis == 1) == (kind == "torch" or "mask" in (argument.keyword or ""))
        form = _inserted(kind, -1 if axis == len(shape) and axis > 1 else axis)
        if scene.rule != "broadcast" or not peers or any(_spreads(grown, o) for o in peers):
            yield EVIDENT if evident else by_rank + (not usual), "add an axis of length 1", form
    for axis, size in enumerate(shape):
        if size == 1:
            shrunk = (*shape[:axis], *shape[axis + 1 :])
            evident = list(shrunk[1:]) in declared or shrunk in others
            at = -1 if axis == len(shape) - 1 else axis
            form = (
                f"{{x}}[{'..., ' if at < 0 else ':, ' * at}0]"
                if kind == "tf"
                else f"{{x}}.squeeze({at})"
            )
            yield EVIDENT if evident else by_rank + 1, "remove an axis of length 1", form
    if (
        kind == "tf"
        and tensor.node
        and any(last_name(p.node) == "Input" for p in scene.program.calls)
    ):
        return  # only layers and indexing work on the tensors of a functional model
    yield from _reordered(scene, shape, kind, declared)
    row = [size for size in shape[1:] if isinstance(size, int)]
    if len(row) == len(shape) - 1 and row:
        if len(row) > 1:
            evident = prod(row) in scene.sizes or [prod(row)] in declared
            flat = "{x}.flatten(1)" if kind == "torch" else _reshaped(kind, [prod(row)])
            yield EVIDENT if evident else by_rank + 1, "flatten each row", flat
        for sizes in declared:
            if prod(sizes) == prod(row) and 1 in (len(row), len(sizes)):
                yield LIKELY, "give each row the declared shape", _reshaped(kind, sizes)
    if len(shape) == 3 and scene.rule in ("loss-target", "rank", "matmul-size", "broadcast"):
        if any(last_name(call).lower() in ("lstm", "gru", "rnn") for _, call in scene.calls):
            yield POSSIBLE + 1, "use the last step", "{x}[:, -1]"


def _spreads(shape: Shape, over: Shape) -> bool:
    """An axis that makes a table of two tensors would silence any clash."""
    pairs = zip(shape[::-1], over[::-1], strict=False)
    return len(shape) <= len(over) and all(size in (1, other) for size, other in pairs)


def _inserted(kind: str, axis: int) -> str:
    if kind == "torch":
        return f"{{x}}.unsqueeze({axis})"
    return {0: "{x}[None]", 1: "{x}[:, None]", -1: "{x}[..., None]"}[axis]


def _reshaped(kind: str, sizes: Sequence[int]) -> str:
    written = ", ".join(str(int(size)) for size in sizes)
    return (
        f"{{tf}}.reshape({{x}}, [-1, {written}])"
        if kind == "tf"
        else f"{{x}}.reshape(-1, {written})"
    )


def _declared(scene: Scene) -> list[list[int]]:
    """The shapes of a row that the program's inputs and placeholders are declared with."""
    found = []
    for place in scene.program.calls:
        name = last_name(place.node)
        for argument in arguments(place):
            items = items_of(argument.value)
            if items and (name in _DECLARING or argument.keyword == "input_shape"):
                row = items[1:] if name in ("placeholder", "TensorSpec") else items
                if row and len(sizes := [int(s) for s in row if isinstance(s, int)]) == len(row):
                    found.append(sizes)
    return found


def _reordered(
    scene: Scene, shape: Shape, kind: str, declared: list[list[int]]
) -> Iterator[_Change]:
    orders: dict[int, list[tuple[tuple[int, ...], str]]] = {
        2: [((1, 0), "transpose it")] if scene.rule == "matmul-size" else [],
        3: [((0, 2, 1), "swap the last two axes"), ((2, 0, 1), "put the channels first")],
        4: [((0, 3, 1, 2), "put the channels first"), ((0, 2, 3, 1), "put the channels last")],
    }
    for order, title in orders.get(len(shape), ()):
        moved = [shape[axis] for axis in order]
        channels = (
            moved[-3] if title.endswith("first") else moved[-1] if title.endswith("last") else None
        )
        # The size that was wanted is there, on another axis.
        present = len(scene.sizes) > 1 and all(size in shape for size in scene.sizes[:2])
        if moved[1:] in declared or (present and channels in (*_CHANNELS, None)) or len(shape) == 2:
            written = ", ".join(map(str, order))
            form = f"{{x}}.{'permute' if kind == 'torch' else 'transpose'}({written})"
            if kind == "tf":
                form = f"{{tf}}.transpose({{x}}, [{written}])"
            elif len(shape) == 2:
                form = "{x}.T"
            yield POSSIBLE if len(shape) == 2 else EVIDENT, title, form


def _swapped(scene: Scene) -> Iterator[Candidate]:
    for place in scene.editable([scene.fault.place, *[step.place for step in scene.history[:30]]]):
        given = [a for a in arguments(place) if isinstance(a.value, Tensor) and a.value.shape]
        sign = getattr(place.node, "op", None)
        if len(given) == 2 and (
            last_name(place.node) in _PRODUCTS or isinstance(sign, ast.MatMult)
        ):
            source = scene.source(place)
            left, right = (argument.node for argument in given)
            edits = [
                replace(source, a, operand(source, b)) for a, b in ((left, right), (right, left))
            ]
            first, second = (a.value.dims for a in given if isinstance(a.value, Tensor))
            if second[-1] == first[-2:][0]:
                rank = LIKELY if place is scene.fault.place else POSSIBLE
                yield candidate(rank, "swap the operands", *edits)


def _best_class(scene: Scene) -> Iterator[Candidate]:
    """Scores are compared with class numbers."""
    place = scene.entries[0]
    if isinstance(place.node, ast.Compare) or last_name(place.node) in ("eq", "equal"):
        ranks = {len(t.dims) for t in scene.tensors if (t.dtype or "").startswith("int")}
        for found in arguments(place):
            scores = found.value
            if isinstance(scores, Tensor) and len(scores.shape or ()) - 1 in ranks:
                form = "{tf}.argmax({x}, -1)" if scores.kind.startswith("tf") else "{x}.argmax(-1)"
                title = "compare the best class"
                yield wrapped(scene.source(place), [found.node], EVIDENT, title, form)


def _resized(scene: Scene) -> Iterator[Candidate]:
    """Give the tensor that came the long way round the height and width of the one that skipped it."""
    place = scene.entries[0]
    source = scene.source(place)
    images = [a for a in arguments(place) if isinstance(a.value, Tensor) and a.value.origin]
    images.sort(key=lambda a: sum(1 for _ in (origin_of(a.value) or Origin("")).lineage()))
    if len(images) != 2:
        return
    skip, deep = images
    assert isinstance(deep.value, Tensor)
    like, text = operand(source, skip.node), source.text_of(deep.node)
    naming: tuple[Edit, ...] = ()
    if any(isinstance(node, ast.Call) for node in ast.walk(skip.node)):
        # It is needed twice, and a call such as `skips.pop()` must be made once.
        statement = next(n for n in scene.program.enclosing(skip.node) if isinstance(n, ast.stmt))
        like, indent = unused_name(source, "skip"), indentation(source, statement)
        line = f"{like} = {source.text_of(skip.node)}{'; ' if indent is None else chr(10) + indent}"
        naming = (before(source, statement, line), replace(source, skip.node, like))
    made = scene.all_calls("Conv2D", "Conv2DTranspose", "UpSampling2D")
    layers = [call.func for at, call in made if at.path == place.path]
    is_fixed = deep.value.node and all(isinstance(s, int) for s in (deep.value.shape or ())[1:3])
    if deep.value.kind.startswith("torch"):
        module, imports = torch_functional(source)
        text = f"{module}.interpolate({text}, size={like}.shape[2:])"
    elif is_fixed and layers and (spelled := sibling(source, layers[0], "Resizing")):
        text, imports = f"{spelled[0]}(*{like}.shape[1:3])({text})", spelled[1]
    elif layers and (spelled := sibling(source, layers[0], "Lambda")):
        # Keras 3 lets TensorFlow's functions take a model's symbolic tensors only inside a layer.
        module, imports = tensor_module(source)
        resized = f"{module}.image.resize(pair[0], {module}.shape(pair[1])[1:3])"
        text = f"{spelled[0]}(lambda pair: {resized})([{text}, {like}])"
        imports += spelled[1]
    else:
        module, imports = tensor_module(source)
        text = f"{module}.image.resize({text}, {module}.shape({like})[1:3])"
    title = f"resize `{source.snippet(deep.node)}` to the height and width of `{like}`"
    yield candidate(POSSIBLE, title, replace(source, deep.node, text), *naming, *imports)
