"""The names under which stored tensors are offered: after `rename`, and after renumbering."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from dryfit.kit.checkpoints.stored import Segments, Stored, plain, segments
from dryfit.kit.checkpoints.targets import Target, automatic_family, sublayers

Rename = Mapping[str, str | None] | Callable[[str], str | None] | None

# The default scopes of contrib and slim, and of older Keras, for each of Keras 3's default names.
_OTHER_FAMILIES = {
    "dense": ("fully_connected",),
    "conv1d": ("Conv",),
    "conv2d": ("Conv", "convolution2d"),
    "conv3d": ("Conv",),
    "conv2d_transpose": ("Conv2d_transpose",),
    "conv3d_transpose": ("Conv3d_transpose",),
    "upsample_to": ("conv2d_transpose", "Conv2d_transpose"),
    "separable_conv2d": ("SeparableConv2d",),
    "depthwise_conv2d": ("SeparableConv2d",),
    "batch_normalization": ("BatchNorm", "batchnormalization"),
    "layer_normalization": ("LayerNorm",),
    "functional": ("model",),
}


@dataclass(frozen=True, eq=False)
class Offer:
    """`pinned` are the segments that the user wrote, which mean exactly what they say."""

    stored: Stored
    names: tuple[Segments, ...]
    renamed: bool = False
    pinned: frozenset[str] = frozenset()


def offers(
    tensors: list[Stored], targets: list[Target], rename: Rename
) -> tuple[list[Offer], list[str]]:
    """The tensors under their new names, and the keys of `rename` that changed nothing."""
    if callable(rename):
        backwards = _backwards(rename, tensors, targets)
        if not backwards:
            return _by_function(tensors, rename), []
        rename = backwards
    if not isinstance(rename, Mapping | None):
        raise TypeError(f"rename must be a dict or a function, not {type(rename).__name__}")
    table = dict(rename or {})
    for key, value in table.items():
        if not isinstance(key, str) or not isinstance(value, str | None):
            raise TypeError(f"rename must map names to names, but maps {key!r} to {value!r}")
    return _by_table(tensors, _oriented(table, tensors, targets))


def _offer(stored: Stored, names: Iterable[str], pinned: Iterable[str]) -> Offer:
    return Offer(stored, tuple(filter(None, map(segments, names))), True, frozenset(pinned))


def _unchanged(stored: Stored) -> Offer:
    return replace(_offer(stored, stored.names, ()), renamed=False)


def _by_function(tensors: list[Stored], rename: Callable[[str], str | None]) -> list[Offer]:
    found = []
    for stored in tensors:
        results = {stored.name: rename(stored.name)}
        for name in stored.names[1:]:
            # The function may be a table that knows only the names which the report shows.
            with suppress(LookupError):
                results[name] = rename(name)
        for name, result in results.items():
            if not isinstance(result, str | None):
                raise TypeError(f"rename must return a name or None, not {result!r} for {name!r}")
        if changed := [plain(new) for old, new in results.items() if new and new != old]:
            written = {*segments("/".join(changed))} - {*segments("/".join(stored.names))}
            found.append(_offer(stored, changed, written))
        elif all(results.values()):
            found.append(_unchanged(stored))
    return found


def _backwards(
    rename: Callable[[str], str | None], tensors: list[Stored], targets: list[Target]
) -> dict[str, str]:
    """The function as a table, if it evidently takes the model's names and gives the file's."""
    stored = {name for tensor in tensors for name in tensor.names}
    table = {}
    for target in targets:
        short = f"{target.layer.name}/{target.variable.name}"
        if {target.name, short} & stored:
            continue
        for name in (short, target.name):
            # It was probably not written for these names, and may fail on them in any way.
            with suppress(Exception):
                if (result := plain(rename(name) or "")) in stored:
                    table[result] = target.name
    return table


def _pattern(key: str) -> str:
    """Whole segments only, so that "conv1" leaves "conv10" alone. "old_" may end inside one."""
    parts = segments(plain(key))
    if not parts:
        return "^"
    end = "" if key.endswith("_") else "(?![^/])"
    return "(?<![^/])" + re.escape("/".join(parts)) + end


def _spelt(tensors: list[Stored]) -> list[str]:
    return ["/".join(segments(name)) for tensor in tensors for name in tensor.names]


def _oriented(
    table: dict[str, str | None], tensors: list[Stored], targets: list[Target]
) -> dict[str, str | None]:
    """Turn the table round if more of it makes sense from the model to the file."""
    in_file = _spelt(tensors)
    in_model = [target.name for target in targets]
    in_model += ["/".join((*s, t.variable.name)) for t in targets for s in t.scopes]

    def occurs(key: str, names: list[str]) -> bool:
        return any(map(re.compile(_pattern(key)).search, names))

    def sense(pairs: Iterable[tuple[str, str]]) -> int:
        return sum(occurs(old, in_file) and occurs(new, in_model) for old, new in pairs)

    pairs = [(key, value) for key, value in table.items() if value is not None]
    turned = [(value, key) for key, value in pairs]
    if sense(turned) <= sense(pairs):
        return table
    return {key: value for key, value in table.items() if value is None} | dict(turned)


def _by_table(tensors: list[Stored], table: dict[str, str | None]) -> tuple[list[Offer], list[str]]:
    spelt = _spelt(tensors)
    keys = sorted(table, key=len, reverse=True)
    patterns = [re.compile(_pattern(key)) for key in keys]
    idle = [key for key, p in zip(keys, patterns, strict=True) if not any(map(p.search, spelt))]
    # A key that begins some name is a prefix. Any other may stand anywhere in a name.
    choices = [f"({'^' * any(map(p.match, spelt))}{p.pattern})" for p in patterns]
    any_key = re.compile("|".join(choices) or "(?!)")
    written: list[str | None] = []

    def substitute(match: re.Match[str]) -> str:
        value = table[keys[(match.lastindex or 1) - 1]]
        written.append(value)
        return plain(value or "") + ("" if match[0] else "/")

    found = []
    for stored in tensors:
        written.clear()
        results = [any_key.subn(substitute, name) for name in _spelt([stored])]
        if not written:
            found.append(_unchanged(stored))
        elif None not in written:
            pinned = segments("/".join(filter(None, written)))
            found.append(_offer(stored, [name for name, count in results if count], pinned))
    return found, idle


def renumbered(found: list[Offer], model: Any) -> list[Offer]:
    """Keras counts layers per process, so "dense_2" in a file need not be the model's "dense_2".

    The numbers do keep the order in which the layers were made, and that order is matched.
    """
    pinned = {segment for offer in found for segment in offer.pinned}
    chosen = set()
    families: dict[str, set[str]] = {}
    for layer in sublayers(model):
        family = automatic_family(layer)
        if family is None:
            chosen.add(layer.name)
        elif layer.weights and layer.name not in pinned:
            families.setdefault(family, set()).add(layer.name)
    with_kernels = {n[:-1] for offer in found for n in offer.names if n[-1].endswith("weights")}

    def free(offer: Offer, name: Segments, at: int) -> bool:
        # "conv1/BatchNorm" is told by the layer that it follows.
        follows = at > 0 and name[:at] in with_kernels
        return at < len(name) - 1 and name[at] not in offer.pinned and not follows

    def numbered(pool: Iterable[Offer]) -> set[str]:
        return {
            segment
            for offer in pool
            for name in offer.names
            for at, segment in enumerate(name)
            if free(offer, name, at) and segment not in chosen
        }

    pools = [numbered(offer for offer in found if offer.renamed), numbered(found)]
    table: dict[str, str] = {}
    for family, names in families.items():
        others = [other for other in _OTHER_FAMILIES.get(family, ()) if other not in families]
        table |= _paired(sorted(names, key=_number), [family, *others], pools)
    return [
        replace(
            offer,
            names=tuple(
                tuple(table.get(s, s) if free(offer, name, at) else s for at, s in enumerate(name))
                for name in offer.names
            ),
        )
        for offer in found
    ]


def _paired(ours: list[str], families: list[str], pools: list[set[str]]) -> dict[str, str]:
    for family in families:
        for pool in pools:
            theirs = sorted((s for s in pool if re.fullmatch(rf"{family}(_\d+)?", s)), key=_number)
            if len(theirs) == len(ours):
                return dict(zip(theirs, ours, strict=True))
        if theirs:
            if theirs[0] == ours[0] or set(ours) <= set(theirs) or set(theirs) <= set(ours):
                return {}
            # The two counts began at different numbers, so any name that they share is chance.
            return {name: f"{name} of the file" for name in theirs}
    return {}


def _number(name: str) -> int:
    digits = re.search(r"_(\d+)$", name)
    return int(digits[1]) if digits else 0
