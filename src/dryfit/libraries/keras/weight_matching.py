"""Whether stored weights fit a model, by each format's own rules."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

from dryfit.libraries.common import keras_layers as keras
from dryfit.libraries.common import saved
from dryfit.libraries.keras.weight_layouts import Part
from dryfit.shapes.checks import Mismatch, Shape, counted, show
from dryfit.sizes import Size, differ
from dryfit.values import Instance

_MOST_LISTED = 8


class Group(NamedTuple):
    """One stored layer. `shapes` is `None` where the program saved a layer that is not known."""

    name: str
    shapes: tuple[Shape, ...] | None


class Load(NamedTuple):
    """How one load compares a layer with what is stored for it.

    `converts` allows for the kernels and biases that Keras 2 rearranges. Keras 1's weights are
    cut up and ordered otherwise, so `only_totals` compares just the number of values. A load that
    `is_silent` lets another shape pass.
    """

    label: str
    advice: str
    shapes_matter: bool = True
    is_silent: bool = False
    converts: bool = False
    only_totals: bool = False

    def misfit(self, part: Part, stored: Group) -> Mismatch | None:
        mine, theirs = part.shapes, stored.shapes
        if mine is None or theirs is None or part.weights is None:
            return None
        source = self.label
        if stored.name and stored.name != part.name:
            source = f"layer '{stored.name}' in {self.label}"
        if self.only_totals:
            if not self.shapes_matter or not differ(_total(mine), _total(theirs)):
                return None
        if len(mine) != len(theirs):
            own = counted(len(mine), "weight")
            message = f"{describe(part)} has {own}, but {source} holds {len(theirs)}"
            notes = [f"the layer has {_shown(mine)}", f"the file has {_shown(theirs)}"]
            return Mismatch(
                "checkpoint-shape", message, part.layer, notes=notes, advice=self.advice
            )
        if not self.shapes_matter:
            return None
        for index, other in self._unequal(part, mine, theirs):
            name = keras.short_name(part.weights[index]) or "weight"
            if (sizes := saved.clash(mine[index], other)) is not None:
                message = saved.both_shapes(
                    f"the {name} of {describe(part)}", mine[index], source, other
                )
                return Mismatch(
                    "checkpoint-shape",
                    message,
                    *sizes,
                    part.layer,
                    advice=self.advice,
                    late=self.is_silent,
                )
        return None

    def _unequal(
        self, part: Part, mine: Sequence[Shape], theirs: Sequence[Shape]
    ) -> list[tuple[int, Shape]]:
        """The weights that no order would match, each with a stored one that is left over."""
        names = [keras.short_name(weight) for weight in part.weights or ()]
        if not all(isinstance(size, int) for shape in (*mine, *theirs) for size in shape):
            # Only a plain layer is sure to keep its order.
            is_plain = keras.is_built_in(part.layer) and len(mine) <= 2 and not self.converts
            return list(enumerate(theirs)) if is_plain else []
        spare, unmatched = list(theirs), []
        for index, shape in enumerate(mine):
            forms = [shape]
            if self.converts:
                forms += _stored_forms(shape, names[index], "recurrent_kernel" in names)
            match = next((form for form in forms if form in spare), None)
            if match is None:
                unmatched.append(index)
            else:
                spare.remove(match)
        return list(zip(unmatched, spare, strict=True))


def _stored_forms(shape: Shape, name: str, is_recurrent: bool) -> list[Shape]:
    """The other shapes that Keras 2 accepts: a convolution's turned kernel, and cuDNN's biases."""
    if len(shape) == 4 and name in ("kernel", "recurrent_kernel"):
        return [(shape[2], shape[3], shape[1], shape[0])]
    if is_recurrent and name == "bias":
        values = _total([shape])
        return [(values,), (2 * values,)] if len(shape) == 2 or values % 4 == 0 else []
    return []


def _total(shapes: Sequence[Shape]) -> Size:
    return sum(prod(shape) for shape in shapes)


def _shown(shapes: Sequence[Shape]) -> str:
    return _listed([show(shape) for shape in shapes])


def _listed(words: Sequence[str]) -> str:
    more = ", ..." if words[_MOST_LISTED:] else ""
    return (", ".join(words[:_MOST_LISTED]) or "none") + more


def describe(part: Part) -> str:
    kind = part.layer.cls.name
    return f"{kind} '{part.name}'" if saved.is_written_down(part.name) else f"the {kind}"


def in_order(load: Load, parts: Sequence[Part], groups: Sequence[Group]) -> Iterator[Mismatch]:
    """Layers with weights are paired by position, and must be as many."""
    parts = [part for part in parts if part.weights is None or part.weights]
    groups = [group for group in groups if group.shapes != ()]
    is_known = [part.weights is not None for part in parts]
    is_known += [group.shapes is not None for group in groups]
    if all(is_known) and len(parts) != len(groups):
        yield _miscounted(load, parts, groups)
        return
    # If the load is to work, both ends line up, whatever the unknown layers between them are.
    seen: set[int] = set()
    for step in (1, -1):
        for part, group in zip(parts[::step], groups[::step], strict=False):
            if part.weights is None or group.shapes is None or id(part) in seen:
                break
            seen.add(id(part))
            if (mismatch := load.misfit(part, group)) is not None:
                yield mismatch


def _miscounted(load: Load, parts: Sequence[Part], groups: Sequence[Group]) -> Mismatch:
    from difflib import SequenceMatcher

    own = counted(len(parts), "layer")
    message = f"the model has {own} with weights, but {load.label} holds {len(groups)}"
    matcher = SequenceMatcher(None, [p.shapes for p in parts], [g.shapes for g in groups], False)
    changes = [change for change in matcher.get_opcodes() if change[0] != "equal"]
    extra = [part for _, start, stop, _, _ in changes for part in parts[start:stop]]
    spare = [group for _, _, _, start, stop in changes for group in groups[start:stop]]
    notes = [f"nothing stored fits {_listed([describe(p) for p in extra])}"] if extra else []
    if spare:
        notes.append("no layer takes the stored " + _listed([f"'{g.name}'" for g in spare]))
    advice = (
        "build the model as it was saved and change it after loading, or name the layers and load "
        "with by_name=True"
    )
    culprits = [part.layer for part in extra or parts[-1:]]
    return Mismatch("checkpoint-name", message, *culprits, notes=notes, advice=advice)


def by_name(load: Load, parts: Sequence[Part], groups: Mapping[str, Group]) -> Iterator[Mismatch]:
    for part in parts:
        # An automatic name depends on every layer made before, also in code that was not followed.
        if isinstance(part.name, str) and saved.is_written_down(part.name) and part.name in groups:
            if (mismatch := load.misfit(part, groups[part.name])) is not None:
                yield mismatch


def by_path(
    load: Load, ways: Sequence[tuple[str, Part]], groups: Mapping[str, Group]
) -> Iterator[Mismatch]:
    """A layer fails only if it fails on every way that leads to it."""
    owners = Counter(
        weight
        for part in {part.layer: part for _, part in ways}.values()
        for weight in part.weights or ()
    )
    verdicts: dict[Instance, list[Mismatch | None]] = {}
    for path, part in ways:
        # A sublayer that is shared is stored only where it is met first.
        if part.weights and all(owners[weight] == 1 for weight in part.weights):
            stored = _stored_at(path, part, groups)
            verdict = (
                _absent(load, path, part, groups, ways)
                if stored is None
                else load.misfit(part, stored)
            )
            verdicts.setdefault(part.layer, []).append(verdict)
    for found in verdicts.values():
        if found[0] is not None and all(found):
            yield found[0]


def _stored_at(path: str, part: Part, groups: Mapping[str, Group]) -> Group | None:
    own = groups.get(path)
    for key, group in groups.items():
        if group.shapes is None and (not key or f"{path}/".startswith(f"{key}/")):
            return group
    inner = [group for key, group in groups.items() if part.whole and key.startswith(path + "/")]
    if not inner:
        return own
    name = own.name if own else ""
    shapes = [shape for group in (own, *inner) if group for shape in group.shapes or ()]
    # Stored sublayers that the model lacks are passed over.
    is_comparable = all(g.shapes is not None for g in inner) and len(shapes) <= len(
        part.weights or ()
    )
    return Group(name, tuple(shapes) if is_comparable else None)


def _absent(
    load: Load, path: str, part: Part, groups: Mapping[str, Group], ways: Sequence[tuple[str, Part]]
) -> Mismatch:
    message = f"{load.label} holds no weights for {describe(part)}, which is looked for at '{path}'"
    taken = tuple([f"{way}/" for way, other in ways if other.whole and other.weights != []])
    spare = [
        key for key, group in groups.items() if group.shapes and not f"{key}/".startswith(taken)
    ]
    spare = [key for key in spare if key not in dict(ways)]
    alike = [key for key in spare if groups[key].shapes == part.shapes]
    if (similar := saved.nearest(path, alike, spare) or next(iter(alike), None)) is not None:
        message += f"; the nearest that it holds is '{similar}'"
    by_class = re.search(r"(^|/)layers/[^/]*$", path)
    rule = (
        "their class and their order among its layers"
        if by_class
        else "the attribute that holds them"
    )
    notes = [f"layers are matched by {rule}, not by name"]
    return Mismatch("checkpoint-name", message, part.layer, notes=notes, advice=load.advice)
