"""Tensor parallelism. A layer works on whole tensors; the code around it may see one rank's piece."""

from dryfit.intrinsics import export, is_unknown, new_size, unknown
from torch.distributed.internal import held_as, name_matches

from dryfit.libraries.torch.prelude.meshes import (
    STATE,
    Replicate,
    Shard,
    piece_of,
    resized,
    whole_of,
)


def _either_size(size, ranks):
    return new_size(low=1)


def _whole(value, placement, ranks):
    """The distributed tensor that a layer makes of its input, unless that is one already."""
    if placement is None:
        return value
    held = held_as(value)
    if held == "whole":
        return value
    certain = held == "piece" or STATE["loose"] is False
    return resized(value, placement, ranks, whole_of if certain else _either_size, _held="whole")


def _handed_on(whole, placement, ranks, as_piece):
    if as_piece is True:
        return resized(whole, placement, ranks, piece_of, _held="piece")
    return resized(whole, Replicate(), 1, None, _held="whole") if as_piece is False else unknown()


def _several(layouts):
    return layouts if is_unknown(layouts) or isinstance(layouts, (tuple, list)) else (layouts,)


def _lose(module):
    """Stop following a module that is parallelised in a way that is not known."""
    for part in module.modules():
        part.forward = unknown()


class Style:
    """`_takes` and `_gives` are the placements of a layer's first input and of its output."""

    def _apply(self, module, ranks):
        def before(module, args):
            first = _whole(args[0], self._takes, ranks) if args else None
            return (first, *args[1:]) if args else None

        def after(module, args, output):
            return _handed_on(output, self._gives, ranks, self.use_local_output)

        module.register_forward_pre_hook(before)
        module.register_forward_hook(after)


@export("torch.distributed.tensor.parallel.ColwiseParallel")
class ColwiseParallel(Style):
    def __init__(self, *, input_layouts=None, output_layouts=None, use_local_output=True):
        self._takes = Replicate() if input_layouts is None else input_layouts
        self._gives = Shard(-1) if output_layouts is None else output_layouts
        self.use_local_output = use_local_output


@export("torch.distributed.tensor.parallel.RowwiseParallel")
class RowwiseParallel(Style):
    def __init__(self, *, input_layouts=None, output_layouts=None, use_local_output=True):
        self._takes = Shard(-1) if input_layouts is None else input_layouts
        self._gives = Replicate() if output_layouts is None else output_layouts
        self.use_local_output = use_local_output


@export("torch.distributed.tensor.parallel.SequenceParallel")
class SequenceParallel(Style):
    def __init__(self, *, sequence_dim=1, use_local_output=False):
        self._takes = self._gives = Shard(sequence_dim)
        self.use_local_output = use_local_output


@export("torch.distributed.tensor.parallel.PrepareModuleInput")
class PrepareModuleInput(Style):
    def __init__(
        self,
        *,
        input_layouts=None,
        desired_input_layouts=None,
        input_kwarg_layouts=None,
        desired_input_kwarg_layouts=None,
        use_local_output=False,
    ):
        self._layouts = _several(input_layouts), _several(desired_input_layouts)
        self._named = input_kwarg_layouts or {}, desired_input_kwarg_layouts or {}
        self.use_local_output = use_local_output

    def _moved(self, value, given, wanted, ranks):
        if given is None:
            return value
        whole = _whole(value, given, ranks)
        return _handed_on(whole, given if wanted is None else wanted, ranks, self.use_local_output)

    def _all_moved(self, values, ranks):
        given, wanted = self._layouts
        if is_unknown(given) or is_unknown(wanted) or len(given) != len(values):
            return tuple(unknown() for _ in values) if given != (None,) else values
        return tuple(self._moved(*each, ranks) for each in zip(values, given, wanted))

    def _apply(self, module, ranks):
        def before(module, args, kwargs):
            given, wanted = self._named
            named = {
                name: self._moved(value, given.get(name), wanted.get(name), ranks)
                for name, value in kwargs.items()
            }
            return self._all_moved(args, ranks), named

        module.register_forward_pre_hook(before, with_kwargs=True)


@export("torch.distributed.tensor.parallel.PrepareModuleOutput")
class PrepareModuleOutput(PrepareModuleInput):
    def __init__(self, *, output_layouts, desired_output_layouts, use_local_output=True):
        self._layouts = _several(output_layouts), _several(desired_output_layouts)
        self.use_local_output = use_local_output

    def _apply(self, module, ranks):
        def after(module, args, output):
            if is_unknown(output):
                return unknown()
            moved = self._all_moved(_several(output), ranks)
            return moved[0] if len(moved) == 1 else moved

        module.register_forward_hook(after)


def _apply_along(module, path, style, ranks):
    if is_unknown(module):
        return
    if path:
        for name, child in module.named_children():
            if name_matches(name, path[0]):
                _apply_along(child, path[1:], style, ranks)
    elif is_unknown(style) or type(style) not in STYLES:
        STATE["loose"] = True
        _lose(module)
    else:
        STATE["loose"] = STATE["loose"] is not False or style.use_local_output is not True
        style._apply(module, ranks)


STYLES = (
    ColwiseParallel,
    RowwiseParallel,
    SequenceParallel,
    PrepareModuleInput,
    PrepareModuleOutput,
)


@export("torch.distributed.tensor.parallel.parallelize_module")
def parallelize_module(module, device_mesh=None, parallelize_plan=None, *, src_data_rank=0):
    known = device_mesh is not None and not is_unknown(device_mesh)
    ranks = device_mesh.size() if known else new_size(low=1, name="ranks")
    plan = parallelize_plan
    if plan is None or is_unknown(module):
        return module
    if is_unknown(plan) or not isinstance(plan, dict):
        plan = {"": plan}
    for path, style in plan.items():
        if is_unknown(path):
            _apply_along(module, (), unknown(), ranks)
        else:
            _apply_along(module, path.split(".") if path else (), style, ranks)
    return module
