"""The standard library, and small helpers such as absl, six and tqdm."""

from __future__ import annotations

from dryfit.interpreter import Machine

_SAME = {
    "six.moves.range": "builtins.range",
    "six.moves.xrange": "builtins.range",
    "six.moves.zip": "builtins.zip",
    "six.moves.map": "builtins.map",
    "six.moves.reduce": "builtins.reduce",
    "six.iteritems": "dict.items",
    "six.itervalues": "dict.values",
    "six.iterkeys": "dict.keys",
    "six.next": "builtins.next",
    "functools.reduce": "builtins.reduce",
    "itertools.izip": "builtins.zip",
    "collections.OrderedDict": "builtins.dict",
    "io.open": "builtins.open",
    "codecs.open": "builtins.open",
    "sys.exit": "builtins.exit",
}


def spellings(cx: Machine, path: str) -> list[str]:
    if path.startswith("tqdm."):
        return ["tqdm." + path.rpartition(".")[2].removesuffix("_notebook")]
    return [_SAME.get(path, path)]
