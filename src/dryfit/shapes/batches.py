"""How rows fall into batches, and a batch into the shares of replicas."""

from __future__ import annotations

from dryfit.shapes.checks import Undecided, counted
from dryfit.sizes import (
    REMAINDER,
    Origin,
    Place,
    Size,
    ceil_divide,
    maximum,
    minimum,
    origin_of,
    origins_of,
    same,
    settled,
    symbol,
    traced,
)
from dryfit.sizes.origins import FULL_BATCH, LAST_BATCH, UNEVEN_SHARE


def last_batch(rows: Size, batch: Size, left: Size, place: Place | None = None) -> Size:
    """The size `left` of a short last batch, marked with the arithmetic behind it."""
    if isinstance(left, int) and isinstance(rows, int):
        text = f"{counted(rows, 'row')} in batches of {batch} leave {left}"
    else:
        text = f"unless the number of rows is a multiple of {batch}, the last batch is shorter"
    parents = (*origins_of((rows, batch)), Origin(FULL_BATCH, value=batch))
    return traced(left, Origin(LAST_BATCH, place, parents, text))


def batch_classes(
    rows: Size, batch: Size, drop_last: bool = False, place: Place | None = None
) -> list[tuple[Size, Size]]:
    """(size, how many) for the full batches and the last one, leaving out what cannot occur."""
    if batch == 0:
        raise Undecided
    full, left = rows // batch, settled(rows % batch)
    if drop_last or same(left, 0):
        return [] if same(full, 0) else [(batch, full)]
    if isinstance(left, int):
        short = (last_batch(rows, batch, left, place), 1)
        return [short] if same(full, 0) else [(batch, full), short]
    left = symbol("last", REMAINDER, 1, batch)
    return [(batch, ceil_divide(rows, batch) - 1), (last_batch(rows, batch, left, place), 1)]


def replica_shares(batch: Size, replicas: int, place: Place | None = None) -> list[Size]:
    """Each replica's rows: the batch divided and rounded up, until the rows run out."""
    each = ceil_divide(batch, replicas)
    shares = [minimum(each, maximum(batch - each * index, 0)) for index in range(replicas)]
    if same(shares[0], shares[-1]):
        shares = [each] * replicas
    cause = origin_of(batch)
    short = cause is not None and cause.kind == LAST_BATCH
    uneven = not same(shares[0], shares[-1])
    if not short and not (uneven and isinstance(batch, int)):
        return shares
    text = cause.text if cause is not None and short else f"a batch has {counted(batch, 'row')}"
    if isinstance(batch, int):
        text += ": " + ", ".join(
            f"replica {index} gets {share}" for index, share in enumerate(shares)
        )
    else:
        text += f", and is split over {replicas} replicas"
    origin = Origin(UNEVEN_SHARE, place, origins_of([batch]), text) if uneven else cause
    if cause is not None and short:
        origin = Origin(LAST_BATCH, cause.place, (origin or cause,), text)
    return [traced(share, origin) for share in shares]
