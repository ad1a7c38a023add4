"""Devices, and moving tensors between them and between dtypes. Which devices exist is not known."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.registry import attribute, function, kind
from dryfit.libraries.torch.creation import converted
from dryfit.libraries.torch.dtypes import FLOAT, LEGACY
from dryfit.libraries.torch.naming import both, method
from dryfit.shapes.checks import unknown_size
from dryfit.values import Tensor, Unknown, Value, unknown_text
from dryfit.values.conversions import as_dtype

_DEVICE = "torch.device"
kind(_DEVICE)


@attribute("torch.Tensor.device")
@function("torch.device", "torch.accelerator.current_accelerator", "torch.get_default_device")
def device(*arguments: Value, **options: Value) -> Value:
    return Unknown(_DEVICE, kind=_DEVICE)


@attribute("torch.device.type")
def device_type(device: Unknown) -> Value:
    return device.part("type", kind="str")


def _register_question(name: str) -> None:
    @function(name)
    def is_available(cx: Machine) -> Value:
        """One answer for the whole run, so that two tests of it agree."""
        return cx.unknown_attributes.setdefault((None, name), Unknown(name, kind="bool"))


for _backend in ("cuda", "accelerator", "backends.mps", "mps", "xpu"):
    _register_question(f"torch.{_backend}.is_available")


@function("torch.{cuda,accelerator}.device_count")
def device_count(cx: Machine) -> Value:
    fixed = cx.options.get("devices")
    return fixed or cx.unknown_attributes.setdefault((None, "devices"), unknown_size(0, "devices"))


def _is_device(value: Value) -> bool:
    if isinstance(value, Unknown):
        return value.kind in (_DEVICE, "str")
    return value is None or isinstance(value, (str, int))


@method("to")
def to(
    input: Tensor, *targets: Value, dtype: Value = None, copy: Value = None, other: Value = None
) -> Tensor:
    wanted = input.dtype
    for target in (*targets, other, dtype):
        if isinstance(target, Tensor):
            wanted = target.dtype
        elif not _is_device(target):
            wanted = as_dtype(target)
    return converted(input, wanted)


@method("cuda cpu xpu pin_memory contiguous to_dense to_sparse coalesce __copy__ __deepcopy__")
@both("clone detach")
def moved(input: Tensor, *where: Value, **options: Value) -> Tensor:
    return converted(input, input.dtype)


@method("type_as")
def type_as(input: Tensor, other: Tensor) -> Tensor:
    return converted(input, other.dtype)


@function("torch.Tensor.type")
def with_type(cx: Machine, input: Tensor, dtype: Value = None, **options: Value) -> Value:
    if dtype is None:
        return unknown_text()
    name = dtype if isinstance(dtype, str) else getattr(dtype, "name", "")
    word = name.rpartition(".")[2]
    wanted = FLOAT if word == "Tensor" else LEGACY.get(word.removesuffix("Tensor"))
    return cx.stamp(
        converted(input, wanted or as_dtype(dtype)), input.kind, [input], "torch.Tensor.to"
    )


def _register_cast(name: str, dtype: str) -> None:
    @method(name)
    def cast(input: Tensor) -> Tensor:
        return converted(input, dtype)


for _word, _dtype in LEGACY.items():
    _register_cast(_word.lower(), _dtype)
