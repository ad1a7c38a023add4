"""The arguments with which a test's runner calls it, as its decorators list them."""

from __future__ import annotations

from dryfit.values import DictValue, Function, ListValue, Unknown, Value
from dryfit.values.containers import read


def listed_cases(test: Function, skip: int) -> list[dict[str, Value]] | None:
    """A value for each parameter, for each case; `None` if there is no list that can be followed."""
    cases = read(test.cells.get("_cases"))
    if test.owner is not None and isinstance(shared := test.owner.lookup("_cases"), ListValue):
        cases = shared if cases is None or shared.length == 0 else cases
    if not isinstance(cases, ListValue) or cases.items is None:
        return None
    spec = test.node.args
    positional = [parameter.arg for parameter in (spec.posonlyargs + spec.args)[skip:]]
    names = positional + [parameter.arg for parameter in spec.kwonlyargs]
    found = []
    for case in cases.items:
        match case:
            case (tuple(args), DictValue() as keywords) if len(args) <= len(positional):
                given = dict([*zip(positional, args, strict=False), *keywords.entries()])
            case _:
                return None
        if keywords.open or not given.keys() <= set(names):
            return None
        # What no case gives is a fixture.
        found.append({n: given.get(n, test.defaults.get(n, Unknown(n))) for n in names})
    return found
