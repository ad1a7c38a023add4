"""CRC-32C in NumPy, fast enough to verify every tensor that is loaded."""

from __future__ import annotations

from functools import cache

import numpy as np

from dryfit.datafiles import tf_checkpoints
from dryfit.kit.checkpoints.stored import Array

_WIDEST = 14  # Rows of 2**14 words stay in the processor's cache.


def masked_checksum(data: bytes) -> int:
    """The checksum is linear, so the columns of the data are summed apart and then folded."""
    if len(data) < 4:
        return tf_checkpoints.masked_checksum(data)
    level = min((len(data) // 4).bit_length(), _WIDEST)
    # Leading zeros change nothing, once the initial value is folded into the first four bytes.
    padding = -len(data) % (4 << level)
    padded = np.concatenate([np.zeros(padding, np.uint8), np.frombuffer(data, np.uint8)])
    padded[padding : padding + 4] ^= 0xFF
    total, *rows = padded.view("<u4").reshape(-1, 1 << level)
    for row in rows:
        total = _advance(total, level) ^ row
    for half in reversed(range(level)):
        total = _advance(total[: 1 << half], half) ^ total[1 << half :]
    return tf_checkpoints.masked(int(_advance(total, 0)[0]) ^ 0xFFFFFFFF)


def _advance(states: Array, level: int) -> Array:
    """Each state after 2**level words of zeros."""
    octets = states.astype("<u4", copy=False).view(np.uint8).reshape(-1, 4)
    a, b, c, d = (table.take(octets[:, place]) for place, table in enumerate(_tables(level)))
    result: Array = a ^ b ^ c ^ d
    return result


@cache
def _tables(level: int) -> Array:
    """What `_advance` makes of each value of each of a state's four bytes."""
    if level:
        return _advance(_tables(level - 1).ravel(), level - 1).reshape(4, 256)
    states = np.arange(256, dtype=np.uint32) << np.arange(0, 32, 8, dtype=np.uint32)[:, None]
    for _ in range(32):
        states = states >> 1 ^ (states & 1) * np.uint32(0x82F63B78)
    return states
