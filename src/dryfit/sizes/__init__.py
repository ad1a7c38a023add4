"""The integer algebra of sizes: an `int` or a polynomial, each with an origin."""

from dryfit.sizes.bounds import lower, upper
from dryfit.sizes.compare import (
    assume_at_most,
    assume_equal,
    assume_unequal,
    at_most,
    below,
    ceil_divide,
    differ,
    equal,
    maximum,
    minimum,
    product,
    same,
    settled,
)
from dryfit.sizes.facts import simplify
from dryfit.sizes.origins import Origin, Place, origin_of, origins_of
from dryfit.sizes.polynomial import (
    DATA,
    DYNAMIC,
    LENGTH,
    MERGED,
    OPAQUE,
    REMAINDER,
    TRIP,
    Size,
    Sym,
    kinds,
    symbol,
    traced,
)
from dryfit.sizes.witnesses import witness

__all__ = [
    "DATA", "DYNAMIC", "LENGTH", "MERGED", "OPAQUE", "REMAINDER", "TRIP",
    "Origin", "Place", "Size", "Sym",
    "assume_at_most", "assume_equal", "assume_unequal", "at_most", "below", "ceil_divide",
    "differ", "equal", "kinds", "lower", "maximum", "minimum", "origin_of", "origins_of",
    "product", "same", "settled", "simplify", "symbol", "traced", "upper", "witness",
]  # fmt: skip
