"""Noting which models a program makes and calls, while its shapes are recorded."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dryfit.analysis.shapes import Recorder, made_at
from dryfit.analysis.trials import ModelCall
from dryfit.interpreter.signals import Frame
from dryfit.shapes.checks import Shape
from dryfit.sizes import Origin, Place, origins_of
from dryfit.values import MISSING, Instance, Tensor, Value
from dryfit.values.containers import read
from dryfit.values.structures import leaves


def _is_layer(value: Value) -> bool:
    marks = ("_is_torch_module", "_is_keras_layer")
    return isinstance(value, Instance) and any(value.cls.lookup(mark) is True for mark in marks)


def _is_model(layer: Instance) -> bool:
    """Whether a layer is made of others, as far as its class tells."""
    cls = layer.cls
    if not cls.module.library or cls.lookup("_input_nest") is not MISSING:
        return True
    return cls.name == "Sequential" or "torchvision" in cls.module.name


def _example(batch: Tensor) -> Shape | None:
    return batch.shape and batch.shape[1:]


class ModelFinder(Recorder):
    """A model is a layer that no other layer calls or makes."""

    def __init__(self) -> None:
        super().__init__(expressions=False)
        self.calls: dict[Instance, ModelCall] = {}
        self.worth: dict[Instance, int] = {}
        self.parts: set[Instance] = set()
        self.layer_places: set[Place] = set()
        # Tensors that a layer gave inside a container, with the place where that layer is listed.
        self.listed: dict[Origin, Place] = {}
        # The latest tensor of each assignment.
        self.assigned: dict[ast.AST, Origin] = {}

    def _is_inside_another(self, layer: Instance) -> bool:
        frame: Frame | None = self.cx.frame
        while frame is not None and (frame.receiver is layer or not _is_layer(frame.receiver)):
            frame = frame.parent
        return frame is not None

    def bound(self, node: ast.expr | ast.stmt, value: Value) -> None:
        super().bound(node, value)
        if isinstance(value, Tensor) and value.origin is not None:
            self.assigned[node] = value.origin
        elif (
            isinstance(value, Instance) and _is_layer(value) and not self._is_inside_another(value)
        ):
            self._meet(ModelCall(value, Place(self.cx.frame.module.path, node), (), {}))

    def called(
        self, instance: Instance, method: Value, args: Sequence[Value], kwargs: dict[str, Value]
    ) -> Value:
        cx = self.cx
        call, faults, result = ModelCall(instance, cx.here, args, kwargs), len(cx.faults), None
        try:
            result = super().called(instance, method, args, kwargs)
        finally:
            if _is_layer(instance):
                self._meet(call, any(not fault.warning for fault in cx.faults[faults:]))
        place = made_at(instance)
        if isinstance(result, Tensor) and result.origin and place and cx.frame.library:
            if result.origin not in origins_of(call.inputs):
                self.listed.setdefault(result.origin, place)
        return result

    def _meet(self, call: ModelCall, failed: bool = False) -> None:
        """Keep the call that says most: the first that fails, or else the first with a known shape."""
        model, inputs = call.model, call.inputs
        if model.origin is not None and model.origin.place is not None:
            self.layer_places.add(model.origin.place)
        if call.args and (self._is_inside_another(model) or any(tensor.node for tensor in inputs)):
            self.parts.add(model)
        elif _is_model(model) and call.place.path:
            is_known = bool(inputs) and inputs[0].shape is not None
            # A call that differs only in its batch from one that worked says nothing about sizes.
            earlier = self.calls[model].inputs if model in self.calls else []
            is_new = is_known and not any(_example(t) == _example(inputs[0]) for t in earlier[:1])
            worth = bool(call.args) + is_known + (is_new and failed)
            if worth > self.worth.get(model, -1):
                self.calls[model], self.worth[model] = call, worth

    def models(self) -> list[ModelCall]:
        found = []
        for model, call in self.calls.items():
            declared = read(model.cells.get("_input_nest"))
            inputs = leaves(declared)
            if all(isinstance(each, Tensor) and each.shape for each in inputs):
                call = call._replace(declared=declared)
            if model not in self.parts or call.declared is not None:
                found.append(call)
        return found
