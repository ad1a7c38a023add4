"""Small text files and the JSON or YAML in them, whose numbers remember the file and the key."""

from __future__ import annotations

import ast
import json
import os
from collections.abc import Callable

from dryfit.datafiles.text import read_text
from dryfit.interpreter import Machine
from dryfit.libraries.common.files import locate, path_text, written
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided
from dryfit.sizes import Origin, origin_of
from dryfit.sizes.origins import NOTE
from dryfit.values import MISSING, DictValue, Instance, ListValue, Unknown, Value, unknown_text
from dryfit.values.containers import read
from dryfit.values.host import from_host
from dryfit.values.scalars import FileText

_MOST_VALUES = 100_000


@function("io.text_of")
def text_of(cx: Machine, path: Value) -> Value:
    """The content of a small text file that the program names, or an unknown string."""
    found = locate(cx, path) if written(cx, path) is MISSING else None
    text = None if found is None else read_text(found)
    if found is None or text is None:
        return unknown_text()
    content = FileText(text)
    content.origin = Origin(NOTE, cx.here, (), os.path.basename(path_text(path) or ""))
    content.path = found
    return content


def _parsed(cx: Machine, source: Value, parse: Callable[[str], object]) -> Value:
    if isinstance(source, Instance):
        source = text_of(cx, read(source.cells.get("name")))
    if not isinstance(source, str):
        raise Undecided
    try:
        data = parse(str(source))
    except (ValueError, RecursionError):
        raise Undecided from None
    origin = getattr(source, "origin", None)
    file = origin.text if origin is not None and origin.kind == NOTE else "the text"
    budget = _MOST_VALUES

    def convert(item: object, key: str, depth: int) -> Value:
        nonlocal budget
        budget -= 1  # YAML's aliases can make a small file stand for a vast tree
        if budget < 0 or depth > 20:
            return Unknown()
        if isinstance(item, dict):
            prefix = key + "." if key else ""
            return DictValue([(k, convert(v, f"{prefix}{k}", depth + 1)) for k, v in item.items()])
        if isinstance(item, list):
            return ListValue([convert(v, f"{key}[{i}]", depth + 1) for i, v in enumerate(item)])
        text = f"{key or 'the value'} is {item} in {file}" if isinstance(item, int) else ""
        return from_host(item, Origin(NOTE, cx.here, (), text) if text else None)

    return convert(data, "", 0)


@function("json.{load,loads}")
def load_json(cx: Machine, source: Value) -> Value:
    return _parsed(cx, source, json.loads)


@function("yaml.{load,safe_load,full_load}")
def load_yaml(cx: Machine, stream: Value, Loader: Value = None) -> Value:
    def parse(text: str) -> object:
        import yaml

        try:
            return yaml.safe_load(text)
        except yaml.YAMLError as error:
            raise ValueError from error

    return _parsed(cx, stream, parse)


@function("ast.literal_eval")
def literal(cx: Machine, text: str) -> Value:
    try:
        value = ast.literal_eval(str(text))
    except (ValueError, SyntaxError) as error:
        return cx.throw(type(error).__name__)
    except (TypeError, MemoryError, RecursionError):
        raise Undecided from None
    return from_host(value, origin_of(text))
