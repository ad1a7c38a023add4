"""Keras's global settings."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.values import Value
from dryfit.values.containers import read
from dryfit.values.scalars import unknown_text

_ORDERINGS = {"channels_last": "tf", "channels_first": "th"}


@function("keras.{backend,config}.image_data_format")
def image_data_format(cx: Machine) -> Value:
    return read(cx.state("keras").get("image_data_format", "channels_last"))


@function("keras.{backend,config}.set_image_data_format")
def set_image_data_format(cx: Machine, data_format: Value) -> None:
    cx.state("keras").put("image_data_format", data_format)


@function("keras.backend.image_dim_ordering")
def image_dim_ordering(cx: Machine) -> Value:
    return _ORDERINGS.get(str(image_data_format(cx))) or unknown_text()


@function("keras.backend.set_image_dim_ordering")
def set_image_dim_ordering(cx: Machine, dim_ordering: Value) -> None:
    formats = {ordering: name for name, ordering in _ORDERINGS.items()}
    set_image_data_format(cx, formats.get(str(dim_ordering)) or unknown_text())


@function("keras.{backend,config}.backend")
def backend(cx: Machine) -> str:
    return "theano" if cx.profile.has("keras-on-theano") else "tensorflow"


@function("keras.{backend,config}.floatx")
def floatx(cx: Machine) -> Value:
    return read(cx.state("keras").get("floatx", "float32"))


@function("keras.{backend,config}.set_floatx")
def set_floatx(cx: Machine, value: Value) -> None:
    cx.state("keras").put("floatx", value)
